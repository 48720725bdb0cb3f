"""The values that differ between two runs of one query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from leadline.core.display import cell_text
from leadline.core.tables import distinct_names
from leadline.core.values import as_text, rows_of
from leadline.core.wording import counted

MOST_COMPARED_ROWS = 200_000

Cells = dict[str, object]


@dataclass(frozen=True, slots=True)
class ValueChange:
    row: str
    """The labels of its row. Empty in a result of one row."""
    column: str
    before: object
    after: object
    kind: str = "changed"
    """Or `added` or `removed`, which its whole row was."""

    def __str__(self) -> str:
        place = f"{self.column} for {self.row}" if self.row else self.column
        return f"{place} went from {cell_text(self.before)} to {cell_text(self.after)}"


def changes(old: pa.Table, new: pa.Table) -> list[ValueChange]:
    """Match rows by the fewest leading columns that tell them apart, and compare the others."""
    before, after = _cells(old), _cells(new)
    names = [
        name
        for name in distinct_names(new.column_names)
        if name in distinct_names(old.column_names)
    ]
    is_single = len(before) == len(after) == 1
    # Figures may tell a few rows apart by chance, so every leading label is part of the key.
    labels = next((n for n, name in enumerate(names) if _holds_figures(after or before, name)), 1)
    sizes = (0,) if is_single else range(max(labels, 1), len(names) + 1)
    key = next((names[:n] for n in sizes if _is_key(names[:n], before, after)), names)
    was, now = _by_key(before, key), _by_key(after, key)
    compared = [name for name in names if name not in key] or key[-1:]
    return [
        change
        for label in {**now, **was}
        for change in _of_row(label[0], was.get(label), now.get(label), compared)
    ]


def summary(found: Sequence[ValueChange], most: int = 5) -> str:
    changed = [each for each in found if each.kind == "changed"]
    said = list(map(str, changed[:most]))
    said += [f"{counted(len(changed) - most, 'more value')} changed"] * (len(changed) > most)
    for kind in ("added", "removed"):
        if rows := list(dict.fromkeys(each.row for each in found if each.kind == kind)):
            more = f" and {len(rows) - most:,} more" * (len(rows) > most)
            said.append(f"{kind}: {'; '.join(rows[:most])}{more}")
    return "; ".join(said) or "no value changed"


def as_batch(found: Sequence[ValueChange]) -> pa.RecordBatch:
    """Give the changes as text, since one column holds the values of several."""
    names = ("kind", "row", "column", "before", "after")
    values = {name: [getattr(each, name) for each in found] for name in names}
    texts = {name: [v if v is None else as_text(v) for v in each] for name, each in values.items()}
    return pa.RecordBatch.from_pydict(texts, pa.schema((name, pa.string()) for name in names))


def _cells(table: pa.Table) -> list[Cells]:
    names = distinct_names(table.column_names)
    return [dict(zip(names, row, strict=True)) for row in rows_of(table)]


def _holds_figures(rows: Sequence[Cells], name: str) -> bool:
    return any(hasattr(row[name], "as_integer_ratio") for row in rows)


def _label(row: Cells, key: Sequence[str]) -> str:
    return ", ".join(cell_text(row[name]) for name in key)


def _is_key(key: Sequence[str], *sides: Sequence[Cells]) -> bool:
    return all(len({_label(row, key) for row in rows}) == len(rows) for rows in sides)


def _by_key(rows: Sequence[Cells], key: Sequence[str]) -> dict[tuple[str, int], Cells]:
    """Equal rows are numbered, so that losing one of them shows."""
    found, seen = dict[tuple[str, int], Cells](), dict[str, int]()
    for row in rows:
        label = _label(row, key)
        seen[label] = seen.get(label, 0) + 1
        found[label, seen[label]] = row
    return found


def _of_row(
    label: str, was: Cells | None, now: Cells | None, names: Sequence[str]
) -> Iterator[ValueChange]:
    kind = "added" if was is None else "removed" if now is None else "changed"
    for name in names:
        before, after = (row[name] if row else None for row in (was, now))
        if kind != "changed" or cell_text(before) != cell_text(after):
            yield ValueChange(label, name, before, after, kind)
