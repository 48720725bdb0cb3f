"""Keeping currencies apart in SQL over a ledger, and saying which prices an answer used."""

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
from sqlglot import exp

from leadline.core.errors import InvalidQuery, QueryFailed, Refused
from leadline.core.hooks import Scan, Verdict
from leadline.core.notes import Note
from leadline.core.source import CheckedQuery
from leadline.core.tables import Table
from leadline.core.wording import listed
from leadline.query import Relation, ResolvedQuery
from leadline.query.trees import arms
from leadline.sources.ledger.currencies import corrections
from leadline.sources.ledger.currencies.checks import CurrencyCheck, Fault, find_checks
from leadline.sources.ledger.currencies.money import Flaw, Money, Tracer
from leadline.sources.ledger.messages import MIXED_ORDER
from leadline.sources.ledger.schema import CONVERTED_AT, Converted

_DIALECT = "duckdb"
_RULE = "mixed-currencies"
_MARK = "currencies-were-mixed-at-"
_NO_DATE = exp.cast(exp.null(), "DATE")
_AMOUNTS = ("number", "balance", "difference", "budget", "actual", "remaining", "per_period")
_PRICES = {
    # For each price of one unit of `currency`: the columns that hold its own currency and date.
    ("postings", "cost_number"): ("cost_currency", ""),
    ("postings", "price_number"): ("price_currency", ""),
    ("prices", "number"): ("quote_currency", ""),
    ("rates", "rate"): ("target", "valid_from"),
}
_REFUSALS = {
    Flaw.WRONG_PRICE: (
        "The query would convert an amount with the price of another currency.",
        "Multiply by the row of rates whose currency is the amount's, and whose target is wanted.",
    ),
    Flaw.NO_PRICE: (
        "The total would leave out amounts that find no price, as one in the target currency does.",
        "Keep them, with SUM(number * COALESCE(rate, 1)) grouped by COALESCE(target, the amount's "
        "currency), or filter them out.",
    ),
}
_SPLIT = Note(
    "split_by_currency", "The result is split by currency, since currencies are never mixed."
)
_RANKED = Note("split_by_currency", "Amounts are ranked within each currency.")
_MIXED_THRESHOLD = replace(
    MIXED_ORDER, text="The same number is compared with amounts in different currencies."
)


@dataclass(slots=True)
class _Seen:
    """What the probe found in one column of the result."""

    position: int
    money: Money
    currencies: set[str] = field(default_factory=set)
    price_dates: set[datetime.date] = field(default_factory=set)
    flaws: set[object] = field(default_factory=set)

    @property
    def unconverted(self) -> set[str]:
        targets = {target for _, target in self.money.conversions}
        return self.currencies - targets if targets else set()

    def add(self, batch: pa.RecordBatch) -> None:
        def values(column: exp.Expr) -> list[object]:
            return list(batch[column.name].drop_null().unique().to_pylist())

        self.currencies.update(map(str, values(self.money.currency)))
        dates = (*values(self.money.first_price), *values(self.money.last_price))
        self.price_dates.update(day for day in dates if isinstance(day, datetime.date))
        if self.money.flaw:
            # A figure that is NULL for want of a price misleads nobody.
            is_shown = batch.column(self.position).is_valid()
            self.flaws.update(batch[self.money.flaw.name].filter(is_shown).unique().to_pylist())


def vet(checked: CheckedQuery, ledgers: Mapping[str, Sequence[str]], scan: Scan) -> Verdict:
    """Return notes or a correction, or raise InvalidQuery if currencies would be confused.

    `ledgers` holds, by each ledger's name, the currencies to which its amounts are converted.
    """
    written = ResolvedQuery.of(checked, _DIALECT)
    if written and _spell_out(traced := written.copy()):
        amounts = {
            t.id: _amounts(t, ledgers[t.source]) for t in checked.tables if t.source in ledgers
        }
        targets = [target for each in ledgers.values() for target in each]
        return _Vetting(written, traced, amounts, targets, scan).verdict()
    columns = (column.name.lower() for column in checked.tree.find_all(exp.Column))
    computes = checked.tree.find(exp.AggFunc, exp.Anonymous, exp.Add, exp.Sub)
    if computes and any(name.startswith(_AMOUNTS) for name in columns):
        raise _untraceable()
    return Verdict()


