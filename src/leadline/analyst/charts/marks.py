"""Vega-Lite for lines and bars."""

from typing import Any

from leadline.analyst.charts.fields import ChartField, labelled

Spec = dict[str, Any]
MOST_BARS = 25


def lines(axis: ChartField, measures: list[ChartField], series: ChartField | None) -> Spec:
    x: Spec = {"field": "key", "title": axis.name, "axis": {"grid": False, "labelAngle": 0}}
    if axis.kind == "time":
        x.update(type="temporal", scale={"type": "utc"})
        texts = set(labelled(axis).values)
        if all(len(text) == len("2024-01") for text in texts):
            step = {"interval": "month", "step": len(texts) // 8 + 1}
            x["axis"].update(format="%b %Y", tickCount=step)
    else:
        x.update(type="ordinal")
    title = ", ".join(measure.name for measure in measures)
    points = _points(axis, measures, series)
    return chart_spec(
        f"Line chart of {title} by {axis.name}",
        {"type": "line", "strokeJoin": "round", "point": len(set(axis.values)) <= 40},
        [point for point in points if point["key"] is not None],
        x=x,
        y=quantity("value", title),
        **_colour(measures, series),
    )


def bars(axis: ChartField, measures: list[ChartField], series: ChartField | None) -> Spec:
    if axis.kind == "time":
        axis = labelled(axis)
    colour = _colour(measures, series)
    kept = list(dict.fromkeys(axis.values))[: MOST_BARS // 2 if colour else MOST_BARS]
    points = [point for point in _points(axis, measures, series) if point["key"] in kept]
    title = ", ".join(measure.name for measure in measures)
    spec = chart_spec(
        f"Bar chart of {title} by {axis.name}",
        {"type": "bar", "cornerRadiusEnd": 3},
        points,
        x=quantity("value", title),
        y={"field": "key", "type": "nominal", "title": None, "sort": None},
        **colour,
        **({"yOffset": {"field": "series", "sort": None}} if colour else {}),
    )
    groups = len({point["series"] for point in points})
    height = len(kept) * (12 * groups + 10 if colour else 28)
    return {**spec, "height": height, "rows": len(points) // len(measures)}


def _points(axis: ChartField, measures: list[ChartField], series: ChartField | None) -> list[Spec]:
    return [
        {
            "key": key,
            "value": each.values[row],
            "series": series.values[row] if series else each.name,
        }
        for row, key in enumerate(axis.values)
        for each in measures
    ]


def _colour(measures: list[ChartField], series: ChartField | None) -> dict[str, Spec]:
    if not series and len(measures) == 1:
        return {}
    return {"color": {"field": "series", "type": "nominal", "title": None, "sort": None}}


def quantity(field: str, title: str) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, "axis": {"tickCount": 6}}


def chart_spec(description: str, mark: Spec, points: list[Spec], **encoding: Spec) -> Spec:
    return {
        "description": description,
        "mark": mark,
        "data": {"values": points},
        "encoding": encoding,
    }
