"""Wildcard tables, such as BigQuery's `events_*`, which no catalog lists."""

from collections.abc import Sequence, Set
from dataclasses import replace

from leadline.core.tables import Column, PrefixLookup, Table, TableLookup


def is_wildcard(table: Table) -> bool:
    return table.name.endswith("*") and bool(table.upstream)


class WildcardLookup:
    """Answers a name that ends in `*` with one table for each schema, built from its shards."""

    def __init__(self, lookup: TableLookup, sources: Set[str]) -> None:
        self._lookup = lookup
        self._sources = sources

    def named(self, name: str) -> Sequence[Table]:
        listed = self._lookup.named(name)
        if not (self._sources and name.endswith("*")):
            return listed
        families: dict[tuple[str, ...], list[Table]] = {}
        for shard in self._shards(name[:-1]):
            # Case counts, so `Events_` and `events_` are two families.
            *schema, last = shard.native
            families.setdefault((*schema, f"{last[: len(name) - 1]}*", shard.source), []).append(
                shard
            )
        others = [table for table in listed if table.source not in self._sources]
        return others + [_union(key[:-1], shards) for key, shards in families.items()]

    def similar(self, name: str) -> Sequence[Table]:
        return self._lookup.similar(name)

    def shards_of(self, wildcard: Table) -> list[Table]:
        ids = set(wildcard.upstream)
        return [shard for shard in self._shards(wildcard.name[:-1]) if shard.id in ids]

    def _shards(self, prefix: str) -> list[Table]:
        listed = self._lookup.starting(prefix) if isinstance(self._lookup, PrefixLookup) else ()
        found = {t.id: t for t in listed if t.source in self._sources}
        return sorted((t for t in found.values() if t.native), key=lambda t: t.id, reverse=True)


def _union(native: tuple[str, ...], shards: Sequence[Table]) -> Table:
    """The last shard by name stands for the newest, whose types the engine takes."""
    columns: dict[str, Column] = {}
    for shard in shards:
        columns |= {c.name: c for c in shard.columns if c.name not in columns}
    counts = [shard.row_estimate for shard in shards]
    return replace(
        shards[0],
        id=f"{shards[0].id.rpartition('.')[0]}.{native[-1]}",
        native=native,
        columns=tuple(columns.values()),
        primary_key=(),
        upstream=tuple(shard.id for shard in shards),
        is_view=False,
        view_sql="",
        row_estimate=None if None in counts else sum(filter(None, counts)),
    )