class _Vetting:
    """Turns `traced` into a counter-query, and reads from its rows or its failure what is amiss."""

    def __init__(
        self,
        written: ResolvedQuery,
        traced: ResolvedQuery,
        amounts: Mapping[str, Mapping[str, Money]],
        targets: Sequence[str],
        scan: Scan,
    ) -> None:
        self._written, self._traced, self._amounts = written, traced, amounts
        self._targets, self._scan = targets, scan
        tracer, width = Tracer(traced, amounts), len(traced.tree.selects)
        self._checks = find_checks(tracer)
        monies = [tracer.export(traced.tree, position) for position in range(width)]
        self._found = [_Seen(position, money) for position, money in enumerate(monies) if money]
        self._groupings = self._own_groupings()
        self._traps = [check.plant(f"{_MARK}{n}") for n, check in enumerate(self._checks)]

    def verdict(self) -> Verdict:
        notes = []
        while (failed := self._first_failure()) is not None:
            if correction := self._correct(check := self._checks[failed]):
                return correction
            notes.append(MIXED_ORDER if check.fault is Fault.ORDER else _MIXED_THRESHOLD)
            self._traps[failed].set("this", exp.false())
        for flaw, (problem, remedy) in _REFUSALS.items():
            if any(flaw in seen.flaws for seen in self._found):
                raise InvalidQuery(problem, rule=_RULE, remedy=remedy)
        shown = corrections.shown_columns(self._written)
        for seen in self._found:
            labels = [Converted.to(target).currency for _, target in seen.money.conversions]
            if seen.unconverted and self._groupings and shown.isdisjoint(labels):
                return self._split()
        if any(c.fault is Fault.TOTAL for c in self._checks) or not self._written.tree.is_star:
            notes += _notes(self._found, any("currency" in name for name in shown))
        units = frozenset().union(*(seen.currencies for seen in self._found))
        return Verdict(tuple(dict.fromkeys(notes)), units=units)

    def _first_failure(self) -> int | None:
        """Run the counter-query, and return the position of the check that stops it."""
        try:
            for batch in self._run(self._traced) if self._checks or self._found else ():
                for seen in self._found:
                    seen.add(batch)
        except (QueryFailed, InvalidQuery) as error:
            if mark := re.search(rf"{_MARK}(\d+)", error.problem.partition("\n")[0]):
                return int(mark[1])
            for _ in self._run(self._written):  # If the fault is the query's own, this raises it.
                pass
            raise _untraceable() from error
        except Refused:  # The policy hides a currency, which matters only where amounts meet.
            if self._checks:
                raise
        return None

    def _run(self, query: ResolvedQuery) -> Iterator[pa.RecordBatch]:
        summary = "Traced the currencies"
        with self._scan(query.sql(), _DIALECT, kind="currencies", summary=summary) as batches:
            yield from batches

    def _correct(self, check: CurrencyCheck) -> Verdict | None:
        """Return None where no row or figure is wrong, so that a warning will do."""
        if check.fault is Fault.TOTAL:
            return self._split()
        if check.fault is Fault.LOST:
            problem, remedy = _REFUSALS[Flaw.NO_PRICE]
            raise InvalidQuery(problem, rule=_RULE, remedy=f"Use a LEFT JOIN. {remedy}")
        if check.fault is Fault.COMPARISON:
            raise self._refusal(
                "compare amounts in different currencies", "Match their currencies too"
            )
        if check.fault is Fault.ORDER:
            if check.node is self._traced.tree and (
                sql := corrections.rank_apart(self._written, check, self._amounts)
            ):
                return Verdict((_RANKED,), sql)
            if check.picks_rows:
                raise self._refusal(
                    "rank amounts in different currencies against each other",
                    "Rank within each currency",
                )
        return None

    def _split(self) -> Verdict:
        if sql := corrections.split_totals(self._written, self._groupings):
            return Verdict((_SPLIT,), sql)
        raise self._refusal(
            "put amounts in different currencies under one heading",
            "Group or partition every total and rank by currency and select it",
        )

    def _refusal(self, mistake: str, remedy: str) -> InvalidQuery:
        remedy += ", or filter on one currency"
        for names in map(Converted.to, self._targets[:1]):
            remedy += f"; to convert, use {names.number} and {names.currency}"
        return InvalidQuery(f"The query would {mistake}.", rule=_RULE, remedy=f"{remedy}.")

    def _own_groupings(self) -> list[exp.Column]:
        """List the currency columns by which the outermost SELECT's own totals could be split."""
        columns = (
            check.grouping
            for check in self._checks
            if check.node.parent_select is self._traced.tree
            and not isinstance(check.node, exp.Window)
        )
        return [
            exp.column(column.name, column.table or None)
            for column in dict.fromkeys(columns)
            if isinstance(column, exp.Column) and not column.name.startswith("_")
        ]


