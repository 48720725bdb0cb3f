"""The plain names under which a small model sees tables and columns.

`"Unit Price"`, `UnitPrice` and `unit_price` all read the same to it, and none needs quotes.
"""

import re
from collections.abc import Iterable, Sequence

from leadline.agent.mend.names import RESERVED
from leadline.core.briefing import ShownTable
from leadline.core.matching import singular, words
from leadline.core.tables import distinct_names

LABELS = frozenset({"name", "title"})
"""The words of a column that says what a row is called."""
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CONNECTIVES = frozenset({"at", "by", "has", "in", "is", "of", "on", "ref", "the", "to"})
_SORTING = re.compile(
    r"\b(?:\w+scending|\w+creasing|alphabetic\w*|chronological|reversed?|in(?: the)?) order\b"
    r"|\border(?= (?:them |it )?by\b)",
    re.IGNORECASE,
)
_SPELT_OUT = {
    "acc": "account",
    "amt": "amount",
    "avg": "average",
    "bal": "balance",
    "cust": "customer",
    "dept": "department",
    "emp": "employee",
    "fname": "first name",
    "lname": "last name",
    "no": "number",
    "num": "number",
    "qty": "quantity",
    "stu": "student",
}


def plain_name(name: str) -> str:
    spelt = _HUMP.sub("_", name).lower().replace("%", " percent ").replace("#", " number ")
    plain = "_".join(re.findall(r"[^\W_]+", spelt)) or "column"
    if plain[0].isdigit():
        return f"_{plain}"
    return f"{plain}_" if RESERVED.fullmatch(plain) else plain


def spelt_out(name: str) -> str:
    return " ".join(_SPELT_OUT.get(part, part) for part in plain_name(name).split("_")).strip()


def roots(stems: Iterable[str]) -> set[str]:
    """Cut words short enough for `ordered` to meet `orders`."""
    return {stem[:4] for stem in stems}


def unexplained(stems: set[str], names: Iterable[str]) -> set[str]:
    """Return the roots of those stems that none of the names accounts for."""
    said = " ".join(f"{plain_name(name)} {spelt_out(name)}" for name in names)
    return roots(stems) - roots(stems_of(said))


def stems_of(text: str) -> set[str]:
    return {singular(word) for word in words(text)} - _CONNECTIVES


def asked_stems(question: str) -> set[str]:
    """In "descending order", `order` names no table."""
    return stems_of(_SORTING.sub(" ", question))


def name_stems(name: str) -> set[str]:
    return stems_of(plain_name(name))


class Names:
    """Maps real names to plain ones and back. A column's plain name is the same in every table."""

    def __init__(self, tables: Sequence[ShownTable]) -> None:
        ordered = sorted(tables, key=lambda shown: shown.path)
        plain = distinct_names(plain_name("_".join(shown.path)) for shown in ordered)
        self._plain_tables = dict(zip((shown.table.id for shown in ordered), plain, strict=True))
        self.tables = {self._plain_tables[shown.table.id]: shown for shown in tables}
        real = _first_spellings(name for shown in ordered for name in shown.table.column_names)
        self.columns = dict(zip(distinct_names(map(plain_name, real)), real, strict=True))
        self._plain_columns = {real.casefold(): name for name, real in self.columns.items()}

    def table(self, table_id: str) -> str | None:
        return self._plain_tables.get(table_id)

    def column(self, name: str) -> str:
        return self._plain_columns.get(name.casefold()) or plain_name(name)


def _first_spellings(names: Iterable[str]) -> list[str]:
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(name.casefold(), name)
    return list(spellings.values())
