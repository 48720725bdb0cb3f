"""Draws candidate tables from the indexes, as the policy lets them be seen."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from tantivy import Occur, Query

from leadline.catalog.entries import number
from leadline.catalog.lexicon import Lexicon
from leadline.catalog.lookalikes import lookalikes_of
from leadline.catalog.names import namespace
from leadline.catalog.profiles import TableProfile, code
from leadline.catalog.snapshot import (
    EVERY_TABLE,
    TEXT_FIELDS,
    Snapshot,
    Tag,
    Visible,
    among,
    having,
    having_column,
    matching,
    mentioning,
    within,
)

_FIELD_WEIGHTS = {"name": 1.4, "columns": 1.0, "notes": 0.3}
_RARE = 2.8
"""The rarity of a term that 6% of the tables hold."""
_FIRST_PAGE, _PAGE_GROWTH = 4, 8
_MOST_COPIES = 3
"""Of tables with the same name and columns, as where each tenant or release has a schema."""
_FEW_TABLES = 300
_MOST_LINKED = 8
_MOST_NAMED = 12

_profile_of_stripped = lru_cache(256)(TableProfile.of)


@dataclass(frozen=True, slots=True)
class Candidate:
    snapshot: Snapshot
    key: int
    profile: TableProfile
    stripped: bool
    """Whether the policy hides part of it."""


@dataclass(frozen=True, slots=True)
class SearchScope:
    """An index, and the part of it that is searched."""

    snapshot: Snapshot
    part: Query | None = None


class Pool:
    """The candidates for one question. A family of date shards is one candidate."""

    def __init__(
        self,
        scopes: Sequence[SearchScope],
        boosts: Mapping[str, float],
        lexicon: Lexicon,
        visible: Visible | None,
    ) -> None:
        self._scopes = scopes
        self._words = matching(
            {
                (field, term): boost * _FIELD_WEIGHTS[field]
                for term, boost in boosts.items()
                for field, count in zip(TEXT_FIELDS, lexicon.frequency(term), strict=True)
                if count
            }
        )
        self._rare_words = mentioning(
            {
                term: boost * lexicon.rarity(term)
                for term, boost in boosts.items()
                if any(lexicon.frequency(term)) and lexicon.rarity(term) > _RARE
            }
        )
        self._codes = frozenset(map(code, boosts))
        self._visible = visible
        self._by_family: dict[tuple[Snapshot, int], Candidate] = {}
        self._seen: dict[tuple[Snapshot, int], Candidate | None] = {}

    @property
    def candidates(self) -> list[Candidate]:
        return list(self._by_family.values())

    def add_matches(self, count: int, per_schema: int) -> None:
        """Add each index's best matches, from many schemas."""
        # BM25 alone buries a wide or well described table, even if it has every rare word.
        query = Query.boolean_query([(Occur.Should, self._words), (Occur.Should, self._rare_words)])
        for scope in self._scopes:
            self._take(scope, query, count, per_schema)

    def add_any(self, count: int) -> None:
        """Add tables whether they match or not, from indexes so small that any may be meant."""
        for scope in self._scopes:
            if scope.snapshot.tally(scope.part or EVERY_TABLE) <= _FEW_TABLES:
                self._take(scope, EVERY_TABLE, count, blindly=True)

    def add_gists(self, gists: Mapping[Snapshot, Sequence[int]]) -> None:
        for scope in self._scopes:
            if wanted := gists.get(scope.snapshot):
                self._take(scope, among("gist", wanted), len(wanted))

    def add_neighbours(self, candidate: Candidate, count: int) -> None:
        """Add the best tables of a candidate's schema, whether they match or not."""
        schema = among("namespace", [number(namespace(candidate.profile.id))])
        self._take_best(candidate, schema, count)

    def add_joined(self, candidate: Candidate) -> None:
        """Add the tables that a candidate refers to, and those that refer to it."""
        profile = candidate.profile
        self._take_best(candidate, having(Tag.OFFERS, profile.wants.split()), _MOST_LINKED)
        self._take_best(candidate, having(Tag.WANTS, profile.offers.split()), _MOST_LINKED)

    def add_lookalikes(self, candidate: Candidate) -> None:
        snapshot = candidate.snapshot
        alike = lookalikes_of(snapshot, snapshot.linked(candidate.key), self._visible)
        if keys := [number(table.id) for table in alike]:
            self._take_best(candidate, among("key", keys), len(keys))

    def add_tables(self, ids: Sequence[str]) -> None:
        for scope in self._scopes if ids else ():
            self._take(scope, among("key", map(number, ids)), len(ids))

    def add_named(self, names: Sequence[str]) -> None:
        for scope in self._scopes if names else ():
            self._take(scope, having(Tag.NAME, names), _MOST_NAMED)

    def add_having_columns(self, spellings: Sequence[Sequence[str]]) -> None:
        for scope, terms in product(self._scopes, spellings):
            self._take(scope, within(self._words, having_column(terms)), _MOST_NAMED)

    def _take_best(self, near: Candidate, chosen: Query, count: int) -> None:
        scope = next(scope for scope in self._scopes if scope.snapshot is near.snapshot)
        # Ranking costs far more than counting, and is needless where all of them will be taken.
        if (found := near.snapshot.tally(chosen)) > count:
            ranked = Query.const_score_query(chosen, 1.0).or_should_match(self._words)
            chosen = within(ranked, chosen)
        if found:
            self._take(scope, chosen, count)

    def _take(
        self,
        scope: SearchScope,
        query: Query,
        count: int,
        per_schema: int | None = None,
        *,
        blindly: bool = False,
    ) -> None:
        taken: set[int] = set()
        schemas: defaultdict[int, int] = defaultdict(int)
        copies: defaultdict[int, int] = defaultdict(int)
        crowded_out = 0
        for key, shards, schema, gist in _pages(scope, query, count):
            if shards in taken:
                continue
            crowded = schemas[schema] >= (per_schema or count) or copies[gist] >= _MOST_COPIES
            if per_schema and crowded:
                crowded_out += 1
            elif self._admit(scope.snapshot, key, shards, blindly):
                taken.add(shards)
                schemas[schema] += 1
                copies[gist] += 1
            if len(taken) >= count or crowded_out > count * _PAGE_GROWTH:
                return

    def _admit(self, snapshot: Snapshot, key: int, shards: int, blindly: bool) -> bool:
        if (snapshot, shards) in self._by_family:
            return True
        if (snapshot, key) not in self._seen:
            self._seen[snapshot, key] = see(snapshot, key, self._visible)
        if (candidate := self._seen[snapshot, key]) is None:
            return False
        # The index may have offered it for the sake of a hidden column.
        if candidate.stripped and not (blindly or self._codes & candidate.profile.all_codes()):
            return False
        self._by_family[snapshot, shards] = candidate
        return True


def see(snapshot: Snapshot, key: int, visible: Visible | None) -> Candidate | None:
    """Profile a table from what the policy shows of it, so that nothing hidden can match."""
    if visible is not None:
        table = snapshot.linked(key)
        if (shown := visible(table)) is None:
            return None
        if (shown.columns, shown.description) != (table.columns, table.description):
            return Candidate(snapshot, key, _profile_of_stripped(shown), stripped=True)
    return Candidate(snapshot, key, snapshot.profile(key), stripped=False)


def _pages(scope: SearchScope, query: Query, count: int) -> Iterator[tuple[int, ...]]:
    """Yield matches best first, going deeper only while shards or denied tables fill the page."""
    query = within(query, scope.part)
    done, limit = 0, count * _FIRST_PAGE
    while True:
        rows = scope.snapshot.rows(query, limit, "key", "family", "namespace", "gist")
        yield from rows[done:]
        if len(rows) < limit:
            return
        done, limit = limit, limit * _PAGE_GROWTH
