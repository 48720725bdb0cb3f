"""The columns by which a change may be split: the table's own, and those one safe join away."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from leadline.checks.building import count, is_null, named, not_null
from leadline.checks.names import is_key
from leadline.core.errors import BadInput
from leadline.core.kinds import ColumnKind
from leadline.core.tables import Column, ForeignKey, Table
from leadline.drivers.subject import Subject
from leadline.gateway import probes
from leadline.gateway.gateway import Gateway
from leadline.query.trees import quoted

STEP = "why"
"""The kind of every query's step in a trail."""
_KINDS = (ColumnKind.TEXT, ColumnKind.BOOLEAN, ColumnKind.INTEGER, ColumnKind.UNKNOWN)
_MOST_JOINS = 8
_MOST_VALUES, _MOST_NUMBERS = 2_000, 50


@dataclass(frozen=True, slots=True)
class Dimension:
    title: str
    value: exp.Expr = field(compare=False)
    join: exp.Join | None = field(default=None, compare=False)
    most_values: int = _MOST_VALUES
    """With more than this it is a quantity, or names single rows."""


@dataclass(frozen=True, slots=True)
class Segment:
    values: tuple[tuple[Dimension, object], ...]

    @property
    def dimensions(self) -> list[Dimension]:
        return [dimension for dimension, _ in self.values]

    def test(self) -> exp.Expr:
        return exp.and_(
            *(is_null(d.value) if v is None else d.value.eq(exp.convert(v)) for d, v in self.values)
        )

    def __str__(self) -> str:
        return " and ".join(
            f"{d.title} is {'missing' if v is None else 'empty' if v == '' else v}"
            for d, v in self.values
        )


def dimensions_of(gateway: Gateway, subject: Subject, wanted: Sequence[str]) -> list[Dimension]:
    """List the candidates. Those of the measure itself would explain it trivially."""
    table = subject.table
    parts = (subject.measure, subject.time)
    used = {column.name.casefold() for part in parts for column in part.find_all(exp.Column)}
    used.update(name.casefold() for name in table.primary_key if len(table.primary_key) == 1)
    found = [
        _dimension(column, table.name, column.name, None)
        for column in table.columns
        if column.kind in _KINDS and column.name.casefold() not in used
    ]
    found += _joined(gateway, subject)
    if not wanted:
        return found
    chosen: list[Dimension] = []
    for name in wanted:
        ending = f".{name.casefold()}"
        if not (fitting := [d for d in found if f".{d.title.casefold()}".endswith(ending)]):
            titles = ", ".join(each.title for each in found[:30]) or "none"
            raise BadInput(f"There is no dimension {name!r}.", remedy=f"There are: {titles}.")
        chosen += fitting
    return list(dict.fromkeys(chosen))


def _dimension(column: Column, alias: str, title: str, join: exp.Join | None) -> Dimension:
    is_quantity = column.kind is ColumnKind.INTEGER and not is_key(column.name)
    value = exp.column(quoted(column.name), quoted(alias))
    return Dimension(title, value, join, _MOST_NUMBERS if is_quantity else _MOST_VALUES)


def _joined(gateway: Gateway, subject: Subject) -> Iterator[Dimension]:
    table, runtime = subject.table, gateway.runtime
    keys = table.foreign_keys[:_MOST_JOINS]
    namesakes = Counter([table.name, *(key.table.rpartition(".")[2] for key in keys)])
    for number, key in enumerate(keys):
        whole = runtime.catalog.get(key.table)
        far = whole and runtime.guard.visible(whole)
        if not (far and far.source == table.source and _is_safe(gateway, subject, key, far)):
            continue
        is_plain = namesakes[far.name] == 1
        alias = far.name if is_plain else f"{far.name}_{number}"
        pairs = zip(key.columns, key.references, strict=True)
        on = (
            exp.column(quoted(near), quoted(table.name)).eq(exp.column(quoted(to), quoted(alias)))
            for near, to in pairs
        )
        target = probes.reference(far).as_(quoted(alias))
        join = exp.Join(this=target, side="LEFT", on=exp.and_(*on))
        for column in far.columns:
            if column.kind in _KINDS and column.name not in key.references:
                title = f"{far.name if is_plain else key.columns[0]}.{column.name}"
                yield _dimension(column, alias, title, join)


def _is_safe(gateway: Gateway, subject: Subject, key: ForeignKey, far: Table) -> bool:
    """Measure that no row would be joined twice, whatever the keys declare."""
    near = [subject.table.column(name) for name in key.columns]
    ends = [far.column(name) for name in key.references]
    if not near or len(near) != len(ends):
        return False
    for ours, theirs in zip(near, ends, strict=True):
        if not (ours and theirs):
            return False
        is_loose = ColumnKind.UNKNOWN in (ours.kind, theirs.kind)
        if ours.kind.is_number != theirs.kind.is_number and not is_loose:
            return False
    columns = list(map(named, key.references))
    repeated = exp.select("1").from_(probes.reference(far)).where(*map(not_null, columns))
    sql = repeated.group_by(*columns).having(count() > 1).limit(1).sql(subject.dialect)
    summary = f"Tested that a join to {far.name} repeats no row"
    return not gateway.measure(sql, subject.dialect, kind=STEP, summary=summary)
