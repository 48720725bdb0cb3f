"""Turn whatever a program returns into a table."""

from collections.abc import Callable, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import zip_longest
from typing import Any

import pyarrow as pa
from pydantic_monty import MontyClassProxy, MontyNamedTuple

from leadline.core.errors import QueryFailed
from leadline.core.values import as_text

SCALARS = (str, int, float, Decimal, date, time, timedelta, bytes, type(None))
_MOST_VALUES = 2_000_000
_MOST_CHARACTERS = 50_000_000
_MOST_COLUMNS = 1_000
_DEEPEST = 20

Columns = dict[str, Sequence[Any]]
IsHeading = Callable[[object], bool]


def to_table(value: object, is_heading: IsHeading) -> pa.Table:
    """A key becomes a column's name only if `is_heading` says so; any other becomes a cell."""
    columns = _columns(_Flattener().plain(value), is_heading)
    return pa.table({name: _array(cells) for name, cells in columns.items()})


class _Flattener:
    """Reduces a value to scalars, lists, tuples and dicts, counting shared parts each time."""

    def __init__(self) -> None:
        self._values = self._characters = 0

    def plain(self, value: object, depth: int = 0) -> Any:
        self._values += 1
        self._characters += len(value) if isinstance(value, str | bytes) else 0
        if self._values > _MOST_VALUES or self._characters > _MOST_CHARACTERS or depth > _DEEPEST:
            raise _too_large()
        match value:
            case int() if value.bit_length() > 10_000:
                raise _too_large()
            case _ if isinstance(value, SCALARS):
                return value
            case MontyNamedTuple():
                return self.plain(value._asdict(), depth)
            case MontyClassProxy():
                return self.plain(value.attributes, depth)
            case dict():
                return {self.plain(k): self.plain(v, depth + 1) for k, v in value.items()}
            case tuple():
                return tuple(self.plain(item, depth + 1) for item in value)
            case list():
                return [self.plain(item, depth + 1) for item in value]
            case set() | frozenset():
                return sorted((self.plain(item, depth + 1) for item in value), key=str)
        raise QueryFailed(
            f"The code's value holds a {type(value).__name__}, which is not data.",
            remedy="End with a number, a text, a list or a dict.",
        )


def _too_large() -> QueryFailed:
    return QueryFailed("The code's value is too large.", remedy="Return a summary, or use SQL.")


def _columns(value: Any, is_heading: IsHeading) -> Columns:
    if isinstance(value, dict):
        return _from_mapping(value, is_heading)
    if isinstance(value, tuple) and value and all(isinstance(item, SCALARS) for item in value):
        return _from_tuples([value])
    if not isinstance(value, list | tuple):
        return {"value": [value]}
    if value and all(isinstance(item, dict) for item in value):
        return _from_records(value, is_heading)
    if value and all(isinstance(item, list | tuple) and item for item in value):
        return _from_tuples(value)
    return {"value": value}


def _from_mapping(mapping: dict[Any, Any], is_heading: IsHeading) -> Columns:
    keys, values = list(mapping), list(mapping.values())
    if keys and all(isinstance(value, dict) for value in values):
        fields = _from_records(values, is_heading)
        if all(map(is_heading, fields)) and "key" not in fields:
            return {"key": keys, **fields}
    if keys and all(map(is_heading, keys)):
        lengths = {len(value) if isinstance(value, list) else None for value in values}
        is_columnar = len(lengths) == 1 and None not in lengths
        return mapping if is_columnar else {key: [value] for key, value in mapping.items()}
    return {"key": keys, "value": values}


def _from_records(records: Sequence[dict[Any, Any]], is_heading: IsHeading) -> Columns:
    keys = list(dict.fromkeys(key for record in records for key in record))
    if keys and len(keys) <= _MOST_COLUMNS and all(map(is_heading, keys)):
        if len(keys) * len(records) > _MOST_VALUES:
            raise _too_large()
        return {key: [record.get(key) for record in records] for key in keys}
    cells = [(n, *item) for n, record in enumerate(records, 1) for item in record.items()]
    return {name: [cell[i] for cell in cells] for i, name in enumerate(("row", "key", "value"))}


def _from_tuples(rows: Sequence[Sequence[Any]]) -> Columns:
    width = max(map(len, rows))
    if width > _MOST_COLUMNS or width * len(rows) > _MOST_VALUES:
        raise _too_large()
    return {f"column_{n}": cells for n, cells in enumerate(zip_longest(*rows), 1)}


def _array(cells: Sequence[Any]) -> pa.Array:
    """Give a column the one type that holds all its cells exactly; failing that, text."""
    kinds = {type(cell) for cell in cells if cell is not None}
    readings: list[Callable[[Any], object]] = []
    if (len(kinds) == 1 and not kinds & {list, tuple, dict}) or kinds == {int, float}:
        readings.append(lambda cell: cell)
    if kinds and kinds <= {int, float, Decimal}:
        readings.append(lambda cell: Decimal(str(cell)))
    for read in readings:
        try:
            return pa.array([None if cell is None else read(cell) for cell in cells])
        except (pa.ArrowException, ArithmeticError, TypeError, ValueError):
            continue
    return pa.array([None if cell is None else as_text(cell) for cell in cells], pa.string())
