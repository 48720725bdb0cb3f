"""The searchable form of a table: all that ranking needs, without decoding the table itself."""

import json
from array import array
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple
from zlib import crc32

from leadline.catalog import keys
from leadline.catalog.names import namespace, subject_terms
from leadline.catalog.words import name_terms, name_words, prose_terms
from leadline.core.tables import Table

NEXT_COLUMN = "|"
_GIST_WORDS = 26
_GIST_DESCRIPTION_WORDS = 12


class TableTerms(NamedTuple):
    """A table's terms, separated by spaces."""

    name: str
    place: str
    """From the database and schema."""
    columns: str
    """From the column names, with `NEXT_COLUMN` between columns."""
    description: str
    notes: str
    """From the columns' descriptions, each term once."""

    @classmethod
    def of(cls, table: Table) -> "TableTerms":
        notes = map(_note_terms, dict.fromkeys(column.description for column in table.columns))
        return cls(
            name=" ".join(name_terms(table.name)),
            place=" ".join(dict.fromkeys(name_terms(namespace(table.id)))),
            columns=f" {NEXT_COLUMN} ".join(map(_column_terms, table.column_names)),
            description=" ".join(prose_terms(table.description)),
            notes=" ".join(dict.fromkeys(chain.from_iterable(notes))),
        )


class TableProfile(NamedTuple):
    """Its first fields are those of `TableTerms`, as `codes`, which numpy can search."""

    name: bytes
    place: bytes
    columns: bytes
    description: bytes
    notes: bytes
    id: str
    subject: str
    """The name's terms, without marks such as `fct` or `v2`."""
    offers: str
    wants: str
    """See `keys`. Handles are qualified by their namespace, and separated by spaces."""
    gist: str
    """The table in a few plain words, for a sentence embedding."""

    @classmethod
    def of(
        cls, table: Table, wording: TableTerms | None = None, referred: Sequence[str] = ()
    ) -> "TableProfile":
        """`referred` are the ids of tables to which it has keys, besides its own foreign keys."""
        targets = [*(key.table for key in table.foreign_keys), *referred]
        holder = namespace(table.id)
        name = name_terms(table.name)
        offers = [f"{holder}/{handle}" for handle in keys.offered(table)]
        wants = [f"{holder}/{handle}" for handle in chain(*keys.wanted(table).values())]
        return cls._make(
            [
                *map(codes, wording or TableTerms.of(table)),
                table.id,
                " ".join([term for term in name if term in subject_terms(table.name)] or name),
                _handles([table.id.casefold(), *offers]),
                _handles([*map(str.casefold, targets), *wants]),
                _gist(table),
            ]
        )

    def has_column(self, terms: Sequence[str]) -> bool:
        edge = codes(NEXT_COLUMN)
        return edge + codes(" ".join(terms)) + edge in edge + self.columns + edge

    def all_codes(self) -> set[int]:
        return codes_in(self.name + self.place + self.columns + self.description + self.notes)

    def encode(self) -> list[bytes]:
        return [*self[:5], json.dumps(self[5:]).encode()]

    @classmethod
    def decode(cls, stored: Sequence[bytes]) -> "TableProfile":
        return cls._make([*stored[:5], *json.loads(stored[5].decode())])


@lru_cache(maxsize=1 << 12)
def code(term: str) -> int:
    return crc32(term.encode())


def codes(terms: str) -> bytes:
    """Pack the `code` of each term as a C unsigned int."""
    return array("I", list(map(crc32, terms.encode().split()))).tobytes()


def codes_in(packed: bytes) -> set[int]:
    return set(array("I", packed))


@lru_cache(maxsize=1 << 18)
def _column_terms(name: str) -> str:
    return " ".join(name_terms(name))


@lru_cache(maxsize=1 << 17)
def _note_terms(description: str) -> tuple[str, ...]:
    return tuple(prose_terms(description))


def _handles(handles: list[str]) -> str:
    return " ".join(dict.fromkeys("~".join(handle.split()) for handle in handles))


def _gist(table: Table) -> str:
    database = table.path[0] if len(table.path) > 1 else ""
    title = _plain(table.name) or table.name
    summary = " ".join(table.description.split()[:_GIST_DESCRIPTION_WORDS])
    head = ". ".join(filter(None, [title, _plain(database), summary]))
    room = _GIST_WORDS - len(head.split())
    column_words: dict[str, None] = {}
    for column in table.columns:
        if len(column_words) >= room:
            break
        column_words.update(dict.fromkeys(_plain(column.name).split()))
    return f"{head}: {' '.join(column_words)}"


@lru_cache(maxsize=1 << 16)
def _plain(name: str) -> str:
    """Spell an identifier as words, without the numbers and codes that mean nothing to a model."""
    if not name.isascii():
        return name.replace("_", " ")
    return " ".join(w for w in name_words(name) if len(w) > 1 and w != "id" and not w.isdecimal())
