"""Reads one committed state of an index. It never changes, so threads may share it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any, NoReturn, cast

import tantivy
from tantivy import Occur, Query

from leadline.catalog import keys
from leadline.catalog.entries import IndexedTable, number
from leadline.catalog.lineage import resolve
from leadline.catalog.names import database, family, subject
from leadline.catalog.profiles import TableProfile
from leadline.core.tables import ForeignKey, Table
from leadline.core.text import encodable

FORMAT = 6
"""Names the index's folder. Raise it when the layout, the terms or the profiles change."""
STATE = "state"
"""Tags the one document that is not a table. It holds the source's fingerprint."""
TEXT_FIELDS = ("name", "columns", "notes")

Visible = Callable[[Table], Table | None]
"""The policy: it drops a table, or strips it of columns."""

_CACHED_TABLES, _CACHED_PROFILES = 2_048, 16_384
_MOST_TARGETS = 200
_MOST_NAMESAKES = 40


class Tag(StrEnum):
    NAME = "name"
    DATABASE = "database"
    SUBJECT = "subject"
    SHARD = "shard"
    READS = "reads"
    OFFERS = "offers"
    WANTS = "wants"


def tagged(tag: Tag, value: str) -> str:
    return f"{tag}:{encodable(value)}"


def subject_of(table_id: str) -> str:
    """Return the value of a table's subject tag, which its lookalikes share."""
    return f"{database(table_id)}/{subject(table_id.rpartition('.')[2])}"


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for field in TEXT_FIELDS:
        kept = "position" if field == "columns" else "freq"
        builder.add_text_field(field, tokenizer_name="whitespace", index_option=kept)
    builder.add_text_field("tags", tokenizer_name="raw", index_option="basic")
    for field in ("key", "family", "namespace", "gist"):
        builder.add_integer_field(field, indexed=True, fast=True)
    for field in ("digest", "position"):
        builder.add_integer_field(field, fast=True)
    for field in ("id", "profile", "entry"):
        builder.add_bytes_field(field, stored=True)
    return builder.build()


SCHEMA = _schema()
_STATE_QUERY = Query.term_query(SCHEMA, "tags", STATE, "basic")
EVERY_TABLE = Query.all_query().and_must_not_match(_STATE_QUERY)


def having(tag: Tag, values: Iterable[str]) -> Query:
    """Match the tables that carry a tag with any of these values."""
    return Query.boolean_query(
        [
            (Occur.Should, Query.term_query(SCHEMA, "tags", tagged(tag, value), "basic"))
            for value in values
        ]
    )


def among(field: str, numbers: Iterable[int]) -> Query:
    """Match the tables whose numeric field holds any of these numbers."""
    return Query.boolean_query(
        [(Occur.Should, Query.term_query(SCHEMA, field, each, "basic")) for each in numbers]
    )


def matching(boosts: Mapping[tuple[str, str], float]) -> Query:
    """Score tables by BM25 over weighted pairs of a field and a term."""
    return Query.boolean_query(
        [
            (Occur.Should, Query.boost_query(Query.term_query(SCHEMA, field, term, "freq"), boost))
            for (field, term), boost in boosts.items()
        ]
    )


def mentioning(weights: Mapping[str, float]) -> Query:
    """Score tables by the summed weights of the terms that they hold anywhere, however often."""
    anywhere = (matching({(field, term): 1 for field in TEXT_FIELDS}) for term in weights)
    return Query.boolean_query(
        [
            (Occur.Should, Query.const_score_query(query, weight))
            for query, weight in zip(anywhere, weights.values(), strict=True)
        ]
    )


def having_column(terms: Sequence[str]) -> Query:
    """Match the tables whose columns' names have these terms, two or more, side by side."""
    return Query.phrase_query(SCHEMA, "columns", list(terms))


def within(query: Query, scope: Query | None) -> Query:
    """Restrict a query without changing its scores."""
    return query if scope is None else query.and_must_match(Query.const_score_query(scope, 0.0))


