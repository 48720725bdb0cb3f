"""Reduces a past query to its tables, columns, joins and words, without its literals."""

import re
from collections import defaultdict
from collections.abc import Iterator

from sqlglot import exp

from leadline.catalog.history import QueryPattern
from leadline.catalog.keys import offered
from leadline.catalog.words import prose_terms
from leadline.core.tables import ForeignKey, Table
from leadline.query import ResolvedQuery
from leadline.query.resolved import Origin
from leadline.query.trees import conjuncts

_MOST_TERMS = 40
# Quoted text, an address, a figure, or a name in mid-sentence: any may be a stored value.
_VALUE = re.compile(r"""'[^']*'|"[^"]*"|\S*[@\d=]\S*|(?<=[\w,:] )[A-Z]\w*""")


def pattern_of(query: ResolvedQuery, question: str) -> QueryPattern:
    joins = sorted(set(_joins(query)), key=repr)
    columns: dict[str, set[str]] = {table.id: set() for table in query.tables}
    for table, column in query.origins(query.tree):
        columns[table.id].add(column.name)
    for id, key in joins:
        columns[id].update(key.columns)
        columns[key.table].update(key.references)
    reads = tuple((id, tuple(sorted(names))) for id, names in sorted(columns.items()))
    return QueryPattern(reads, tuple(joins), _terms(query, question))


def _terms(query: ResolvedQuery, question: str) -> tuple[str, ...]:
    tree = query.tree
    comments = (comment for node in tree.walk() for comment in node.comments or ())
    prose = (_VALUE.sub(" ", text) for text in (question, *comments))
    aliases = (node.alias for node in tree.find_all(exp.Alias, exp.CTE))
    values = {term for node in tree.find_all(exp.Literal) for term in prose_terms(node.name)}
    terms = dict.fromkeys(prose_terms(" ".join([*prose, *aliases])))
    telling = [term for term in terms if term not in values and len(term) > 1 and term.isalpha()]
    return tuple(sorted(telling[:_MOST_TERMS]))


def _joins(query: ResolvedQuery) -> Iterator[tuple[str, ForeignKey]]:
    for select in query.selects():
        matched: defaultdict[tuple[Table, Table], set[tuple[str, str]]] = defaultdict(set)
        for ends in _equalities(query, select):
            one, other = sorted(ends, key=lambda end: end.table.id)
            if one.table.id != other.table.id:
                matched[one.table, other.table].add((one.column.name, other.column.name))
        for (first, second), pairs in matched.items():
            ours, theirs = zip(*sorted(pairs), strict=True)
            sides = [(first, ours, second, theirs), (second, theirs, first, ours)]
            near, columns, far, references = max(sides, key=lambda side: _refers(*side))
            yield near.id, ForeignKey(columns, far.id, references, inferred=True, learned=True)


def _equalities(query: ResolvedQuery, select: exp.Select) -> Iterator[list[Origin]]:
    """Yield the two stored columns of each ON, USING, WHERE or IN that matches rows up."""
    joins = select.args.get("joins") or []
    pairs: list[list[exp.Expr | Origin]] = []
    for clause in (select.args.get("where"), *(join.args.get("on") for join in joins)):
        for test in conjuncts(clause):
            if isinstance(test, exp.EQ):
                pairs.append([query.trace(test.left), query.trace(test.right)])
            elif isinstance(test, exp.In) and (inner := test.args.get("query")):
                pairs.append([query.trace(each) for each in (test.this, *inner.unnest().selects)])
    for place, join in enumerate(joins, 1):
        for name in query.shared_names(join):
            owners = [r for r in query.relations(select)[: place + 1] if query.has(r, name)]
            found = (each for r in owners[:1] + owners[-1:] for each in query.definitions(r, name))
            pairs.append([e if isinstance(e, Origin) else query.trace(e) for e in found])
    for pair in pairs:
        ends = [end for end in pair if isinstance(end, Origin)]
        if len(pair) == len(ends) == 2:
            yield ends


def _refers(
    near: Table, columns: tuple[str, ...], far: Table, references: tuple[str, ...]
) -> tuple[int, ...]:
    """Weigh the signs that it is `near` which refers to `far`, the surest first."""
    keys = (key for key in near.foreign_keys if key.table == far.id)
    return (
        any(set(key.columns) == set(columns) for key in keys),
        set(far.primary_key) == set(references),
        set(references) <= set(offered(far).values()),
        (near.row_estimate or 0) - (far.row_estimate or 0),
    )
