"""Keeps one source's index and embeddings in step with the source and its metadata files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from leadline.catalog import dbt, encoder
from leadline.catalog.descriptions import Descriptions, description_files
from leadline.catalog.embeddings import Embeddings
from leadline.catalog.entries import IndexedTable, number
from leadline.catalog.semantic.library import MetricLibrary
from leadline.catalog.store import Changes, Store
from leadline.core.progress import Progress
from leadline.core.source import Source


class SourceIndex:
    def __init__(
        self, source: Source, folder: Path, dbt_folders: Sequence[Path], progress: Progress
    ) -> None:
        self._source = source
        self._progress = progress
        self._dbt_folders = [each.resolve() for each in dbt_folders]
        identity = vector_folder = None
        if source.location:
            identity = "\n".join([source.location, source.name, *map(str, self._dbt_folders)])
            vector_folder = folder / encoder.NAME / f"{number(source.location):016x}"
        self.store = Store(folder, identity, source.name, progress)
        self.embeddings = Embeddings(vector_folder)

    def refresh(self, metrics: MetricLibrary) -> Changes:
        described = description_files(self._source.location)
        artifacts = [dbt.artifacts(folder) for folder in self._dbt_folders]
        stamps = [dbt.stamp(path) for files in (described, *artifacts) for path in files]

        def entries() -> Iterator[IndexedTable]:
            projects = list(map(dbt.Project, artifacts))
            descriptions = Descriptions(described, self._progress)
            for table in self._source.tables():
                entry = IndexedTable(table)
                for project in projects:
                    entry = project.enrich(entry)
                yield descriptions.enrich(metrics.enrich(entry) if projects else entry)
            for folder, files, project in zip(self._dbt_folders, artifacts, projects, strict=True):
                if files and not project.used:
                    self._progress.notice(
                        f"The dbt project in {folder} describes no table of {self._source.name}."
                    )

        self.embeddings.reload()
        fingerprint = ascii([self._source.fingerprint(), *stamps, *metrics.stamps])
        return self.store.refresh(fingerprint, entries, self._source.dialect)
