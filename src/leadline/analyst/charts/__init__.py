"""Chooses a chart from the shape of a result, and draws it offline.

No model writes any part of a chart. Names and values enter it as titles and data, never as
field names or expressions.
"""

from leadline.analyst.charts.choosing import choose_chart
from leadline.analyst.charts.drawing import WIDTH, Theme, check_chart_path, draw_svg, save_chart

__all__ = ["WIDTH", "Theme", "check_chart_path", "choose_chart", "draw_svg", "save_chart"]
