"""A join that nothing asked for, and that changes a count."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.counting import said_to_count
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.joins import links, looks_up, uses
from leadline.checks.names import parts
from leadline.checks.rejoining import rejoined
from leadline.checks.totals import AggregateCall, whole_table
from leadline.core.matching import is_filler, singular, words
from leadline.core.tables import Table
from leadline.core.vocabulary import ASKING
from leadline.query import Relation

_COUNTING = {
    "all",
    "currently",
    "different",
    "distinct",
    "exist",
    "overall",
    "altogether",
    "unique",
}


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    for total in inspection.totals:
        select, relations = total.select, query.relations(total.select)
        if not isinstance(total.call, exp.Count) or not relations[1:]:
            continue
        first, *others = relations
        ties = links(query, select)
        for joined in (*others, first):
            neighbours = {other for tie in ties if tie.relation == joined for other in tie.others}
            table = whole_table(query, joined)
            if not table or len(neighbours) != 1 or uses(query, select, joined):
                continue
            is_idle = _is_unasked(inspection, total, joined, table) or (
                not inspection.question and _is_pointless(inspection, total, first, joined)
            )
            if is_idle and (suggestion := rejoined(query, select, without=[joined])):
                yield Finding(
                    f"Nothing is read from {joined.title}, yet joining it changes the count.",
                    (),
                    remedy="Leaving it out",
                    suggestion=suggestion,
                )


def _is_unasked(
    inspection: Inspection, total: AggregateCall, joined: Relation, table: Table
) -> bool:
    """Whether the question counts another table, and the rest of the query covers all its words."""
    meant = said_to_count(inspection, total)
    if not inspection.question or meant is None or meant[0] == joined:
        return False
    nodes = inspection.query.tree.find_all(exp.Table, exp.Column, exp.Literal)
    covered = {part for node in nodes for part in parts(node.name)}
    covered -= set(parts(table.name)) - set(parts(meant[-1].title))
    asked = (word for word in words(inspection.question) if not is_filler(word))
    return all(singular(word) in covered or word in ASKING | _COUNTING for word in asked)


def _is_pointless(
    inspection: Inspection, total: AggregateCall, first: Relation, joined: Relation
) -> bool:
    """To count all the rows of a child table, nobody would start from its parent."""
    query, select = inspection.query, total.select
    is_bare = len(query.relations(select)) == 2 and not uses(query, select, first)
    is_unnamed = said_to_count(inspection, total) is None and joined != first
    return is_bare and is_unnamed and looks_up(inspection, select, first, joined)
