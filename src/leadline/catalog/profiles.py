"""The searchable form of a table: all that ranking needs, without decoding the table itself."""

import json
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from leadline.catalog import keys
from leadline.catalog.names import namespace, subject_terms
from leadline.catalog.words import name_terms, name_words, prose_terms
from leadline.core.tables import Table

_GIST_WORDS = 26
_GIST_DESCRIPTION_WORDS = 12


class Profile(NamedTuple):
    """Each field but `id` and `gist` holds terms, separated by spaces."""

    id: str
    name: str
    subject: str
    """From the name, without marks such as `fct` or `v2`."""
    place: str
    """From the database and schema."""
    columns: str
    """From the column names, with ` | ` between columns."""
    description: str
    notes: str
    """From the columns' descriptions, each term once."""
    offers: str
    wants: str
    """See `keys`. A handle is qualified by its namespace, and written without spaces."""
    gist: str
    """The table in a few plain words, for a sentence embedding."""

    @classmethod
    def of(cls, table: Table) -> "Profile":
        holder = namespace(table.id)
        name = name_terms(table.name)
        notes = map(_note_terms, dict.fromkeys(column.description for column in table.columns))
        offers = [f"{holder}/{handle}" for handle in keys.offered(table)]
        wants = [f"{holder}/{handle}" for handle in chain(*keys.wanted(table).values())]
        return cls(
            id=table.id,
            name=" ".join(name),
            subject=" ".join([term for term in name if term in subject_terms(table.name)] or name),
            place=" ".join(dict.fromkeys(name_terms(holder))),
            columns=" | ".join(map(_column_terms, table.column_names)),
            description=" ".join(prose_terms(table.description)),
            notes=" ".join(dict.fromkeys(chain.from_iterable(notes))),
            offers=_handles([table.id, *offers]),
            wants=_handles([*(key.table for key in table.foreign_keys), *wants]),
            gist=_gist(table),
        )

    def terms(self) -> list[str]:
        return f"{self.name} {self.place} {self.columns} {self.description} {self.notes}".split()

    def encode(self) -> bytes:
        return json.dumps(self).encode()

    @classmethod
    def decode(cls, stored: bytes) -> "Profile":
        return cls(*json.loads(stored))


@lru_cache(maxsize=1 << 17)
def _column_terms(name: str) -> str:
    return " ".join(name_terms(name))


@lru_cache(maxsize=1 << 15)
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
