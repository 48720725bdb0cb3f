"""The table of a semantic model, and the foreign keys that its entities stand for."""

import re
from collections.abc import Iterator, Sequence

from leadline.catalog.lineage import fits
from leadline.catalog.names import subject
from leadline.catalog.semantic.definitions import Element, SemanticModel
from leadline.catalog.semantic.dimensions import JoinGraph
from leadline.core.tables import ForeignKey, Table, table_id

_COLUMN = re.compile(r"""[^\W\d]\w*|"[^"]+"|`[^`]+`""")
_CONSTANTS = ("true", "false", "null", "current_date", "current_timestamp")


def _column_of(expr: str) -> str | None:
    """Return the column's name, if an expression is nothing else."""
    is_column = _COLUMN.fullmatch(expr.strip()) and expr.lower() not in _CONSTANTS
    return expr.strip().strip('"`') if is_column else None


def may_hold(table: Table, model: SemanticModel) -> bool:
    """A project that is built into another schema is known by its columns."""
    if len(model.relation) > 1 and fits(table_id(*model.relation[-2:]), table):
        return True
    named = (_column_of(each.expr) for each in (*model.entities, *model.dimensions))
    found = [table.column(name) is not None for name in named if name]
    return 2 * sum(found) >= len(found) if len(model.relation) == 1 else all(found)


def entity_keys(table: Table, model: SemanticModel, graph: JoinGraph) -> Iterator[ForeignKey]:
    parts = 2 if fits(table_id(*model.relation[-2:]), table) else 1
    for entity in model.entities:
        if column := table.column(_column_of(entity.expr) or ""):
            for target, key in _targets(entity, graph):
                if target is not model and (referred := _column_of(key.expr)):
                    path = table_id(*target.relation[-parts:])
                    yield ForeignKey((column.name,), path, (referred,))


def _targets(entity: Element, graph: JoinGraph) -> Sequence[tuple[SemanticModel, Element]]:
    """Of the models that share a key, the one that is named after it is the one referred to."""
    owners = graph.owners(entity.name)
    namesakes = [each for each in owners if subject(entity.name).startswith(subject(each[0].name))]
    namesakes = sorted(namesakes, key=lambda each: len(each[0].name))[-1:]
    return namesakes or (owners[:1] if entity.identifies else owners)
