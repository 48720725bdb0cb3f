"""An answer as a notebook shows it. Every value is escaped, and nothing is fetched."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from decimal import Decimal
from importlib.util import find_spec
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from leadline.analyst.charts import draw_svg
from leadline.core.display import cell_text
from leadline.core.outcome import Outcome
from leadline.core.trail import Trail

_SHOWN_ROWS = 20


def to_html(
    answer: Outcome,
    trail: Trail,
    rows: Sequence[Sequence[object]],
    choose_chart: Callable[[], dict[str, Any] | None],
) -> str:
    environment = Environment(
        loader=PackageLoader("leadline.analyst", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["cell"] = cell_text
    environment.tests["numeric"] = lambda value: isinstance(value, int | float | Decimal)
    chart = choose_chart() if find_spec("vl_convert") else None
    svg = draw_svg({**chart, "background": "white", "padding": 12}) if chart else ""
    return environment.get_template("answer.html.j2").render(
        answer=answer,
        trail=trail,
        rows=rows[:_SHOWN_ROWS],
        chart=chart,
        svg=b64encode(svg.encode()).decode(),
    )
