"""Columns whose values differ in type, as SQLite allows, held in ordinary Arrow types.

Integers and reals together are a float64 column. Any other mixture is a text column in which
numbers and blobs are spelled as SQL literals, and text that would be mistaken for one is quoted.
A mark on the field tells `restore` to undo that. Other programs see a plain, usable column.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

MARK = {b"leadline.mixed": b"1"}
EXACT_FLOAT_LIMIT = 2**53

_LITERAL = re.compile(
    r"(?P<quotes>'*)"
    r"(?:(?P<integer>0|-?[1-9][0-9]{0,18})"
    r"|(?P<real>-?(?:(?:0|[1-9][0-9]*)\.[0-9]+|[0-9](?:\.[0-9]+)?e[+-][0-9]+|inf))"
    r"|x'(?P<blob>(?:[0-9a-f]{2})*+)')"
    r"(?P=quotes)"
)


def is_mixed(field: pa.Field) -> bool:
    return MARK.items() <= (field.metadata or {}).items()


def spell(value: object) -> str | None:
    """Write one value of a mixed text column."""
    if value is None:
        return None
    if isinstance(value, str):
        return f"'{value}'" if _LITERAL.fullmatch(value) else value
    return f"x'{value.hex()}'" if isinstance(value, bytes) else repr(value)


def restore(values: Iterable[object]) -> list[object]:
    """Give each value of a marked column its own type again."""
    return [_restore(value) for value in values]


def _restore(value: object) -> object:
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) <= EXACT_FLOAT_LIMIT else value
    if not isinstance(value, str) or not (literal := _LITERAL.fullmatch(value)):
        return value
    if literal["quotes"]:
        return value[1:-1]
    if literal["integer"]:
        return int(value)
    return float(value) if literal["real"] else bytes.fromhex(literal["blob"])
