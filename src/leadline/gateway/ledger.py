"""The gateway's dealings with a whole ledger: BQL, and drafts of new entries."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pyarrow as pa
import sqlglot
from sqlglot import exp

from leadline.core.errors import BadInput, Refused
from leadline.core.notes import Note
from leadline.core.observations import Failure, Rows
from leadline.core.tables import Table
from leadline.gateway import probes
from leadline.sources.ledger import LedgerSource
from leadline.sources.ledger.messages import Addition

if TYPE_CHECKING:
    from leadline.gateway.gateway import Gateway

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
class TryEntry:
    """Load the ledger with an entry. It is no `Action`, so no planner or replay can ask for it."""

    intent: ClassVar[str] = "draft"
    done: ClassVar[str] = "Tried an entry"
    entry: str
    into: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Rehearsed(Rows):
    """An entry that the ledger loads with. Its one cell is its text, for the vote."""

    addition: Addition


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
        sources = gateway.runtime.sources.values()
        ledgers = [each for each in sources if isinstance(each, LedgerSource)]
        if len(ledgers) != 1:
            raise BadInput(
                f"This takes one Beancount ledger, and the sources hold {len(ledgers)}.",
                remedy="Name its main file, as in -s main.beancount.",
            )
        self._gateway = gateway
        self._into = into
        (self._source,) = ledgers
        self.tables = {table.name: table for table in self._source.tables()}
        if not all(gateway.runtime.is_unrestricted(table.id) for table in self.tables.values()):
            raise Refused(
                "The policy restricts this ledger, and BQL and new entries read all of it.",
                rule="denied",
                remedy="Ask without --bql, use `leadline sql`, or use a role that sees everything.",
            )

    def query(self, bql: str) -> Rows:
        report = self._source.run_bql(bql, self._gateway.deadline)
        batches = report.rows.to_batches() or [pa.RecordBatch.from_pylist([], report.rows.schema)]
        notes = [Note("bql", text) for text in report.notes]
        rows = self._gateway.add_step(batches, bql, notes=notes)
        # A pivot's headings are stored values.
        return self._gateway.screen_headings(rows, bql) if "pivot" in bql.casefold() else rows

    def try_entry(self, action: TryEntry) -> Rehearsed:
        addition = self._source.rehearse(action.entry, Path(action.into) if action.into else None)
        spaced_alike = pa.RecordBatch.from_pydict({"entry": [" ".join(action.entry.split())]})
        rows = self._gateway.add_step([spaced_alike], action.entry)
        return Rehearsed(rows.name, rows.result, code=rows.code, addition=addition)

    def rehearse(self, entry: str) -> Rehearsed | Failure:
        """Have the gateway try an entry. A failure may quote the ledger's values."""
        outcome = self._gateway.perform(TryEntry(entry, str(self._into or "")))
        assert isinstance(outcome, Rehearsed | Failure)
        return outcome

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
        with self._gateway.scan(query, kind="sample", summary=f"Sampled {table.id}") as batches:
            return [row for batch in batches for row in batch.to_pylist()]
