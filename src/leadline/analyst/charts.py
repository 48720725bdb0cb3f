"""Chooses a chart from the shape of a result, and draws it offline.

No model writes any part of a chart. Names and values enter it as titles and data, never as
field names or expressions.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import MAXYEAR, UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

from leadline.core.display import cell_text
from leadline.core.errors import BadInput, StorageFailed, needs_extra
from leadline.core.folders import drafted
from leadline.core.result import Result
from leadline.core.values import values_of

Spec = dict[str, Any]
Theme = Literal["light", "dark"]
WIDTH = 640

_MOST_BARS = 25
_MOST_SERIES = 8
_MOST_COLUMNS = 4
_FEWEST_FOR_HISTOGRAM = 20
_COMPARABLE_RATIO = 8
_LONGEST_LABEL = 80
_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])(?:id|key|code|zip|rowid|rank))$|[a-z]I[dD]$")
_YEAR_NAME = re.compile(r"(?i)(?:^|[\W_])(?:year|yr)$|^year\b")
_OF_A_YEAR = re.compile(r"(?i)[\W_](?:per|last|this|next|prior|previous|current)[\W_](?:year|yr)$")
_ISO_TIME = re.compile(r"\d{4}-\d\d(?:-\d\d(?:[T ]\d\d:\d\d.*)?)?")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[- ]?[QHW]\d\d?|-\d\d)?")
_SERIES_COLOURS = "#1f8a9e #e0913a #7a6fd0 #5aa469 #d2607a #8a97a3 #b9a23a #4f7fd9"
_INKS = {"light": ("#4a5a66", "#e3e8ec"), "dark": ("#a9b8c4", "#2a3742")}


@dataclass(frozen=True, slots=True)
class _Field:
    name: str
    kind: Literal["measure", "time", "period", "label", "identifier"]
    values: Sequence[Any]


def choose_chart(result: Result, *, insist: bool = False) -> Spec | None:
    """Return a Vega-Lite chart, or None where a table says it better.

    `insist` accepts any result that has a number to draw.
    """
    head = result.head
    is_whole = head.num_rows == result.row_count
    if not insist and not (is_whole and head.num_columns <= 2 * _MOST_COLUMNS):
        return None
    fields = [
        _field(field.name, values_of(column, field))
        for column, field in zip(head.columns, head.schema, strict=True)
    ]
    measures = [field for field in fields if field.kind == "measure"]
    keys = [field for field in fields if field.kind in ("time", "period", "label")]
    if not measures:
        return None
    spec = None
    if head.num_rows > 1 and len(keys) + len(measures) <= _MOST_COLUMNS:
        spec = _suited(keys or [f for f in fields if f.kind == "identifier"], measures)
    if spec is None and insist:
        spec = _any_bars([field for field in fields if field.kind != "measure"], measures)
    if spec is None:
        return None
    drawn = spec.pop("rows", head.num_rows)
    if drawn < result.row_count:
        spec["title"] = f"The first {drawn:,} of {result.row_count:,} rows"
    return {"$schema": "https://vega.github.io/schema/vega-lite/v6.json", **spec}


def draw_svg(spec: Spec, *, theme: Theme = "light", width: int = WIDTH) -> str:
    """Draw on a transparent background, for a page."""
    with needs_extra("charts", "A chart"):
        import vl_convert

    return vl_convert.vegalite_to_svg(_styled(spec, theme, width), allowed_base_urls=[])


def check_chart_path(path: Path) -> None:
    """Raise BadInput for a chart that could not be written, before any work is spent."""
    if path.suffix.lower() not in (".svg", ".png"):
        raise BadInput(
            f"Cannot tell which kind of image to write to {path}.",
            remedy="End its name with .svg or .png.",
        )
    if not path.parent.is_dir():
        raise BadInput(f"There is no folder named {path.parent}.", remedy="Create it first.")
    with needs_extra("charts", "A chart"):
        import vl_convert  # noqa: F401


def save_chart(spec: Spec, path: Path) -> None:
    check_chart_path(path)
    import vl_convert

    svg = draw_svg({**spec, "background": "white", "padding": 16})
    image = svg.encode() if path.suffix.lower() == ".svg" else vl_convert.svg_to_png(svg, scale=2)
    try:
        with drafted(path.resolve()) as draft:
            draft.write_bytes(image)
    except OSError as error:
        raise StorageFailed(
            f"Cannot write {path}: {error.strerror}.", remedy="Choose another path."
        ) from error


def _field(name: str, values: Sequence[object]) -> _Field:
    name, present = _label(name), [value for value in values if value is not None]
    labels = [_label(value) for value in values]
    numbers = [_finite(value) or 0.0 for value in present if _is_number(value)]
    is_whole = all(number.is_integer() for number in numbers)
    if not present or (is_whole and _IDENTIFIER.search(name)):
        return _Field(name, "identifier", labels)
    is_year = is_whole and _names_a_year(name) and all(abs(each) <= MAXYEAR for each in numbers)
    if len(numbers) == len(present) and not is_year:
        return _Field(name, "measure", [_finite(value) for value in values])
    instants = [_instant(value) for value in values]
    if len(instants) - instants.count(None) == len(present):
        return _Field(name, "time", instants)
    is_period = all(_PERIOD.fullmatch(cell_text(value)) for value in present)
    return _Field(name, "period" if is_period else "label", labels)


def _suited(keys: list[_Field], measures: list[_Field]) -> Spec | None:
    if not keys:
        return _numbers_alone(measures)
    if _is_unique(keys[:1]):
        keys = keys[:1]
    if len(keys) > 2 or not _is_unique(keys):
        return None
    axis = max(keys, key=lambda key: (key.kind in ("time", "period"), len(set(key.values))))
    series = next((key for key in keys if key is not axis), None)
    if series and len(set(series.values)) > _MOST_SERIES:
        return None
    shown = measures if not series and _are_comparable(measures) else [_leading(measures)]
    if axis.kind in ("time", "period") and len(set(axis.values)) > 3:
        return _lines(axis, shown, series)
    return _bars(axis, shown, series)


def _numbers_alone(measures: list[_Field]) -> Spec | None:
    first, *others = measures
    if not others:
        if len(first.values) < _FEWEST_FOR_HISTOGRAM:
            return None
        return _spec(
            f"Histogram of {first.name}",
            {"type": "bar"},
            [{"x": value} for value in first.values],
            x=_quantity("x", first.name) | {"bin": {"maxbins": 20}},
            y={"aggregate": "count", "type": "quantitative", "title": "rows"},
        )
    is_whole = all(value is not None and value.is_integer() for value in first.values)
    if is_whole and _is_unique([first]) and len(first.values) <= _MOST_BARS:
        steps = _Field(first.name, "label", list(map(_label, first.values)))
        return _bars(steps, [_leading(others)], None)
    return _spec(
        f"Scatter plot of {others[0].name} against {first.name}",
        {"type": "circle", "size": 45},
        [{"x": x, "y": y} for x, y in zip(first.values, others[0].values, strict=True)],
        x=_quantity("x", first.name) | {"scale": {"zero": False}},
        y=_quantity("y", others[0].name) | {"scale": {"zero": False}},
    )


def _any_bars(keys: list[_Field], measures: list[_Field]) -> Spec:
    count = len(measures[0].values)
    if count == 1:
        names = _Field("", "label", [measure.name for measure in measures])
        return _bars(names, [_Field("", "measure", [m.values[0] for m in measures])], None)
    numbered = _Field("row", "label", [str(number) for number in range(1, count + 1)])
    unique = sorted((k for k in keys if _is_unique([k])), key=lambda k: k.kind == "identifier")
    return _bars(unique[0] if unique else numbered, [_leading(measures)], None)


def _lines(axis: _Field, measures: list[_Field], series: _Field | None) -> Spec:
    x: Spec = {"field": "key", "title": axis.name, "axis": {"grid": False, "labelAngle": 0}}
    if axis.kind == "time":
        x.update(type="temporal", scale={"type": "utc"})
    else:
        x.update(type="ordinal")
    title = ", ".join(measure.name for measure in measures)
    points = _points(axis, measures, series)
    return _spec(
        f"Line chart of {title} by {axis.name}",
        {"type": "line", "strokeJoin": "round", "point": len(set(axis.values)) <= 40},
        [point for point in points if point["key"] is not None],
        x=x,
        y=_quantity("value", title),
        **_colour(measures, series),
    )


def _bars(axis: _Field, measures: list[_Field], series: _Field | None) -> Spec:
    if axis.kind == "time":
        axis = _Field(axis.name, "label", list(map(_time_label, axis.values)))
    colour = _colour(measures, series)
    kept = list(dict.fromkeys(axis.values))[: _MOST_BARS // 2 if colour else _MOST_BARS]
    points = [point for point in _points(axis, measures, series) if point["key"] in kept]
    title = ", ".join(measure.name for measure in measures)
    spec = _spec(
        f"Bar chart of {title} by {axis.name}",
        {"type": "bar", "cornerRadiusEnd": 3},
        points,
        x=_quantity("value", title),
        y={"field": "key", "type": "nominal", "title": None, "sort": None},
        **colour,
        **({"yOffset": {"field": "series", "sort": None}} if colour else {}),
    )
    groups = len({point["series"] for point in points})
    height = len(kept) * (12 * groups + 10 if colour else 28)
    return {**spec, "height": height, "rows": len(points) // len(measures)}


def _points(axis: _Field, measures: list[_Field], series: _Field | None) -> list[Spec]:
    return [
        {
            "key": key,
            "value": each.values[row],
            "series": series.values[row] if series else each.name,
        }
        for row, key in enumerate(axis.values)
        for each in measures
    ]


def _colour(measures: list[_Field], series: _Field | None) -> dict[str, Spec]:
    if not series and len(measures) == 1:
        return {}
    return {"color": {"field": "series", "type": "nominal", "title": None, "sort": None}}


def _quantity(field: str, title: str) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, "axis": {"tickCount": 6}}


def _spec(description: str, mark: Spec, points: list[Spec], **encoding: Spec) -> Spec:
    return {
        "description": description,
        "mark": mark,
        "data": {"values": points},
        "encoding": encoding,
    }


def _styled(spec: Mapping[str, Any], theme: Theme, width: int) -> Spec:
    (ink, rule), colours = _INKS[theme], _SERIES_COLOURS.split()
    text = {"labelColor": ink, "titleColor": ink, "labelFontSize": 12, "titleFontSize": 12}
    lines = {"gridColor": rule, "domainColor": rule, "ticks": False, "labelPadding": 8}
    config = {
        "aria": False,
        "font": "Helvetica, Arial, sans-serif",
        "view": {"stroke": None},
        "mark": {"color": colours[0]},
        "range": {"category": colours},
        "axis": {**text, **lines, "titleFontWeight": "normal", "titlePadding": 10},
        "axisX": {"labelOverlap": True, "labelSeparation": 8},
        "axisY": {"labelLimit": width // 3},
        "legend": {**text, "orient": "top", "columns": max(2, width // 150)},
        "title": {"color": ink, "fontSize": 12, "fontWeight": "normal", "anchor": "start"},
        "scale": {"bandPaddingInner": 0.28},
    }
    frame = {"width": width, "height": 220, "autosize": {"type": "fit-x", "contains": "padding"}}
    return {"background": "transparent", **frame, **spec, "config": config}


def _is_unique(keys: Sequence[_Field]) -> bool:
    return len(set(zip(*(key.values for key in keys), strict=True))) == len(keys[0].values)


def _are_comparable(measures: Sequence[_Field]) -> bool:
    """Measures share an axis only where none would be flattened by another."""
    peaks = [max(abs(value or 0) for value in measure.values) for measure in measures]
    return max(peaks) <= _COMPARABLE_RATIO * min(peaks)


def _leading(measures: Sequence[_Field]) -> _Field:
    """The measure by which the rows are sorted is the one asked about; failing that, the last."""
    for measure in reversed(measures):
        values = [value for value in measure.values if value is not None]
        if values in (sorted(values), sorted(values, reverse=True)):
            return measure
    return measures[-1]


def _names_a_year(name: str) -> bool:
    """`order_year` does, and `orders_last_year` does not."""
    return bool(_YEAR_NAME.search(name)) and not _OF_A_YEAR.search(name)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _finite(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _instant(value: object) -> float | None:
    """Return milliseconds since 1970 by the value's own clock, so that no label shifts a day."""
    text = value.isoformat() if isinstance(value, date) else value
    if not isinstance(text, str) or not _ISO_TIME.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(f"{text}-01" if len(text) == len("2024-01") else text)
    except ValueError:
        return None
    return moment.replace(tzinfo=UTC).timestamp() * 1_000


def _time_label(instant: float | None) -> str:
    if instant is None:
        return _label(None)
    return f"{datetime.fromtimestamp(instant / 1_000, UTC):%Y-%m-%d %H:%M:%S}".removesuffix(
        " 00:00:00"
    )


def _label(value: object) -> str:
    """XML cannot hold control characters."""
    return "".join(
        each if each.isprintable() else " " for each in cell_text(value)[:_LONGEST_LABEL]
    )
