"""A total over a table into which some rows were loaded twice."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from leadline.checks.building import QueryDraft, count, named, not_null
from leadline.checks.counting import counted_tables
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.joins import is_unique
from leadline.checks.meter import Row
from leadline.checks.names import has_word, is_key, may_hold_dates, own_key, parts, reads_as
from leadline.core.kinds import ColumnKind
from leadline.core.tables import Column, Table
from leadline.core.wording import listed
from leadline.query import Relation

_LOADING = r"etl|elt|dbt|batch|inserted|(load|ingest|sync|extract|import)(ed|ion)?"
_ROW_NUMBER = r"(row|record)_?(id|no|num|number)|(source_)?file(_?name)?"
_LINE_NUMBER = r"(line|item|seq|sequence)_(no|nr|number)"
_GIVEN_KEY = r"(external|source|txn|transaction|idempotency)_(id|key|ref)|ref|reference|uuid"
_FIRST_ROWS = 100
_SAMPLED_KEYS = 60
_MOST_UNLIKE = 0.2


@dataclass(frozen=True, slots=True)
class _Key:
    """Columns that should tell a table's rows apart, and those in which copies must agree."""

    names: Sequence[str]
    content: Sequence[str]
    is_identifier: bool = False
    is_timed: bool = False
    """Whether it rests on its first column's having times of day."""

    def columns(self) -> list[exp.Column]:
        return [named(name) for name in dict.fromkeys([*self.names, *self.content])]


def check(inspection: Inspection) -> Iterator[Finding]:
    for relation, table in counted_tables(inspection, _keys, distinct=False):
        for key in _keys(table):
            yield from _copies(inspection, relation, table, key)


def _keys(table: Table) -> list[_Key]:
    """Without a key or a time of day, two equal rows may well be two real events."""
    columns = [c for c in table.columns if not (_tells_of_loading(c) or c.kind.is_bulky)]
    found = []
    if (first := own_key(Table(table.id, tuple(columns)))) and not table.primary_key:
        found.append(_Key([first.name], [c.name for c in columns], is_identifier=True))
    if first or table.primary_key:
        # A database may number each copy afresh, while the row's own reference stays.
        numbers = table.primary_key or [key.names[0] for key in found]
        if not all(_numbers_rows(table, name) for name in numbers):
            return found
        rest = tuple(column for column in columns if column.name not in numbers)
        given = own_key(Table(table.id, rest))
        if given := given or next((c for c in rest if reads_as(c.name, _GIVEN_KEY)), None):
            found.append(
                _Key(
                    [given.name],
                    [c.name for c in rest],
                    own_key(Table(table.id, (given,))) is not None,
                )
            )
        return found
    names = [column.name for column in columns]
    keys = list(filter(is_key, names))
    times = [column.name for column in columns if _has_time(column)]
    if keys and names[1:] and keys[0] == names[0] and keys[0] not in table.key_columns:
        found.append(_Key(keys[:1], names))
    is_numbered = any(reads_as(name, _LINE_NUMBER) for name in keys[1:])
    if is_numbered or (keys and any(map(_tells_of_loading, table.columns))):
        found.append(_Key([*keys, *times[:1]], names))
    elif times:
        found.append(
            _Key(list(dict.fromkeys([times[0], *(keys or names[:2])])), names, is_timed=True)
        )
    return found


def _numbers_rows(table: Table, name: str) -> bool:
    """In `store_districts`, the key `store_id` is no serial number: it says which store."""
    plain = Column(re.sub(r"(?i)[sp]k$", "id", name))
    return reads_as(name, _ROW_NUMBER) or own_key(Table(table.id, (plain,))) is not None


def _has_time(column: Column) -> bool:
    return may_hold_dates(column) and column.kind is not ColumnKind.DATE


def _tells_of_loading(column: Column) -> bool:
    name = column.name
    is_stamp = may_hold_dates(column) or is_key(name) or len(parts(name)) == 1
    is_figure = column.kind in (ColumnKind.DECIMAL, ColumnKind.FLOAT)
    is_named = has_word(name, _LOADING) and is_stamp and not is_figure
    return is_named or name.startswith("_") or reads_as(name, _ROW_NUMBER)


def _copies(
    inspection: Inspection, relation: Relation, table: Table, key: _Key
) -> Iterator[Finding]:
    read = [origin for origin in inspection.query.columns_read() if origin.table == table]
    if any(_tells_of_loading(origin.column) for origin in read):
        return  # The query picks among the copies itself.
    rows = inspection.rows_in(table)
    # Most columns that only look like keys give themselves away at once.
    if not key.is_identifier:
        whole = inspection.rows_in(table, *table.column_names).select(*key.columns())
        first = inspection.fact(whole.limit(_FIRST_ROWS))
        has_times = any(str(row[0])[11:19].strip("0:") for row in first)
        if _varying(first, key) or (key.is_timed and not has_times):
            return
    if is_unique(inspection, relation, key.names):
        return
    varying = _varying(inspection.fact(_sharing_keys(rows, key)), key)
    stamps = {column.name for column in table.columns if _has_time(column)}
    if varying and not (key.is_identifier and varying <= stamps):
        return
    same = [name for name in key.content if name not in varying]
    others = [exp.Min(this=named(c.name)).as_(c.name, True) for _, c in read if c.name not in same]
    once = exp.select(*map(named, same), *others).group_by(*map(named, same))
    distinct = rows.select(*map(named, same)).distinct().subquery("once")
    every, kept = (
        inspection.fact(counting.select(count()))[0][0]
        for counting in (rows, exp.Select().from_(distinct))
    )
    # Rows that look alike may differ in a column that the policy hides.
    is_seen_whole = inspection.meter.gateway.runtime.is_unrestricted(table.id)
    is_proven = key.is_identifier and is_seen_whole and not varying
    yield Finding(
        f"Some rows of {table.name} are there more than once, with the same {listed(key.names)}.",
        tuple(read),
        f"{every - kept:,} of {every:,} rows are copies.",
        "Taking each once",
        QueryDraft(inspection.query).read_instead(relation, once),
        "error" if is_proven else "warning",
        certain=is_proven,
    )


def _sharing_keys(rows: exp.Select, key: _Key) -> exp.Select:
    """Select the rows of some keys that repeat."""
    names = [named(name) for name in key.names]
    repeated = rows.select(*names).where(*map(not_null, names)).group_by(*names).having(count() > 1)
    some = repeated.limit(_SAMPLED_KEYS).subquery("repeated")
    pairs = exp.select(*key.columns()).from_(rows.select(*key.columns()).subquery("every_row"))
    return pairs.join(some, using=[name.this for name in names]).limit(20 * _SAMPLED_KEYS)


def _varying(rows: Sequence[Row], key: _Key) -> set[str]:
    """Name the columns in which rows that share a key tend to differ, as an order's lines do."""
    width, versions = len(key.names), dict[Row, list[Row]]()
    for row in rows:
        if None not in row[:width]:
            versions.setdefault(row[:width], []).append(row)
    repeated = [each for each in versions.values() if each[1:]]
    return {
        column.name
        for at, column in enumerate(key.columns())
        if sum(len({row[at] for row in each}) > 1 for each in repeated)
        > _MOST_UNLIKE * len(repeated)
    }
