"""One search: gather candidates, score them, and choose the hits."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from leadline.catalog import lookalikes, reasons, relevance
from leadline.catalog.candidates import Candidate, Pool, SearchScope, see
from leadline.catalog.entries import number
from leadline.catalog.evidence import Floats, Gatherer, MatchSignals
from leadline.catalog.history import QueryHistory
from leadline.catalog.history_signals import history_signals, weighed
from leadline.catalog.lexicon import Lexicon
from leadline.catalog.lookalikes import TableUsage
from leadline.catalog.meaning import Sense
from leadline.catalog.names import marks_of, namespace
from leadline.catalog.preference import is_sidelined, prefer
from leadline.catalog.question import ParsedQuestion
from leadline.catalog.scoring import Terms, measure, total, verbatim
from leadline.catalog.shards import meant, visible_shards
from leadline.catalog.snapshot import Visible
from leadline.core.tables import Hit, Table
from leadline.core.wording import counted

_MATCHES, _PER_SCHEMA = 70, 4
_NEIGHBOURS = (40, 8, 8, 8, 8, 8, 8)
"""How many tables to add from the best schema, the next best, and so on."""
_ANCHORS = 3
"""How many of the best tables have their joins followed."""
_USED, _USED_WITH = 20, 6
"""How many tables past queries add: by their words, and beside each of the best."""
_SURE_JOIN = 0.5
_TWIN_PENALTY = 0.7
"""For each better table of the same schema with the very same columns."""
_COPY_PENALTY = 1.5
"""For each better copy in another schema of its database, as of another tenant or release."""
_SIDELINED_PENALTY = 1.0
_PASSED_OVER = 3.0
"""How far a lookalike falls behind the table that is preferred to it."""


@dataclass(frozen=True, slots=True)
class Ranking:
    candidates: list[Candidate]
    evidence: MatchSignals
    signals: dict[str, Floats]
    totals: Floats
    cosines: Floats | None

    def best_first(self) -> list[int]:
        ids = [candidate.profile.id for candidate in self.candidates]
        ranked = sorted(zip((-self.totals).tolist(), ids, range(len(ids)), strict=True))
        return [row for _, _, row in ranked]


@dataclass(slots=True)
class _Choice:
    row: int
    score: float
    notes: list[str] = field(default_factory=list)
    passed_over: bool = False


class Search:
    def __init__(
        self,
        question: ParsedQuestion,
        scopes: Sequence[SearchScope],
        lexicon: Lexicon,
        sense: Sense | None,
        visible: Visible | None,
        history: QueryHistory,
    ) -> None:
        self._history = history
        self._question = question
        self._lexicon = lexicon
        self._sense = sense
        self._visible = visible
        self._terms = Terms.of(question, lexicon)
        self._gatherer = Gatherer(self._terms.terms)
        self._pool = Pool(scopes, self._terms.boosts(), lexicon, visible)

    def hits(self, k: int, *, guess: bool) -> list[Hit]:
        if (ranking := self.rank(k)) is None or not (guess or self._matches(ranking)):
            return []
        choices = self._choose(ranking, k)
        self._bridge(choices, ranking, k)
        best = max(choices[0].score, 1e-9)
        hits: list[Hit] = []
        for place, choice in enumerate(choices):
            # Only the best hit may bring several shards at the cost of other tables.
            room = k - len(hits) - (len(choices) - place - 1 if place else 0)
            for table in self._shards(ranking.candidates[choice.row])[: max(room, 1)]:
                why = self._reasons(table, choice, ranking, [hit.table for hit in hits])
                hits.append(Hit(table, round(max(choice.score, 0) / best, 4), why))
        return hits[:k]

    def rank(self, k: int) -> Ranking | None:
        """Score the best matches, widen the pool around the best of those, and score again."""
        pool = self._pool
        pool.add_matches(max(_MATCHES, 2 * k), max(_PER_SCHEMA, k // 2))
        pool.add_named(sorted(self._question.identifiers))
        pool.add_having_columns(self._question.spellings)
        if self._history:
            pool.add_tables(self._history.matches(self._terms.boosts(), _USED))
        if self._sense:
            pool.add_gists(self._sense.nearest)
        if len(pool.candidates) < k:
            pool.add_any(2 * k)
        if not pool.candidates:
            return None
        first = self._score()
        leaders = [first.candidates[row] for row in first.best_first()]
        schemas: dict[tuple[object, str], Candidate] = {}
        for leader in leaders:
            schemas.setdefault((leader.snapshot, namespace(leader.profile.id)), leader)
        counts = (max(_NEIGHBOURS[0], k), *_NEIGHBOURS[1:])
        for leader, count in zip(schemas.values(), counts, strict=False):
            pool.add_neighbours(leader, count)
        for leader in leaders[:_ANCHORS]:
            pool.add_joined(leader)
            pool.add_lookalikes(leader)
            pool.add_tables(self._history.used_with(leader.profile.id, _USED_WITH))
        return self._score() if len(pool.candidates) > len(leaders) else first

    def _score(self) -> Ranking:
        candidates = self._pool.candidates
        profiles = [candidate.profile for candidate in candidates]
        evidence = self._gatherer.gather(profiles)
        meaning = self._sense.cosines(candidates) if self._sense else None
        signals = measure(self._terms, evidence, meaning) | verbatim(self._question, profiles)
        totals = total(signals)
        if self._history:
            ids = [profile.id for profile in profiles]
            used = history_signals(self._history, self._terms, ids, evidence.schema, totals)
            signals, totals = signals | used, totals + weighed(used)
        return Ranking(candidates, evidence, signals, totals, meaning)

    def _matches(self, ranking: Ranking) -> bool:
        return (
            relevance.matches_a_word(self._question, self._terms, ranking.evidence, self._lexicon)
            or relevance.matches_in_meaning(ranking.cosines, self._lexicon.tables)
            or bool(self._history and ranking.signals["used_words"].any())
        )

    def _choose(self, ranking: Ranking, k: int) -> list[_Choice]:
        """Take the best k, once twins are spread out and lookalikes have given way."""
        twins: defaultdict[tuple[str, bytes], int] = defaultdict(int)
        copies: defaultdict[tuple[str, str, bytes], int] = defaultdict(int)
        choices: list[_Choice] = []
        for row in ranking.best_first():
            profile = ranking.candidates[row].profile
            schema, _, name = profile.id.rpartition(".")
            shape, model = (schema, profile.columns), (namespace(schema), name, profile.columns)
            penalty = _TWIN_PENALTY * min(twins[shape], 3) + _COPY_PENALTY * copies[model]
            twins[shape] += 1
            copies[model] += 1
            penalty += _SIDELINED_PENALTY * is_sidelined(profile.id, self._question)
            choices.append(_Choice(row, ranking.totals[row].item() - penalty))
        unsettled = {ranking.candidates[choice.row].profile.id: choice for choice in choices}
        for table_id in list(unsettled)[:k]:
            if choice := unsettled.pop(table_id, None):
                self._settle(choice, ranking.candidates[choice.row], unsettled)
        return sorted(choices, key=lambda choice: -choice.score)[:k]

    def _settle(self, choice: _Choice, candidate: Candidate, unsettled: dict[str, _Choice]) -> None:
        """Give the best score among lookalikes to the one in use, or the one that is asked for."""
        snapshot = candidate.snapshot
        for table in self._shown([snapshot.linked(candidate.key)]):
            alike = lookalikes.lookalikes_of(snapshot, table, self._visible)
            if others := [other for other in alike if other.id in unsettled]:
                group = [choice, *(unsettled.pop(other.id) for other in others)]
                usages = [
                    TableUsage.of(snapshot, each, self._visible, self._history)
                    for each in (table, *others)
                ]
                if preferred := prefer(self._question, usages):
                    _promote(group, *preferred)

    def _bridge(self, choices: list[_Choice], ranking: Ranking, k: int) -> None:
        """Make room for a table that connects two of the best hits, where nothing else does."""
        joins = np.maximum(ranking.evidence.joins, ranking.evidence.joins.T) > _SURE_JOIN
        named = ranking.signals["name_share"] > _SURE_JOIN
        best = choices[: min(_ANCHORS, k - 1)]
        anchors = [choice.row for choice in best if named[choice.row] and not choice.passed_over]
        kept = set(anchors)
        for first, second in combinations(anchors, 2):
            between = np.flatnonzero(joins[first] & joins[second]).tolist()
            if joins[first, second] or not between:
                continue
            bridge = next((choice for choice in choices if choice.row in between), None)
            if bridge is None:
                spare = [choice for choice in choices[1:] if choice.row not in kept]
                if not spare:
                    return
                bridge = spare[-1]
                unmarked = [at for at in between if not marks_of(ranking.candidates[at].profile.id)]
                bridge.row, bridge.notes = max(unmarked or between, key=ranking.totals.item), []
            kept.add(bridge.row)
            ends = (ranking.candidates[row].profile.id for row in (first, second))
            bridge.notes.append("connects {} and {}".format(*ends))

    def _shards(self, candidate: Candidate) -> list[Table]:
        """Return the table; of date shards, those that the question dates, or else the newest."""
        snapshot = candidate.snapshot
        shards = visible_shards(snapshot, candidate.profile.id, self._visible)
        chosen = meant(self._question.text, shards)
        tables = (snapshot.table(number(shard)) for shard in chosen)
        return self._shown(map(self._history.with_joins, tables))

    def _shown(self, tables: Iterable[Table]) -> list[Table]:
        return list(filter(None, map(self._visible, tables)) if self._visible else tables)

    def _reasons(
        self, table: Table, choice: _Choice, ranking: Ranking, better: Sequence[Table]
    ) -> tuple[str, ...]:
        candidate = ranking.candidates[choice.row]
        if table.id != candidate.profile.id:  # Another shard was scored in its place.
            candidate = see(candidate.snapshot, number(table.id), self._visible) or candidate
        meaning = ranking.cosines
        found = [
            *reasons.matches(self._question, table, candidate.profile),
            *reasons.closeness(None if meaning is None else meaning[choice.row].item()),
            *choice.notes,
            *reasons.joins(table, better),
        ]
        facts = lookalikes.remarks(candidate.snapshot, table, self._visible, self._history)
        if runs := self._history.queries(table.id):
            facts = (*facts, f"read {counted(runs, 'time')} by past queries")
        return (*(found or ["no word of the question matches it"]), *facts)


def _promote(group: Sequence[_Choice], winner: int, why: str) -> None:
    best = max(choice.score for choice in group)
    for choice in group:
        choice.score = min(choice.score, best - _PASSED_OVER)
        choice.passed_over = choice is not group[winner]
    group[winner].score = best
    group[winner].notes.append(why)
