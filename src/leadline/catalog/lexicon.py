"""The catalog's own vocabulary: how rare a term is, and how else a word is spelt there."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from leadline.catalog.snapshot import Snapshot
from leadline.catalog.texts import rarity
from leadline.catalog.words import stem

_CONTRACTIONS = {
    stem(word): stem(short)
    for word, short in {
        "account": "acct",
        "amount": "amt",
        "average": "avg",
        "count": "cnt",
        "customer": "cust",
        "date": "dt",
        "department": "dept",
        "employee": "emp",
        "manager": "mgr",
        "message": "msg",
        "number": "num",
        "organization": "org",
        "payment": "pmt",
        "percent": "pct",
        "percentage": "pct",
        "quantity": "qty",
        "transaction": "txn",
        "year": "yr",
    }.items()
}
_SHORTEST_PART = 4
_CLIPPED_LENGTHS = range(3, 7)
_MOST_COMPOUNDS = 6
_SHORTEST_TYPO = 5
_LONGEST_ENDING = 5
_CACHED_TERMS = 1 << 15


class Spelling(IntEnum):
    SAME = 0
    JOINED = 1
    """`lap times` as `laptimes`."""
    CONTRACTED = 2
    """`quantity` as `qty`."""
    CLIPPED = 3
    """`latitude` as `lat`."""
    SYNONYM = 4
    """`singer` for `vocalist`, where the catalog has both."""
    COMPOUND = 5
    """`sample` in `sampledata`."""
    PART = 6
    """`fire` for `wildfire`."""
    CORRECTED = 7
    """`customer` for `custmer`."""
    TRANSLATED = 8
    """`singer` for `cantante`, which the catalog lacks."""
    COMPLETED = 9
    """`invoice` for `invo`, which the catalog lacks."""


@dataclass(frozen=True, slots=True)
class Form:
    """A term of the catalog that may stand for a word of a question."""

    term: str
    spelling: Spelling
    closeness: float = 1.0


class Lexicon:
    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        self._snapshots = snapshots
        self.tables = sum(snapshot.count for snapshot in snapshots)
        self.frequency = lru_cache(_CACHED_TERMS)(self._frequency)
        self.rarity = lru_cache(_CACHED_TERMS)(self._rarity)
        self.spellings = lru_cache(_CACHED_TERMS)(self._spellings)

    def names(self, term: str) -> bool:
        """Say whether a term is in the name of any table or column."""
        in_names, in_columns, _ = self.frequency(term)
        return bool(in_names or in_columns)

    def contractions(self, word: str) -> tuple[Form, ...]:
        short = _CONTRACTIONS.get(stem(word))
        return (Form(short, Spelling.CONTRACTED),) if short and self.names(short) else ()

    def _frequency(self, term: str) -> tuple[int, ...]:
        counts = [snapshot.frequency(term) for snapshot in self._snapshots]
        return tuple(map(sum, zip((0, 0, 0), *counts, strict=True)))

    def _rarity(self, term: str) -> float:
        return rarity(max(self.frequency(term)), self.tables)

    def _spellings(self, word: str) -> tuple[Form, ...]:
        if not word.isalpha():
            return ()
        clipped = (word[:length] for length in _CLIPPED_LENGTHS if length < len(word) - 1)
        forms = [
            *self.contractions(word),
            *(Form(term, Spelling.CLIPPED) for term in clipped if self.names(term)),
            *(Form(term, Spelling.COMPOUND) for term in self._compounds(word)),
        ]
        if not self.names(stem(word)):
            forms += [Form(term, Spelling.PART) for term in self._parts(word)]
        if not any(self.frequency(stem(word))):
            forms += [Form(term, Spelling.CORRECTED) for term in self._corrections(word)]
            forms += [Form(term, Spelling.COMPLETED) for term in self._completions(word)]
        return tuple(form for form in forms if form.term != stem(word))

    def _compounds(self, word: str) -> list[str]:
        """Find the terms of table names that are this word run together with another."""
        term = stem(word)
        if len(term) < _SHORTEST_PART:
            return []
        forwards, backwards = self._long_name_terms
        heads = {word, word.removesuffix("s"), term}
        found = [
            compound
            for head in heads
            for compound in _starting_with(head, forwards)
            if self._is_part(compound.removeprefix(head))
        ]
        ending = (each[::-1] for each in _starting_with(term[::-1], backwards))
        found += [each for each in ending if self._is_part(stem(each.removesuffix(term)))]
        return sorted(sorted(set(found)), key=self.rarity)[:_MOST_COMPOUNDS]

    def _is_part(self, term: str) -> bool:
        return len(term) >= _SHORTEST_PART and self.names(term)

    def _parts(self, word: str) -> Iterator[str]:
        for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1):
            halves = stem(word[:cut]), stem(word[cut:])
            if all(map(self.names, halves)):
                yield from halves

    def _completions(self, word: str) -> list[str]:
        if len(word) < _CLIPPED_LENGTHS.start:
            return []
        return sorted(sorted(self._starting(word)), key=self.rarity)[:_MOST_COMPOUNDS]

    def _starting(self, prefix: str) -> set[str]:
        """Return the terms of tables' and columns' names that start with `prefix`."""
        return {
            term
            for snapshot in self._snapshots
            for field in ("name", "columns")
            for term in snapshot.terms(field, prefix)
        }

    def _corrections(self, word: str) -> list[str]:
        if len(word) < _SHORTEST_TYPO:
            return []
        # Slips in the first letter are rare, and leaving them out keeps the list short.
        spelt = self._starting(word[0])
        found = _one_slip_from(stem(word), spelt)
        # A slip also upsets stemming, so try each way of cutting off an ending that is intact.
        for cut in range(max(_SHORTEST_TYPO, len(word) - _LONGEST_ENDING), len(word)):
            near = _one_slip_from(word[:cut], spelt)
            found += [term for term in near if stem(term + word[cut:]) == term]
        return sorted(set(found))

    @cached_property
    def _long_name_terms(self) -> tuple[list[str], list[str]]:
        """Sorted, as they are written and then written backwards."""
        terms = {term for each in self._snapshots for term in each.terms("name", "")}
        long = [term for term in terms if len(term) >= 2 * _SHORTEST_PART - 1]
        return sorted(long), sorted(term[::-1] for term in long)


def _starting_with(prefix: str, ordered: Sequence[str]) -> Sequence[str]:
    return ordered[bisect_left(ordered, prefix) : bisect_left(ordered, prefix + "\U0010ffff")]


def _one_slip_from(text: str, terms: Collection[str]) -> list[str]:
    near = process.extract(text, terms, scorer=OSA.distance, score_cutoff=1)
    return [term for term, _, _ in near]
