"""What an analyst can do with a Beancount ledger besides asking: run BQL, and add an entry."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path

from leadline.agent.ledger.drafting import draft_entry
from leadline.analyst.analyst import Analyst, begin_inquiry
from leadline.analyst.answer import Answer
from leadline.analyst.answering import answer, performed
from leadline.core.actions import RunBql
from leadline.core.errors import BadInput, StorageFailed
from leadline.core.outcome import Outcome
from leadline.core.trail import Trail
from leadline.gateway.gateway import Gateway
from leadline.gateway.ledger import Books
from leadline.gateway.runtime import LONGEST_QUESTION, Runtime
from leadline.gateway.source_notes import general_notes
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
    _runtime: Runtime = field(repr=False)

    def append(self) -> None:
        """Add the entry to its file. Raises Refused if the ledger has changed since the draft."""
        writing.append(self._addition, self._runtime.home)
        self.trail.add("append", f"Appended the entry to {self.path}", code=self.entry)
        # The entry is in the ledger: to report a failure now would invite a second copy of it.
        with suppress(StorageFailed):
            self._runtime.trails.save(self.trail)


def query(analyst: Analyst, bql: str) -> Answer:
    """Run one BQL statement that only reads, with no model."""
    return answer(Gateway(analyst.runtime, bql), lambda gateway: performed(gateway, RunBql(bql)))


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
    with Gateway(analyst.runtime, text) as gateway:
        books = Books(gateway, Path(into).expanduser() if into else None)
        inquire = partial(begin_inquiry, gateway) if use_model else None
        drafted = draft_entry(text, books, date.today(), inquire)
        gateway.trail.outcome = Outcome("answered", "Drafted an entry.", sql=drafted.rows.code)
    addition = drafted.rows.addition
    notices = (note.text for note in general_notes(analyst.runtime))
    return Draft(
        addition.added.decode().replace("\r\n", "\n").strip(),
        addition.path,
        writing.diff(addition),
        (*notices, *addition.warnings, *drafted.doubts),
        gateway.trail,
        addition,
        analyst.runtime,
    )
