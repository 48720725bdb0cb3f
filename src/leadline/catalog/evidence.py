"""Where each of a question's terms occurs in each candidate table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from leadline.catalog.names import namespace
from leadline.catalog.profiles import Profile

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

_OTHER, _NEXT_COLUMN, _NEXT_TABLE = -1, -2, -3


@dataclass(frozen=True, slots=True)
class Occurrences:
    """One field's matching terms: for each, its table, its column there, and which term it is."""

    table: Integers
    part: Integers
    term: Integers
    part_lengths: Integers
    """How many terms each part has. A part is a column, or else a table's whole field."""
    parts_per_table: Integers

    @classmethod
    def scan(cls, fields: Sequence[str], numbers: Mapping[str, int]) -> "Occurrences":
        tokens = " / ".join(fields).split()
        codes = {**numbers, "|": _NEXT_COLUMN, "/": _NEXT_TABLE}
        coded = np.fromiter(map(codes.get, tokens, repeat(_OTHER)), np.intp, len(tokens))
        breaks = np.flatnonzero(coded <= _NEXT_COLUMN)
        table_of_part = np.concatenate([[0], np.cumsum(coded[breaks] == _NEXT_TABLE)])
        found = np.flatnonzero(coded >= 0)
        part = np.searchsorted(breaks, found)
        lengths = np.diff(breaks, prepend=-1, append=len(tokens)) - 1
        return cls(table_of_part[part], part, coded[found], lengths, np.bincount(table_of_part))

    def counts(self, terms: int) -> Floats:
        """Return how often each table holds each term."""
        tables = len(self.parts_per_table)
        flat = np.bincount(self.table * terms + self.term, minlength=tables * terms)
        return flat.reshape(tables, terms).astype(np.float64)


@dataclass(frozen=True, slots=True)
class Evidence:
    """Arrays have one row for each candidate."""

    name: Occurrences
    place: Occurrences
    columns: Occurrences
    description: Occurrences
    notes: Occurrences
    name_rarity: Floats
    """The summed rarity of the name's terms, matching or not, without marks such as `fct`."""
    schema: Integers
    """Equal for tables of the same schema."""
    joins: Floats
    """For each pair of candidates, how surely the first refers to the second."""

    @classmethod
    def gather(
        cls, profiles: Sequence[Profile], terms: Sequence[str], rarity: Callable[[str], float]
    ) -> "Evidence":
        numbers = {term: number for number, term in enumerate(terms)}
        schemas: dict[str, int] = {}
        return cls(
            name=Occurrences.scan([each.name for each in profiles], numbers),
            place=Occurrences.scan([each.place for each in profiles], numbers),
            columns=Occurrences.scan([each.columns for each in profiles], numbers),
            description=Occurrences.scan([each.description for each in profiles], numbers),
            notes=Occurrences.scan([each.notes for each in profiles], numbers),
            name_rarity=np.array([sum(map(rarity, each.subject.split())) for each in profiles]),
            schema=np.array(
                [schemas.setdefault(namespace(each.id), len(schemas)) for each in profiles]
            ),
            joins=_joins(profiles),
        )


def _joins(profiles: Sequence[Profile]) -> Floats:
    offering: dict[str, list[int]] = {}
    for row, profile in enumerate(profiles):
        for handle in profile.offers.split():
            offering.setdefault(handle, []).append(row)
    joins = np.zeros((len(profiles), len(profiles)))
    for row, profile in enumerate(profiles):
        for handle in offering.keys() & profile.wants.split():
            for target in offering[handle]:
                joins[row, target] = max(joins[row, target], len(offering[handle]) ** -0.5)
    np.fill_diagonal(joins, 0)
    return joins
