"""Where each of a question's terms occurs in each candidate table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leadline.catalog.names import namespace
from leadline.catalog.profiles import NEXT_COLUMN, TableProfile, TableTerms, code, codes

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

_BREAK = code(NEXT_COLUMN)


class _Wanted:
    """The codes of a question's terms."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._codes = np.array(list(map(code, terms)), np.uintc)
        self._order = np.argsort(self._codes)
        # Most codes can be ruled out by their low bits, which is quicker than a search.
        self._likely = np.zeros(1 << 16, np.bool_)
        self._likely[self._codes.astype(np.uint16)] = True

    def find(self, coded: NDArray[np.uintc]) -> tuple[Integers, Integers]:
        """Return the positions that hold a term, and which term each is."""
        at = np.flatnonzero(self._likely.take(coded.astype(np.uint16)))
        terms = self._order.take(
            self._codes.searchsorted(coded[at], sorter=self._order), mode="clip"
        )
        exact = self._codes[terms] == coded[at]
        return at[exact], terms[exact]


@dataclass(frozen=True, slots=True)
class Occurrences:
    """One field's matching terms: for each, its table, its column there, and which term it is."""

    table: Integers
    part: Integers
    term: Integers
    position: Integers
    """Consecutive where two terms stand side by side in one part."""
    part_lengths: Integers
    """How many terms each part has. A part is a column, or else a table's whole field."""
    parts_per_table: Integers

    @classmethod
    def scan(cls, fields: Sequence[bytes], wanted: _Wanted) -> "Occurrences":
        coded = np.frombuffer(codes(NEXT_COLUMN).join(fields), np.uintc)
        breaks = np.flatnonzero(coded == _BREAK)
        ends = np.cumsum([len(field) // coded.itemsize + 1 for field in fields]) - 1
        last_parts = np.searchsorted(breaks, ends)
        found, terms = wanted.find(coded)
        part = np.searchsorted(breaks, found)
        lengths = np.diff(np.concatenate([[-1], breaks, [len(coded)]])) - 1
        table = np.searchsorted(last_parts, part)
        return cls(table, part, terms, found, lengths, np.diff(np.append(-1, last_parts)))

    def followed_by(self, later: "Occurrences") -> "Occurrences":
        parts = len(self.part_lengths)
        return Occurrences(
            np.append(self.table, later.table + len(self.parts_per_table)),
            np.append(self.part, later.part + parts),
            np.append(self.term, later.term),
            np.append(self.position, later.position + self.part_lengths.sum() + parts),
            np.append(self.part_lengths, later.part_lengths),
            np.append(self.parts_per_table, later.parts_per_table),
        )

    def counts(self, terms: int) -> Floats:
        """Return how often each table holds each term."""
        tables = len(self.parts_per_table)
        flat = np.bincount(self.table * terms + self.term, minlength=tables * terms)
        return flat.reshape(tables, terms).astype(np.float64)

    def pairs(self, first: Integers, second: Integers) -> Floats:
        """Mark, for each table, which of these pairs of terms it holds side by side."""
        at = np.flatnonzero(np.diff(self.position) == 1)
        found, pair = np.nonzero(
            (self.term[at, None] == first) & (self.term[at + 1, None] == second)
        )
        held = np.zeros((len(self.parts_per_table), len(first)))
        held[self.table[at[found]], pair] = 1
        return held


@dataclass(frozen=True, slots=True)
class MatchSignals:
    """Arrays have one row for each candidate."""

    name: Occurrences
    place: Occurrences
    columns: Occurrences
    description: Occurrences
    notes: Occurrences
    name_length: Integers
    """How many terms the name has, without numbers and marks such as `fct`."""
    schema: Integers
    """Equal for tables of the same schema."""
    joins: Floats
    """For each pair of candidates, how surely the first refers to the second."""


class Gatherer:
    """Gathers the evidence on a growing list of candidates."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._wanted = _Wanted(terms)
        self._found: dict[str, Occurrences] = {}
        self._name_length: list[int] = []
        self._schemas: dict[str, int] = {}
        self._schema: list[int] = []
        self._offering: dict[str, list[int]] = {}
        self._wants: list[list[str]] = []

    def gather(self, profiles: Sequence[TableProfile]) -> MatchSignals:
        """`profiles` starts with those of the last call, and has at least one more."""
        known = len(self._schema)
        for row, profile in enumerate(profiles[known:], known):
            self._name_length.append(sum(not t.isdecimal() for t in profile.subject.split()))
            self._schema.append(self._schemas.setdefault(namespace(profile.id), len(self._schemas)))
            self._wants.append(profile.wants.split())
            for handle in profile.offers.split():
                self._offering.setdefault(handle, []).append(row)
        for field in TableTerms._fields:
            new = Occurrences.scan([getattr(p, field) for p in profiles[known:]], self._wanted)
            self._found[field] = self._found[field].followed_by(new) if known else new
        return MatchSignals(
            **self._found,
            name_length=np.array(self._name_length),
            schema=np.array(self._schema),
            joins=self._joins(),
        )

    def _joins(self) -> Floats:
        links = [
            (row, target, len(targets) ** -0.5)
            for row, wants in enumerate(self._wants)
            for targets in filter(None, map(self._offering.get, wants))
            for target in targets
            if target != row
        ]
        joins = np.zeros((len(self._wants), len(self._wants)))
        if links:
            rows, columns, sureness = zip(*links, strict=True)
            np.maximum.at(joins, (rows, columns), sureness)
        return joins
