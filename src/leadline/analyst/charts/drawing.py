"""Draws a chart as SVG or PNG, fetching nothing."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from leadline.analyst.charts.marks import Spec
from leadline.core.errors import BadInput, StorageFailed, needs_extra
from leadline.core.folders import drafted

Theme = Literal["light", "dark"]
WIDTH = 640
_SERIES_COLOURS = "#1f8a9e #e0913a #7a6fd0 #5aa469 #d2607a #8a97a3 #b9a23a #4f7fd9"
_INKS = {"light": ("#4a5a66", "#e3e8ec"), "dark": ("#a9b8c4", "#2a3742")}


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


def _styled(spec: Mapping[str, Any], theme: Theme, width: int) -> Spec:
    (ink, rule), colours = _INKS[theme], _SERIES_COLOURS.split()
    text = {"labelColor": ink, "titleColor": ink, "labelFontSize": 12, "titleFontSize": 12}
    lines = {"gridColor": rule, "domainColor": rule, "ticks": False, "labelPadding": 8}
    config = {
        "aria": False,
        "font": "Helvetica, Arial, sans-serif",
        "view": {"stroke": None},
        "mark": {"color": colours[0]},
        "text": {"color": ink, "fontSize": 11},
        "range": {"category": colours},
        "axis": {**text, **lines, "titleFontWeight": "normal", "titlePadding": 10},
        "axisX": {"labelOverlap": True, "labelSeparation": 8},
        "axisY": {"labelLimit": width // 3},
        "legend": {**text, "orient": "top", "columns": max(2, width // 150)},
        "title": {"color": ink, "fontSize": 12, "fontWeight": "normal", "anchor": "start"},
        "axisTemporal": {"labelFlush": 16},  # Or the last date may be cut off.
        "scale": {"bandPaddingInner": 0.28},
    }
    frame = {"width": width, "height": 220, "autosize": {"type": "fit-x", "contains": "padding"}}
    return {"background": "transparent", **frame, **spec, "config": config}
