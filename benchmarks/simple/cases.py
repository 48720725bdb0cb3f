"""Draws questions and conversations, evenly over their kinds."""

import random
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

from benchmarks.simple.queries import Filter, Query, Unsuitable
from benchmarks.simple.tables import Column, Table, clean_values
from benchmarks.simple.wording import Wording

QUESTION_KINDS = (
    "count",
    "sum",
    "average",
    "min or max",
    "by a column",
    "top N",
    "text filter",
    "number filter",
    "combination",
)
CONVERSATION_KINDS = (
    "narrowing",
    "another value",
    "another aggregate",
    "breakdown",
    "another N",
    "listing",
    "edited SQL",
    "unrelated",
)
_TRIES = 2_000
_LIMITS = (2, 3, 3, 4, 5, 5, 10)


@dataclass(frozen=True)
class Database:
    name: str
    connection: sqlite3.Connection
    tables: list[Table]


@dataclass(frozen=True)
class Turn:
    text: str
    query: Query


@dataclass(frozen=True)
class Case:
    kind: str
    database: Database
    turns: tuple[Turn, ...]
    edit: Query | None = None
    """What the user runs in place of the first answer's SQL."""


def draw_cases(
    names: Sequence[str],
    open_database: Callable[[str], Database],
    wordings: str,
    seed: int,
    questions: int,
    conversations: int,
) -> Iterator[Case]:
    """Yield no case twice, and so fewer than asked where the databases have no more to give."""
    for kinds, count, draw in (
        (QUESTION_KINDS, questions, _Drawer.question),
        (CONVERSATION_KINDS, conversations, _Drawer.conversation),
    ):
        chance, seen = random.Random(f"{seed} {draw.__name__}"), set()
        wording = Wording(wordings, chance)
        for kind in islice(cycle(kinds), count):
            for _ in range(_TRIES):
                try:
                    case = draw(_Drawer(open_database(chance.choice(names)), wording, chance), kind)
                except Unsuitable:
                    continue
                key = (case.database.name, *(turn.query.sql() for turn in case.turns))
                if key not in seen:
                    seen.add(key)
                    yield case
                    break


