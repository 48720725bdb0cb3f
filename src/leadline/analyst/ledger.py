"""What an analyst can do with a Beancount ledger besides asking: run BQL, and add entries."""

from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from leadline.analyst.analyst import Analyst
from leadline.analyst.answer import Answer
from leadline.analyst.answering import answer, performed
from leadline.analyst.inquiries import begin_inquiry
from leadline.core.actions import RunNative
from leadline.core.errors import BadInput, StorageFailed
from leadline.core.outcome import Outcome
from leadline.core.trail import Trail
from leadline.gateway.gateway import Gateway
from leadline.gateway.runtime import LONGEST_QUESTION, FilePath, Runtime, Settings
from leadline.gateway.source_notes import table_notes
from leadline.ledger.bank import importing
from leadline.ledger.bank.statement import read_statement
from leadline.ledger.books import Books
from leadline.ledger.drafting import draft_entry
from leadline.sources.ledger import writing
from leadline.sources.ledger.messages import Addition


@dataclass(frozen=True)
class Draft:
    """Entries that the whole ledger loads with. Nothing is written until `append` is called."""

    entry: str
    """Empty, like `diff`, where an import found nothing new."""
    path: Path
    diff: str
    warnings: tuple[str, ...]
    summary: str
    trail: Trail = field(repr=False)
    _addition: Addition | None = field(repr=False)
    _runtime: Runtime = field(repr=False)

    def append(self) -> None:
        """Add the entry to its file. Raises Refused if the ledger has changed since the draft."""
        if self._addition is None:
            return
        writing.append(self._addition, self._runtime.home)
        self.trail.add("append", f"Appended the entry to {self.path}", code=self.entry)
        # The entry is in the ledger: to report a failure now would invite a second copy of it.
        with suppress(StorageFailed):
            self._runtime.trails.save(self.trail)


def query(analyst: Analyst, bql: str) -> Answer:
    """Run one BQL statement that only reads, with no model."""
    return answer(Gateway(analyst.runtime, bql), partial(performed, action=RunNative("bql", bql)))


def draft(
    analyst: Analyst,
    text: str,
    *,
    into: FilePath | None = None,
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
        books = Books(gateway, into)
        inquire = partial(begin_inquiry, gateway) if use_model else None
        addition = draft_entry(text, books, date.today(), inquire)
        return _drafted(books, addition, "Drafted an entry.")


def draft_import(
    analyst: Analyst,
    file: FilePath,
    *,
    into: FilePath | None = None,
    read_options: Mapping[str, str] | None = None,
    **options: Any,
) -> Draft:
    """Draft the lines of a bank's export that are not yet booked. Raises LeadlineError.

    `options` are the fields of `ImportOptions`, such as `account`.
    """
    chosen, runtime = importing.ImportOptions(**options), analyst.runtime
    reading = {**(runtime.settings.read_options or {}), **(read_options or {})}
    settings = Settings(read_options=reading, home=runtime.home, progress=runtime.settings.progress)
    title = f"Import {file}"
    with closing(Runtime.open(Path(file), settings)) as bank, Gateway(bank, title) as reader:
        statement = read_statement(reader, chosen.columns, chosen.table)
    with Gateway(runtime, title) as gateway:
        books = Books(gateway, into)
        imported = importing.draft_import(statement, books, chosen)
        addition = books.rehearse(imported.entries, imported.opening) if imported.entries else None
        return _drafted(books, addition, imported.summary, imported.warnings)


def _drafted(
    books: Books, addition: Addition | None, summary: str, warnings: Iterable[str] = ()
) -> Draft:
    trail, runtime = books.gateway.trail, books.gateway.runtime
    entry = addition.added.decode().replace("\r\n", "\n").strip() if addition else ""
    trail.outcome = Outcome("answered", summary, sql=entry or None)
    errors = (note.text for note in table_notes(runtime, books.tables["postings"]))
    said = (*errors, *warnings, *(addition.warnings if addition else ()))
    path, diff = (addition.path, writing.diff(addition)) if addition else (books.path, "")
    return Draft(entry, path, diff, said, summary, trail, addition, runtime)
