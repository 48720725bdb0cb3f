"""The one ledger among a question's sources: its history, and trials of new entries."""

import datetime
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import sqlglot
from sqlglot import exp

from leadline.core.errors import BadInput, Refused
from leadline.gateway.gateway import Gateway
from leadline.gateway.hooks import native_source
from leadline.gateway.probes import reference
from leadline.gateway.runtime import FilePath
from leadline.sources.ledger import LedgerSource
from leadline.sources.ledger.messages import Addition

BANK_DATE = "bank_date"
"""The metadata key under which an imported posting keeps its date on the statement."""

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
_FUNDS = f"""
    SELECT account, date, SUM(number) AS number, currency, payee, location,
        TRY_CAST(metadata ->> '{BANK_DATE}' AS DATE) AS bank_date
    FROM postings WHERE flag <> 'P' AND account_type IN ('Assets', 'Liabilities')
    GROUP BY account, date, currency, payee, location, bank_date, transaction_id
    ORDER BY transaction_id"""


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
class LedgerHistory:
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


@dataclass(frozen=True, slots=True)
class Posting:
    """All that one transaction moved on one account."""

    date: datetime.date
    number: Decimal
    currency: str
    payee: str = ""
    location: str = ""
    bank_date: datetime.date | None = None


class Books:
    """Reads the ledger whole, so it opens only for an unrestricted role. It writes nothing."""

    def __init__(self, gateway: Gateway, into: FilePath | None = None) -> None:
        self.gateway = gateway
        source = native_source(gateway.runtime, LedgerSource.language)
        assert isinstance(source, LedgerSource)
        self._source = source
        self.path = Path(into).expanduser().absolute() if into else source.path
        self.tables = {table.name: table for table in source.tables()}

    def rehearse(self, entry: str, opening: str = "") -> Addition:
        """Load the ledger with an entry, as a step of the trail. Raises Refused if it does not.

        The refusal may quote the ledger's values.
        """
        started = time.perf_counter()
        arguments = {"entry": entry, "into": str(self.path)}
        detail: dict[str, Any] = {"intent": "draft", "arguments": arguments, "code": entry}
        summary = "Tried an entry: the ledger loads with it"
        try:
            addition = self._source.rehearse(entry, self.path, opening)
        except (BadInput, Refused) as error:
            summary = f"Tried an entry: {error.problem}"
            detail.update(error=str(error), rule=getattr(error, "rule", None))
            raise
        finally:
            self.gateway.trail.add(
                "draft", summary, seconds=time.perf_counter() - started, **detail
            )
        return addition

    def history(self, today: datetime.date) -> LedgerHistory:
        accounts = self._read(_OPEN_ACCOUNTS, "accounts", today=str(today))
        return LedgerHistory(
            {row["account"]: row["account_type"] for row in accounts},
            tuple(Habit(**row) for row in self._read(_HABITS, "postings")),
        )

    def funds(self) -> dict[str, list[Posting]]:
        """List the postings of each account for assets or liabilities."""
        postings = defaultdict(list)
        for row in self._read(_FUNDS, "postings"):
            postings[row.pop("account")].append(Posting(**row))
        return dict(postings)

    def _read(self, sql: str, name: str, **values: str) -> list[dict[str, Any]]:
        table, dialect = self.tables[name], self._source.dialect
        query = exp.replace_placeholders(sqlglot.parse_one(sql, dialect), **values)
        for node in list(query.find_all(exp.Table)):
            node.replace(reference(table))
        with self.gateway.scan(
            query, dialect, kind="sample", summary=f"Sampled {table.id}"
        ) as rows:
            return [row for batch in rows for row in batch.to_pylist()]
