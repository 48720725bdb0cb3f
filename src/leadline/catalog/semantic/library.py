"""The metrics of all projects, kept in step with their files. It knows nothing of the policy."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from leadline.catalog.entries import IndexedTable, number
from leadline.catalog.semantic.definitions import Definition, Definitions, SemanticModel
from leadline.catalog.semantic.dimensions import JoinGraph
from leadline.catalog.semantic.files import ProjectFiles
from leadline.catalog.semantic.joins import entity_keys, may_hold
from leadline.catalog.text_index import TextIndex
from leadline.catalog.words import prose_terms, words
from leadline.core.progress import SILENT, Progress
from leadline.core.tables import table_id


@dataclass(frozen=True, slots=True, eq=False)
class ProjectMetric:
    """A metric, with the project to which its names refer."""

    definition: Definition
    project: Definitions
    graph: JoinGraph


class Edition:
    """The projects as of one reading. Its indexes are built when they are first needed."""

    def __init__(self, projects: Sequence[Definitions], vectors: Path) -> None:
        self._vectors = vectors
        self.members: dict[str, ProjectMetric] = {}
        self.models: dict[str, list[tuple[SemanticModel, JoinGraph]]] = defaultdict(list)
        """By the lower-case name of their table."""
        for project in projects:
            graph = JoinGraph(project)
            for model in project.models.values():
                self.models[table_id(model.relation[-1]).casefold()].append((model, graph))
            for name, definition in project.metrics.items():
                if not definition.parameters.get("is_private"):
                    self.members.setdefault(name.lower(), ProjectMetric(definition, project, graph))
        self.listed = list(self.members.values())

    @cached_property
    def index(self) -> TextIndex:
        return TextIndex([_text(each.definition) for each in self.listed], self._vectors)

    @cached_property
    def by_model(self) -> dict[SemanticModel, list[ProjectMetric]]:
        found = defaultdict(list)
        for member in self.listed:
            for model in {each.model for each in member.project.measures(member.definition)}:
                found[model].append(member)
        return found

    @cached_property
    def by_terms(self) -> dict[tuple[str, ...], list[ProjectMetric]]:
        """By the terms of their name, and of their label."""
        found = defaultdict(list)
        for member in self.listed:
            for title in {tuple(prose_terms(each)) for each in _titles(member.definition)}:
                found[title].append(member)
        return found


class MetricLibrary:
    """Threads may share one."""

    def __init__(self, roots: Sequence[Path], home: Path, progress: Progress = SILENT) -> None:
        self._roots = roots
        self._folder = home / "metrics"
        self._vectors = self._folder / f"{number(ascii(roots)):016x}"
        self._progress = progress
        self._files: list[ProjectFiles] = []
        self._edition: Edition | None = None
        self._lock = threading.Lock()

    def refresh(self) -> None:
        """Look at the files again. They are read when something needs them."""
        files = [ProjectFiles.of(root) for root in self._roots]
        with self._lock:
            if files != self._files:
                self._files, self._edition = files, None

    @property
    def stamps(self) -> list[object]:
        return [each.stamps for each in self._files]

    @property
    def edition(self) -> Edition:
        """The metrics as of the last `refresh`. Raises BadInput for a broken file."""
        with self._lock:
            if self._edition is None:
                projects = [each.read(self._folder, self._progress) for each in self._files]
                self._edition = Edition(projects, self._vectors)
            return self._edition

    def embed(self) -> None:
        self.edition.index.embed(self._progress, "Embedding metrics")

    def enrich(self, entry: IndexedTable) -> IndexedTable:
        """Add the joins between entities."""
        table = entry.table
        stated = {key.columns for key in (*table.foreign_keys, *entry.references)}
        keys = [
            key
            for model, graph in self.edition.models.get(table.name.casefold(), ())
            if may_hold(table, model)
            for key in entity_keys(table, model, graph)
            if key.columns not in stated
        ]
        return replace(entry, references=tuple(dict.fromkeys([*entry.references, *keys])))


def _titles(metric: Definition) -> list[str]:
    return list(dict.fromkeys(" ".join(words(each)) for each in (metric.name, metric.label)))


def _text(metric: Definition) -> str:
    described = (each.measure.spec.get("description") for each in metric.operands if each.measure)
    return ". ".join([*_titles(metric), metric.description or next(described, "") or ""])
