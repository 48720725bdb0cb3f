"""The evident corrections of a query's outermost SELECT. Each returns "" where there is none."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from leadline.query import ResolvedQuery
from leadline.query.trees import arms, own
from leadline.sources.ledger.currencies import trees
from leadline.sources.ledger.currencies.checks import CurrencyCheck
from leadline.sources.ledger.currencies.money import Money


def shown_columns(query: ResolvedQuery) -> set[str]:
    """Name the columns that a query selects as they are."""
    outputs = [output for arm in arms(query.tree) for output in query.outputs(arm) or ()]
    return {
        (source.name if isinstance(source, exp.Column) else name).casefold()
        for name, source in outputs
        if isinstance(source, exp.Column) or not isinstance(source, exp.Expr)
    }


def split_totals(written: ResolvedQuery, currencies: Sequence[exp.Column]) -> str:
    query = written.copy()
    if not isinstance(query.tree, exp.Select) or not _show(query, query.tree, currencies):
        return ""
    return query.sql()


def rank_apart(
    written: ResolvedQuery, order: CurrencyCheck, amounts: Mapping[str, Mapping[str, Money]]
) -> str:
    """Sort by currency before the key in question. A LIMIT on that key then holds for each."""
    query = written.copy()
    select, position = query.tree, order.position
    if not isinstance(select, exp.Select):
        return ""
    keys = select.args["order"].expressions
    outputs = query.outputs(select) or []
    for key in (each.this for each in keys if each.this.is_int and select.is_star):
        if name := outputs[int(key.name) - 1].name:
            key.replace(exp.column(name, quoted=True))
    currency = _currency_of(query, query.meaning(keys[position].this), amounts)
    if currency is None:
        return ""
    _show(query, select, [currency])
    if order.picks_rows:
        limit = select.args.get("limit")
        ranking = exp.Order(expressions=[key.copy() for key in keys])
        for key, copy in zip(keys, ranking.expressions, strict=True):
            copy.set("this", query.meaning(key.this).copy())
        is_plain = not any(map(select.args.get, ("offset", "distinct", "qualify")))
        if not (is_plain and limit and limit.sql().split()[-1].isdecimal()) or ranking.find(
            exp.Window
        ):
            return ""
        if trees.is_grouped(select):  # DuckDB has no QUALIFY after GROUP BY ALL.
            select.group_by(*(k.copy() for k in query.group_keys(select)), append=False, copy=False)
            select.args["group"].set("all", None)
        rank = exp.Window(this=exp.RowNumber(), partition_by=[currency.copy()], order=ranking)
        select.qualify(rank <= limit.pop().expression, copy=False)
    by_currency = exp.Ordered(this=currency.copy(), nulls_first=False)
    select.args["order"].set("expressions", [*keys[:position], by_currency, *keys[position:]])
    return query.sql()


def _currency_of(
    query: ResolvedQuery, key: exp.Expr, amounts: Mapping[str, Mapping[str, Money]]
) -> exp.Column | None:
    """Guess which column labels a key. The corrected query is vetted too, so a guess is safe."""
    for column in own(key, exp.Column):
        if (meant := query.meaning(column)) is not column:
            return _currency_of(query, meant, amounts)
        origins = query.origins(column)
        monies = (amounts.get(table.id, {}).get(stored.name) for table, stored in origins)
        for name in (money.currency.name for money in monies if money):
            for owner in query.owners(column):
                if query.has(owner, name):
                    return exp.column(name, owner.name or None)
    return None


def _show(query: ResolvedQuery, select: exp.Select, currencies: Sequence[exp.Column]) -> bool:
    """Select the columns and group by them, and say whether any was missing."""
    missing = [column for column in currencies if column.name not in shown_columns(query)]
    group = select.args.get("group")
    grouped = {key.name.casefold() for key in query.group_keys(select)}
    for column in currencies if not select.args.get("joins") else ():
        column.set("table", None)
    for column in missing:
        if trees.is_grouped(select) and not (
            column.name in grouped or (group and group.args.get("all"))
        ):
            select.group_by(column.copy(), copy=False)
        select.select(column.copy(), copy=False)
    return bool(missing)
