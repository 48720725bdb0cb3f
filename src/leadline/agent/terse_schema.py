"""Tables as a slow model reads them: a line each, then as many details as there is time for.

The lines do not depend on the question, so a model that has read them once skips them.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from leadline.agent.mend.names import RESERVED
from leadline.agent.schema_text import column_facts, listed_joins
from leadline.core.briefing import ShownColumn, ShownTable
from leadline.core.kinds import ColumnKind
from leadline.core.matching import rare_stems
from leadline.core.model import Model
from leadline.dialects import WORKBENCH_DIALECT, dialect_named

_READING_S = 10
_FEWEST_TOKENS = 256
_FEWEST_DETAIL_TOKENS = 64
_LONGEST_NOTE = 160
_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def terse_schema(
    tables: Sequence[ShownTable], dialect: str | None, asked: str, model: Model
) -> str:
    """Rules, warnings and the values that the question names are never left out."""
    assert model.profile.pace
    writing = _Writing(tables, dialect)
    by_name = sorted(tables, key=lambda shown: shown.path)
    lines = list(map(writing.table, by_name))
    lines += (line for shown in tables for line in writing.essentials(shown))
    allowed = max(_READING_S * model.profile.pace.reads, _FEWEST_TOKENS)
    room = max(allowed - model.count_tokens("\n".join(lines)), _FEWEST_DETAIL_TOKENS)
    in_full, stems = (shown for shown in tables if not shown.is_outline), rare_stems(asked)
    found = (each for shown in in_full for each in writing.details(shown, stems))
    for _, line in sorted(found, key=lambda each: not each[0]):
        if (size := model.count_tokens(line)) <= room:
            lines.append(line)
            room -= size
    return "\n".join(lines)


class _Writing:
    def __init__(self, tables: Sequence[ShownTable], dialect: str | None) -> None:
        self._dialect = dialect
        self._targets = {
            (near.table.id, own.casefold()): self._name(far, *far.path, other)
            for near, join, far in listed_joins(tables)
            for own, other in zip(join.key.columns, join.key.references, strict=False)
        }

    def table(self, shown: ShownTable) -> str:
        base = [f"all columns of {self._name(shown, *shown.extends.path)}"] if shown.extends else []
        columns = ", ".join([*base, *(self._column(shown, each) for each in shown.columns)])
        mark = f" -- dialect {shown.dialect}" if shown.dialect and not self._dialect else ""
        return f"{self._name(shown, *shown.path)}({columns}){mark}"

    def essentials(self, shown: ShownTable) -> Iterator[str]:
        said = [*shown.remarks, *(f"the team's rule: {rule.text}" for rule in shown.rules)]
        if shown.table.partition_columns:
            said.append(f"partitioned by {', '.join(shown.table.partition_columns)}")
        if said:
            yield self._comment(shown, said)
        for each in shown.columns:
            if each.matches:
                named = ShownColumn(replace(each.column, description=""), matches=each.matches)
                yield self._comment(shown, column_facts(named, {}), each.column.name)

    def details(self, shown: ShownTable, asked: set[str]) -> Iterator[tuple[bool, str]]:
        """Yield each line, with whether the question seems to concern it."""
        is_named = bool(asked & rare_stems(shown.table.name))
        said = [shown.table.description[:_LONGEST_NOTE]]
        if any(said := said + [fact.text for fact in shown.facts if not fact.columns]):
            yield is_named, self._comment(shown, said)
        if shown.rows:
            rows = json.dumps(shown.rows, ensure_ascii=False)
            yield True, self._comment(shown, [f"all its rows: {rows}"])
        for each in shown.columns:
            column, kind = each.column, each.column.kind
            measured = {f.kind: f.text for f in shown.facts if f.columns == (column.name,)}
            is_asked = bool(asked & (rare_stems(column.name) - rare_stems(shown.table.name)))
            # Examples tell how a date or a code is spelt. Those of a number or a name tell little.
            is_spelt = kind.is_temporal or (not kind.is_number and (is_asked or not each.partial))
            examples = each.examples if is_spelt and not each.matches else ()
            said = column_facts(ShownColumn(column, examples, partial=each.partial), measured)
            if any(said):
                yield is_asked or kind.is_temporal, self._comment(shown, said, column.name)

    def _column(self, shown: ShownTable, each: ShownColumn) -> str:
        name, kind = self._name(shown, each.column.name), each.column.kind
        if target := self._targets.get((shown.table.id, each.column.name.casefold())):
            return f"{name} -> {target}"
        is_plain = kind.is_number or kind in (ColumnKind.TEXT, ColumnKind.UNKNOWN)
        return name if is_plain else f"{name} {each.column.type}"

    def _comment(self, shown: ShownTable, said: Sequence[str], *column: str) -> str:
        text = "; ".join(filter(None, said))
        return f"-- {self._name(shown, *shown.path, *column)}: {' '.join(text.splitlines())}"

    def _name(self, shown: ShownTable, *path: str) -> str:
        """Quote only what needs it: a model copies the quotes, and each is a token to wait for."""
        dialect = dialect_named(self._dialect or shown.dialect or WORKBENCH_DIALECT)
        return ".".join(
            part
            if _PLAIN.fullmatch(part)
            and not RESERVED.fullmatch(part.lower())
            and dialect.stored_name(part, quoted=False) == part
            else dialect.quote(part)
            for part in path
        )
