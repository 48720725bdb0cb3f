"""One source's tantivy index: how it is laid out, and how it is brought up to date."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

import tantivy
from filelock import FileLock, Timeout

from leadline.catalog.entries import IndexedTable, number
from leadline.catalog.lineage import likely_id, tables_read
from leadline.catalog.names import family, namespace
from leadline.catalog.profiles import NEXT_COLUMN, TableProfile, TableTerms
from leadline.catalog.snapshot import FORMAT, SCHEMA, STATE, Snapshot, Tag, subject_of, tagged
from leadline.core.errors import StorageFailed
from leadline.core.folders import private_folder
from leadline.core.progress import Progress

_WRITER_BYTES = 320_000_000
"""Filled only as needed. Fewer segments mean less merging, and fewer look-ups in a search."""


@dataclass(frozen=True, slots=True)
class Changes:
    added: int = 0
    changed: int = 0
    removed: int = 0


class Store:
    """Each refresh is one tantivy commit, so a reader sees all of it or none of it."""

    def __init__(self, root: Path, identity: str | None, label: str, progress: Progress) -> None:
        """Open an index under `root`; without an identity, in memory."""
        self._root = root
        self._folder = root / f"v{FORMAT}" / f"{number(identity):016x}" if identity else None
        self._label = label
        self._progress = progress
        self._damaged = False
        self.revision = object()
        """Replaced whenever the tables may have changed, by whichever process."""
        with self._storing():
            if self._folder is None:
                self._attach(tantivy.Index(SCHEMA))
            elif not self._opens(self._folder):
                with self._exclusive():
                    self._reopen()

    def refresh(
        self, fingerprint: str, entries: Callable[[], Iterable[IndexedTable]], dialect: str
    ) -> Changes:
        """Rewrite the entries that differ, unless the index already has this fingerprint."""
        known = self.snapshot.fingerprint
        if known == fingerprint and not self._damaged:
            return Changes()
        with self._storing(), self._exclusive():
            self._reopen()  # Another process may just have done the work.
            if self.snapshot.fingerprint != known:
                self.revision = object()
            if self.snapshot.fingerprint == fingerprint:
                return Changes()
            writer = self._index.writer(_WRITER_BYTES, num_threads=1)
            try:
                changes = self._write(writer, entries(), dialect)
                writer.delete_documents_by_term("tags", STATE)
                state = tantivy.Document(tags=STATE)
                state.add_bytes("entry", fingerprint.encode())
                writer.add_document(state)
                writer.commit()
                if changes != Changes():
                    self.revision = object()
            finally:
                writer.wait_merging_threads()
            self._index.reload()
            self._attach(self._index)
        return changes

    def _write(
        self, writer: tantivy.IndexWriter, entries: Iterable[IndexedTable], dialect: str
    ) -> Changes:
        stale = self.snapshot.digests()
        seen: set[int] = set()
        added = changed = 0
        position = -1
        with self._progress.task(f"Indexing {self._label}", len(stale) or None) as advance:
            for position, entry in enumerate(entries):
                key, digest = number(entry.table.id), entry.digest()
                before = stale.pop(key, None)
                if before != digest and key not in seen:
                    if before is None:
                        added += 1
                    else:
                        changed += 1
                        writer.delete_documents_by_query(_having_key(key))
                    if entry.table.view_sql and not (entry.reads or entry.table.upstream):
                        entry = replace(entry, reads=tables_read(entry.table.view_sql, dialect))
                    writer.add_document(_document(entry, key, digest, position))
                seen.add(key)
                advance(1)
        if repeats := position + 1 - len(seen):
            self._progress.notice(
                f"Left out {repeats:,} of the tables of {self._label}: each has the id of an "
                "earlier one. In an id, a dot within a name becomes an underscore."
            )
        for key in stale:
            writer.delete_documents_by_query(_having_key(key))
        return Changes(added, changed, len(stale))

    def _reopen(self) -> None:
        """Read the latest commit. An index that is damaged or gone starts again empty."""
        if self._folder is not None and not self._opens(self._folder):
            for folder in (self._folder, *(self._root / f"v{old}" for old in range(FORMAT))):
                shutil.rmtree(folder, ignore_errors=True)
            self._attach(tantivy.Index(SCHEMA, str(private_folder(self._folder))))

    def _opens(self, folder: Path) -> bool:
        try:
            self._attach(tantivy.Index.open(str(folder)))
        except BaseException as error:
            if isinstance(error, StorageFailed) or _is_damage(error):
                return False
            raise
        return True

    def _attach(self, index: tantivy.Index) -> None:
        index.config_reader("manual")
        self._index = index
        self.snapshot = Snapshot(index.searcher(), self._reading_failed)
        self._damaged = False

    def _reading_failed(self, error: BaseException) -> NoReturn:
        """Damage inside a file shows only when that part is read. Have the index built again."""
        if self._folder is None or not _is_damage(error):
            raise error
        self._damaged = True
        with suppress(OSError):
            (self._folder / "meta.json").unlink()
        raise StorageFailed(
            f"The index of {self._label} is damaged: {error}.",
            remedy="Try again, and it will be rebuilt.",
        ) from error

    def _exclusive(self) -> AbstractContextManager[object]:
        if self._folder is None:
            return nullcontext()
        lock = FileLock(private_folder(self._folder.parent) / f"{self._folder.name}.lock")
        try:
            return lock.acquire(timeout=1)
        except Timeout:
            self._progress.notice(f"Waiting for another process that is indexing {self._label}.")
            return lock.acquire()

    @contextmanager
    def _storing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:  # tantivy reports I/O failures as ValueError.
            raise StorageFailed(
                f"The index of {self._label} cannot be written: {error}",
                remedy=f"Check that {self._folder} is writable and has room, or set LEADLINE_HOME.",
            ) from error


def _is_damage(error: BaseException) -> bool:
    # Tantivy reports bad bytes as a ValueError, or panics with a class that cannot be imported.
    return type(error) is ValueError or type(error).__name__ == "PanicException"


def _having_key(key: int) -> tantivy.Query:
    return tantivy.Query.term_query(SCHEMA, "key", key)


def _document(entry: IndexedTable, key: int, digest: int, position: int) -> tantivy.Document:
    table = entry.table
    wording = TableTerms.of(table)
    profile = TableProfile.of(
        table, wording, [likely_id(key.table, table) for key in entry.references]
    )
    last_parts = {table.name, *table.native[-1:]}
    read_names = {path.rpartition(".")[2] for path in (*table.upstream, *entry.reads)}
    tags = [
        *(tagged(Tag.NAME, name.casefold()) for name in last_parts),
        *(tagged(Tag.READS, name.casefold()) for name in read_names),
        *(tagged(Tag.OFFERS, handle) for handle in profile.offers.split()),
        *(tagged(Tag.WANTS, handle) for handle in profile.wants.split()),
        tagged(Tag.DATABASE, table.path[0].casefold() if len(table.path) > 1 else ""),
        tagged(Tag.SUBJECT, subject_of(table.id)),
    ]
    if (shards := family(table.id)) != table.id:
        tags.append(tagged(Tag.SHARD, f"{number(shards)}/{table.id}"))
    document = tantivy.Document(
        name=f"{wording.name} {wording.place}",
        columns=wording.columns.replace(NEXT_COLUMN, ""),
        notes=f"{wording.description} {wording.notes}",
        tags=tags,
    )
    document.add_integer("key", key)
    document.add_integer("digest", digest)
    document.add_integer("position", position)
    document.add_integer("family", number(shards))
    document.add_integer("namespace", number(namespace(table.id)))
    document.add_integer("gist", number(profile.gist))
    document.add_bytes("id", table.id.encode(errors="surrogatepass"))
    for part in profile.encode():
        document.add_bytes("profile", part)
    document.add_bytes("entry", entry.encode())
    return document
