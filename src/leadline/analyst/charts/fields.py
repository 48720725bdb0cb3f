"""Reads each column of a result as a measure, a time, a period or a label."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import MAXYEAR, UTC, date, datetime
from decimal import Decimal
from typing import Any, Literal

from leadline.core.display import cell_text
from leadline.core.months import MONTH, month_number

_LONGEST_LABEL = 80
_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])(?:id|key|code|zip|rowid|rank))$|[a-z]I[dD]$")
_YEAR_NAME = re.compile(r"(?i)(?:^|[\W_])(?:year|yr)$|^year\b")
_OF_A_YEAR = re.compile(r"(?i)[\W_](?:per|last|this|next|prior|previous|current)[\W_](?:year|yr)$")
_PART_OF_YEAR = re.compile(
    r"(?i)(?:^|[\W_])(?:month|mon|mo|(?P<quarter>quarter|qtr))(?:_?(?:num\w*|no))?$"
)
_ISO_TIME = re.compile(r"\d{4}-\d\d(?:-\d\d(?:[T ]\d\d:\d\d.*)?)?")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:[- ]?[QHW]\d\d?|-\d\d)?")


@dataclass(frozen=True, slots=True)
class ChartField:
    name: str
    kind: Literal["measure", "time", "period", "label", "identifier"]
    values: Sequence[Any]


def read_field(name: str, values: Sequence[object]) -> ChartField:
    name, present = label(name), [value for value in values if value is not None]
    labels = [label(value) for value in values]
    numbers = [_finite(value) or 0.0 for value in present if _is_number(value)]
    is_whole = all(number.is_integer() for number in numbers)
    if not present or (is_whole and _IDENTIFIER.search(name)):
        return ChartField(name, "identifier", labels)
    is_year = is_whole and _names_a_year(name) and all(abs(each) <= MAXYEAR for each in numbers)
    if len(numbers) == len(present) and not is_year:
        return ChartField(name, "measure", [_finite(value) for value in values])
    instants = [_instant(value) for value in values]
    if len(instants) - instants.count(None) == len(present):
        return ChartField(name, "time", instants)
    is_period = all(_PERIOD.fullmatch(cell_text(value)) for value in present)
    return ChartField(name, "period" if is_period else "label", labels)


def with_months(fields: list[ChartField]) -> list[ChartField]:
    """Make one time of a column of years and a column of months, or of quarters."""
    years = next(
        (f for f in fields if f.kind == "period" and all(map(str.isdigit, f.values))), None
    )
    for field in fields if years else ():
        months = [_month(value, field.name) for value in field.values]
        if years and field is not years and all(months):
            days = (f"{year}-{month:02}" for year, month in zip(years.values, months, strict=True))
            time = ChartField(field.name, "time", list(map(_instant, days)))
            return [time if each is years else each for each in fields if each is not field]
    return fields


def labelled(field: ChartField) -> ChartField:
    """Give a field's values as text. Times that all begin a month are months."""
    if field.kind != "time":
        return ChartField(field.name, "label", list(map(label, field.values)))
    texts = list(map(time_label, field.values))
    is_monthly = all(re.fullmatch(r"\d{4}-\d\d-01", text) for text in texts)
    return ChartField(field.name, "label", [text[:7] for text in texts] if is_monthly else texts)


def _month(value: object, column: str) -> int:
    """Return the month that a value names or begins, or 0."""
    text, unit = label(value), _PART_OF_YEAR.search(column)
    if re.fullmatch(MONTH, text, re.IGNORECASE):
        return month_number(text)
    if not (unit and text.lstrip("Q").isdecimal()):
        return 0
    month = int(text.lstrip("Q")) * 3 - 2 if unit["quarter"] else int(text.lstrip("Q"))
    return month if 1 <= month <= 12 else 0


def is_unique(keys: Sequence[ChartField]) -> bool:
    return len(set(zip(*(key.values for key in keys), strict=True))) == len(keys[0].values)


def leading(measures: Sequence[ChartField]) -> ChartField:
    """The measure by which the rows are sorted is the one asked about; failing that, the last."""
    for measure in reversed(measures):
        values = [value for value in measure.values if value is not None]
        if values in (sorted(values), sorted(values, reverse=True)):
            return measure
    return measures[-1]


def _names_a_year(name: str) -> bool:
    """`order_year` does, and `orders_last_year` does not."""
    return bool(_YEAR_NAME.search(name)) and not _OF_A_YEAR.search(name)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _finite(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _instant(value: object) -> float | None:
    """Return milliseconds since 1970 by the value's own clock, so that no label shifts a day."""
    text = value.isoformat() if isinstance(value, date) else value
    if not isinstance(text, str) or not _ISO_TIME.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(f"{text}-01" if len(text) == len("2024-01") else text)
    except ValueError:
        return None
    return moment.replace(tzinfo=UTC).timestamp() * 1_000


def time_label(instant: float | None) -> str:
    if instant is None:
        return label(None)
    return f"{datetime.fromtimestamp(instant / 1_000, UTC):%Y-%m-%d %H:%M:%S}".removesuffix(
        " 00:00:00"
    )


def label(value: object) -> str:
    """XML cannot hold control characters."""
    return "".join(
        each if each.isprintable() else " " for each in cell_text(value)[:_LONGEST_LABEL]
    )
