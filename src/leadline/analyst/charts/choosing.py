"""Chooses the chart that suits a result's shape."""

from collections.abc import Sequence

from leadline.analyst.charts.analyses import analysis_chart, heat_map
from leadline.analyst.charts.fields import (
    ChartField,
    is_unique,
    label,
    leading,
    read_field,
    with_months,
)
from leadline.analyst.charts.marks import MOST_BARS, Spec, bars, chart_spec, lines, quantity
from leadline.analyst.charts.waterfall import waterfall
from leadline.core.result import Result
from leadline.core.values import values_of

_MOST_SERIES = 8
_MOST_COLUMNS = 4
_WIDEST = 30
_FEWEST_FOR_HISTOGRAM = 20
_COMPARABLE_RATIO = 8


def choose_chart(result: Result, *, insist: bool = False) -> Spec | None:
    """Return a Vega-Lite chart, or None where a table says it better.

    `insist` accepts any result that has a number to draw.
    """
    head = result.head
    is_whole = head.num_rows == result.row_count
    if not insist and not (is_whole and head.num_columns <= _WIDEST):
        return None
    fields = [
        read_field(field.name, values_of(column, field))
        for column, field in zip(head.columns, head.schema, strict=True)
    ]
    fields = with_months(fields)
    measures = [field for field in fields if field.kind == "measure"]
    keys = [field for field in fields if field.kind in ("time", "period", "label")]
    if not measures:
        return None
    spec = waterfall(keys, measures)
    if spec is None and head.num_rows > 1:
        spec = analysis_chart(keys, measures)
    is_narrow = len(keys) + len(measures) <= _MOST_COLUMNS and len(fields) <= 2 * _MOST_COLUMNS
    if spec is None and head.num_rows > 1 and is_narrow:
        spec = _suited(keys or [f for f in fields if f.kind == "identifier"], measures)
    if spec is None and insist:
        spec = _any_bars([field for field in fields if field.kind != "measure"], measures)
    if spec is None:
        return None
    drawn = spec.pop("rows", head.num_rows)
    if drawn < result.row_count:
        spec["title"] = f"The first {drawn:,} of {result.row_count:,} rows"
    return {"$schema": "https://vega.github.io/schema/vega-lite/v6.json", **spec}


def _suited(keys: list[ChartField], measures: list[ChartField]) -> Spec | None:
    if not keys:
        return _numbers_alone(measures)
    if is_unique(keys[:1]):
        keys = keys[:1]
    if len(keys) > 2 or not is_unique(keys):
        return None
    axis = max(keys, key=lambda key: (key.kind in ("time", "period"), len(set(key.values))))
    series = next((key for key in keys if key is not axis), None)
    if series and len(set(series.values)) > _MOST_SERIES:
        return heat_map(series, axis, leading(measures))
    shown = measures if not series and _are_comparable(measures) else [leading(measures)]
    if axis.kind in ("time", "period") and len(set(axis.values)) > 3:
        return lines(axis, shown, series)
    return bars(axis, shown, series)


def _numbers_alone(measures: list[ChartField]) -> Spec | None:
    first, *others = measures
    if not others:
        if len(first.values) < _FEWEST_FOR_HISTOGRAM:
            return None
        return chart_spec(
            f"Histogram of {first.name}",
            {"type": "bar"},
            [{"x": value} for value in first.values],
            x=quantity("x", first.name) | {"bin": {"maxbins": 20}},
            y={"aggregate": "count", "type": "quantitative", "title": "rows"},
        )
    is_whole = all(value is not None and value.is_integer() for value in first.values)
    if is_whole and is_unique([first]) and len(first.values) <= MOST_BARS:
        steps = ChartField(first.name, "label", list(map(label, first.values)))
        return bars(steps, [leading(others)], None)
    return chart_spec(
        f"Scatter plot of {others[0].name} against {first.name}",
        {"type": "circle", "size": 45},
        [{"x": x, "y": y} for x, y in zip(first.values, others[0].values, strict=True)],
        x=quantity("x", first.name) | {"scale": {"zero": False}},
        y=quantity("y", others[0].name) | {"scale": {"zero": False}},
    )


def _any_bars(keys: list[ChartField], measures: list[ChartField]) -> Spec:
    count = len(measures[0].values)
    if count == 1:
        names = ChartField("", "label", [measure.name for measure in measures])
        return bars(names, [ChartField("", "measure", [m.values[0] for m in measures])], None)
    numbered = ChartField("row", "label", [str(number) for number in range(1, count + 1)])
    unique = sorted((k for k in keys if is_unique([k])), key=lambda k: k.kind == "identifier")
    return bars(unique[0] if unique else numbered, [leading(measures)], None)


def _are_comparable(measures: Sequence[ChartField]) -> bool:
    """Measures share an axis only where none would be flattened by another."""
    peaks = [max(abs(value or 0) for value in measure.values) for measure in measures]
    return max(peaks) <= _COMPARABLE_RATIO * min(peaks)
