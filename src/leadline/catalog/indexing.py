"""Keeps one source's index and embeddings in step with the source and its metadata files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from leadline.catalog import dbt, encoder
from leadline.catalog.descriptions import Descriptions, description_files
from leadline.catalog.embeddings import Embeddings
from leadline.catalog.entries import Entry, number
from leadline.catalog.snapshot import FORMAT, Snapshot
from leadline.catalog.store import Changes, Store
from leadline.core.progress import Progress
from leadline.core.source import Source


class SourceIndex:
    def __init__(
        self, source: Source, folder: Path, dbt_folders: Sequence[Path], progress: Progress
    ) -> None:
        self.source = source
        self._dbt_folders = [each.resolve() for each in dbt_folders]
        index_folder = vector_folder = None
        if source.location:
            identity = "\n".join([source.location, source.name, *map(str, self._dbt_folders)])
            index_folder = folder / f"v{FORMAT}" / f"{number(identity):016x}"
            vector_folder = folder / encoder.NAME / f"{number(source.location):016x}"
        self._store = Store(index_folder, source.name, progress)
        self.embeddings = Embeddings(vector_folder)

    @property
    def snapshot(self) -> Snapshot:
        return self._store.snapshot

    def refresh(self) -> Changes:
        described = description_files(self.source.location)
        projects = [dbt.artifacts(folder) for folder in self._dbt_folders]
        stamps = [_stamp(path) for files in (described, *projects) for path in files]

        def entries() -> Iterator[Entry]:
            enrichers = [
                *(dbt.Project(each).enrich for each in projects),
                Descriptions(described).enrich,
            ]
            for table in self.source.tables():
                entry = Entry(table)
                for enrich in enrichers:
                    entry = enrich(entry)
                yield entry

        self.embeddings.reload()
        fingerprint = ascii([self.source.fingerprint(), *stamps])
        return self._store.refresh(fingerprint, entries, self.source.dialect)


def _stamp(path: Path) -> tuple[str, int, int] | None:
    try:
        status = path.stat()
    except OSError:  # Reading the file will say what is wrong with it.
        return None
    return path.name, status.st_size, status.st_mtime_ns