def _amounts(table: Table, targets: Sequence[str]) -> dict[str, Money]:
    def money(currency: str, date: str = "") -> Money:
        day = exp.column(date) if date in table.column_names else _NO_DATE
        return Money(exp.column(currency), day, day)

    amounts = {name: money("currency") for name in _AMOUNTS}
    for (owner, name), (currency, date) in _PRICES.items():
        if owner == table.name:
            amounts[name] = replace(
                money(currency, date), per=exp.column("currency"), is_listed=owner != "postings"
            )
    for names in map(Converted.to, targets):
        conversions = frozenset({(table.name, names.target)})
        amounts[names.number] = replace(
            money(names.currency, names.rate_date), conversions=conversions
        )
    return amounts


def _spell_out(query: ResolvedQuery) -> bool:
    """Give every column its own place and name. Return False if some could not be followed."""
    for node in list(query.tree.find_all(exp.Table)):
        if node.alias_column_names:  # Renamed columns are traced as a subquery's are.
            subquery = node.replace(exp.Subquery(alias=node.args["alias"].pop()))
            subquery.set("this", exp.select("*").from_(node, copy=False))
    selects = query.selects()
    for select in selects[1:]:
        for position, item in enumerate(select.selects):
            if not (item.output_name or item.is_star):
                item.replace(exp.alias_(item, f"_column{position}"))
    for select in selects:
        if (outputs := query.outputs(select)) is None:
            if any(each.table or each.query for each in query.relations(select)):
                return False
        elif select.is_star:
            items = iter(item for item in select.selects if not _is_star(item))
            spelt = [
                s.column(name) if isinstance(s, Relation) else next(items) for name, s in outputs
            ]
            select.set("expressions", spelt)
    unaligned = (
        len({tuple(arm.named_selects) if union.parent else len(arm.selects) for arm in arms(union)})
        > 1
        for union in query.tree.find_all(exp.SetOperation)
        if union.args.get("by_name")
    )
    nested = (node.args.get("joins") for node in query.tree.find_all(exp.Table, exp.Subquery))
    return not (query.tree.find(exp.Pivot) or any(unaligned) or any(nested))


def _is_star(item: exp.Expr) -> bool:
    return item.is_star and not isinstance(item, exp.Subquery)


def _untraceable() -> InvalidQuery:
    return InvalidQuery(
        "It cannot be shown that this query keeps currencies apart.",
        rule=_RULE,
        remedy="Total the amounts in a plain SELECT that groups by currency.",
    )


def _notes(found: Sequence[_Seen], shows_currency: bool) -> Iterator[Note]:
    for seen in found:
        if seen.price_dates:
            first, last = min(seen.price_dates), max(seen.price_dates)
            dated = f"dated {first}" if first == last else f"dated {first} to {last}"
            texts = [
                f"Converted to {target} at {CONVERTED_AT[table]} (price {dated})."
                for table, target in sorted(seen.money.conversions)
            ]
            for text in texts or [f"Converted at the price {dated}."]:
                yield Note("converted", text, holds_values=True)
        if seen.unconverted:
            unpriced = listed(sorted(seen.unconverted))
            text = f"Amounts in {unpriced} with no price are left unconverted."
            yield Note("unconverted", text, "warning", holds_values=True)
    currencies = set().union(*(seen.currencies for seen in found))
    if currencies and not shows_currency and not any(seen.unconverted for seen in found):
        apart = ", never added together" if len(currencies) > 1 else ""
        yield Note(
            "currency", f"Amounts are in {listed(sorted(currencies))}{apart}.", holds_values=True
        )
