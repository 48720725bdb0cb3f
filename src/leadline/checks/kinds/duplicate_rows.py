"""A total over a table into which some rows were loaded twice."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from leadline.checks.building import Draft, count, named, not_null
from leadline.checks.counting import counted_tables
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.joins import is_unique
from leadline.checks.meter import Row
from leadline.checks.names import has_word, is_key, may_hold_dates, own_key, parts, reads_as
from leadline.core.kinds import ColumnKind
from leadline.core.tables import Column, Table
from leadline.query import Relation

_LOADING = (
    r"etl|elt|load(ed)?|ingest(ed|ion)?|sync(ed)?|batch|extract(ed)?|import(ed)?|inserted|dbt"
)
_ROW_NUMBER = r"(row|record)_?(id|no|num|number)|(source_)?file(_?name)?"
_LINE_NUMBER = r"(line|item|seq|sequence)_(no|nr|number)"
_FRACTIONS = (ColumnKind.DECIMAL, ColumnKind.FLOAT)
_FIRST_ROWS = 100
_SAMPLED_KEYS = 60
_MOST_UNLIKE = 0.2


def check(inspection: Inspection) -> Iterator[Finding]:
    for relation, table in counted_tables(inspection, _key, distinct=False):
        yield from _copies(inspection, relation, table)


def _is_bookkeeping(table: Table, column: Column) -> bool:
    """Whether a column tells when or how a row was loaded, and so may differ between copies."""
    name = column.name
    is_ours = name.startswith("_") or reads_as(name, _ROW_NUMBER) or (name,) == table.primary_key
    is_stamp = may_hold_dates(column) or is_key(name) or len(parts(name)) == 1
    return is_ours or (has_word(name, _LOADING) and is_stamp and column.kind not in _FRACTIONS)


def _key(table: Table) -> list[str]:
    """Name what should tell the rows apart. Without a key, equal rows may be two real events."""
    columns = tuple(column for column in table.columns if not _is_bookkeeping(table, column))
    if own := own_key(Table(table.id, columns)):
        return [own.name]
    if table.primary_key:
        return []
    referring = {name for key in table.foreign_keys for name in key.columns}
    keys = [column.name for column in columns if is_key(column.name)]
    times = [c.name for c in columns if may_hold_dates(c) and c.kind is not ColumnKind.DATE]
    if keys and keys[0] == columns[0].name and keys[0] not in referring:
        return keys[:1]
    is_stamped = len(columns) < len(table.columns)
    is_numbered = any(reads_as(name, _LINE_NUMBER) for name in keys[1:])
    return [*keys, *times[:1]] if times or (keys and is_stamped) or is_numbered else []


def _copies(inspection: Inspection, relation: Relation, table: Table) -> Iterator[Finding]:
    query, key = inspection.query, _key(table)
    read = [origin for origin in query.columns_read() if origin.table == table]
    if any(
        _is_bookkeeping(table, o.column) and o.column.name not in table.primary_key for o in read
    ):
        return
    compared = [c.name for c in table.columns if not (_is_bookkeeping(table, c) or c.kind.is_bulky)]
    content = list(dict.fromkeys([*key, *compared]))
    is_own = own_key(Table(table.id, tuple(filter(None, map(table.column, key))))) is not None
    # Most columns that only look like keys give themselves away at once.
    first_rows = inspection.rows_in(table, *table.column_names).limit(_FIRST_ROWS)
    if not (
        is_own or _are_alike(inspection.fact(first_rows.select(*map(named, content))), len(key))
    ):
        return
    if len(content) == len(key) or is_unique(inspection, relation, key):
        return
    if not _are_alike(_sharing_keys(inspection, table, key, content), len(key)):
        return
    rows = inspection.rows_in(table)
    once = rows.select(*map(named, content)).distinct()
    every, distinct = (
        inspection.fact(counting)[0][0]
        for counting in (rows.select(count()), exp.select(count()).from_(once.subquery("once")))
    )
    # Rows that look alike may differ in a column that the policy hides.
    is_proven = is_own and inspection.meter.gateway.runtime.is_unrestricted(table.id)
    kept = exp.select(*map(named, compared))
    if surrogate := [o.column.name for o in read if o.column.name not in content]:
        kept = kept.select(*(exp.Min(this=named(n)).as_(n) for n in surrogate)).group_by(
            *map(named, content)
        )
    yield Finding(
        f"Some rows of {table.name} are there more than once, with the same {' and '.join(key)}.",
        tuple(read),
        f"{every - distinct:,} of {every:,} rows are copies.",
        "Taking each once",
        Draft(query).read_instead(relation, kept if surrogate else kept.distinct()),
        "error" if is_proven else "warning",
        certain=is_proven,
    )


def _sharing_keys(
    inspection: Inspection, table: Table, key: Sequence[str], content: Sequence[str]
) -> list[Row]:
    """Fetch the rows of some keys that repeat, with the key first."""
    rows, names = inspection.rows_in(table), [named(name) for name in key]
    repeated = rows.select(*names).where(*map(not_null, names)).group_by(*names).having(count() > 1)
    same = exp.and_(
        *(exp.column(n, "t", quoted=True).eq(exp.column(n, "k", quoted=True)) for n in key)
    )
    pairs = exp.select(*(exp.column(name, "t", quoted=True) for name in content))
    pairs = pairs.from_(rows.select(*map(named, content)).subquery(exp.to_identifier("t", True)))
    pairs = pairs.join(
        repeated.limit(_SAMPLED_KEYS).subquery(exp.to_identifier("k", True)), on=same
    )
    return inspection.fact(pairs.limit(20 * _SAMPLED_KEYS))


def _are_alike(rows: Sequence[Row], width: int) -> bool:
    """Whether rows that share a key agree in everything else, unlike the lines of one order."""
    versions: dict[Row, list[Row]] = {}
    for row in rows:
        if None not in row[:width]:
            versions.setdefault(row[:width], []).append(row)
    unlike = [len(set(each)) > 1 for each in versions.values() if each[1:]]
    return sum(unlike) <= _MOST_UNLIKE * len(unlike)