class Snapshot:
    """Tables are addressed by key: the `number` of their id."""

    def __init__(
        self, searcher: tantivy.Searcher, failed: Callable[[BaseException], NoReturn]
    ) -> None:
        """`failed` is given whatever tantivy raises, and raises what the caller should see."""
        self._searcher = searcher
        self._failed = failed
        self._most_hits = max(searcher.num_docs, 1)
        state = self._addresses(_STATE_QUERY, 1)
        self.fingerprint = self._stored(state[0], "entry").decode() if state else None
        self.count = searcher.num_docs - len(state)
        self.entry = lru_cache(_CACHED_TABLES)(self._entry)
        self.profile = lru_cache(_CACHED_PROFILES)(self._profile)
        self.linked = lru_cache(_CACHED_TABLES)(self._linked)
        self.shards = lru_cache(_CACHED_TABLES)(self._shards)
        self.possible_readers = lru_cache(_CACHED_TABLES)(self._possible_readers)
        self.namesakes = lru_cache(_CACHED_TABLES)(self._namesakes)
        self.table = lru_cache(_CACHED_TABLES)(self._table)
        self.named = lru_cache(_CACHED_TABLES)(self._named)
        self.downstream = lru_cache(_CACHED_TABLES)(self._downstream)
        self.frequency = lru_cache(1 << 15)(self._frequency)

    def find(self, query: Query, limit: int | None = None, field: str = "key") -> list[int]:
        """Return a numeric field of the best matches, best first."""
        return self._numbers(field, self._addresses(query, limit))

    def rows(self, query: Query, limit: int | None, *fields: str) -> list[tuple[int, ...]]:
        """Return several numeric fields of the best matches, best first."""
        addresses = self._addresses(query, limit)
        return list(zip(*(self._numbers(field, addresses) for field in fields), strict=True))

    def tally(self, query: Query) -> int:
        return cast(int, self._search(query, 1, count=True).count)

    def digests(self) -> dict[int, int]:
        addresses = self._addresses(EVERY_TABLE, None)
        keys, digests = (self._numbers(field, addresses) for field in ("key", "digest"))
        return dict(zip(keys, digests, strict=True))

    def holds(self, table_id: str) -> bool:
        return bool(self.find(among("key", [number(table_id)]), 1))

    def get(self, table_id: str) -> Table | None:
        return self.table(number(table_id)) if self.holds(table_id) else None

    def ids(self, query: Query, limit: int | None = None) -> list[str]:
        addresses = self._addresses(query, limit)
        return [self._stored(address, "id").decode(errors="surrogatepass") for address in addresses]

    def _possible_readers(self, table_id: str) -> list[str]:
        """Return the tables that are built from one of this name. `downstream` says which."""
        return self.ids(having(Tag.READS, [table_id.rpartition(".")[2].casefold()]))

    def possible_referrers(self, table_id: str) -> list[str]:
        """Return the tables whose keys may point at this one. Their `foreign_keys` say which do."""
        offers = self.profile(number(table_id)).offers.split()
        return self.ids(having(Tag.WANTS, offers), _MOST_TARGETS)

    def _namesakes(self, table_id: str) -> list[str]:
        """Return the tables of the same database whose names differ only by marks."""
        return self.ids(having(Tag.SUBJECT, [subject_of(table_id)]), _MOST_NAMESAKES)

    def tables(self) -> Iterator[Table]:
        """Yield every table, in the order in which the source listed it."""
        for _, key in sorted(self.rows(EVERY_TABLE, None, "position", "key")):
            yield self.table(key)

    def values(self, tag: Tag, scope: Query | None = None) -> list[str]:
        """Return the values that a tag takes, sorted."""
        prefix = tagged(tag, "")
        return [term.removeprefix(prefix) for term in self.terms("tags", prefix, scope)]

    @cached_property
    def names(self) -> list[str]:
        return self.values(Tag.NAME)

    def terms(self, field: str, prefix: str, scope: Query | None = None) -> list[str]:
        """Return a field's terms that start with `prefix`, sorted."""
        try:
            found = self._searcher.terms_with_prefix(field, prefix, scope)
        except BaseException as error:
            self._failed(error)
        return sorted(term for term, _ in found)

    def _shards(self, table_id: str) -> list[str]:
        """Return the ids of the date shards of which this table is one."""
        if (shared := family(table_id)) == table_id:
            return [table_id]
        prefix = tagged(Tag.SHARD, f"{number(shared)}/")
        found = self.terms("tags", prefix, among("family", [number(shared)]))
        return [term.removeprefix(prefix) for term in found] or [table_id]

    def _frequency(self, term: str) -> tuple[int, ...]:
        """Count the tables that hold a term, in each of `TEXT_FIELDS`."""
        return tuple(self._searcher.doc_freq(field, term) for field in TEXT_FIELDS)

    def _entry(self, key: int) -> IndexedTable:
        return IndexedTable.decode(self._stored(self._address(key), "entry"))

    def _profile(self, key: int) -> TableProfile:
        return TableProfile.decode(self._document(self._address(key)).get_all("profile"))

    def _address(self, key: int) -> tantivy.DocAddress:
        (address,) = self._addresses(among("key", [key]), 1)
        return address

    def _named(self, name: str) -> tuple[Table, ...]:
        found = map(self.table, self.find(having(Tag.NAME, [name])))
        return tuple(sorted(found, key=lambda table: table.id))

    def _linked(self, key: int) -> Table:
        """Read a table, with the paths of its links resolved to ids."""
        entry = self.entry(key)
        if not entry.reads and not entry.references:
            return entry.table
        foreign_keys = (*entry.table.foreign_keys, *self._references(entry))
        return replace(entry.table, upstream=self._upstream(entry), foreign_keys=foreign_keys)

    def _table(self, key: int) -> Table:
        """Read a linked table, and infer the foreign keys that it does not declare."""
        table = self.linked(key)
        if not (wants := self.profile(key).wants.split()):
            return table
        offering = self.rows(having(Tag.OFFERS, wants), _MOST_TARGETS, "family", "key")
        one_of_each_family = {row[0]: row[1] for row in sorted(offering)}
        targets = [self.entry(target).table for target in one_of_each_family.values()]
        inferred = keys.inferred_keys(table, targets)
        return replace(table, foreign_keys=(*table.foreign_keys, *inferred))

    def _upstream(self, entry: IndexedTable) -> tuple[str, ...]:
        read = (self._resolve(path, entry.table) for path in entry.reads)
        ids = [table.id for table in read if table and table.id != entry.table.id]
        return tuple(dict.fromkeys([*entry.table.upstream, *ids]))

    def _references(self, entry: IndexedTable) -> Iterator[ForeignKey]:
        for key in entry.references:
            target = self._resolve(key.table, entry.table)
            if target is None:
                continue
            columns = [column.name for name in key.references if (column := target.column(name))]
            if len(columns) == len(key.references):
                yield replace(key, table=target.id, references=tuple(columns))

    def _resolve(self, path: str, reader: Table) -> Table | None:
        namesakes = self.find(having(Tag.NAME, [path.rpartition(".")[2].casefold()]))
        return resolve(path, reader, [self.entry(key).table for key in namesakes])

    def _downstream(self, table_id: str) -> tuple[str, ...]:
        readers = self.possible_readers(table_id)
        return tuple(
            sorted(each for each in readers if table_id in self.linked(number(each)).upstream)
        )

    def _addresses(self, query: Query, limit: int | None) -> list[tantivy.DocAddress]:
        if limit is None:
            limit = self.tally(query)
        return [address for _, address in self._search(query, limit, count=False).hits]

    def _search(self, query: Query, limit: int, *, count: bool) -> Any:
        try:
            # Tantivy sets aside room for `limit` hits, and aborts the process if there is none.
            return self._searcher.search(query, min(limit, self._most_hits) or 1, count=count)
        except BaseException as error:
            self._failed(error)

    def _document(self, address: tantivy.DocAddress) -> tantivy.Document:
        try:
            return self._searcher.doc(address)
        except BaseException as error:
            self._failed(error)

    def _numbers(self, field: str, addresses: Sequence[tantivy.DocAddress]) -> list[int]:
        return cast("list[int]", self._searcher.fast_field_values(field, list(addresses)))

    def _stored(self, address: tantivy.DocAddress, field: str) -> bytes:
        return cast(bytes, self._document(address).get_first(field))
