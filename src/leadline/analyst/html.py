"""An answer in a notebook, or as a page. Every value is escaped, and nothing is fetched."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from leadline.analyst.charts import draw_svg
from leadline.core.display import as_in_tables, is_number, table_texts
from leadline.core.errors import StorageFailed
from leadline.core.folders import drafted
from leadline.core.outcome import Outcome
from leadline.core.trail import Trail

_SHOWN_ROWS = 20


Shown = tuple[Outcome, Sequence[Sequence[object]], Callable[[], dict[str, Any] | None]]
"""A result, its first rows, and the way to choose its chart."""


def is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm")


def write_page(path: Path, answer: Outcome, trail: Trail, results: Sequence[Shown]) -> None:
    page = to_html(answer, trail, results, as_page=True)
    try:
        with drafted(path.resolve()) as draft:
            draft.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise StorageFailed(
            f"Cannot write {path}: {error.strerror}.", remedy="Choose another path."
        ) from error


def to_html(
    answer: Outcome, trail: Trail, results: Sequence[Shown], *, as_page: bool = False
) -> str:
    environment = Environment(
        loader=PackageLoader("leadline.analyst", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.globals["texts"] = table_texts
    environment.filters["as_in"] = as_in_tables
    environment.filters["sides"] = _sides
    most = None if as_page else _SHOWN_ROWS
    # A chart would make a guess look settled.
    shown = [
        (result, rows[:most], *(("", "") if answer.is_guess else _drawn(chart)))
        for result, rows, chart in results
    ]
    template = environment.get_template("page.html.j2" if as_page else "answer.html.j2")
    tables = [(result.columns, rows) for result, rows, *_ in shown]
    return template.render(
        answer=answer, trail=trail, results=shown, tables=tables, as_page=as_page
    )


def _sides(rows: Sequence[Sequence[object]], width: int) -> list[str]:
    """Say to which side each column is aligned."""
    return ["right" if any(is_number(row[at]) for row in rows) else "left" for at in range(width)]


def _drawn(choose_chart: Callable[[], dict[str, Any] | None]) -> tuple[str, str]:
    """Give a chart's description and its SVG in base 64, or nothing."""
    if not find_spec("vl_convert") or not (chart := choose_chart()):
        return "", ""
    svg = draw_svg({**chart, "background": "white", "padding": 12})
    return chart["description"], b64encode(svg.encode()).decode()
