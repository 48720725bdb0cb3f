"""A sum or an average of amounts that are in different currencies or units."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import (
    QueryDraft,
    count_distinct,
    group_values,
    not_null,
    rows_read,
    spelt_out,
)
from leadline.checks.effects import examples
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.names import MONEY, has_word, parts, reads_as, title
from leadline.checks.spellings import tidied
from leadline.checks.totals import AggregateCall, Path, stored_paths
from leadline.core.kinds import ColumnKind
from leadline.core.tables import Column, Table
from leadline.query import Origin

_CURRENCY = r"(\w+_)?(currency|ccy|curr)(_(code|iso|id))*"
_UNIT = r"(\w+_)?(unit|uom|unit_of_measure(ment)?)(_(code|name))?"
_CONVERTED = "usd|eur|gbp|jpy|chf|cad|aud|cny|inr|base|home|converted|reporting|normali[sz]ed|rate"
_MEASURED = (
    "quantity|qty|value|amount|weight|mass|volume|length|size|reading|dose|result|distance|duration"
)
_OF_BUSINESS = r"(business|org\w*|admin\w*|housing|storage)_unit\w*"


def check(inspection: Inspection) -> Iterator[Finding]:
    for total in inspection.totals:
        for measure in [] if total.is_count else total.measures:
            if not (amount := measure.origin) or has_word(measure.name, _CONVERTED):
                continue
            # An order's currency is that of its lines too.
            places = [(measure.path, amount.table), *stored_paths(inspection.query, total)]
            for path, table in places:
                if unit := _unit_of(amount, table):
                    yield from _mixed(inspection, total, path, amount, unit)
                    break


def _unit_of(amount: Origin, table: Table) -> Column | None:
    """Find the column that says what an amount is in: `fee_currency` before `currency`."""
    name = amount.column.name
    found = [c for c in table.columns if reads_as(c.name, _CURRENCY) and has_word(name, MONEY)]
    if not found and table == amount.table and has_word(name, _MEASURED):
        found = [column for column in table.columns if _is_unit(column)]
    ours = [column for column in found if set(parts(column.name)) & set(parts(name))]
    figures = {part for c in table.columns if c.kind.is_number for part in parts(c.name)}
    general = [c for c in found if not parts(c.name)[1:] or parts(c.name)[0] not in figures]
    return (ours or general)[0] if len(ours or general) == 1 else None


def _is_unit(column: Column) -> bool:
    is_label = column.kind in (ColumnKind.TEXT, ColumnKind.UNKNOWN)
    return is_label and reads_as(column.name, _UNIT) and not reads_as(column.name, _OF_BUSINESS)


def _mixed(
    inspection: Inspection, total: AggregateCall, path: Path, amount: Origin, unit: Column
) -> Iterator[Finding]:
    query = inspection.query
    assert total.value is not None
    sources = query.origins(total.value)
    # An amount that is weighed by its unit, or by a rate, is being converted.
    if any(each.column == unit or has_word(each.column.name, "rate|fx|factor") for each in sources):
        return
    is_money = reads_as(unit.name, _CURRENCY)
    if len(total.measures) > 1 and not is_money:
        return
    draft = QueryDraft(query)
    column = draft.reach(path, unit.name)
    select, value = draft[total.select], draft[total.value]
    keys = group_values(draft.query, select)
    rows = rows_read(draft.query, select).where(not_null(spelt_out(draft.query, value)))
    rows = rows.select(exp.Min(this=column.copy()), exp.Max(this=column.copy()))
    spelt = tidied(column) if unit.kind is ColumnKind.TEXT else column
    rows = rows.group_by(*keys) if keys else rows
    mixed = inspection.measure(rows.having(count_distinct(spelt) > 1).limit(1), select)
    if not mixed:
        return
    passed_on = [each.query for each in query.relations(query.tree) if query.tree.is_star]
    is_shown = any(total.select is each for each in (query.tree, *passed_on))
    select.select(column.copy(), copy=False)
    if not (select.args.get("group") and select.args["group"].args.get("all")):
        select.group_by(column.copy(), copy=False)
    yield Finding(
        f"{title(amount)} is taken across different values of {unit.name}.",
        (amount,),
        f"Among them are {examples(mixed[0])}.",
        "Keeping them apart",
        draft.query if is_shown else None,
        "error" if is_money and unit in amount.table.columns else "warning",
    )
