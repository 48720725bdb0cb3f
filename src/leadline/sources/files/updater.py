"""Brings a database up to date with a file or folder, reading only the files that changed."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from leadline.core.errors import BadInput
from leadline.core.progress import Progress
from leadline.core.tables import table_id
from leadline.sources.files import contents
from leadline.sources.files.cells import readable
from leadline.sources.files.columns import Habits, only
from leadline.sources.files.contents import Contents, version_of
from leadline.sources.files.families import Member, find_families
from leadline.sources.files.formats import partitioned, stem_of
from leadline.sources.files.loader import load_file, load_parquet
from leadline.sources.files.options import ReadOptions
from leadline.sources.files.store import FileOrigin, FileStore
from leadline.sources.files.unions import add_union

_WHOLE = "\U0010ffff"
"""The key of what is made of all the files. It sorts last."""
_UNSETTLED = ("ambiguous_date", "ambiguous_number")


class Updater:
    """The database is empty, or holds an earlier version of the same folder."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, root: Path, name: str, options: ReadOptions
    ) -> None:
        contents.prepare(connection)
        self._connection = connection
        self._root = root
        self._name = table_id(name)
        self._options = options
        self._files = contents.saved(connection)
        self._store = FileStore(connection, name, self._files.values())

    def update(self, files: Sequence[Path], progress: Progress) -> None:
        self._drop(_WHOLE)
        if self._root.is_dir() and not partitioned(self._root, files):
            self._update_files(files, progress)
            families = find_families(self._files)
            if any([self._settle(family) for family in families]):  # noqa: C419
                families = find_families(self._files)
            self._store.begin()
            for family in families:
                add_union(self._store, self._name, family)
        else:
            self._load_whole(files, progress)
        self._keep(_WHOLE)
        whole = Contents.merged(self._files.values())
        if not whole.tables and not whole.documents:
            raise BadInput(
                " ".join(whole.notices[:3]) or f"{readable(self._root.name)} is empty.",
                remedy="" if whole.notices else "Check that it was saved with its data.",
            )

    def _load_whole(self, files: Sequence[Path], progress: Progress) -> None:
        for key in list(self._files):
            self._drop(key)
        origin = self._origin(self._root, self._root.name, self._name, Habits())
        size = sum(path.stat().st_size for path in files)
        with progress.task(f"Reading {readable(self._root.name)}", size, in_bytes=True):
            self._store.begin()
            if self._root.is_dir():
                load_parquet(self._store, files, origin, hive=True)
            else:
                load_file(self._store, self._root, origin)

    def _update_files(self, files: Sequence[Path], progress: Progress) -> None:
        paths = {path.relative_to(self._root).as_posix(): path for path in files}
        for key, earlier in list(self._files.items()):
            if key not in paths or earlier.version != version_of(paths[key]):
                self._drop(key)
        size = sum(path.stat().st_size for key, path in paths.items() if key not in self._files)
        with progress.task(f"Reading {readable(self._root.name)}", size, in_bytes=True) as advance:
            for key, path in paths.items():
                if key not in self._files or not self._store.reclaim(self._files[key]):
                    self._load(key, Habits())
                    advance(path.stat().st_size)
        self._files = {key: self._files[key] for key in paths}

    def _settle(self, family: Sequence[Member]) -> bool:
        """Read 01/02/2024 and 1.200 as the family's other files show. Says if any was reread."""
        mark = only({member.profile.mark for member in family})
        order = only({member.profile.order for member in family})
        stale = {
            member.path.as_posix()
            for member in family
            if member.contents is self._files[member.path.as_posix()]
            and member.contents.lent != [mark, order]
            and (any(member.contents.lent) or any(n.kind in _UNSETTLED for n in member.notes))
        }
        for key in sorted(stale):
            self._load(key, Habits(mark, order))
        return bool(stale)

    def _load(self, key: str, habits: Habits) -> None:
        self._drop(key)
        path = self._root / key
        part = readable("_".join([*key.split("/")[:-1], stem_of(path)]))
        loaded = self._store.begin()
        loaded.version, loaded.lent = version_of(path), [habits.mark, habits.order]
        try:
            load_file(
                self._store, path, self._origin(path, key, table_id(self._name, part), habits)
            )
        except BadInput as error:
            loaded.notices.append(f"Not read: {error}")
        if loaded.profiles:
            with path.open("rb") as file:
                loaded.digest = hashlib.file_digest(file, "sha256").hexdigest()
        self._keep(key)

    def _origin(self, path: Path, label: str, wanted_id: str, habits: Habits) -> FileOrigin:
        changed = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat(timespec="seconds")
        options = self._options.within(readable(path.name), readable(stem_of(path)))
        return FileOrigin(wanted_id, readable(label), options, changed, habits=habits)

    def _keep(self, key: str) -> None:
        self._files[key] = self._store.contents
        contents.save(self._connection, key, self._store.contents)

    def _drop(self, key: str) -> None:
        if earlier := self._files.pop(key, None):
            self._store.drop(earlier)
            contents.forget(self._connection, key)
