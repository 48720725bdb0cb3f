"""Groups, or distinct values, that are one thing under several spellings."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import QueryDraft, count_distinct, rows_read, spelt_out
from leadline.checks.effects import examples
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.names import is_key, title
from leadline.checks.spellings import (
    MOST_VALUES,
    alike,
    few_values,
    on_table,
    spelt_column,
    tally,
    tidied,
)
from leadline.query import Origin, ResolvedQuery
from leadline.query.trees import is_aggregate, own

_MOST_LISTED = 12


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    for select in query.selects():
        keys = query.group_keys(select)
        if select.args.get("distinct") and select is query.tree:
            keys += [item.unalias() for item in select.expressions]
        # Beside its table's identifier, a name is only a label.
        origins = filter(None, map(query.origin, keys))
        keyed = {
            table for table, column in origins if is_key(column.name) and not _is_label(column.name)
        }
        counted = [each for d in own(select, exp.Distinct) for each in d.expressions]
        for value in (*keys, *counted):
            origin = spelt_column(inspection, value)
            if origin and origin.table not in keyed and _may_be_split(inspection, value, origin):
                yield from _split(inspection, select, value, origin)


def _is_label(name: str) -> bool:
    return name.lower().endswith("code")


def _may_be_split(inspection: Inspection, value: exp.Expr, origin: Origin) -> bool:
    is_cut = any(map(inspection.query.tree.args.get, ("limit", "offset", "having", "qualify")))
    if not is_cut and (shown := inspection.shown(value)) is not None:
        return bool(alike({each for each in shown if isinstance(each, str)}, origin))
    if (stored := few_values(inspection, value, origin)) is not None:
        return bool(alike(stored, origin))
    twice = _spelt_twice(inspection.rows_in(origin.table), on_table(value, origin))
    return bool(inspection.fact(twice))


def _spelt_twice(rows: exp.Select, value: exp.Expr) -> exp.Select:
    ends = exp.Min(this=value.copy()), exp.Max(this=value.copy())
    return rows.select(*ends).group_by(tidied(value)).having(count_distinct(value) > 1).limit(1)


def _split(
    inspection: Inspection, select: exp.Select, value: exp.Expr, origin: Origin
) -> Iterator[Finding]:
    query = inspection.query
    rows, spelt = rows_read(query, select), spelt_out(query, value)
    found = inspection.measure(tally(rows, spelt), select)
    commonest = [text for text, _ in sorted(found, key=lambda row: (-row[1], str(row[0])))]
    groups = alike((text for text in commonest if isinstance(text, str)), origin)
    merged: exp.Expr = exp.case()
    if found[MOST_VALUES:] or groups[_MOST_LISTED:]:
        groups = [list(row) for row in inspection.measure(_spelt_twice(rows, spelt), select)]
        merged = tidied(spelt)
    else:
        ifs = [exp.If(this=spelt.isin(*group), true=exp.convert(group[0])) for group in groups]
        merged = exp.Case(ifs=ifs, default=spelt)
    if groups:
        yield Finding(
            f"Values of {title(origin)} that are spelt in several ways are kept apart.",
            (origin,),
            f"Such are {examples(groups[0])}.",
            "Merging them",
            _merging(query, select, value, merged),
        )


def _merging(
    query: ResolvedQuery, select: exp.Select, value: exp.Expr, merged: exp.Expr
) -> ResolvedQuery:
    """Replace the value wherever the SELECT groups by it, shows it or counts it."""
    draft = QueryDraft(query)
    for node in own(select, type(value)):
        is_same = node == value or (
            isinstance(node, exp.Column)
            and isinstance(value, exp.Column)
            and (node.name.lower(), query.owners(node)) == (value.name.lower(), query.owners(value))
        )
        around = node.find_ancestor(exp.Where, exp.Join, exp.AggFunc, exp.Select)
        is_after_grouping = around is select or (
            around and not is_aggregate(around) and isinstance(around, exp.AggFunc)
        )
        if is_same and (is_after_grouping or isinstance(node.parent, exp.Distinct)):
            draft.replace(node, merged.copy())
    return draft.query
