"""The gateway's dealings with ledgers: currencies in SQL, BQL, and drafts of new entries."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager

import pyarrow as pa

from leadline.core.source import CheckedQuery, Source
from leadline.sources.ledger import LedgerSource
from leadline.sources.ledger.vetting import Correctable


def vetted(
    query: CheckedQuery,
    sources: Mapping[str, Source],
    check: Callable[[str], CheckedQuery],
    stream: Callable[[CheckedQuery], AbstractContextManager[Iterator[pa.RecordBatch]]],
) -> tuple[CheckedQuery, tuple[str, ...]]:
    """Return the query to run, corrected if it would add currencies, and notes for the person."""

    def probe(sql: str) -> Iterator[pa.RecordBatch]:
        with stream(check(sql)) as batches:
            yield from batches

    def notes(candidate: CheckedQuery) -> tuple[str, ...]:
        used = (sources.get(name) for name in dict.fromkeys(t.source for t in candidate.tables))
        ledgers = (source for source in used if isinstance(source, LedgerSource))
        return tuple(note for ledger in ledgers for note in ledger.vet(candidate, probe))

    try:
        return query, notes(query)
    except Correctable as mistake:
        corrected = check(mistake.sql)
        return corrected, (mistake.note, *notes(corrected))
