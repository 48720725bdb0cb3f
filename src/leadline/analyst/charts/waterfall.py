"""A change as the steps that add up to it."""

from itertools import accumulate

from leadline.analyst.charts.fields import ChartField
from leadline.analyst.charts.marks import MOST_BARS, Spec, chart_spec, quantity

_PARTS = ("volume", "mix", "rate")
_COLOURS = {"rise": "#5aa469", "fall": "#d2607a", "whole": "#8a97a3"}


def waterfall(keys: list[ChartField], measures: list[ChartField]) -> Spec | None:
    """Draw contributions by segment, or those of a single row by volume, mix and rate."""
    figures = {each.name: [value or 0 for value in each.values] for each in measures}
    if len(keys) != 1 or not figures.keys() >= {"change", *_PARTS}:
        return None
    steps = list(zip(keys[0].values, figures["change"], strict=True))
    if len(steps) > MOST_BARS:
        return None
    if len(steps) == 1:
        steps = [(name, figures[name][0]) for name in _PARTS if figures[name][0]]
    ends = [0, *accumulate(change for _, change in steps)]
    points = [
        {
            "step": name,
            "from": start,
            "to": start + change,
            "kind": "fall" if change < 0 else "rise",
        }
        for (name, change), start in zip(steps, ends, strict=False)
    ]
    points.append({"step": "whole change", "from": 0, "to": ends[-1], "kind": "whole"})
    colours = {"domain": list(_COLOURS), "range": list(_COLOURS.values())}
    spec = chart_spec(
        f"Waterfall of the change by {keys[0].name}",
        {"type": "bar"},
        points,
        y={"field": "step", "type": "nominal", "title": None, "sort": None},
        x=quantity("from", "change"),
        x2={"field": "to"},
        color={"field": "kind", "type": "nominal", "scale": colours, "legend": None},
    )
    return {**spec, "height": 34 * len(points)}
