"""The check that SQL over a ledger, or over results that came from one, keeps currencies apart."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyarrow as pa
import sqlglot
from sqlglot import exp

from leadline.core.notes import Note
from leadline.core.source import CheckedQuery
from leadline.sources.ledger import LedgerSource
from leadline.sources.ledger.vetting import Correctable, vet

if TYPE_CHECKING:
    from leadline.gateway.gateway import Gateway

_DIALECT = "duckdb"


def vetted(query: CheckedQuery, gateway: Gateway) -> tuple[CheckedQuery, tuple[Note, ...]]:
    """Return the query to run, corrected if it would add currencies, and notes for the person."""

    def probe(sql: str) -> Iterator[pa.RecordBatch]:
        with gateway.scan(
            sql, _DIALECT, kind="currencies", summary="Traced the currencies"
        ) as rows:
            yield from rows

    def notes(candidate: CheckedQuery, *said: str) -> tuple[Note, ...]:
        ledgers = {ledger.name: ledger.targets() for ledger in _read_by(candidate, gateway)}
        said += tuple(vet(candidate, ledgers, probe)) if ledgers else ()
        return tuple(Note("currency", text, holds_values=True) for text in said)

    try:
        return query, notes(_with_origins(query, gateway))
    except Correctable as mistake:
        corrected = gateway.check(mistake.sql, _DIALECT)
        return corrected, notes(corrected, mistake.note)


def _read_by(query: CheckedQuery, gateway: Gateway) -> list[LedgerSource]:
    sources = map(gateway.runtime.sources.get, sorted({table.source for table in query.tables}))
    return [source for source in sources if isinstance(source, LedgerSource)]


def _with_origins(query: CheckedQuery, gateway: Gateway) -> CheckedQuery:
    """Spell out the earlier results that came from a ledger, whose amounts keep their currency."""
    if not query.tree.find(exp.AggFunc, exp.Anonymous, exp.Add, exp.Sub):
        return query
    origins = _origins(query, gateway)
    if not origins:
        return query
    tree = sqlglot.parse_one(query.display_sql, dialect=_DIALECT)
    clause = tree.args.get("with_") or exp.With()
    clause.set("expressions", [*origins.values(), *clause.expressions])
    tree.set("with_", clause)
    return gateway.check(tree.sql(_DIALECT), _DIALECT)


def _origins(query: CheckedQuery, gateway: Gateway) -> dict[str, exp.CTE]:
    found: dict[str, exp.CTE] = {}
    for table in query.tables:
        rows = gateway.workspace.get(table.id)
        if not rows or not rows.query:
            continue
        if (older := _origins(rows.query, gateway)) or _read_by(rows.query, gateway):
            columns = [exp.to_identifier(name, quoted=True) for name in rows.table.column_names]
            found |= older
            found[rows.name] = exp.CTE(
                this=sqlglot.parse_one(rows.query.display_sql, dialect=_DIALECT),
                alias=exp.TableAlias(this=exp.to_identifier(rows.name), columns=columns),
            )
    return found
