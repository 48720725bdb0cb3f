"""The conditions that a query puts on single tables, and how to add one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from sqlglot import exp

from leadline.checks.building import QueryDraft, unqualified
from leadline.checks.names import parts
from leadline.core.matching import is_filler, stems
from leadline.core.tables import Table
from leadline.query import Relation, ResolvedQuery
from leadline.query.trees import conjuncts, own

_GENERIC = frozenset({"is", "has", "at", "on", "id", "flag", "date", "time", "code", "type"})


@dataclass(frozen=True, slots=True)
class Condition:
    table: Table
    test: exp.Expr
    """Its columns have no qualifier."""
    only: Relation | None = None
    """The one reading of the table that it concerns, if not all."""

    def by_reading(self, query: ResolvedQuery) -> Iterator["Condition"]:
        relations = (each for select in query.selects() for each in query.relations(select))
        return (replace(self, only=each) for each in relations if self.concerns(each))

    def concerns(self, relation: Relation) -> bool:
        is_of_table = relation.table is not None and relation.table.id == self.table.id
        return is_of_table and self.only in (None, relation)

    @property
    def columns(self) -> set[str]:
        return {column.name.casefold() for column in own(self.test, exp.Column)}

    def is_spoken_of(self, question: str) -> bool:
        """Whether a question has the words of one of its columns, or of a value that it tests."""
        asked, ignored = stems(question), _GENERIC | set(parts(self.table.name))
        names = [" ".join(parts(column.name)) for column in own(self.test, exp.Column)]
        values = " ".join(each.name for each in own(self.test, exp.Literal) if each.is_string)
        telling = {word for word in stems(values) if len(word) > 2 and not is_filler(word)}
        named = (stems(name) - ignored for name in names)
        return any(each and each <= asked for each in named) or bool((telling - ignored) & asked)

    def is_tested_by(self, query: ResolvedQuery) -> bool:
        """Whether a query has a condition of its own on one of its columns."""
        tests = query.tree.find_all(exp.Where, exp.Having, exp.Join, exp.Case, exp.If)
        return self._is_among(query, (c for each in tests for c in each.find_all(exp.Column)))

    def is_named_by(self, query: ResolvedQuery) -> bool:
        return self._is_among(query, query.tree.find_all(exp.Column))

    def _is_among(self, query: ResolvedQuery, columns: Iterable[exp.Column]) -> bool:
        def bears_on_it(column: exp.Column) -> bool:
            if query.stored(column) and not any(map(self.concerns, query.owners(column))):
                return False
            return not _is_required(column) or bool(self.test.find(exp.Is))

        origins = (
            each for column in filter(bears_on_it, columns) for each in query.origins(column)
        )
        return any(
            table.id == self.table.id and column.name.casefold() in self.columns
            for table, column in origins
        )


def _is_required(column: exp.Column) -> bool:
    """`IS NOT NULL` chooses none of a column's values over another."""
    test = column.parent
    is_null_test = isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)
    return bool(test and is_null_test and (test.args.get("negate") or type(test.parent) is exp.Not))


def conditions_of(query: ResolvedQuery) -> Iterator[Condition]:
    """Yield each ANDed part of a WHERE that concerns one stored table and nothing else."""
    for select in query.selects():
        for test in conjuncts(select.args.get("where")):
            origins = [query.stored(column) for column in test.find_all(exp.Column)]
            tables = {origin.table if origin else None for origin in origins}
            if len(tables) == 1 and (table := tables.pop()) and not test.find(exp.Select):
                yield Condition(table, unqualified(test))


def restricted(query: ResolvedQuery, conditions: Iterable[Condition]) -> ResolvedQuery:
    """Put conditions on the readings of their tables that they concern, at any depth."""
    draft, conditions = QueryDraft(query), list(conditions)
    for select in query.selects():
        sides = {join.side for join in select.args.get("joins") or ()}
        for relation in query.relations(select):
            tests = [each.test for each in conditions if each.concerns(relation)]
            if not tests:
                continue
            test = exp.and_(*tests)
            is_joined_on = not relation.join or relation.join.args.get("on")
            if sides & {"RIGHT", "FULL"} or ("LEFT" in sides and not is_joined_on):
                draft.read_instead(relation, exp.select("*").where(test))
                continue
            for column in own(test, exp.Column) if sides else ():
                column.set("table", relation.qualifier())
            draft.restrict(relation, test)
    return draft.query
