"""The gateway's dealings with ledgers: currencies in SQL, BQL, and drafts of new entries."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import sqlglot
from sqlglot import exp

from leadline.core.errors import BadInput, Refused
from leadline.core.observations import Failure, Rows
from leadline.core.source import CheckedQuery, Source
from leadline.core.tables import Table
from leadline.gateway import probes
from leadline.sources.ledger import LedgerSource
from leadline.sources.ledger.messages import Addition
from leadline.sources.ledger.vetting import Correctable, vet

if TYPE_CHECKING:
    from leadline.gateway.gateway import Gateway

_DIALECT = "duckdb"
_OPEN_ACCOUNTS = """
    SELECT account, account_type FROM accounts
    WHERE open_date IS NOT NULL AND (close_date IS NULL OR close_date >= :today)"""
_HABITS = """
    SELECT payee, narration, debit, credit, currency, COUNT(*) AS count FROM (
        SELECT MAX(date) AS date, MAX(payee) AS payee, MAX(narration) AS narration,
            ARG_MAX(account, number) AS debit, ARG_MIN(account, number) AS credit,
            ARG_MAX(currency, number) AS currency
        FROM postings WHERE flag <> 'P' GROUP BY transaction_id
    ) AS transactions
    GROUP BY ALL ORDER BY MAX(date) DESC, count DESC, payee, narration, debit, credit LIMIT 5000"""


@dataclass(frozen=True, slots=True)
class Habit:
    """A kind of past transaction, reduced to the two accounts that moved most."""

    payee: str
    narration: str
    debit: str
    credit: str
    currency: str
    count: int

    @property
    def accounts(self) -> tuple[str, str]:
        return self.debit, self.credit


@dataclass(frozen=True, slots=True)
class History:
    """What a new entry can build on. None of it is released: keep it out of prompts."""

    accounts: Mapping[str, str]
    """The type of each open account, by its name."""
    habits: tuple[Habit, ...]
    """The latest first."""

    @property
    def currencies(self) -> set[str]:
        return {habit.currency for habit in self.habits}

    def of_type(self, types: Collection[str]) -> list[str]:
        return [name for name, kind in self.accounts.items() if kind in types]


class Books:
    """The one ledger among the sources, read whole. Nothing here writes to it."""

    def __init__(self, gateway: Gateway, into: Path | None = None) -> None:
        ledgers = _ledgers(gateway.resources.sources.values())
        if len(ledgers) != 1:
            raise BadInput(
                f"This takes one Beancount ledger, and the sources hold {len(ledgers)}.",
                remedy="Name its main file, as in -s main.beancount.",
            )
        self._gateway = gateway
        self._into = into
        (self._source,) = ledgers
        self.tables = {table.name: table for table in self._source.tables()}
        self.additions: dict[str, Addition] = {}
        """The entries that passed their rehearsal, by the name of their result."""
        if not all(map(self._is_unrestricted, self.tables.values())):
            raise Refused(
                "The policy restricts this ledger, and BQL and new entries read all of it.",
                rule="denied",
                remedy="Ask without --bql, use `leadline sql`, or use a role that sees everything.",
            )

    def query(self, bql: str) -> Rows:
        report = self._source.run_bql(bql, self._gateway.deadline)
        rows = report.rows
        if "pivot" in bql.casefold():  # Its headings are stored values.
            rows = rows.rename_columns(self._gateway.cells.headings(rows.column_names, bql))
        batches = rows.to_batches() or [pa.RecordBatch.from_pylist([], rows.schema)]
        return self._gateway.name_rows(batches, bql, notes=report.notes)

    def rehearse(self, entry: str) -> Rows | Failure:
        """Try an entry against the whole ledger. A failure may quote the ledger's values."""
        started, trail = time.perf_counter(), self._gateway.trail
        try:
            addition = self._source.rehearse(entry, self._into)
        except Refused as error:
            seconds = time.perf_counter() - started
            trail.add("draft", f"Tried an entry: {error.problem}", seconds=seconds, code=entry)
            return Failure(error, entry)
        seconds = time.perf_counter() - started
        trail.add("draft", "Tried an entry: the ledger loads with it", seconds=seconds, code=entry)
        spaced_alike = pa.RecordBatch.from_pydict({"entry": [" ".join(entry.split())]})
        rows = self._gateway.name_rows([spaced_alike], entry)
        self.additions[rows.name] = addition
        return rows

    def history(self, today: date) -> History:
        accounts = self._read(_OPEN_ACCOUNTS, self.tables["accounts"], today=str(today))
        return History(
            {row["account"]: row["account_type"] for row in accounts},
            tuple(Habit(**row) for row in self._read(_HABITS, self.tables["postings"])),
        )

    def _read(self, sql: str, table: Table, **values: str) -> list[dict[str, Any]]:
        query = exp.replace_placeholders(sqlglot.parse_one(sql), **values)
        for node in list(query.find_all(exp.Table)):
            node.replace(probes.reference(table))
        assert isinstance(query, exp.Select)
        with self._gateway.sampling(query, table, self._gateway.policy.limits.timeout_s) as batches:
            return [row for batch in batches for row in batch.to_pylist()]

    def _is_unrestricted(self, table: Table) -> bool:
        guard = self._gateway.resources.guard
        seen = guard.visible(table)
        return bool(seen and seen.column_names == table.column_names) and not guard.is_filtered(
            table
        )


def vetted(query: CheckedQuery, gateway: Gateway) -> tuple[CheckedQuery, tuple[str, ...]]:
    """Return the query to run, corrected if it would add currencies, and notes for the person."""

    def probe(sql: str) -> Iterator[pa.RecordBatch]:
        checked = gateway.check(sql, _DIALECT)
        with gateway.resources.stream(checked, gateway.stored(), gateway.deadline()) as batches:
            yield from batches

    def notes(candidate: CheckedQuery) -> tuple[str, ...]:
        ledgers = {ledger.name: ledger.targets() for ledger in _read_by(candidate, gateway)}
        return tuple(vet(candidate, ledgers, probe)) if ledgers else ()

    try:
        return query, notes(_with_origins(query, gateway))
    except Correctable as mistake:
        corrected = gateway.check(mistake.sql, _DIALECT)
        return corrected, (mistake.note, *notes(corrected))


def _ledgers(sources: Iterable[Source | None]) -> list[LedgerSource]:
    return [source for source in sources if isinstance(source, LedgerSource)]


def _read_by(query: CheckedQuery, gateway: Gateway) -> list[LedgerSource]:
    return _ledgers(map(gateway.resources.sources.get, {table.source for table in query.tables}))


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
