"""What past queries say of the tables: which are in use, with which others, and for what."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import permutations

from leadline.catalog.names import family
from leadline.catalog.words import name_terms
from leadline.core.tables import ForeignKey, Table

_LEAST_JOINS = 2
"""One query's join may be a mistake."""


@dataclass(frozen=True, slots=True)
class QueryPattern:
    """What is kept of a past query. It holds none of its literals."""

    reads: tuple[tuple[str, tuple[str, ...]], ...]
    """The id of each table, with the columns that the query names."""
    joins: tuple[tuple[str, ForeignKey], ...] = ()
    """Each with the id of the table that refers."""
    terms: tuple[str, ...] = ()
    """Those of its aliases, its comments and its question."""


class QueryHistory:
    """Adds up patterns. Date shards count as one table."""

    def __init__(self, runs: Mapping[QueryPattern, int]) -> None:
        self._queries: Counter[str] = Counter()
        self._weights: defaultdict[str, float] = defaultdict(float)
        self._together: defaultdict[str, defaultdict[str, float]] = defaultdict(_sums)
        self._by_term: defaultdict[str, defaultdict[str, float]] = defaultdict(_sums)
        self._ids: dict[str, str] = {}
        self.joins: Counter[tuple[str, ForeignKey]] = Counter()
        for pattern, count in runs.items():
            self._add(pattern, count)
        self._keys: defaultdict[str, list[ForeignKey]] = defaultdict(list)
        for (id, key), count in self.joins.most_common():
            if count >= _LEAST_JOINS:
                self._keys[id].append(key)

    def __bool__(self) -> bool:
        return bool(self._queries)

    def queries(self, id: str) -> int:
        return self._queries[family(id)]

    def weight(self, id: str) -> float:
        return self._weights.get(family(id), 0.0)

    def partners(self, id: str) -> Mapping[str, float]:
        """Weigh the queries that read both this table and another, by the other's family."""
        return self._together.get(family(id), {})

    def used_with(self, id: str, count: int) -> list[str]:
        return self._best(self.partners(id), count)

    def saying(self, term: str) -> Mapping[str, float]:
        """Weigh the queries that have a term, by the family of each table that they read."""
        return self._by_term.get(term, {})

    def matches(self, terms: Mapping[str, float], count: int) -> list[str]:
        """Return the tables whose queries have most of these weighted terms."""
        scores = _sums()
        for term, worth in terms.items():
            for table, weight in self.saying(term).items():
                scores[table] += worth * weight / (weight + 1)
        return self._best(scores, count)

    def with_joins(self, table: Table) -> Table:
        """Add the joins that people make, in place of guesses about the same columns."""
        if table.id not in self._keys:
            return table
        declared = [key for key in table.foreign_keys if not key.inferred]
        known = {(key.columns, key.table) for key in declared}
        made = [
            key
            for key in self._keys[table.id]
            if (key.columns, key.table) not in known and all(map(table.column, key.columns))
        ]
        settled = {key.columns for key in made}
        guessed = [key for key in table.foreign_keys if key.inferred and key.columns not in settled]
        return replace(table, foreign_keys=(*declared, *made, *guessed))

    def _add(self, pattern: QueryPattern, count: int) -> None:
        weight = 1 + math.log(count)  # A job that runs every minute must not drown out people.
        reads = {family(id): (id, columns) for id, columns in pattern.reads}
        for table, (id, columns) in reads.items():
            self._ids[table] = id
            self._queries[table] += count
            self._weights[table] += weight
            names = (id.rpartition(".")[2], *columns)
            for term in {*pattern.terms, *(term for name in names for term in name_terms(name))}:
                self._by_term[term][table] += weight
        for table, other in permutations(reads, 2):
            self._together[table][other] += weight
        self.joins.update(dict.fromkeys(pattern.joins, count))

    def _best(self, scores: Mapping[str, float], count: int) -> list[str]:
        best: Iterable[str] = heapq.nlargest(count, scores, key=lambda each: (scores[each], each))
        return [self._ids[table] for table in best]


def _sums() -> defaultdict[str, float]:
    return defaultdict(float)
