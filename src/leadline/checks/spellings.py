"""Finds the values of a column that are one thing, spelt in several ways."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from sqlglot import exp

from leadline.checks.building import count, named, not_null
from leadline.checks.inspection import Inspection
from leadline.checks.names import has_word, is_key
from leadline.core.kinds import ColumnKind
from leadline.core.matching import words
from leadline.query import Origin

MOST_VALUES = 500
_SHORT_LIST = 40

_TIDIERS = (exp.Lower, exp.Upper, exp.Trim, exp.Paren)
_SIGNS = re.compile(r"[^\w\s.,'’_-]|(?<!\w)-|-(?!\w)|(?<=\d)[ .,_-](?=\d)")
_COUNTRIES = {
    "US": "USA|United States of America",
    "GB": "UK|GBR|United Kingdom|Great Britain",
    "DE": "DEU|Deutschland",
    "NL": "NLD|The Netherlands",
    "AE": "UAE",
    "KR": "South Korea",
}
_STATES = """AL Alabama,AK Alaska,AZ Arizona,AR Arkansas,CA California,CO Colorado,CT Connecticut,
DE Delaware,FL Florida,GA Georgia,HI Hawaii,ID Idaho,IL Illinois,IN Indiana,IA Iowa,KS Kansas,
KY Kentucky,LA Louisiana,ME Maine,MD Maryland,MA Massachusetts,MI Michigan,MN Minnesota,
MS Mississippi,MO Missouri,MT Montana,NE Nebraska,NV Nevada,NH New Hampshire,NJ New Jersey,
NM New Mexico,NY New York,NC North Carolina,ND North Dakota,OH Ohio,OK Oklahoma,OR Oregon,
PA Pennsylvania,RI Rhode Island,SC South Carolina,SD South Dakota,TN Tennessee,TX Texas,UT Utah,
VT Vermont,VA Virginia,WA Washington,WV West Virginia,WI Wisconsin,WY Wyoming"""


def spelt_column(inspection: Inspection, value: exp.Expr) -> Origin | None:
    """Return the column of labels that a value is, perhaps trimmed or in one case."""
    while isinstance(value, _TIDIERS):
        value = value.this
    origin = inspection.query.origin(value)
    if not origin or origin.column.kind not in (ColumnKind.TEXT, ColumnKind.UNKNOWN):
        return None
    # In an identifier or a hash, case may well count.
    name = origin.column.name
    is_exact = (is_key(name) and not has_word(name, "code")) or has_word(name, "hash|token|url")
    is_typed = origin.column.kind is ColumnKind.UNKNOWN and origin.column.type
    return None if is_exact or is_typed or (name,) == origin.table.primary_key else origin


def on_table(value: exp.Expr, origin: Origin) -> exp.Expr:
    """Restate a value for a query of its table alone."""
    return value.transform(lambda n: named(origin.column.name) if isinstance(n, exp.Column) else n)


def tidied(value: exp.Expr) -> exp.Expr:
    return exp.Lower(this=exp.Trim(this=value.copy()))


def tally(rows: exp.Select, value: exp.Expr) -> exp.Select:
    """Count the rows of each value, up to one more value than is worth comparing."""
    counting = rows.select(value.copy(), count()).where(not_null(value))
    return counting.group_by(value.copy()).limit(MOST_VALUES + 1)


def few_values(inspection: Inspection, value: exp.Expr, origin: Origin) -> dict[str, int] | None:
    """Count the rows of each value in the whole table. None if there are too many values."""
    rows = inspection.rows_in(origin.table, origin.column.name)
    found = inspection.fact(tally(rows, on_table(value, origin)))
    return None if found[MOST_VALUES:] else {a: n for a, n in found if isinstance(a, str)}


def alike(values: Iterable[str], origin: Origin) -> list[list[str]]:
    """Gather the values that differ only in case, spaces, accents, or as a name from its code."""
    values = list(values)
    codes = _codes(origin.column.name) | _initials(values)
    groups: dict[str, list[str]] = {}
    for value in values:
        key = _folded(value)
        key = codes.get(key, key)
        if key.endswith(("elled", "elling")):
            key = key.replace("ell", "el")  # Cancelled is canceled.
        groups.setdefault(key, []).append(value)
    return [group for group in groups.values() if group[1:]]


def _folded(value: str) -> str:
    letters = "".join(words(value))
    # One letter may be a grade or a unit, whose case counts.
    return value.strip() if len(letters) < 2 else letters + "".join(_SIGNS.findall(value.strip()))


def _initials(values: Sequence[str]) -> dict[str, str]:
    """Let NY stand for New York, in a short list that has no other such name."""
    names: dict[str, set[str]] = {}
    for value in values if len(values) <= _SHORT_LIST else ():
        if len(parts := words(value)) > 1 and all(part[1:] and part.isalpha() for part in parts):
            names.setdefault("".join(part[0] for part in parts), set()).add(_folded(value))
    short = {_folded(value) for value in values if value.isupper()}
    known = _codes("country") | _codes("state")
    return {
        name: code
        for code, (name, *others) in names.items()
        if code in short and not others and known.get(name, code) == code
    }


def _codes(column: str) -> dict[str, str]:
    if has_word(column, "country|nation|nationality|market"):
        return _country_codes()
    pairs = (entry.split(maxsplit=1) for entry in _STATES.split(","))
    return {_folded(name): code.lower() for code, name in pairs if has_word(column, "state|region")}


@cache
def _country_codes() -> dict[str, str]:
    from pytz import country_names

    names = [*country_names.items(), *_COUNTRIES.items()]
    return {_folded(name): code.lower() for code, each in names for name in each.split("|")}
