"""The charts of particular analyses: cohorts, funnels and shares."""

import re
from collections import defaultdict
from collections.abc import Sequence

from leadline.analyst.charts.fields import ChartField, is_unique, labelled, leading
from leadline.analyst.charts.marks import Spec, chart_spec

_MOST_CELLS_ACROSS = 40
_LABELLED_CELLS_ACROSS = 14
_MOST_STAGES = 10
_MOST_SHARES = 8
_STAGE = re.compile(r"step|stage|funnel|event|phase", re.IGNORECASE)
_NUMBERED = re.compile(r"(\D*)(\d+)")


def analysis_chart(keys: list[ChartField], measures: list[ChartField]) -> Spec | None:
    return _funnel(keys, measures) or _shares(keys, measures) or _cohorts(keys, measures)


def heat_map(down: ChartField, across: ChartField, measure: ChartField) -> Spec | None:
    rows, columns = labelled(down).values, labelled(across).values
    if max(len(set(rows)), len(set(columns))) > _MOST_CELLS_ACROSS:
        return None
    cells = zip(rows, columns, measure.values, strict=True)
    points = [{"row": r, "column": c, "value": value} for r, c, value in cells if value is not None]
    peak = max((abs(point["value"]) for point in points), default=0)
    spec = chart_spec(
        f"Heat map of {measure.name} by {down.name} and {across.name}",
        {"type": "rect"},
        [
            {**point, "ink": "white" if point["value"] > peak * 0.6 else "#1c2a33"}
            for point in points
        ],
        y=_band("row", down),
        x=_band("column", across) | {"axis": {"labelAngle": 0, "orient": "top"}},
    )
    fill = {"field": "value", "type": "quantitative", "title": measure.name}
    layers = [
        {"mark": spec.pop("mark"), "encoding": {"fill": fill | {"scale": {"scheme": "blues"}}}}
    ]
    if len(set(columns)) <= _LABELLED_CELLS_ACROSS:
        text = {"field": "value", "format": ",.3~r" if peak < 1_000 else ".3~s"}
        colour = {"field": "ink", "type": "nominal", "scale": None}
        layers.append({"mark": {"type": "text"}, "encoding": {"text": text, "color": colour}})
    return {**spec, "layer": layers, "height": 24 * len(set(rows))}


def _band(name: str, field: ChartField) -> Spec:
    """Times, periods and numbers go in their own order, and labels in the result's."""
    pairs = dict(zip(labelled(field).values, field.values, strict=True))
    is_ordered = field.kind != "label" and None not in field.values
    order = sorted(pairs, key=pairs.__getitem__) if is_ordered else list(pairs)
    scale = {"domain": order, "paddingInner": 0.06}
    return {"field": name, "type": "ordinal", "title": field.name, "scale": scale}


def _cohorts(keys: list[ChartField], measures: list[ChartField]) -> Spec | None:
    """A cohort has a row for each age, or a numbered column for each."""
    starts = [key for key in keys if key.kind in ("time", "period")]
    if not starts or len(keys) > 2:
        return None
    if is_unique(starts[:1]):
        ages = [each for each in measures if _NUMBERED.fullmatch(each.name)]
        if len(ages) < 3 or len({re.sub(r"\d", "", each.name) for each in ages}) > 1:
            return None
        start, count = starts[0], len(starts[0].values)
        down = ChartField(start.name, start.kind, [*start.values] * len(ages))
        across = ChartField("", "label", [age.name for age in ages for _ in range(count)])
        return heat_map(
            down, across, ChartField("value", "measure", [v for a in ages for v in a.values])
        )
    counted = [each for each in measures if _counts_up(each.values)] if len(keys) == 1 else []
    for age in (*starts[1:], *counted):
        figures = [each for each in measures if each is not age]
        if figures and len(set(age.values)) > 2 and is_unique([starts[0], age]):
            return heat_map(starts[0], age, figures[-1])
    return None


def _counts_up(values: Sequence[float | None]) -> bool:
    distinct = set(values)
    return any(distinct == set(range(first, first + len(distinct))) for first in (0, 1))


def _funnel(keys: list[ChartField], measures: list[ChartField]) -> Spec | None:
    """Stages never grow, and the name of their column says that they are stages."""
    if len(keys) != 1 or keys[0].kind != "label" or not _STAGE.search(keys[0].name):
        return None
    stages = keys[0]
    for measure in measures:
        sizes = [value for value in measure.values if value is not None and value >= 0]
        is_narrowing = sizes == sorted(sizes, reverse=True) and len(sizes) == len(stages.values)
        if is_narrowing and 2 < len(sizes) <= _MOST_STAGES and sizes[0] and is_unique([stages]):
            points = [
                {"stage": stage, "value": size, "label": f"{size:,.10g} ({size / sizes[0]:.0%})"}
                for stage, size in zip(stages.values, sizes, strict=True)
            ]
            scale = {"domain": [0, sizes[0] * 1.25], "nice": False}
            spec = chart_spec(
                f"Funnel of {measure.name} by {stages.name}",
                {"type": "bar"},
                points,
                y={"field": "stage", "type": "nominal", "title": None, "sort": None},
                x={"field": "value", "type": "quantitative", "axis": None, "scale": scale},
            )
            text = {"type": "text", "align": "left", "dx": 6}
            layers = [
                {"mark": spec.pop("mark")},
                {"mark": text, "encoding": {"text": {"field": "label"}}},
            ]
            return {**spec, "layer": layers, "height": 34 * len(sizes)}
    return None


def _shares(keys: list[ChartField], measures: list[ChartField]) -> Spec | None:
    """Shares add up to one, or to a hundred, for each value of one of two keys."""
    if len(keys) != 2 or not is_unique(keys):
        return None
    for whole, part in (keys, keys[::-1]):
        shares = [each for each in measures if _fill_each(whole, each)]
        if (
            shares
            and len(set(part.values)) <= _MOST_SHARES
            and len(set(whole.values)) <= _MOST_CELLS_ACROSS
        ):
            share = leading(shares)
            cells = zip(labelled(whole).values, labelled(part).values, share.values, strict=True)
            stack = {"stack": "normalize", "axis": {"format": "%", "tickCount": 5}}
            return chart_spec(
                f"Stacked shares of {part.name} by {whole.name}",
                {"type": "bar"},
                [{"key": key, "series": series, "value": value} for key, series, value in cells],
                x=_band("key", whole) | {"axis": {"labelAngle": 0}},
                y={"field": "value", "type": "quantitative", "title": share.name, **stack},
                color={"field": "series", "type": "nominal", "title": None},
            )
    return None


def _fill_each(whole: ChartField, measure: ChartField) -> bool:
    sums: dict[object, float] = defaultdict(float)
    for key, value in zip(whole.values, measure.values, strict=True):
        sums[key] += value or 0
    is_signed = any((value or 0) < 0 for value in measure.values)
    return not is_signed and any(
        all(abs(total / full - 1) <= 0.02 for total in sums.values()) for full in (1, 100)
    )