class _Drawer:
    """One try at a case, on one table. Any step may raise Unsuitable."""

    def __init__(self, database: Database, wording: Wording, chance: random.Random) -> None:
        self._database, self._wording, self._chance = database, wording, chance
        self._table = self._pick(database.tables)

    def question(self, kind: str) -> Case:
        return Case(kind, self._database, (self._whole(self._query(kind)),))

    def conversation(self, kind: str) -> Case:
        edit, asked_as = None, kind
        match kind:
            case "narrowing":
                first = self._filtered(self._pick([self._count, self._count, self._list])())
                second = self._filtered(replace(first, aggregate="count"))
            case "another value":
                first = self._filtered(self._count_or_figure())
                second = self._exchanged(first)
            case "another aggregate":
                first = self._pick([self._filtered, self._filtered, self._grouped])(self._figure())
                second = replace(first, aggregate=self._figure().aggregate)
                if second.aggregate == "sum" and second.measure not in self._table.additive:
                    raise Unsuitable
            case "breakdown":
                first = self._perhaps_filtered(self._count_or_figure())
                second = self._grouped(first)
            case "another N":
                first = self._perhaps_filtered(self._top(_LIMITS))
                second = replace(first, limit=self._pick(_LIMITS))
            case "listing":
                first = self._filtered(self._count())
                second = replace(self._list(), filters=first.filters)
            case "edited SQL":
                first = self._perhaps_filtered(self._count())
                edit = self._exchanged(first) if first.filters else self._filtered(first)
                asked_as, second = self._pick(
                    [("narrowing", self._filtered(edit)), ("breakdown", self._grouped(edit))]
                )
                unedited = replace(second, filters=(*first.filters, *second.filters[1:]))
                self._require_different(second, unedited)
            case "unrelated":
                first = self._filtered(self._count_or_figure())
                second = self._unrelated(first)
                return Case(kind, self._database, (self._whole(first), self._whole(second)))
        self._require_different(second, edit or first)
        second.check(self._database.connection)
        follow_up = Turn(self._wording.follow_up(asked_as.replace(" ", "_"), second), second)
        return Case(kind, self._database, (self._whole(first), follow_up), edit)

    def _query(self, kind: str) -> Query:
        match kind:
            case "count":
                return self._count()
            case "sum":
                return self._figure("sum")
            case "average":
                return self._figure("avg")
            case "min or max":
                return self._figure("min", "max")
            case "by a column":
                return self._grouped(self._count_or_figure())
            case "top N":
                return self._top((1, *_LIMITS))
            case "text filter" | "number filter":
                base = self._pick([self._count, self._count, self._figure, self._list])()
                return self._filtered(base, kind.split()[0])
        base = self._pick(["by a column", "top N", "text filter"])
        return self._filtered(self._query(base))

    def _unrelated(self, first: Query) -> Query:
        """Draw a whole question: about another table, or one that the first filter would spoil."""
        self._table = self._pick(self._database.tables)
        second = self._query(self._pick(["count", "average", "by a column", "top N"]))
        if second.table is first.table:
            self._require_different(second, replace(second, filters=first.filters))
        self._require_different(second, first)
        return second

    def _count(self) -> Query:
        return Query(self._table, "count")

    def _figure(self, *aggregates: str) -> Query:
        aggregate = self._pick(aggregates or ("sum", "sum", "avg", "avg", "min", "max"))
        measures = self._table.additive if aggregate == "sum" else self._table.measures
        return Query(self._table, aggregate, self._pick(measures))

    def _count_or_figure(self) -> Query:
        return self._pick([self._count, self._figure, self._figure])()

    def _list(self) -> Query:
        if not self._table.label:
            raise Unsuitable
        return Query(self._table)

    def _top(self, limits: Sequence[int]) -> Query:
        if self._chance.random() < 0.3:
            base = self._count() if self._chance.random() < 0.5 else self._figure("sum", "avg")
            return replace(self._grouped(base), limit=self._pick(limits))
        return replace(
            self._list(),
            measure=self._pick(self._table.measures),
            limit=self._pick(limits),
            descending=self._chance.random() < 0.7,
        )

    def _grouped(self, query: Query) -> Query:
        used = [each.column for each in query.filters]
        return replace(query, by=self._pick([c for c in self._table.categories if c not in used]))

    def _filtered(self, query: Query, kind: str = "") -> Query:
        used = [query.by, query.measure, *(each.column for each in query.filters)]
        is_text = (kind or self._pick(["text", "text", "number"])) == "text"
        columns = self._table.categories if is_text else self._table.measures
        column = self._pick([each for each in columns if each not in used])
        operator = "=" if is_text else self._pick([">", ">", "<", "<", ">=", "<="])
        return replace(query, filters=(*query.filters, self._filter(column, operator)))

    def _perhaps_filtered(self, query: Query) -> Query:
        return self._filtered(query) if self._chance.random() < 0.5 else query

    def _exchanged(self, query: Query) -> Query:
        [old] = query.filters
        return replace(query, filters=(self._filter(old.column, old.operator),))

    def _filter(self, column: Column, operator: str) -> Filter:
        value = self._pick(column.values)
        if operator != "=":
            rounded = float(f"{value:.2g}")
            value = int(rounded) if rounded.is_integer() else rounded
        elif value not in clean_values(column):
            raise Unsuitable
        return Filter(column, operator, value)

    def _whole(self, query: Query) -> Turn:
        query.check(self._database.connection)
        return Turn(self._wording.question(query), query)

    def _require_different(self, query: Query, mistaken: Query) -> None:
        """Keep a likely misreading from being right by chance."""
        if query.rows(self._database.connection) == mistaken.rows(self._database.connection):
            raise Unsuitable

    def _pick(self, choices: Sequence):
        if not choices:
            raise Unsuitable
        return self._chance.choice(choices)
