"""What the name of a column or a table suggests. A name only ever raises a suspicion."""

import re
from functools import lru_cache

from leadline.core.kinds import ColumnKind
from leadline.core.matching import singular, words
from leadline.core.tables import Column, Table
from leadline.core.text import spaced_at_humps
from leadline.query import Origin

MONEY = (
    "amount|amt|total|subtotal|price|cost|fee|revenue|sale|paid|payment|charge|refund|balance"
    "|salary|spend|gross|net|tax|value|budget|income|expense|profit|freight"
)
_KEY = re.compile(r"(^|_)(id|uuid|guid|sk|pk|no|nr|number|ref|reference)$|(key|code|\w{3}_?id)$")
_NOT_KEYS = re.compile(r"(paid|valid|void|liquid|hybrid|acid|grid|bid)$")
_TIME = "at|on|date|day|time|timestamp|datetime|ts|dt|from|to|start|end|created|since|until"


@lru_cache(maxsize=4096)
def parts(name: str) -> tuple[str, ...]:
    """Split `OrderLines` into order and line."""
    return tuple(map(singular, words(spaced_at_humps(name))))


def has_word(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, part) for part in parts(name))


def reads_as(name: str, pattern: str) -> bool:
    """Match a whole name, in its singular words joined by underscores."""
    return re.fullmatch(pattern, "_".join(parts(name))) is not None


def title(origin: Origin) -> str:
    return f"{origin.table.name}.{origin.column.name}"


def is_key(name: str) -> bool:
    plain = "_".join(parts(name))
    return bool(_KEY.search(plain)) and not _NOT_KEYS.search(plain)


def subject(table: Table) -> tuple[str, ...]:
    """The words that say what a table's rows are: `stg_order_items` holds order items."""
    layers = ("stg", "raw", "dim", "fct", "fact", "tbl", "src", "base")
    return tuple(part for part in parts(table.name) if part not in layers) or parts(table.name)


def own_key(table: Table) -> Column | None:
    """Find the column named like a table's identifier: `id`, or `payment_id` in payments."""
    ends = [subject(table)[start:] for start in range(len(subject(table)) + 1)]
    owns = {"".join(end) for end in ends}
    for column in table.columns:
        stem = re.sub(r"(id|uuid|key|no|number|ref|reference)$", "", "".join(parts(column.name)))
        if is_key(column.name) and singular(stem) in owns:
            return column
    return None


def may_hold_dates(column: Column) -> bool:
    is_loose = column.kind in (ColumnKind.TEXT, ColumnKind.UNKNOWN)
    is_timely = has_word(column.name, rf"{_TIME}|\w+(date|ed)")
    return column.kind.has_date or (is_loose and is_timely)
