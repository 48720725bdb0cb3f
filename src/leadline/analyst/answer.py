"""What the person gets, whatever the outcome."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leadline.agent.inquiry import Status
from leadline.agent.vote import Agreement
from leadline.analyst import charts
from leadline.analyst.html import to_html
from leadline.core.errors import LeadlineError, Refused
from leadline.core.model import Usage
from leadline.core.observations import Rows
from leadline.core.tables import distinct_names
from leadline.core.trail import Trail
from leadline.core.values import jsonable, rows_of
from leadline.results import ResultStore, export

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

_MODEL_TEXT = ("messages", "replies")


@dataclass(frozen=True)
class Answer:
    status: Status
    """`answered`, `unanswered`, `needs_clarification`, `refused` or `failed`."""
    text: str
    """A sentence or two, followed by whatever qualifies them."""
    trail: Trail = field(repr=False)
    sql: str | None = None
    link: str | None = None
    """The path or signed URL of a result too large to hold inline."""
    model: str | None = None
    usage: Usage = field(default_factory=Usage)
    agreement: Agreement | None = None
    short: tuple[str, ...] = ()
    """The bare answer, where the model stated one."""
    verdict: str | None = None
    options: tuple[str, ...] = ()
    """The readings to choose from, when the status is `needs_clarification`."""
    notices: tuple[str, ...] = ()
    """Remarks on the sources and the model, rather than on this question."""
    error: LeadlineError | None = field(default=None, repr=False)
    _rows: Rows | None = field(default=None, repr=False)
    _store: ResultStore | None = field(default=None, repr=False)

    @classmethod
    def from_error(cls, error: LeadlineError, trail: Trail) -> Answer:
        status: Status = "refused" if isinstance(error, Refused) else "failed"
        return cls(status, str(error), trail, error=error)

    @property
    def trail_id(self) -> str:
        return self.trail.id

    @property
    def columns(self) -> tuple[str, ...]:
        return self._rows.result.column_names if self._rows else ()

    @property
    def rows(self) -> list[tuple[object, ...]]:
        """The first 1,000 rows, as exact Python values."""
        return rows_of(self._rows.result.head) if self._rows else []

    @property
    def row_count(self) -> int:
        return self._rows.result.row_count if self._rows else 0

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON values. Prompts and raw replies stay in the stored trail."""
        steps = [step.to_dict() for step in self.trail.steps]
        for step in steps:
            step["detail"] = {k: v for k, v in step["detail"].items() if k not in _MODEL_TEXT}
        return {
            "status": self.status,
            "text": self.text,
            "sql": self.sql,
            "columns": list(self.columns),
            "rows": [[jsonable(cell) for cell in row] for row in self.rows],
            "row_count": self.row_count,
            "link": self.link,
            "model": self.model,
            "agreement": asdict(self.agreement) if self.agreement else None,
            "short": list(self.short),
            "verdict": self.verdict,
            "options": list(self.options),
            "notices": list(self.notices),
            "trail_id": self.trail_id,
            "trail": steps,
            "usage": asdict(self.usage),
        }

    def to_arrow(self) -> pa.Table:
        """Return every row."""
        store, rows = self._held()
        return store.read(rows.result)

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        # Arrow-backed columns keep 64-bit integers exact beside NULLs, and decimals as they are.
        return self._distinctly_named().to_pandas(types_mapper=pd.ArrowDtype)

    def to_polars(self) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(self._distinctly_named())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write every row as CSV, Parquet, JSON or xlsx, by the file's suffix."""
        store, rows = self._held()
        export(store.batches(rows.result), Path(path))

    def chart(self) -> dict[str, Any] | None:
        """Return a Vega-Lite chart of the rows, if one suits their shape."""
        return charts.choose_chart(self._rows.result) if self._rows else None

    def save_chart(self, path: str | os.PathLike[str]) -> None:
        """Draw the rows as SVG or PNG, by the file's suffix."""
        spec = charts.choose_chart(self._held()[1].result, insist=True)
        if spec is None:
            raise LeadlineError(
                "The result has no numbers to chart.", remedy="Ask for a count or a total."
            )
        charts.save_chart(spec, Path(path))

    def _repr_html_(self) -> str:
        return to_html(self)

    def __str__(self) -> str:
        return self.text

    def _distinctly_named(self) -> pa.Table:
        return self.to_arrow().rename_columns(distinct_names(self.columns))

    def _held(self) -> tuple[ResultStore, Rows]:
        if self._store is None or self._rows is None:
            raise LeadlineError(f"This answer has no rows. {self.text}")
        return self._store, self._rows
