"""Adds what a dbt project's manifest.json and catalog.json know to the tables of a source."""

import json
import lzma
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Any

from leadline.catalog.dbt_keys import Keys, Node, column_name, relation_name
from leadline.catalog.entries import IndexedTable
from leadline.catalog.lineage import fits
from leadline.catalog.names import LAYERS, marks_of, subject
from leadline.core.errors import BadInput
from leadline.core.tables import ForeignKey, Table, table_id

SEMANTIC = "semantic_manifest.json"
YAML = (".yml", ".yaml")
_RELATIONS = ("model", "seed", "snapshot", "source")
_ROW_STATISTICS = ("row_count", "num_rows", "rows")
_ARTIFACT = re.compile(r"(?:.+\.)?(manifest|catalog)\.json(?:\.xz)?")


@dataclass(slots=True)
class _Model:
    path: str
    description: str
    columns: dict[str, str]
    """Descriptions, by the column's lower-case name."""
    rows: int | None
    is_source: bool
    parents: list["_Model"] = field(default_factory=list)
    children: set[str] = field(default_factory=set)
    """Their ids in the manifest."""
    references: list[tuple[ForeignKey, "_Model"]] = field(default_factory=list)
    primary_key: tuple[str, ...] = ()
    exposures: int = 0

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


def places(named: Path) -> tuple[Path, ...]:
    """Return where artifacts may lie: in a folder, in its `target`, or beside a given manifest."""
    if not named.is_file():
        return named, named / "target"
    return () if named.suffix.lower() in YAML else (named.parent,)


def artifacts(folder: Path) -> list[Path]:
    """Find the manifests and catalogs. A folder that only defines metrics has none."""
    for place in places(folder):
        found = sorted(path for path in place.glob("*.json*") if _ARTIFACT.fullmatch(path.name))
        if any(map(is_manifest, found)):
            return found
    files = chain([folder] * folder.is_file(), folder.rglob("*"))
    if any(path.name == SEMANTIC or path.suffix.lower() in YAML for path in files):
        return []
    raise BadInput(
        f"{folder} holds no dbt manifest.json." if folder.exists() else f"There is no {folder}.",
        remedy="Run `dbt docs generate`, and give the project's folder or its `target` folder.",
    )


class Project:
    def __init__(self, files: Sequence[Path]) -> None:
        self.used = False
        """Whether it has described any table."""
        self._by_name: dict[str, list[_Model]] = {}
        documents = {path: load(path) for path in files}
        try:
            built = {
                key: node
                for path, document in documents.items()
                if not is_manifest(path)
                for key, node in (document["nodes"] | document.get("sources", {})).items()
            }
            for path in filter(is_manifest, documents):
                for model in _models(documents[path], built):
                    self._by_name.setdefault(model.name.casefold(), []).append(model)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise BadInput(
                f"The files in {files[0].parent} are not dbt artifacts ({error!r}).",
                remedy="Run `dbt docs generate` again.",
            ) from error

    def enrich(self, entry: IndexedTable) -> IndexedTable:
        table = entry.table
        namesakes = self._by_name.get(table.name.casefold(), [])
        exact = [model for model in namesakes if fits(_without_database(model), table)]
        exact = [model for model in exact if fits(model.path, table)] or exact
        # A project built into another schema, such as a developer's, still describes its tables.
        models = exact or [model for model in namesakes if _shares_columns(model, table)]
        if not models or len({model.path for model in models}) > 1:
            return entry
        self.used = True
        # A seed that is also declared as a source has two nodes.
        for model in models:
            entry = _described(entry, model, 2 if exact else 1)
        return entry


def _described(entry: IndexedTable, model: _Model, parts: int) -> IndexedTable:
    """Add a model's facts. Its links name their targets by the last `parts` of their paths."""

    def path(target: _Model) -> str:
        return ".".join(target.path.split(".")[-parts:])

    table = entry.table
    columns = tuple(
        replace(
            column, description=model.columns.get(column_name(column.name)) or column.description
        )
        for column in table.columns
    )

    def own(names: Sequence[str]) -> tuple[str, ...]:
        found = [column.name for name in names if (column := table.column(name))]
        return tuple(found) if len(found) == len(names) else ()

    declared = {key.columns for key in table.foreign_keys}
    references = [
        replace(key, columns=named, table=path(target))
        for key, target in model.references
        if (named := own(key.columns)) and (key.inferred or named not in declared)
    ]
    return IndexedTable(
        replace(
            table,
            columns=columns,
            description=model.description or table.description,
            primary_key=table.primary_key or own(model.primary_key),
            row_estimate=model.rows if table.row_estimate is None else table.row_estimate,
        ),
        reads=(*entry.reads, *map(path, model.parents)),
        references=tuple(dict.fromkeys([*entry.references, *references])),
        exposures=entry.exposures + model.exposures,
    )


