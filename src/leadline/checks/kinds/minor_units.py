"""An amount that is kept in cents, as a comparison with its parent's amount shows."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import QueryDraft, named
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.names import MONEY, has_word, title
from leadline.core.errors import Refused
from leadline.core.kinds import ColumnKind
from leadline.core.tables import ForeignKey, Table
from leadline.query import Origin

_MINOR = "cent|pence|penny|minor"
_WHOLE = "amount|amt|total|price"
_SAMPLED = 500
_LEAST_ROWS = 10


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    said = " ".join(
        [inspection.question, *(each.name for each in query.tree.find_all(exp.Identifier))]
    )
    scales = {
        float(each.name)
        for each in query.tree.find_all(exp.Literal)
        if each.is_number and each.parent and isinstance(each.parent, exp.Mul | exp.Div)
    }
    if scales & {100, 0.01} or has_word(said, _MINOR):
        return
    for total in inspection.totals:
        origin = total.measures[0].origin if len(total.measures) == 1 else None
        if not origin or total.is_count or origin.column.kind is not ColumnKind.INTEGER:
            continue
        for key in origin.table.foreign_keys if has_word(origin.column.name, MONEY) else ():
            if evidence := _parent_amount(inspection, origin, key):
                call = (
                    total.call.parent if isinstance(total.call.parent, exp.Filter) else total.call
                )
                yield Finding(
                    f"{title(origin)} seems to be in cents, unlike {title(evidence[0])}.",
                    (origin,),
                    f"It is exactly 100 times as much in {evidence[1]:.0%} of the rows compared.",
                    "Dividing by 100",
                    QueryDraft(query).replace(call, exp.paren(call / exp.Literal.number("100.0"))),
                )


def _parent_amount(
    inspection: Inspection, amount: Origin, key: ForeignKey
) -> tuple[Origin, float] | None:
    try:
        parent = inspection.meter.gateway.table(key.table)
    except Refused:
        return None
    columns = [c for c in parent.columns if c.kind.is_number and has_word(c.name, _WHOLE)]
    if not columns or parent.source != amount.table.source or parent.id == amount.table.id:
        return None
    rows = _beside_parent(inspection, amount, key, parent, [column.name for column in columns])
    for at, column in enumerate(columns, 1):
        pairs = [(row[0], row[at]) for row in rows if not any(isinstance(c, str) for c in row)]
        ratios = [abs(float(ours) / float(theirs)) for ours, theirs in pairs if ours and theirs]
        exact = sum(abs(ratio - 100) < 0.01 for ratio in ratios) / max(len(ratios), 1)
        # A part of the parent's amount, such as a refund, is at most the whole of it.
        if len(ratios) >= _LEAST_ROWS and exact >= 0.2 and max(ratios) < 100.01:
            return Origin(parent, column), exact
    return None


def _beside_parent(
    inspection: Inspection, amount: Origin, key: ForeignKey, parent: Table, names: list[str]
) -> list[tuple[float, ...]]:
    ours = [named(name).as_(f"k{n}") for n, name in enumerate(key.columns)]
    child = inspection.rows_in(amount.table).select(named(amount.column.name).as_("amount"), *ours)
    theirs = inspection.rows_in(parent, *parent.column_names).select(
        *map(named, dict.fromkeys([*names, *key.references]))
    )
    on = exp.and_(
        *(
            exp.column(f"k{n}", "c").eq(exp.column(name, "p", quoted=True))
            for n, name in enumerate(key.references)
        )
    )
    pairs = exp.select("c.amount", *(exp.column(name, "p", quoted=True) for name in names))
    pairs = pairs.from_(child.limit(_SAMPLED).subquery("c")).join(
        theirs.subquery(exp.to_identifier("p", True)), on=on
    )
    return inspection.fact(pairs.limit(_SAMPLED))
