"""The catalog of all sources: look-up by name, and search by question."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rapidfuzz import fuzz, process

from leadline.catalog.entries import Entry, number
from leadline.catalog.snapshot import EVERY_TABLE, FORMAT, Snapshot, matching
from leadline.catalog.store import Store
from leadline.catalog.words import prose_terms
from leadline.core.progress import SILENT, Progress
from leadline.core.source import Source
from leadline.core.tables import Hit, Table

Visible = Callable[[Table], Table | None]
_SIMILAR = 5


@dataclass(frozen=True, slots=True)
class IndexReport:
    tables: int
    added: int = 0
    changed: int = 0
    removed: int = 0
    embedded: int = 0


class Catalog:
    def __init__(
        self,
        sources: Sequence[Source],
        *,
        home: Path,
        dbt: Sequence[Path] = (),
        progress: Progress = SILENT,
    ) -> None:
        self._sources = tuple(sources)
        self._folder = home / "catalog" / f"v{FORMAT}"
        self._progress = progress
        self._stores: dict[str, Store] = {}
        self._current: tuple[Snapshot, ...] | None = None
        self._lock = threading.Lock()

    def refresh(self, *, embed: bool = False) -> IndexReport:
        with self._lock:
            changes = [
                self._store(source).refresh(
                    source.fingerprint(), lambda s=source: map(Entry, s.tables()), source.dialect
                )
                for source in self._sources
            ]
            self._current = tuple(self._store(source).snapshot for source in self._sources)
        return IndexReport(
            tables=self.count(),
            added=sum(change.added for change in changes),
            changed=sum(change.changed for change in changes),
            removed=sum(change.removed for change in changes),
        )

    def count(self) -> int:
        return sum(snapshot.count for snapshot in self._snapshots())

    def get(self, id: str) -> Table | None:
        return next(filter(None, (snapshot.get(id) for snapshot in self._snapshots())), None)

    def tables(self) -> Iterator[Table]:
        for snapshot in self._snapshots():
            yield from snapshot.tables()

    def named(self, name: str) -> Sequence[Table]:
        return [table for each in self._snapshots() for table in each.named(name.casefold())]

    def similar(self, name: str) -> Sequence[Table]:
        names = list(dict.fromkeys(name for each in self._snapshots() for name in each.names))
        nearest = process.extract(name.casefold(), names, scorer=fuzz.ratio, limit=_SIMILAR)
        return [table for near, _, _ in nearest for table in self.named(near)][:_SIMILAR]

    def downstream(self, id: str) -> Sequence[str]:
        return [reader for snapshot in self._snapshots() for reader in snapshot.downstream(id)]

    def search(
        self,
        question: str,
        *,
        k: int = 7,
        database: str | None = None,
        visible: Visible | None = None,
    ) -> list[Hit]:
        query = matching(
            dict.fromkeys(prose_terms(question), 1.0), {"name": 2.0, "columns": 1.0, "notes": 0.4}
        )
        hits = []
        for snapshot in self._snapshots():
            keys = dict.fromkeys([*snapshot.find(query, 5 * k), *snapshot.find(EVERY_TABLE, k)])
            for rank, key in enumerate(keys, start=1):
                table = snapshot.table(key)
                if shown := (visible(table) if visible else table):
                    hits.append(Hit(shown, 1 / rank))
        return sorted(hits, key=lambda hit: -hit.score)[:k]

    def remarks(self, table: Table, visible: Visible | None = None) -> tuple[str, ...]:
        return ("empty",) if table.row_estimate == 0 else ()

    def close(self) -> None:
        with self._lock:
            self._stores.clear()
            self._current = None

    def _snapshots(self) -> tuple[Snapshot, ...]:
        while (current := self._current) is None:
            self.refresh()
        return current

    def _store(self, source: Source) -> Store:
        if source.name not in self._stores:
            key = number(f"{source.location}\n{source.name}")
            folder = self._folder / f"{key:016x}" if source.location else None
            self._stores[source.name] = Store(folder, source.name, self._progress)
        return self._stores[source.name]
