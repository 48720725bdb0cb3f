"""What a bounded sample of a table says about its columns. None of it is released yet."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from uuid import UUID

import pyarrow as pa

from leadline.core.matching import LONGEST_VALUE
from leadline.core.values import as_text, rows_of

SAMPLE_ROWS = 20_000
SAMPLE_CELLS = 300_000
_FEW_VALUES = 8
_EXAMPLES = 3
_LONGEST_EXAMPLE = 60
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CONTACT = re.compile(r"://|\S@\S")


@dataclass(frozen=True, slots=True)
class ColumnSample:
    texts: tuple[str, ...] = ()
    """Its distinct text values, the commonest first."""
    examples: tuple[str, ...] = ()
    partial: bool = True
    has_nulls: bool = False
    is_date: bool = False
    codes: tuple[int | UUID, ...] = ()
    """Its distinct whole numbers or UUIDs, which like `texts` may be keys."""
    is_unique: bool = False
    is_whole: bool = False
    """Whether every value of the column was read."""
    is_all_null: bool = False


def sample_columns(batches: Iterable[pa.RecordBatch], limit: int) -> list[ColumnSample]:
    counts: list[Counter[object]] = []
    rows = 0
    for batch in batches:
        counts = counts or [Counter() for _ in batch.schema]
        rows += batch.num_rows
        columns = zip(*rows_of(pa.Table.from_batches([batch])), strict=True)
        for count, values in zip(counts, columns, strict=False):
            count.update(_scalars(values))
    return [_describe(count, whole=rows < limit) for count in counts]


def _scalars(values: Sequence[object]) -> Iterable[object]:
    """Count the items of a list, such as tags, one by one, and leave out what is long."""
    for value in values:
        for item in value if isinstance(value, list) else (value,):
            if isinstance(item, str):
                yield item[: LONGEST_VALUE + 1]
            elif not isinstance(item, bytes | list | dict | tuple):
                yield item


def _describe(count: Counter[object], *, whole: bool) -> ColumnSample:
    has_nulls = count.pop(None, 0) > 0
    values = [value for value, _ in count.most_common()]
    if values and all(map(_is_date, values)):
        days = [as_text(value) for value in values]
        ends = tuple(dict.fromkeys((min(days), max(days))))
        return ColumnSample((), ends, has_nulls=has_nulls, is_date=True)
    texts = tuple(v for v in values if isinstance(v, str) and len(v) <= LONGEST_VALUE)
    few = len(values) <= _FEW_VALUES
    offered = [as_text(value) for value in values[: _FEW_VALUES if few else _EXAMPLES]]
    examples = tuple(
        text for text in offered if len(text) <= _LONGEST_EXAMPLE and not _CONTACT.search(text)
    )
    return ColumnSample(
        texts,
        examples,
        not whole or len(examples) < len(values),
        has_nulls,
        codes=tuple(_codes(values)),
        is_unique=count.total() == len(count),
        is_whole=whole,
        is_all_null=whole and has_nulls and not values,
    )


def _codes(values: Iterable[object]) -> Iterable[int | UUID]:
    for value in values:
        if isinstance(value, int | UUID) and not isinstance(value, bool):
            yield value
        elif isinstance(value, Decimal) and value.as_tuple().exponent == 0:
            yield int(value)


def _is_date(value: object) -> bool:
    return isinstance(value, date) or (isinstance(value, str) and bool(_ISO_DATE.match(value)))
