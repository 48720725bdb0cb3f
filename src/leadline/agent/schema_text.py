"""Tables as a capable model reads them: typed, quoted, with example values and joins."""

import json
from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from leadline.core.briefing import ShownColumn, ShownTable
from leadline.core.kinds import ColumnKind
from leadline.dialects import WORKBENCH_DIALECT, dialect_named

_LONGEST_TABLE_NOTE = 500
_LONGEST_COLUMN_NOTE = 240


def schema_text(tables: Sequence[ShownTable], dialect: str | None) -> str:
    """Without a `dialect`, each table is marked with its own, and quoted for it."""
    lines = [line for shown in tables for line in _table_lines(shown, dialect)]
    if joins := list(dict.fromkeys(_joins(tables, dialect))):
        lines += ["Joins:", *joins]
    return "\n".join(lines)


def _quoted(dialect: str, *parts: str) -> str:
    return dialect_named(dialect or WORKBENCH_DIALECT).quote(*parts)


def _table_lines(shown: ShownTable, shared: str | None) -> Iterator[str]:
    table, dialect = shown.table, shared or shown.dialect
    mark = f"dialect {shown.dialect}" if shown.dialect and not shared else ""
    facts = [mark, *shown.remarks, _note(table.description, _LONGEST_TABLE_NOTE)]
    if table.row_estimate:
        facts.append(f"about {table.row_estimate} rows")
    facts += [fact.text for fact in shown.facts if not fact.columns]
    if table.partition_columns:
        facts.append(f"partitioned by {', '.join(table.partition_columns)}")
    if hidden := len(table.columns) - len(shown.columns):
        facts.append(f"{hidden} more columns not shown")
    heading = f"{'View' if table.is_view else 'Table'} {_quoted(dialect, *shown.path)}"
    yield _commented(heading, facts)
    for rule in shown.rules:
        applied = f" ({rule.filter} is added unless the query uses that column)"
        yield f"  The team's rule: {' '.join((rule.text + applied * bool(rule.filter)).split())}"
    for each in shown.columns:
        key = " primary key" if each.column.name in table.primary_key else ""
        declared = f"  {_quoted(dialect, each.column.name)} {each.column.type}".rstrip() + key
        yield _commented(
            declared, _column_facts(each, _about(shown, (table.id,), each.column.name))
        )
    if shown.rows:
        yield "  All its rows:"
        yield from (f"    {json.dumps(row, ensure_ascii=False)}" for row in shown.rows)


def _about(shown: ShownTable, tables: tuple[str, ...], *columns: str) -> dict[str, str]:
    return {f.kind: f.text for f in shown.facts if (f.tables, f.columns) == (tables, columns)}


def _column_facts(shown: ShownColumn, measured: Mapping[str, str]) -> list[str]:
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


def _joins(tables: Sequence[ShownTable], shared: str | None) -> Iterator[str]:
    """List only the keys whose columns are shown at both ends."""
    by_id = {shown.table.id: shown for shown in tables}
    for near in tables:
        dialect = shared or near.dialect
        for key in near.table.foreign_keys:
            far = by_id.get(key.table)
            measured = _about(near, (near.table.id, key.table), *key.columns)
            if key.inferred and "no_match" in measured:
                continue
            if far and _shows(near, key.columns) and _shows(far, key.references):
                condition = " AND ".join(
                    f"{_quoted(dialect, *near.path, own)} = {_quoted(dialect, *far.path, other)}"
                    for own, other in zip(key.columns, key.references, strict=False)
                )
                basis = "as in past queries" if key.learned else "guessed from names"
                yield _commented(f"  {condition}", [basis * key.inferred, *measured.values()])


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
