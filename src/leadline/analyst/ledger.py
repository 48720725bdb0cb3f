"""What an analyst can do with a Beancount ledger besides asking: run BQL, and add an entry."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path

from leadline.agent.inquiry import Finding
from leadline.agent.ledger.drafting import draft_entry
from leadline.analyst.analyst import Analyst
from leadline.analyst.answer import Answer
from leadline.analyst.desk import Desk, performed
from leadline.analyst.holdings import LONGEST_QUESTION
from leadline.core.actions import RunBql
from leadline.core.errors import BadInput, StorageFailed
from leadline.core.trail import Trail
from leadline.gateway import Gateway
from leadline.gateway.ledger import Books
from leadline.sources.ledger import writing
from leadline.sources.ledger.messages import Addition


@dataclass(frozen=True)
class Draft:
    """An entry that the whole ledger loads with. Nothing is written until `append` is called."""

    entry: str
    path: Path
    diff: str
    warnings: tuple[str, ...]
    trail: Trail = field(repr=False)
    _addition: Addition = field(repr=False)
    _desk: Desk = field(repr=False)

    def append(self) -> None:
        """Add the entry to its file. Raises Refused if the ledger has changed since the draft."""
        writing.append(self._addition, self._desk.home)
        self.trail.add("append", f"Appended the entry to {self.path}", code=self.entry)
        # The entry is in the ledger: to report a failure now would invite a second copy of it.
        with suppress(StorageFailed):
            self._desk.trails.save(self.trail)


def query(analyst: Analyst, bql: str) -> Answer:
    """Run one BQL statement that only reads, with no model."""
    return analyst.desk.work(bql, lambda gateway: performed(gateway, RunBql(bql)))


def draft(
    analyst: Analyst,
    text: str,
    *,
    into: str | os.PathLike[str] | None = None,
    use_model: bool = True,
) -> Draft:
    """Draft an entry from a sentence, or check one written in Beancount. Raises LeadlineError.

    `into` is the file to append to: the ledger's main file, or one that it includes.
    """
    if not 0 < len(text.strip()) <= LONGEST_QUESTION:
        raise BadInput(
            f"The text is empty, or longer than {LONGEST_QUESTION:,} characters.",
            remedy='Describe one transaction, as in "lunch at Sol, 14.50 EUR, by card".',
        )
    desk, additions = analyst.desk, list[Addition]()

    def task(gateway: Gateway) -> Finding:
        books = Books(gateway, Path(into).expanduser() if into else None)
        inquire = partial(desk.inquiry, text, gateway) if use_model else None
        drafted = draft_entry(text, books, date.today(), inquire)
        addition = drafted.rows.addition
        additions.append(replace(addition, warnings=(*addition.warnings, *drafted.doubts)))
        return Finding("answered", "Drafted an entry.", code=drafted.rows.code)

    answer = desk.work(text, task)
    if answer.error:
        raise answer.error
    (addition,) = additions
    return Draft(
        addition.added.decode().replace("\r\n", "\n").strip(),
        addition.path,
        writing.diff(addition),
        (*desk.notices(), *addition.warnings),
        answer.trail,
        addition,
        desk,
    )
