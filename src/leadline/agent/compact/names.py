"""The plain names under which a small model sees tables and columns.

`"Unit Price"`, `UnitPrice` and `unit_price` all read the same to it, and none needs quotes.
"""

import re
from collections.abc import Iterable, Sequence

from leadline.core.briefing import ShownTable
from leadline.core.tables import distinct_names

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_RESERVED = re.compile(
    "add|all|alter|and|as|asc|between|by|case|cast|check|collate|commit|constraint|create|cross"
    "|default|delete|desc|distinct|drop|else|end|escape|except|exists|false|for|foreign|from|full"
    "|glob|grant|group|having|in|index|inner|insert|intersect|into|is|join|left|like|limit|natural"
    "|not|null|offset|on|or|order|outer|over|primary|references|returning|right|select|set|table"
    "|then|to|transaction|true|union|unique|update|using|values|when|where|window|with"
)


def plain_name(name: str) -> str:
    spelt = _HUMP.sub("_", name).lower().replace("%", " percent ").replace("#", " number ")
    plain = "_".join(re.findall(r"[^\W_]+", spelt)) or "column"
    if plain[0].isdigit():
        return f"_{plain}"
    return f"{plain}_" if _RESERVED.fullmatch(plain) else plain


class Names:
    """Maps real names to plain ones and back. A column's plain name is the same in every table."""

    def __init__(self, tables: Sequence[ShownTable]) -> None:
        ordered = sorted(tables, key=lambda shown: shown.path)
        plain = distinct_names(plain_name("_".join(shown.path)) for shown in ordered)
        self.tables = dict(zip(plain, ordered, strict=True))
        self._plain_tables = {shown.table.id: name for name, shown in self.tables.items()}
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
