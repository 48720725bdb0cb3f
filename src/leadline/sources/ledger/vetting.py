"""Keeping currencies apart in SQL over a ledger, and saying which prices an answer used."""

import datetime
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope

from leadline.core.errors import InvalidQuery, QueryFailed
from leadline.core.source import CheckedQuery
from leadline.core.tables import Table
from leadline.sources.ledger import trees
from leadline.sources.ledger.money import MIXED, Flaw, Money, Tracer
from leadline.sources.ledger.schema import CONVERTED_AT, Converted

Prober = Callable[[str], Iterator[pa.RecordBatch]]
"""Guards a DuckDB query and streams its rows, without vetting or storing them."""

_DIALECT = "duckdb"
_RULE = "mixed-currencies"
_NO_DATE = exp.cast(exp.null(), "DATE")
_AMOUNTS = ("number", "balance", "difference", "budget", "actual", "remaining", "per_period")
_PRICES = {
    # For each price of one unit of `currency`: the columns that hold its own currency and date.
    ("postings", "cost_number"): ("cost_currency", None),
    ("postings", "price_number"): ("price_currency", None),
    ("prices", "number"): ("quote_currency", None),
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


class Correctable(InvalidQuery):
    """A mistake with one evident correction, `sql`, which `note` explains to the person."""

    def __init__(self, problem: str, *, rule: str, remedy: str, sql: str, note: str) -> None:
        super().__init__(problem, rule=rule, remedy=remedy)
        self.sql = sql
        self.note = note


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


def vet(query: CheckedQuery, ledgers: Mapping[str, Sequence[str]], probe: Prober) -> list[str]:
    """Return notes for the person, or raise InvalidQuery if currencies would be confused.

    `ledgers` holds, by each ledger's name, the currencies to which its amounts are converted.
    """
    written = sqlglot.parse_one(query.display_sql, dialect=_DIALECT)
    targets = [target for each in ledgers.values() for target in each]
    tracer = Tracer(
        {t.id: _amounts(t, ledgers[t.source]) for t in query.tables if t.source in ledgers}
    )
    try:
        tree = _qualified(written.copy(), query.tables)
        if any(map(_rearranges_amounts, tree.find_all(exp.Pivot, exp.SetOperation))):
            raise _untraceable()
        monies = tracer.trace(traverse_scope(tree))
    except (SqlglotError, LookupError) as error:
        raise _untraceable() from error
    found = [_Seen(position, money) for position, money in enumerate(monies) if money]
    if not tracer.totals and (written.is_star or not found):
        return []

    groupings = _groupings(tracer, tree)
    tracer.plant_checks()
    try:
        for batch in probe(_with_real_names(tree, query.tables).sql(_DIALECT)):
            for seen in found:
                seen.add(batch)
    except (QueryFailed, InvalidQuery) as error:
        if MIXED in error.problem:
            raise _mixed(written, groupings, targets) from None
        for _ in probe(query.display_sql):  # If the fault is the query's own, this raises it.
            pass
        raise _untraceable() from error
    for flaw, (problem, remedy) in _REFUSALS.items():
        if any(flaw in seen.flaws for seen in found):
            raise InvalidQuery(problem, rule=_RULE, remedy=remedy)

    shown = {column.name.lower() for column in _selected_columns(written)}
    for seen in found:
        labels = [Converted.to(target).currency for _, target in seen.money.conversions]
        if seen.unconverted and groupings and not (shown.intersection(labels) or written.is_star):
            raise _mixed(written, groupings, targets)
    return list(dict.fromkeys(_notes(found, any("currency" in name for name in shown))))


def _amounts(table: Table, targets: Sequence[str]) -> dict[str, Money]:
    def money(currency: str, date: str | None = None) -> Money:
        day = exp.column(date) if date else _NO_DATE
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


def _qualified(tree: exp.Expr, tables: Sequence[Table]) -> exp.Expr:
    """Resolve every column, with each table renamed to its id so that all are equally deep."""
    for column in tree.find_all(exp.Column):
        column.set("db", None)
        column.set("catalog", None)
    for node in list(tree.find_all(exp.Table)):
        if node.alias_column_names:  # Renamed columns are traced as a subquery's are.
            subquery = exp.Subquery(alias=node.args["alias"].pop())
            node.replace(subquery)
            subquery.set("this", exp.select("*").from_(node))
    for scope in traverse_scope(tree):
        for node in scope.tables:
            if not node.db and node.name.lower() in map(str.lower, scope.cte_sources):
                continue
            path = tuple(part.name.lower() for part in node.parts)
            for table in tables:
                if tuple(map(str.lower, table.path[-len(path) :])) == path:
                    node.set("alias", node.args.get("alias") or exp.TableAlias(this=node.this))
                    _rename(node, (table.id,))
                    node.this.meta["case_sensitive"] = True
                    break
    schema: dict[str, object] = {
        exp.to_identifier(table.id, quoted=True).sql(_DIALECT): {
            exp.to_identifier(name, quoted=True).sql(_DIALECT): "UNKNOWN"
            for name in table.column_names
        }
        for table in tables
    }
    return qualify(tree, dialect=_DIALECT, schema=schema, validate_qualify_columns=False)


def _with_real_names(tree: exp.Expr, tables: Sequence[Table]) -> exp.Expr:
    paths = {table.id.lower(): table.path for table in tables}
    for node in tree.find_all(exp.Table):
        if node.name.lower() in paths:
            _rename(node, paths[node.name.lower()])
    return tree


def _rename(node: exp.Table, path: Sequence[str]) -> None:
    for key, part in zip(("this", "db", "catalog"), (*reversed(path), None, None), strict=False):
        node.set(key, exp.to_identifier(part, quoted=True))


def _rearranges_amounts(node: exp.Expr) -> bool:
    """Whether a PIVOT, or an inner UNION BY NAME, moves amounts to columns that are not traced."""
    if isinstance(node, exp.SetOperation):
        is_aligned = len({tuple(arm.named_selects) for arm in trees.arms(node)}) == 1
        if is_aligned or not (node.args.get("by_name") and node.parent_select):
            return False
    return any(c.name.startswith(_AMOUNTS) for c in node.find_all(exp.Column))


def _selected_columns(written: exp.Expr) -> Iterator[exp.Column]:
    for arm in trees.arms(written):
        for selected in arm.selects:
            if isinstance(column := selected.unalias(), exp.Column):
                yield column


def _groupings(tracer: Tracer, tree: exp.Expr) -> list[exp.Column]:
    """List the currency columns by which the outermost SELECT's own totals could be split."""
    columns = (
        total.grouping
        for total in tracer.totals.values()
        if total.node.parent_select is tree and not isinstance(total.node, exp.Window)
    )
    return [
        exp.column(column.name, column.table if tree.args.get("joins") else None)
        for column in dict.fromkeys(columns)
        if isinstance(column, exp.Column) and not column.name.startswith("_")
    ]


def _mixed(
    written: exp.Expr, groupings: Sequence[exp.Column], targets: Sequence[str]
) -> InvalidQuery:
    problem = "The query would put amounts in different currencies under one heading."
    remedy = "Group or partition every total by currency and select it, or filter on one currency"
    if targets:
        names = Converted.to(targets[0])
        remedy += f"; to convert, sum {names.number} and group by {names.currency}"
    shown = {column.name.lower() for column in _selected_columns(written)}
    missing = [column for column in groupings if column.name not in shown]
    if not missing or not isinstance(written, exp.Select):
        return InvalidQuery(problem, rule=_RULE, remedy=f"{remedy}.")
    corrected = written.select(*missing)
    group = written.args.get("group")
    if not (group and group.args.get("all")):
        grouped = {key.name.lower() for key in group.expressions} if group else set()
        corrected = corrected.group_by(*(c.copy() for c in missing if c.name not in grouped))
    return Correctable(
        problem,
        rule=_RULE,
        remedy=f"{remedy}.",
        sql=corrected.sql(_DIALECT),
        note="The totals are split by currency, since currencies are never added together.",
    )


def _untraceable() -> InvalidQuery:
    return InvalidQuery(
        "It cannot be shown that this query keeps currencies apart.",
        rule=_RULE,
        remedy="Total the amounts in a plain SELECT that groups by currency.",
    )


def _notes(found: Sequence[_Seen], shows_currency: bool) -> Iterator[str]:
    for seen in found:
        if seen.price_dates:
            first, last = min(seen.price_dates), max(seen.price_dates)
            dated = f"dated {first}" if first == last else f"dated {first} to {last}"
            for table, target in sorted(seen.money.conversions):
                yield f"Converted to {target} at {CONVERTED_AT[table]} (price {dated})."
            if not seen.money.conversions:
                yield f"Converted at the price {dated}."
        if Flaw.INNER_JOIN in seen.flaws:
            yield "The join leaves out any amount with no price, or already in the target currency."
        if seen.unconverted:
            yield f"Amounts in {_listed(seen.unconverted)} with no price are left unconverted."
    currencies = set().union(*(seen.currencies for seen in found))
    if currencies and not shows_currency and not any(seen.unconverted for seen in found):
        apart = ", never added together" if len(currencies) > 1 else ""
        yield f"Amounts are in {_listed(currencies)}{apart}."


def _listed(currencies: Iterable[str]) -> str:
    *others, last = sorted(currencies)
    return f"{', '.join(others)} and {last}" if others else last