def _models(manifest: Node, built: Node) -> list[_Model]:
    nodes = manifest["nodes"] | manifest.get("sources", {})
    models = {
        key: _model(node, built.get(key, {}))
        for key, node in nodes.items()
        if node["resource_type"] in _RELATIONS and not _is_ephemeral(node)
    }
    tests = [node for node in nodes.values() if node.get("test_metadata")]
    keys = Keys({key: nodes[key] for key in models}, tests)
    for key, model in models.items():
        model.primary_key = keys.primary(key)
        # dbt counts the target of a constraint as a parent, though the SQL may not read it.
        code = nodes[key].get("raw_code", "")
        unread = {k.table for k in keys.constrained(key) if nodes[k.table]["name"] not in code}
        for parent in _parents(nodes[key], nodes):
            if parent in models and parent not in unread:
                model.parents.append(models[parent])
                models[parent].children.add(key)
    for key, model in models.items():
        for stated in keys.foreign(key):
            found = [*_keys_to_marts(stated, model, models), stated]
            model.references += [(each, models[each.table]) for each in found]
    for exposure in manifest.get("exposures", {}).values():
        for key in models.keys() & _parents(exposure, nodes):
            models[key].exposures += 1
    return list(models.values())


def _model(node: Node, built: Node) -> _Model:
    columns = {
        column_name(key): (each or {}).get("comment") or ""
        for key, each in built.get("columns", {}).items()
    }
    for key, column in node.get("columns", {}).items():
        written = (column or {}).get("description")
        columns[column_name(key)] = (written or columns.get(column_name(key), "")).strip()
    description = node.get("description") or built.get("metadata", {}).get("comment") or ""
    version, latest = node.get("version"), node.get("latest_version")
    meta = (node.get("meta") or {}) | (node.get("config", {}).get("meta") or {})
    ends = str(node.get("deprecation_date") or "")[:10]
    if meta.get("deprecated") or "" < ends <= date.today().isoformat():
        description = f"Deprecated. {description}"
    elif version is not None and latest is not None and _is_before(version, latest):
        description = f"Superseded by version {latest}. {description}"
    elif ends:
        description = f"Due to be withdrawn on {ends}. {description}"
    statistics = built.get("stats", {})
    rows = next((statistics[key]["value"] for key in _ROW_STATISTICS if key in statistics), None)
    return _Model(
        path=table_id(*filter(None, (node.get("database"), node["schema"], relation_name(node)))),
        description=description.strip(),
        columns=columns,
        rows=int(rows) if isinstance(rows, int | float) else None,
        is_source=node["resource_type"] == "source",
    )


def _is_before(version: object, latest: object) -> bool:
    """Compare dbt's versions, which may be numbers or text."""
    return (len(str(version)), str(version)) < (len(str(latest)), str(latest))


def _keys_to_marts(
    key: ForeignKey, owner: _Model, models: Mapping[str, _Model]
) -> Iterator[ForeignKey]:
    """A key that points at a staging model also joins the marts that hold the same rows."""
    staged = models[key.table]
    if _is_mart(staged) or not _is_mart(owner):
        return
    waiting, seen = sorted(staged.children), set(staged.children)
    while waiting:
        model = models[name := waiting.pop()]
        waiting += sorted(model.children - seen)
        seen |= model.children
        if model is owner or not _is_mart(model):
            continue
        if subject(model.name) == subject(staged.name):
            renamed = model.primary_key == key.columns
            yield ForeignKey(key.columns, name, key.columns if renamed else key.references, True)
        elif model.primary_key == key.references != ("id",):
            yield replace(key, table=name, inferred=True)


def _is_mart(model: _Model) -> bool:
    return not model.is_source and LAYERS.keys().isdisjoint(marks_of(model.path))


def _parents(node: Node, nodes: Mapping[str, Node]) -> Iterator[str]:
    """Yield what a node depends on, looking through ephemeral models, which have no table."""
    waiting, seen = [node], set()
    while waiting:
        for key in waiting.pop().get("depends_on", {}).get("nodes", ()):
            if key in nodes and key not in seen:
                seen.add(key)
                if _is_ephemeral(nodes[key]):
                    waiting.append(nodes[key])
                else:
                    yield key


def _is_ephemeral(node: Node) -> bool:
    return bool(node.get("config", {}).get("materialized") == "ephemeral")


def _without_database(model: _Model) -> str:
    return ".".join(model.path.split(".")[-2:])


def _shares_columns(model: _Model, table: Table) -> bool:
    shared = model.columns.keys() & set(map(column_name, table.column_names))
    return 2 * len(shared) >= min(len(model.columns), len(table.columns))


def is_manifest(path: Path) -> bool:
    return path.name.removesuffix(".xz").endswith("manifest.json")


def load(path: Path) -> Any:
    try:
        content = path.read_bytes()
        return json.loads(lzma.decompress(content) if path.suffix == ".xz" else content)
    except (OSError, ValueError, lzma.LZMAError, RecursionError) as error:
        raise BadInput(
            f"{path} cannot be read: {error}", remedy="Run `dbt docs generate` again."
        ) from error


def stamp(path: Path) -> tuple[str, int, int] | None:
    try:
        status = path.stat()
    except OSError:  # Reading the file will say what is wrong with it.
        return None
    return path.name, status.st_size, status.st_mtime_ns
