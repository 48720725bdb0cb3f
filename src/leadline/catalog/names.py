"""What a table's name says about it: its layer, its version, its date, and what it is a copy of."""

import re
from dataclasses import dataclass
from functools import lru_cache

from leadline.catalog.words import stem, words

_DATE = re.compile(
    r"(?<!\d)(?:1[7-9]|20)\d\d(?:[_-]?(?:0[1-9]|1[0-2])(?:[_-]?[0-3]\d)?|[_-]?q[1-4])?(?!\d)",
    re.IGNORECASE,
)
LAYERS = {
    "raw": "raw",
    "src": "raw",
    "bronze": "raw",
    "landing": "raw",
    "stg": "staging",
    "stage": "staging",
    "staging": "staging",
    "base": "staging",
    "int": "intermediate",
    "intermediate": "intermediate",
    "silver": "intermediate",
}
RETIRED = {
    "deprecated": "deprecated",
    "obsolete": "deprecated",
    "legacy": "deprecated",
    "retired": "deprecated",
    "unused": "deprecated",
    "old": "an old copy",
    "archive": "an archive",
    "archived": "an archive",
    "bak": "a backup",
    "bkp": "a backup",
    "backup": "a backup",
    "copy": "a copy",
    "clone": "a copy",
    "tmp": "temporary",
    "temp": "temporary",
    "scratch": "temporary",
    "sandbox": "temporary",
    "dev": "a development copy",
    "test": "a test copy",
    "wip": "a development copy",
}
_MODEL_KINDS = frozenset({"fct", "fact", "dim", "mart", "tbl", "vw"})
_SUCCESSORS = frozenset({"new", "final", "latest"})
_PREFIXES = frozenset({*LAYERS, *RETIRED, *_MODEL_KINDS, "zz", "zzz"})
_SUFFIXES = frozenset({*RETIRED, *_SUCCESSORS, "raw", "stg", "staging"})


@dataclass(frozen=True, slots=True)
class ParsedName:
    core: tuple[str, ...]
    """The name's terms without its marks: `stg_fct_orders_v2` gives `order`."""
    marks: tuple[str, ...]
    """The words that were taken off."""
    version: int | None


@lru_cache(maxsize=1 << 14)
def read_name(name: str) -> ParsedName:
    """Take the marks off both ends of a name."""
    parts = words(name)
    marks: list[str] = []
    version = None
    while len(parts) > 1:
        if parts[0] in _PREFIXES:
            marks.append(parts.pop(0))
        elif parts[-1] in _SUFFIXES:
            marks.append(parts.pop())
        elif len(parts) > 2 and parts[-2] == "v" and parts[-1].isdecimal():
            version = int(parts.pop())
            parts.pop()
        elif kept := _without_stamp(parts):
            parts = kept
        else:
            break
    return ParsedName(tuple(map(stem, parts)), tuple(marks), version)


def _without_stamp(parts: list[str]) -> list[str]:
    """Drop the number or date that follows a mark, as in `orders_backup_2023_01`."""
    end = len(parts)
    while end and parts[end - 1].isdecimal():
        end -= 1
    return parts[:end] if 1 < end < len(parts) and parts[end - 1] in RETIRED else []


@lru_cache(maxsize=1 << 14)
def marks_of(table_id: str) -> tuple[str, ...]:
    """Return the words of a table's name and schema that mark a layer or a retired copy."""
    *holders, name = table_id.split(".")
    schema = words(holders[-1]) if holders else []
    # A whole warehouse may be a `_dev` or `_test` one, so those mark a schema only on their own.
    telling = [word for word in schema if word not in ("dev", "test") or len(schema) == 1]
    return tuple(w for w in (*read_name(name).marks, *telling) if w in LAYERS or w in RETIRED)


def database(table_id: str) -> str:
    """Return the first part of a three-part id."""
    return namespace(namespace(table_id))


@lru_cache(maxsize=1 << 14)
def subject_terms(name: str) -> tuple[str, ...]:
    """Return what a table is about, whatever its marks or the dbt package before a `__`."""
    package, _, rest = name.rpartition("__")
    plain = read_name(rest).core if package and rest.lower() not in _SUFFIXES else ()
    return plain or read_name(name).core


def subject(name: str) -> str:
    return "".join(subject_terms(name)) or name.casefold()


def namespace(table_id: str) -> str:
    """Return the schema, database or folder that holds a table."""
    return table_id.rpartition(".")[0]


def family(table_id: str) -> str:
    """Return a key shared by the date shards of one table; for other tables, their own id."""
    holder, dot, name = table_id.rpartition(".")
    undated = _DATE.sub("#", name)
    return table_id if undated == name else holder + dot + undated.casefold()


def dates(text: str) -> list[str]:
    """Return the years, quarters, months and days written in a text, without separators."""
    return [re.sub("[_-]", "", date).lower() for date in _DATE.findall(text)]
