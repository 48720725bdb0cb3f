"""Reads the lines of a bank statement from a table that Leadline's file reader made."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from sqlglot import exp

from leadline.core.errors import BadInput
from leadline.core.matching import words
from leadline.core.notes import Note
from leadline.core.tables import Table
from leadline.core.wording import counted
from leadline.gateway.gateway import Gateway
from leadline.gateway.probes import reference
from leadline.gateway.source_notes import table_notes
from leadline.ledger.bank.columns import BankColumn, assign, explains, goes_out
from leadline.sources.files.numbers import CURRENCY

MOST_LINES = 50_000
_UNSETTLED = frozenset(
    {"pending", "declined", "failed", "reverted", "cancelled", "vorgemerkt", "umsatz vorgemerkt"}
)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_UNIT = re.compile(rf"(?<![^\W_])(?:{CURRENCY})(?![^\W_])")


@dataclass(frozen=True, slots=True)
class Line:
    date: date
    number: Decimal
    currency: str = ""
    """A code, a sign such as `£`, or nothing, as the file has it."""
    payee: str = ""
    description: str = ""

    @property
    def text(self) -> str:
        return f"{self.payee} {self.description}".strip()


@dataclass(frozen=True, slots=True)
class BankStatement:
    lines: tuple[Line, ...]
    """The oldest first."""
    is_signed: bool
    """Whether the file says which way the money went. If so, money out is negative."""
    columns: Mapping[str, str]
    """The name of the column that was used for each role."""
    warnings: tuple[str, ...]

    def negated(self) -> "BankStatement":
        return replace(self, lines=tuple(replace(each, number=-each.number) for each in self.lines))


def read_statement(gateway: Gateway, named: Mapping[str, str], table: str = "") -> BankStatement:
    """`gateway` holds only the bank's file. Raises BadInput, saying which option settles it."""
    tables = [each for each in gateway.runtime.catalog.tables() if not each.upstream]
    names = ", ".join(each.name for each in tables)
    tables = [each for each in tables if table.casefold() in ("", each.name.casefold())]
    dated = [each for each in tables if any(column.kind.has_date for column in each.columns)]
    if len(dated or tables) != 1:
        raise BadInput(
            f"It is unclear which table holds the transactions: {names or 'the file has none'}.",
            remedy="Name it with --table.",
        )
    (chosen,) = dated or tables
    notes = list(table_notes(gateway.runtime, chosen))
    return _statement(_columns(gateway, chosen, notes), named, notes)


def _columns(gateway: Gateway, table: Table, notes: Sequence[Note]) -> list[BankColumn]:
    if not table.row_estimate:
        raise BadInput(f"{table.name} has no lines.", remedy="Check the period of the export.")
    if table.row_estimate > MOST_LINES:
        raise BadInput(f"The file has over {MOST_LINES:,} lines.", remedy="Export fewer months.")
    everything = exp.select("*").from_(reference(table))
    with gateway.scan(everything, kind="sample", summary=f"Read {table.id}") as batches:
        rows = [row for batch in batches for row in batch.to_pylist()]
    return [
        BankColumn(
            column.name,
            column.kind,
            [_plain(row[column.name]) for row in rows],
            column.description,
            [note for note in notes if column.name in note.columns],
        )
        for column in table.columns
        # The reader adds such a column beside one whose cells it could not all read.
        if not (column.name.endswith("_text") and table.column(column.name[: -len("_text")]))
    ]


def _plain(value: object) -> object:
    if isinstance(value, str):
        return " ".join(_CONTROL.sub(" ", value).split())
    if isinstance(value, datetime):
        return value.date()
    return Decimal(str(value)) if type(value) in (int, float) else value


def _statement(
    columns: Sequence[BankColumn], named: Mapping[str, str], notes: Sequence[Note]
) -> BankStatement:
    roles = assign(columns, named)
    figures = [roles[role] for role in ("amount", "debit", "credit") if role in roles]
    amounts, is_signed = _amounts(roles)
    units = (_UNIT.search(text) for each in figures for text in (each.name, each.description))
    unit = next((found[0] for found in units if found), "")
    states = [c.values for c in columns if set(words(c.name)) & {"status", "state", "info"}]
    lines, left_out = [], 0
    for row, number in enumerate(amounts):
        cells: dict[str, Any] = {role: column.values[row] or "" for role, column in roles.items()}
        is_settled = not any(str(state[row]).lower() in _UNSETTLED for state in states)
        if number and cells["date"] and is_settled:
            texts = (str(cells.get(role, "")) for role in ("payee", "description"))
            lines.append(Line(cells["date"], number, unit or cells.get("currency", ""), *texts))
        elif number or (number is None and cells["date"]):
            left_out += 1
    if not lines:
        raise BadInput("The file has no line with a date and an amount.", remedy="Export it again.")
    used = {column.name for column in (*figures, roles["date"])}
    warnings = [
        note.text
        for note in notes
        if note.weight != "info" and (used.intersection(note.columns) or not note.columns)
    ]
    if left_out:
        warnings.append(f"Left out {counted(left_out, 'line')}, pending or with no date or amount.")
    for fee in (c for c in columns if c.says("fee") and c.kind.is_number and any(c.values)):
        warnings.append(f"The column {fee.name!r} was not booked. Do the amounts include it?")
    balances = [c for c in columns if c.says("balance") and c.kind.is_number and all(c.values[:2])]
    for balance in balances[:1] if len(lines) > 2 else ():
        if not any(explains([a and a * sign for a in amounts], balance.values) for sign in (1, -1)):
            warnings.append(f"The amounts do not add up to the changes in {balance.name!r}.")
    if lines[0].date > lines[-1].date:
        lines.reverse()
    names = {role: column.name for role, column in roles.items()}
    return BankStatement(
        tuple(sorted(lines, key=lambda x: x.date)), is_signed, names, tuple(warnings)
    )


def _amounts(roles: Mapping[str, BankColumn]) -> tuple[list[Decimal | None], bool]:
    """Return each row's amount, and whether the file has said that money out is negative."""
    if "amount" not in roles:
        sides = [(roles[r], sign) for r, sign in (("debit", -1), ("credit", 1)) if r in roles]
        signed = [[v and v * sign * _usual_sign(c) for v in c.values] for c, sign in sides]
        cells = ([v for v in row if v is not None] for row in zip(*signed, strict=True))
        return [sum(row, Decimal(0)) if row else None for row in cells], True
    amount, direction = roles["amount"], roles.get("direction")
    # One letter on every line, such as C, may as well mean "cleared".
    is_vague = direction and len(set(direction.values)) == len(str(direction.values[0])) == 1
    if direction is None or is_vague or min(amount.filled, default=0) < 0:
        return list(amount.values), False
    amounts = []
    for number, mark in zip(amount.values, direction.values, strict=True):
        if number and mark and goes_out(mark) is None:
            raise BadInput(
                f"{mark!r} in {direction.name!r} does not say which way the money went.",
                remedy="Replace it in the file with D for money out, or C for money in.",
            )
        # Where only one way is marked, a line without a mark goes the other.
        is_out = goes_out(mark) if mark else not goes_out(direction.filled[0])
        amounts.append(number and (-number if is_out else number))
    return amounts, True


def _usual_sign(column: BankColumn) -> int:
    """Some banks write debits with a minus. Whatever goes against the habit is a reversal."""
    return -1 if sum(value < 0 for value in column.filled) * 2 > len(column.filled) else 1
