"""The primary and foreign keys that a dbt manifest states, in tests and in constraints."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from leadline.core.tables import ForeignKey

Node = Mapping[str, Any]

_QUOTED = re.compile(r"""['"]([^'"]+)['"]""")
_REFERENCES = re.compile(r"([^()]+)\(([^()]+)\)\s*")
_UNIQUE = ("unique", "unique_combination_of_columns")


def column_name(written: str) -> str:
    """Return a column's lower-case name, without the quotes that SQL may need around it."""
    return written.strip().strip('"`[]').lower()


def relation_name(node: Node) -> str:
    return str(node.get("alias") or node.get("identifier") or node["name"])


class Keys:
    """Tables are named by their ids in the manifest, also as the targets of foreign keys."""

    def __init__(self, relations: Mapping[str, Node], tests: Sequence[Node]) -> None:
        self._relations = relations
        self._named: dict[str, list[str]] = defaultdict(list)
        for key, node in relations.items():
            for name in {node["name"].lower(), relation_name(node).lower()}:
                self._named[name].append(key)
        self._tests: dict[str | None, list[Node]] = defaultdict(list)
        for test in tests:
            tested = test.get("attached_node") or self._meant(_argument(test, "model"), test)
            self._tests[tested].append(test)

    def primary(self, key: str) -> tuple[str, ...]:
        node, tests = self._relations[key], self._tests[key]
        for columns, _ in _constraints(node, "primary_key"):
            return columns
        if not (unique := [test for test in tests if _kind(test) in _UNIQUE]):
            # Where there are tests, dbt's inference merges separate keys and ignores `where`.
            return tuple(map(column_name, node.get("primary_key") or ()))
        # What is unique among some rows, such as the current ones of a snapshot, is no key.
        keys = [_columns(test) for test in unique if not test.get("config", {}).get("where")]
        filled = {_columns(test) for test in tests if _kind(test) == "not_null"}
        return max(keys, key=filled.__contains__, default=())

    def foreign(self, key: str) -> Iterator[ForeignKey]:
        for test in self._tests[key]:
            if _kind(test) in ("relationships", "relationships_where"):
                others = [each for each in test["depends_on"]["nodes"] if each != key]
                target, field = next(iter(others), key), _argument(test, "field")
                if target in self._relations and field:
                    yield ForeignKey(_columns(test), target, (column_name(field),))
        yield from self.constrained(key)

    def constrained(self, key: str) -> Iterator[ForeignKey]:
        node = self._relations[key]
        for columns, constraint in _constraints(node, "foreign_key"):
            written, referred = constraint.get("to") or "", constraint.get("to_columns") or ()
            if stated := _REFERENCES.fullmatch(constraint.get("expression") or ""):
                written, referred = stated[1], stated[2].split(",")
            if (target := self._meant(written, node)) and len(referred) == len(columns):
                yield ForeignKey(columns, target, tuple(map(column_name, referred)))

    def _meant(self, written: str, user: Node) -> str | None:
        """Find the table of a `ref(...)`, a `source(...)` or a path, as `user` wrote it."""
        parts = _QUOTED.findall(written) if "(" in written else written.split(".")
        *holders, name = map(column_name, parts or [""])
        fitting = [
            key
            for key in self._named.get(name, ())
            if "(" not in written or ("source(" in written) == _is_source(self._relations[key])
            if not holders or holders[-1] in _holders(self._relations[key])
        ]
        used = [key for key in fitting if key in user.get("depends_on", {}).get("nodes", ())]
        return next(iter(used or fitting), None)


def _is_source(node: Node) -> bool:
    return bool(node["resource_type"] == "source")


def _holders(node: Node) -> set[str]:
    return {str(node.get(each)).lower() for each in ("schema", "source_name", "package_name")}


def _kind(test: Node) -> str:
    return str(test["test_metadata"]["name"])


def _argument(test: Node, name: str) -> str:
    return str(test["test_metadata"].get("kwargs", {}).get(name) or "")


def _columns(test: Node) -> tuple[str, ...]:
    several = test["test_metadata"].get("kwargs", {}).get("combination_of_columns")
    one = test.get("column_name") or _argument(test, "column_name")
    return tuple(map(column_name, several or [one]))


def _constraints(node: Node, kind: str) -> Iterator[tuple[tuple[str, ...], Node]]:
    """Yield the columns and the facts of each constraint of a table or of one of its columns."""
    owners = [("", node), *node.get("columns", {}).items()]
    for name, owner in owners:
        for constraint in (owner or {}).get("constraints") or ():
            if constraint["type"] == kind:
                yield tuple(map(column_name, constraint.get("columns") or [name])), constraint
