"""Which tables can be joined, judged one table at a time so that a refresh stays local.

A table offers the handles by which others may refer to it, and wants the handles that its own
columns suggest. Two tables join where a want meets an offer.
"""

from collections.abc import Iterable
from functools import lru_cache

from leadline.catalog.names import LAYERS, RETIRED, namespace, read_name, subject
from leadline.catalog.words import name_words, stem
from leadline.core.kinds import ColumnKind
from leadline.core.tables import Column, ForeignKey, Table

_ENDINGS = {
    **dict.fromkeys(("id", "identifier", "key", "sk", "fk", "pk", "uuid", "guid"), "id"),
    **dict.fromkeys(("code", "cd"), "code"),
    **dict.fromkeys(("number", "no", "num", "nr"), "number"),
}
_LONGEST_ENDING_FIRST = sorted(_ENDINGS, key=len, reverse=True)
_GLUED_ENDINGS = ("id", "key", "code")
_SHORTEST_ABBREVIATION = 3


@lru_cache(maxsize=1 << 18)
def _read_key(column: str) -> tuple[tuple[str, ...], str] | None:
    """Split `billing_customer_id` into what it names, `billing, customer`, and its kind, `id`."""
    if not (parts := name_words(column)):
        return None
    *named, last = parts
    if last in _ENDINGS:
        return tuple(map(stem, named)), _ENDINGS[last]
    if named and named[0] in ("id", "fk"):
        return tuple(map(stem, parts[1:])), "id"
    for ending in _GLUED_ENDINGS:
        if last.endswith(ending) and len(last) - len(ending) >= _SHORTEST_ABBREVIATION:
            return tuple(map(stem, [*named, last.removesuffix(ending)])), _ENDINGS[ending]
    return None


def looks_like_key(column: str) -> bool:
    return _read_key(column) is not None


def _has_fractions(column: Column) -> bool:
    # A bare NUMERIC is a common type for an id.
    kind = column.kind
    return kind is ColumnKind.FLOAT or (kind is ColumnKind.DECIMAL and "(" in column.type)


def _key_columns(columns: Iterable[Column]) -> list[tuple[str, tuple[str, ...], str]]:
    """Return the name, entity and kind of each column that could be a key."""
    return [
        (column.name, *key)
        for column in columns
        if (key := _read_key(column.name))
        and "." not in column.name  # A nested field.
        and not _has_fractions(column)
    ]


def offered(table: Table) -> dict[str, str]:
    """Map each handle by which a table can be referred to, to the column that is meant."""
    core = read_name(table.name).core
    topic = subject(table.name)
    endings = {"".join(core[start:]) for start in range(len(core))}
    sole_key = table.primary_key[0] if len(table.primary_key) == 1 else None
    referring = {column for key in table.foreign_keys for column in key.columns}
    offers = {f"{topic} id": sole_key} if sole_key else {}
    for column, named, kind in _key_columns(table.columns):
        # TPC-H puts the table's initial first, as in `c_custkey`.
        entity = "".join(named[1:] if len(named) > 1 and len(named[0]) == 1 else named)
        abbreviates = len(core) == 1 and len(entity) >= _SHORTEST_ABBREVIATION
        if not entity:
            offers.setdefault(f"{topic} {kind}", column)
        elif entity in endings or (abbreviates and topic.startswith(entity)):
            offers[f"{entity} {kind}"] = column
        elif column == sole_key and column not in referring:
            offers.setdefault(f"{entity} {kind}", column)
    return offers


def wanted(table: Table) -> dict[str, list[str]]:
    """Map each key-like column without a declared target to its handles, the fullest first."""
    settled = {column for key in table.foreign_keys for column in key.columns}
    topic = subject(table.name)
    return {
        column: [f"{''.join(named[at:])} {kind}" for at in range(len(named))]
        for column, named, kind in _key_columns(table.columns)
        if named and column not in settled and "".join(named) != topic
    }


def inferred_keys(table: Table, targets: Iterable[Table]) -> tuple[ForeignKey, ...]:
    """Point key-like columns at those of `targets` that their names suggest, where one is clear."""
    suppliers: dict[str, list[tuple[Table, str]]] = {}
    for target in targets:
        if namespace(target.id) == namespace(table.id):
            for handle, column in offered(target).items():
                suppliers.setdefault(handle, []).append((target, column))
    keys = []
    for column, handles in wanted(table).items():
        handle = next((handle for handle in handles if handle in suppliers), "")
        if not handle:
            continue
        ranked = sorted(suppliers[handle], key=lambda each: _fit(table, each[0], handle))
        target, key = ranked.pop()
        if ranked and _fit(table, ranked[-1][0], handle) == _fit(table, target, handle):
            continue
        key = _counterpart(column, key, target)
        if (target.id, key) != (table.id, column):
            keys.append(ForeignKey((column,), target.id, (key,), inferred=True))
    return tuple(keys)


def _counterpart(column: str, key: str, target: Table) -> str:
    """Of a table's several keys, as `customer_key` and `customer_id`, take the one ending alike."""
    own = {(), read_name(target.name).core, (_read_key(key) or [()])[0]}
    keys = [key, *(name for name, named, _ in _key_columns(target.columns) if named in own)]
    return next((name for name in keys if _ending(name) == _ending(column)), key)


def _ending(column: str) -> str:
    return next(filter(column.lower().endswith, _LONGEST_ENDING_FIRST), "")


def _fit(table: Table, target: Table, handle: str) -> tuple[bool, bool, bool, bool, int]:
    """Rank the tables that offer a handle: its namesake first, then one in use, in this layer."""
    naming = read_name(target.name)
    return (
        subject(target.name) == handle.partition(" ")[0],
        RETIRED.keys().isdisjoint(naming.marks),
        _layers(target) == _layers(table),
        bool(target.primary_key),
        naming.version or 0,
    )


def _layers(table: Table) -> set[str]:
    return {LAYERS[mark] for mark in read_name(table.name).marks if mark in LAYERS}
