"""Measures how well a query fits its question, as the named figures that the ranking weighs."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from sqlglot import exp

from leadline.agent.compact.clues import linked_values
from leadline.agent.compact.names import LABELS, name_stems, roots, spelt_out, stems_of, unexplained
from leadline.checks.joins import is_joining
from leadline.core.briefing import ShownTable
from leadline.core.matching import is_filler, rare_stems, words
from leadline.query import ResolvedQuery
from leadline.query.trees import clause


def evidence(
    question: str, query: ResolvedQuery, tables: Sequence[ShownTable], doubts: Mapping[str, str]
) -> dict[str, float]:
    tree, read = query.tree, query.tables_read()
    asked = roots(stems_of(question))
    texts = [each.name for each in tree.find_all(exp.Literal) if each.is_string]
    used = [*(each.name for each in tree.find_all(exp.Table, exp.Column)), *texts]
    left_over = unexplained(rare_stems(question), used)
    linked = {place for place, values in linked_values(tables).items() if values}
    unasked: Counter[str] = Counter()
    called_for = {table.id for table in read if roots(name_stems(table.name)) & asked}
    for column in tree.find_all(exp.Column):
        place, origin, select = clause(column), query.stored(column), column.parent_select
        if not origin or not select or _is_key_test(query, column, select):
            continue
        table, name = origin.table, origin.column.name
        said = name_stems(name) | stems_of(spelt_out(name))
        own = said - name_stems(table.name) or said
        if roots(own) & asked or (table.id, name) in linked:
            called_for.add(table.id)
        elif not (own <= LABELS or name in table.key_columns):
            unasked["unasked_filter" if isinstance(place, exp.Where) else "unasked_column"] += 1
    content = [word for word in words(question) if not is_filler(word)]
    return {
        **Counter(f"doubt_{kind}" for kind in doubts.values()),
        **{name: min(count, 2) for name, count in unasked.items()},
        "doubted": bool(doubts),
        "unasked_table": len({table.id for table in read} - called_for),
        "unexplained": min(len(left_over), 3),
        "unexplained_share": len(left_over) / max(len(content), 1),
        "question_length": math.log1p(len(content)),
        "joins": len(list(tree.find_all(exp.Join))),
        "subqueries": len(query.selects()) - 1,
    }


def _is_key_test(query: ResolvedQuery, column: exp.Column, select: exp.Select) -> bool:
    test = column.find_ancestor(exp.Predicate)
    return bool(test and (test.find_ancestor(exp.Join) or is_joining(query, test, select)))
