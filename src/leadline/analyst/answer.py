"""What the person gets, whatever the outcome."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leadline.analyst import charts
from leadline.analyst.html import Shown, is_page, to_html, write_page
from leadline.core.errors import BadInput, LeadlineError
from leadline.core.notes import Note
from leadline.core.observations import Rows
from leadline.core.outcome import Outcome
from leadline.core.tables import distinct_names
from leadline.core.trail import Trail
from leadline.core.values import jsonable, rows_of
from leadline.reports.adding import add_to_report
from leadline.results import ResultStore, export

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

_MODEL_TEXT = ("messages", "replies")


@dataclass(frozen=True, kw_only=True)
class Answer(Outcome):
    """An outcome with its rows and its trail."""

    trail: Trail = field(repr=False)
    link: str | None = None
    """The path or signed URL of a result too large to hold inline."""
    error: LeadlineError | None = field(default=None, repr=False)
    steps: Mapping[str, Rows] = field(default_factory=dict, repr=False)
    """Its results, by their names among the question's steps."""
    store: ResultStore | None = field(default=None, repr=False)
    chooser: Callable[[str], Answer] | None = field(default=None, repr=False, compare=False)
    """Asks in the conversation as it stood after this answer."""

    @classmethod
    def of(cls, trail: Trail, **held: Any) -> Answer:
        """Give a trail's outcome, with what is `held` of it: `steps`, `store`, `link`, `error`."""
        outcome = {each.name: getattr(trail.outcome, each.name) for each in fields(Outcome)}
        return cls(**outcome, trail=trail, **held)

    @classmethod
    def from_error(cls, error: LeadlineError) -> Answer:
        """Report a failure that came before any work, and so left no trail."""
        return cls.of(Trail("", outcome=Outcome.of_error(error), id=""), error=error)

    @property
    def trail_id(self) -> str:
        return self.trail.id

    @property
    def step(self) -> Rows | None:
        return self.steps.get(self.name or "")

    @property
    def results(self) -> list[Answer]:
        """Every result that it shows, the main one first, each as an answer of its own."""
        if not self.parts:
            return [self] if self.step else []
        return [Answer.of(each, steps=self.steps, store=self.store) for each in self.trail.results]

    @property
    def rows(self) -> list[tuple[object, ...]]:
        """The first 1,000 rows, as exact Python values."""
        return rows_of(self.step.result.head) if self.step else []

    def choose(self, number: int) -> Answer:
        """Answer by one of `options`, counted from 1. One that has a query needs no model."""
        if not self.chooser or not 1 <= number <= len(self.options):
            count = len(self.options)
            remedy = f"Choose from 1 to {count}." if count else "It offers none."
            raise BadInput(f"This answer has no reading {number}.", remedy=remedy)
        return self.chooser(self.options[number - 1])

    def with_notes(self, *notes: Note) -> Answer:
        return replace(self, notes=(*self.notes, *notes))

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON values. Prompts and raw replies stay in the stored trail."""
        steps = [step.to_dict() for step in self.trail.steps]
        for step in steps:
            step["detail"] = {k: v for k, v in step["detail"].items() if k not in _MODEL_TEXT}
        return {
            **super().to_dict(),
            **self._rows_and_id(),
            "results": [each.to_result() | each._rows_and_id() for each in self.results],
            "link": self.link,
            "trail": steps,
        }

    def to_arrow(self) -> pa.Table:
        """Return every row."""
        store, rows = self._held()
        return store.read(rows.result)

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        self._warn_of_guess()
        # Arrow-backed columns keep 64-bit integers exact beside NULLs, and decimals as they are.
        return self._distinctly_named().to_pandas(types_mapper=pd.ArrowDtype)

    def to_polars(self) -> pl.DataFrame:
        import polars as pl

        self._warn_of_guess()
        return pl.DataFrame(self._distinctly_named())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write every row as CSV, Parquet, JSON or xlsx, or a page as HTML, by the file's suffix.

        A page and a workbook hold each result. Any other file holds the main one.
        """
        if is_page(Path(path)):
            write_page(Path(path), self, self.trail, self._shown())
            return
        self._warn_of_guess()
        store, rows = self._held()
        others = [store.batches(each._held()[1].result) for each in self.results[1:]]
        export(store.batches(rows.result), Path(path), further_sheets=others)

    def add_to_report(self, path: str | os.PathLike[str]) -> None:
        """Add its queries to a report file, which is made if need be."""
        add_to_report(Path(path), self.trail)

    def chart(self) -> dict[str, Any] | None:
        """Return a Vega-Lite chart of the rows, if one suits their shape."""
        return charts.choose_chart(self.step.result) if self.step else None

    def save_chart(self, path: str | os.PathLike[str]) -> None:
        """Draw the rows as SVG or PNG, by the file's suffix."""
        self._warn_of_guess()
        spec = charts.choose_chart(self._held()[1].result, insist=True)
        if spec is None:
            raise LeadlineError(
                "The result has no numbers to chart.", remedy="Ask for a count or a total."
            )
        charts.save_chart(spec, Path(path))

    def _repr_html_(self) -> str:
        return to_html(self, self.trail, self._shown())

    def __str__(self) -> str:
        return self.text

    def _warn_of_guess(self) -> None:
        """A frame, a file or a chart cannot say that it is a guess."""
        if self.is_guess:
            advice = "Read answer.options, and call answer.choose(NUMBER)."
            warnings.warn(f"These rows are only the best guess. {advice}", stacklevel=3)

    def _shown(self) -> list[Shown]:
        return [(each, each.rows, each.chart) for each in self.results]

    def _rows_and_id(self) -> dict[str, Any]:
        rows = [[jsonable(cell) for cell in row] for row in self.rows]
        return {"rows": rows, "trail_id": self.trail_id}

    def _distinctly_named(self) -> pa.Table:
        return self.to_arrow().rename_columns(distinct_names(self.columns))

    def _held(self) -> tuple[ResultStore, Rows]:
        if self.store is None or self.step is None:
            raise LeadlineError(f"This answer has no rows. {self.text}")
        return self.store, self.step
