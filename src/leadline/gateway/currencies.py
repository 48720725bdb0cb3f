"""The check that SQL over a ledger, or over results that came from one, keeps currencies apart."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyarrow as pa
import sqlglot
from sqlglot import exp

from leadline.core.source import CheckedQuery
from leadline.sources.ledger import LedgerSource
from leadline.sources.ledger.vetting import Correctable, vet

if TYPE_CHECKING:
    from leadline.gateway.gateway import Gateway

_DIALECT = "duckdb"


def vetted(query: CheckedQuery, gateway: Gateway) -> tuple[CheckedQuery, tuple[str, ...]]:
    """Return the query to run, corrected if it would add currencies, and notes for the person."""

    def probe(sql: str) -> Iterator[pa.RecordBatch]:
        started, checked = time.perf_counter(), gateway.check(sql, _DIALECT)
        try:
            with gateway.resources.stream(checked, gateway.stored(), gateway.deadline()) as batches:
                yield from batches
        finally:
            seconds = time.perf_counter() - started
            gateway.trail.add(
                "currencies", "Traced the currencies", seconds=seconds, sql=checked.display_sql
            )

    def notes(candidate: CheckedQuery) -> tuple[str, ...]:
        ledgers = {ledger.name: ledger.targets() for ledger in _read_by(candidate, gateway)}
        return tuple(vet(candidate, ledgers, probe)) if ledgers else ()

    try:
        return query, notes(_with_origins(query, gateway))
    except Correctable as mistake:
        corrected = gateway.check(mistake.sql, _DIALECT)
        return corrected, (mistake.note, *notes(corrected))


def _read_by(query: CheckedQuery, gateway: Gateway) -> list[LedgerSource]:
    sources = map(gateway.resources.sources.get, sorted({table.source for table in query.tables}))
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
        rows = gateway.results.get(table.id)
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
