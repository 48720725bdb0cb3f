"""Finds what can be asked about a Spider table with only one right answer."""

import re
import sqlite3
from collections import Counter
from dataclasses import dataclass

from leadline.core.matching import singular

MOST_ROWS = 25_000
# A column is a measure only if its name says so: a number may as well be a code or a rank.
_ADDITIVE = re.compile(
    r"\b(amount|area|assets|attendance|bonus|budget|capacity|cost|count|credits|earnings|enrollment"
    r"|gnp|goals|gross|hours|minutes|passengers|points|population|price|profits?|quantity|revenue"
    r"|salary|sales|spent|votes|weight|wins|worth)\b|^num(ber)? of "
)
_AVERAGED = re.compile(
    r"\b(age|cylinders|distance|duration|elevation|expectancy|gpa|height|length|percentage|ratings?"
    r"|score|speed|temperature)\b"
)
_NO_MEASURE = re.compile(r"\b(id|code|year|date|rank|old|min\w*um|max\w*|min|average|avg)\b")
_NO_CATEGORY = re.compile(
    r"\b(id|is|if|yn|by|date|description|details?|notes?|text|comments?|address|score|other|\d+)\b"
    r"|^(name|title)$|(first|middle|last) name|\b[a-z]name\b"
)
# "How many deaths?" or "how many model lists?" does not plainly ask for a count of rows.
_NO_THING = re.compile(
    r"\b(in|has|of|and|to|code|data|list|info|information|death|staff|faculty)\b"
)
_CLEAN_VALUE = re.compile(r"(?!unknown$|other$)[a-z][a-z0-9-]*( [a-z0-9-]+){0,3}", re.I | re.A)
_SINGULARS = {"campuses": "campus", "movies": "movie", "people": "person", "series": "series"}


@dataclass(frozen=True)
class Column:
    name: str
    said: str
    values: tuple
    """Without nulls, and with repeats."""


@dataclass(frozen=True)
class Table:
    name: str
    thing: str
    """What one row is called."""
    column_names: frozenset[str]
    measures: tuple[Column, ...]
    categories: tuple[Column, ...]
    label: Column | None
    """The column that names a row."""

    @property
    def additive(self) -> tuple[Column, ...]:
        return tuple(each for each in self.measures if not _AVERAGED.search(each.said))


def plural(name: str) -> str:
    if name.endswith("person"):
        return name.removesuffix("person") + "people"
    if re.search(r"(ss|us|x|ch|sh)$", name):
        return name + "es"
    return name if name.endswith("s") else re.sub(r"(?<=[^aeiou])y$", "ie", name) + "s"


def clean_values(column: Column) -> list[str]:
    return sorted(filter(_CLEAN_VALUE.fullmatch, set(column.values)))


def read_tables(database: sqlite3.Connection, schema: dict) -> list[Table]:
    """Describe the tables of one entry of tables.json, less the empty and the very large."""
    tables = []
    for index, name in enumerate(schema["table_names_original"]):
        if name.startswith("sqlite_"):
            continue
        [(size,)] = database.execute(f'SELECT COUNT(*) FROM "{name}"')
        if not 3 <= size <= MOST_ROWS:
            continue
        natural = {
            real.casefold(): said
            for (owner, real), (_, said) in zip(
                schema["column_names_original"], schema["column_names"], strict=True
            )
            if owner == index
        }
        declared = database.execute("SELECT name, pk FROM pragma_table_info(?)", [name]).fetchall()
        cells = zip(*database.execute(f'SELECT * FROM "{name}"'), strict=True)
        columns = [
            Column(
                real,
                _said(real, natural.get(real.casefold(), "")),
                tuple(cell for cell in values if cell is not None),
            )
            for (real, _), values in zip(declared, cells, strict=True)
        ]
        keys = sum(position > 0 for _, position in declared)
        tables.append(_table(name, _said(name, schema["table_names"][index]), columns, keys, size))
    return tables


def _table(name: str, said: str, columns: list[Column], keys: int, size: int) -> Table:
    *first, last = said.split()
    one = " ".join([*first, _SINGULARS.get(last, singular(last) if last[-1] == "s" else last)])
    texts = [each for each in columns if _is_clean_text(each)]
    labels = [
        each
        for wanted in ("name", f"{one} name", "title", f"{one} title", one, "last name")
        for each in texts
        if each.said == wanted and len(set(each.values)) > 0.8 * size
    ]
    label = labels[0] if labels else None
    is_thing = not _NO_THING.search(said) and (
        label or keys == 1 or (one != said and len(columns) > 3)
    )
    categories = [
        each
        for each in texts
        if each is not label
        and not _NO_CATEGORY.search(each.said)
        and each.said not in (one, f"{one} name")
        and min(map(len, each.said.split())) > 1
        and 1 < len(set(each.values)) < len(each.values)
        and len(clean_values(each)) > 0.7 * len(set(each.values))
    ]
    return Table(
        name,
        one if is_thing or one.endswith("record") else f"{said} record",
        frozenset(each.name.casefold() for each in columns),
        tuple(filter(_is_measure, columns)),
        tuple(categories),
        label,
    )


def _said(real: str, natural: str) -> str:
    """Return the natural name if it keeps the real name's words, and else those words."""
    own = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", real).lower())
    given = re.findall(r"[a-z]+|\d+", natural.lower())
    keeps = "".join(own) == "".join(given) or set(own) <= set(given)
    return re.sub(r"^(num|number) (?!of )", r"\1 of ", " ".join(given if keeps else own))


def _is_measure(column: Column) -> bool:
    return bool(
        (_ADDITIVE.search(column.said) or _AVERAGED.search(column.said))
        and not _NO_MEASURE.search(column.said)
        and len(set(column.values)) > 2
        and all(isinstance(value, int | float) for value in column.values)
    )


def _is_clean_text(column: Column) -> bool:
    """Whether it has no blank or padded value, and no two that differ only in case."""
    distinct = set(column.values)
    if not all(isinstance(value, str) and value and value == value.strip() for value in distinct):
        return False
    folded = Counter(value.casefold() for value in distinct)
    return set(folded.values()) == {1} and folded.keys().isdisjoint({"null", "none", "nil"})
