"""Adds what a dbt project's manifest.json and catalog.json know to the tables of a source."""

import json
import lzma
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from leadline.catalog.entries import Entry
from leadline.catalog.lineage import fits
from leadline.core.errors import BadInput
from leadline.core.tables import ForeignKey, Table, table_id

_RELATIONS = ("model", "seed", "snapshot", "source")
_ROW_STATISTICS = ("row_count", "num_rows", "rows")
_ARTIFACT = re.compile(r"(?:.+\.)?(manifest|catalog)\.json(?:\.xz)?")
_Node = Mapping[str, Any]


@dataclass(slots=True)
class _Model:
    path: str
    description: str
    columns: dict[str, str]
    """Descriptions, by the column's lower-case name."""
    rows: int | None
    parents: list["_Model"] = field(default_factory=list)
    references: list[tuple[str, "_Model", str]] = field(default_factory=list)
    tests: dict[str, set[str]] = field(default_factory=dict)
    exposures: int = 0


def artifacts(folder: Path) -> list[Path]:
    """Find the manifests and catalogs in a folder, in its `target`, or beside a given manifest."""
    for place in (folder.parent,) if folder.is_file() else (folder, folder / "target"):
        found = sorted(path for path in place.glob("*.json*") if _ARTIFACT.fullmatch(path.name))
        if any(map(_is_manifest, found)):
            return found
    raise BadInput(
        f"{folder} holds no dbt manifest.json." if folder.exists() else f"There is no {folder}.",
        remedy="Run `dbt docs generate`, and give the project's folder or its `target` folder.",
    )


class Project:
    def __init__(self, files: Sequence[Path]) -> None:
        self.used = False
        """Whether it has described any table."""
        self._by_name: dict[str, list[_Model]] = {}
        documents = {path: _load(path) for path in files}
        try:
            built = {
                key: node
                for path, document in documents.items()
                if not _is_manifest(path)
                for key, node in (document["nodes"] | document.get("sources", {})).items()
            }
            for path in filter(_is_manifest, documents):
                for model in _models(documents[path], built):
                    name = model.path.rpartition(".")[2].casefold()
                    self._by_name.setdefault(name, []).append(model)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise BadInput(
                f"The files in {files[0].parent} are not dbt artifacts ({error!r}).",
                remedy="Run `dbt docs generate` again.",
            ) from error

    def enrich(self, entry: Entry) -> Entry:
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


def _described(entry: Entry, model: _Model, parts: int) -> Entry:
    """Add a model's facts. Its links name their targets by the last `parts` of their paths."""

    def path(target: _Model) -> str:
        return ".".join(target.path.split(".")[-parts:])

    table = entry.table
    columns = tuple(
        replace(column, description=model.columns.get(_column(column.name)) or column.description)
        for column in table.columns
    )
    identifying = [
        column.name
        for column in columns
        if model.tests.get(_column(column.name), set()) >= {"unique", "not_null"}
    ]
    declared = {column for key in table.foreign_keys for column in key.columns}
    references = [
        ForeignKey((column.name,), path(target), (referred,))
        for name, target, referred in model.references
        if (column := table.column(name)) and column.name not in declared
    ]
    return Entry(
        replace(
            table,
            columns=columns,
            description=model.description or table.description,
            primary_key=table.primary_key or tuple(identifying[:1]),
            row_estimate=model.rows if table.row_estimate is None else table.row_estimate,
        ),
        reads=(*entry.reads, *map(path, model.parents)),
        references=tuple(dict.fromkeys([*entry.references, *references])),
        exposures=entry.exposures + model.exposures,
    )


def _models(manifest: _Node, built: _Node) -> list[_Model]:
    nodes = manifest["nodes"] | manifest.get("sources", {})
    models = {
        key: _model(node, built.get(key, {}))
        for key, node in nodes.items()
        if node["resource_type"] in _RELATIONS and not _is_ephemeral(node)
    }
    for key, model in models.items():
        model.parents = [models[each] for each in _parents(nodes[key], nodes) if each in models]
    for exposure in manifest.get("exposures", {}).values():
        for key in models.keys() & _parents(exposure, nodes):
            models[key].exposures += 1
    for node in nodes.values():
        if node.get("test_metadata") and node.get("column_name"):
            _note_test(node, models)
    return list(models.values())


def _model(node: _Node, built: _Node) -> _Model:
    name = node.get("alias") or node.get("identifier") or node["name"]
    columns = {
        _column(key): (each or {}).get("comment") or ""
        for key, each in built.get("columns", {}).items()
    }
    for key, column in node.get("columns", {}).items():
        written = (column or {}).get("description")
        columns[_column(key)] = (written or columns.get(_column(key), "")).strip()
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
        path=table_id(*filter(None, (node.get("database"), node["schema"], name))),
        description=description.strip(),
        columns=columns,
        rows=int(rows) if isinstance(rows, int | float) else None,
    )


def _column(written: str) -> str:
    """Return a column's lower-case name, without the quotes that SQL may need around it."""
    return written.strip('"`[]').lower()


def _is_before(version: object, latest: object) -> bool:
    """Compare dbt's versions, which may be numbers or text."""
    return (len(str(version)), str(version)) < (len(str(latest)), str(latest))


def _note_test(test: _Node, models: Mapping[str, _Model]) -> None:
    depends_on = test["depends_on"]["nodes"]
    tested = test.get("attached_node") or next(reversed(depends_on), "")
    if tested not in models:
        return
    kind, column = test["test_metadata"]["name"], _column(test["column_name"])
    # What is unique among some rows, such as the current ones of a snapshot, is no key.
    if not test.get("config", {}).get("where"):
        models[tested].tests.setdefault(column, set()).add(kind)
    target = next((key for key in depends_on if key != tested), tested)
    arguments = test["test_metadata"].get("kwargs", {})
    if kind == "relationships" and target in models and "field" in arguments:
        models[tested].references.append((column, models[target], _column(arguments["field"])))


def _parents(node: _Node, nodes: Mapping[str, _Node]) -> Iterator[str]:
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


def _is_ephemeral(node: _Node) -> bool:
    return bool(node.get("config", {}).get("materialized") == "ephemeral")


def _without_database(model: _Model) -> str:
    return ".".join(model.path.split(".")[-2:])


def _shares_columns(model: _Model, table: Table) -> bool:
    shared = model.columns.keys() & set(map(_column, table.column_names))
    return 2 * len(shared) >= min(len(model.columns), len(table.columns))


def _is_manifest(path: Path) -> bool:
    return path.name.removesuffix(".xz").endswith("manifest.json")


def _load(path: Path) -> Any:
    try:
        content = path.read_bytes()
        return json.loads(lzma.decompress(content) if path.suffix == ".xz" else content)
    except (OSError, ValueError, lzma.LZMAError, RecursionError) as error:
        raise BadInput(
            f"{path} cannot be read: {error}", remedy="Run `dbt docs generate` again."
        ) from error
