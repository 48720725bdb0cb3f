"""Finds the filters that people nearly always put on a table, and words them as rules."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from leadline.core.rules import Rule
from leadline.core.tables import Table
from leadline.core.wording import listed
from leadline.knowledge.conditions import conditions_of
from leadline.knowledge.learning.statements import PARAMETER
from leadline.query import ResolvedQuery
from leadline.query.trees import conjuncts

_LEAST_QUERIES = 3
_USUAL = 0.75
_PERIODS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)


@dataclass(frozen=True, slots=True)
class Proposal:
    """A rule for a person to accept. Only its filter may hold a literal of the log."""

    rule: Rule
    queries: int
    out_of: int
    columns: frozenset[str]


@dataclass
class FilterTally:
    """Counts each query once, however often it ran and whatever its other literals were."""

    _shapes: defaultdict[Table, set[str]] = field(default_factory=lambda: defaultdict(set))
    _having: defaultdict[tuple[Table, str], set[str]] = field(
        default_factory=lambda: defaultdict(set)
    )
    _tests: dict[tuple[Table, str], tuple[exp.Expr, str]] = field(default_factory=dict)

    def add(self, query: ResolvedQuery) -> None:
        shape = _shape(query.tree)
        for table in query.tables:
            self._shapes[table].add(shape)
        for table, test in _filters(query):
            key = table, _canonical(table, test).sql(query.dialect, identify=True, comments=False)
            self._having[key].add(shape)
            self._tests.setdefault(key, (test, query.dialect))

    def proposals(self) -> Iterator[tuple[Table, Proposal]]:
        """Yield the best attested first."""
        counts = Counter({key: len(shapes) for key, shapes in self._having.items()})
        for (table, text), count in counts.most_common():
            total = len(self._shapes[table])
            test, dialect = self._tests[table, text]
            if count < max(_LEAST_QUERIES, _USUAL * total) or _is_incidental(table, test):
                continue
            names = sorted({_stored_name(table, each) for each in test.find_all(exp.Column)})
            said = f"Queries of {table.name} nearly always filter on {listed(names)}."
            is_known = PARAMETER not in text and not test.find(exp.Placeholder, exp.Parameter)
            rule = Rule(table.id, said, test.sql(dialect, comments=False) if is_known else "")
            yield table, Proposal(rule, count, total, frozenset(map(str.casefold, names)))


def _filters(query: ResolvedQuery) -> Iterator[tuple[Table, exp.Expr]]:
    """A joined table is often filtered in its ON, so those conditions count as a WHERE's."""
    query = query.copy()
    for select in query.selects():
        for join in select.args.get("joins") or ():
            select.where(*(each.copy() for each in conjuncts(join.args.get("on"))), copy=False)
    return ((each.table, each.test) for each in conditions_of(query.settled()))


def _is_incidental(table: Table, test: exp.Expr) -> bool:
    """A period, or a row looked up by its key, is what one query is about and no rule."""
    names = [_stored_name(table, column) for column in test.find_all(exp.Column)]
    is_dated = any((column := table.column(name)) and column.kind.has_date for name in names)
    is_bounded = bool(test.find(*_PERIODS)) and (is_dated or _has_date(test))
    is_lookup = isinstance(test, exp.EQ | exp.In) and table.key_columns.issuperset(names)
    return is_bounded or is_lookup


def _has_date(test: exp.Expr) -> bool:
    texts = (each.name for each in test.find_all(exp.Literal) if each.is_string)
    return any(text[:4].isdecimal() and text[4:5] == "-" for text in texts)


def _stored_name(table: Table, column: exp.Column) -> str:
    stored = table.column(column.name)
    return stored.name if stored else column.name


def _canonical(table: Table, test: exp.Expr) -> exp.Expr:
    """Spell alike what differs only in case, in the order of sides, or in that of a list."""
    test = test.copy()
    for column in test.find_all(exp.Column):
        column.set("this", exp.to_identifier(_stored_name(table, column)))
    for among in test.find_all(exp.In):
        among.set("expressions", sorted(among.expressions, key=str))
    if isinstance(test, exp.EQ | exp.NEQ) and isinstance(test.right, exp.Column):
        return type(test)(this=test.right, expression=test.left)
    return test


def _shape(tree: exp.Expr) -> str:
    nodes = (node for node in tree.walk() if not isinstance(node.parent, exp.In))
    return " ".join(n.name.casefold() if isinstance(n, exp.Identifier) else n.key for n in nodes)
