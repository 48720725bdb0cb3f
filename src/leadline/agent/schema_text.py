"""Tables as a capable model reads them: typed, quoted, with example values and joins."""

import json
from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from leadline.core.briefing import ShownColumn, ShownJoin, ShownTable
from leadline.core.kinds import ColumnKind
from leadline.dialects import WORKBENCH_DIALECT, dialect_named

_LONGEST_TABLE_NOTE = 500
_LONGEST_COLUMN_NOTE = 240
_LONGEST_OUTLINE_NOTE = 80


def schema_text(tables: Sequence[ShownTable], dialect: str | None) -> str:
    """Without a `dialect`, each table is marked with its own, and quoted for it."""
    full = [shown for shown in tables if not shown.is_outline]
    lines = [line for shown in full for line in _table_lines(shown, dialect)]
    if joins := list(dict.fromkeys(_joins(tables, dialect))):
        lines += ["Joins:", *joins]
    outlines = [line for s in tables if s.is_outline for line in _outline_lines(s, dialect)]
    lines += ["More tables that may be used, in outline:"] * bool(full and outlines) + outlines
    unshown = (_quoted(dialect or s.dialect, *path) for s in tables for path in s.neighbours)
    if names := ", ".join(dict.fromkeys(unshown)):
        lines.append(f"Related tables that are not shown: {names}")
    return "\n".join(lines)


def _quoted(dialect: str, *parts: str) -> str:
    return dialect_named(dialect or WORKBENCH_DIALECT).quote(*parts)


def _table_lines(shown: ShownTable, shared: str | None) -> Iterator[str]:
    table, dialect = shown.table, shared or shown.dialect
    facts = [_mark(shown, shared), *shown.remarks, _note(table.description, _LONGEST_TABLE_NOTE)]
    if table.row_estimate:
        facts.append(f"about {table.row_estimate} rows")
    facts += [fact.text for fact in shown.facts if not fact.columns]
    if table.partition_columns:
        facts.append(f"partitioned by {', '.join(table.partition_columns)}")
    if hidden := len(table.columns) - len(shown.columns):
        facts.append(f"{hidden} more columns not shown")
    heading = f"{'View' if table.is_view else 'Table'} {_quoted(dialect, *shown.path)}"
    yield _commented(heading, facts)
    yield from _rule_lines(shown)
    for each in shown.columns:
        key = " primary key" if each.column.name in table.primary_key else ""
        declared = f"  {_quoted(dialect, each.column.name)} {each.column.type}".rstrip() + key
        measured = {f.kind: f.text for f in shown.facts if f.columns == (each.column.name,)}
        yield _commented(declared, column_facts(each, measured))
    if shown.rows:
        yield "  All its rows:"
        yield from (f"    {json.dumps(row, ensure_ascii=False)}" for row in shown.rows)


def _outline_lines(shown: ShownTable, shared: str | None) -> Iterator[str]:
    table, dialect, base = shown.table, shared or shown.dialect, shown.extends
    targets = {
        name: key.table.rpartition(".")[2]
        for key in table.foreign_keys
        for name in key.columns
        if not key.inferred
    }
    names = [f"all columns of {_quoted(dialect, *base.path)}"] if base else []
    for each in shown.columns:
        name = _quoted(dialect, each.column.name)
        if target := targets.get(each.column.name):
            name += f" -> {_quoted(dialect, target)}"
        if each.matches:
            name += f" holding {' and '.join(map(_literal, each.matches))}"
        names.append(name)
    listed = {each.column.name for each in shown.columns}
    if hidden := len(
        set(table.column_names) - listed - set(base.table.column_names if base else ())
    ):
        names.append(f"{hidden} more")
    facts = [_mark(shown, shared), *shown.remarks, _note(table.description, _LONGEST_OUTLINE_NOTE)]
    if table.partition_columns:
        facts.append(f"partitioned by {', '.join(table.partition_columns)}")
    yield _commented(f"{_quoted(dialect, *shown.path)}({', '.join(names)})", facts)
    yield from _rule_lines(shown)


def _mark(shown: ShownTable, shared: str | None) -> str:
    return f"dialect {shown.dialect}" if shown.dialect and not shared else ""


def _rule_lines(shown: ShownTable) -> Iterator[str]:
    for rule in shown.rules:
        applied = f" ({rule.filter} is added unless the query uses that column)"
        yield f"  The team's rule: {' '.join((rule.text + applied * bool(rule.filter)).split())}"


def column_facts(shown: ShownColumn, measured: Mapping[str, str]) -> list[str]:
    facts = [_note(shown.column.description, _LONGEST_COLUMN_NOTE)]
    if shown.matches:
        facts.append(f"the question may mean {', '.join(map(_literal, shown.matches))}")
    if shown.examples and "date_range" not in measured:
        numeric = shown.column.kind.is_number or shown.column.kind is ColumnKind.BOOLEAN
        values = (v if numeric and v[-1:].isdigit() else _literal(v) for v in shown.examples)
        facts.append(f"{'e.g.' if shown.partial else 'all values:'} {', '.join(values)}")
    if shown.has_nulls and "nulls" not in measured:
        facts.append("has NULLs")
    return [*facts, *measured.values()]


def listed_joins(
    tables: Sequence[ShownTable],
) -> Iterator[tuple[ShownTable, ShownJoin, ShownTable]]:
    """List only the keys whose columns are shown at both ends. No guess leads to an outline."""
    by_id = {shown.table.id: shown for shown in tables}
    for near in (shown for shown in tables if not shown.is_outline):
        for join in near.joins:
            key, far = join.key, by_id.get(join.key.table)
            if not (far and _shows(near, key.columns) and _shows(far, key.references)):
                continue
            if not (join.basis and not join.measured and far.is_outline):
                yield near, join, far


def _joins(tables: Sequence[ShownTable], shared: str | None) -> Iterator[str]:
    for near, join, far in listed_joins(tables):
        dialect = shared or near.dialect
        condition = " AND ".join(
            f"{_quoted(dialect, *near.path, own)} = {_quoted(dialect, *far.path, other)}"
            for own, other in zip(join.key.columns, join.key.references, strict=False)
        )
        untested = "untested" * bool(join.basis)
        yield _commented(f"  {condition}", [join.basis, join.measured or untested])


def _shows(shown: ShownTable, names: Sequence[str]) -> bool:
    present = {each.column.name.casefold() for each in shown.columns}
    return bool(names) and all(name.casefold() in present for name in names)


def _commented(line: str, facts: Sequence[str]) -> str:
    said = "; ".join(filter(None, facts))
    return f"{line} -- {said}" if said else line


def _note(text: str, longest: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= longest else text[:longest] + "…"


def _literal(value: str) -> str:
    """Keep a value on one line, so that it cannot pose as part of the prompt."""
    return exp.Literal.string("\\n".join(value.splitlines())).sql()
