"""Says which column of a bank's export is which, by its heading and by what it holds."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from leadline.core.errors import BadInput
from leadline.core.kinds import ColumnKind
from leadline.core.matching import words
from leadline.core.notes import Note
from leadline.sources.files.numbers import CURRENCY

ROLES = ("date", "amount", "debit", "credit", "direction", "currency", "payee", "description")

# These are searched for in a heading's words, which have neither case nor accents.
_HEADINGS = {
    "date": r"date|datum|fecha|\bdata\b|\bdato|tag\b|paiva|created|time|дата|日",
    "value date": r"valu[et]|valeur|valor|wertstell|rente|interest|erteknap",
    "amount": r"amount|betrag|umsatz|bedrag|montant|import[eo]|valor|belo[pb]|beløp|kwota|castka"
    r"|osszeg|summa|\bsuma\b|tutar|\bvalue\b|сумма|金",
    "debit": r"deb[ie]t|withdraw|\b(paid|money) out\b|outflow|\bout\b|\bsoll\b|belastung|ausgang"
    r"|\baf\b|cargo|addebit|uscit|uttag|obciazen|расход|支 出|出 金",
    "credit": r"credit|kredit|deposit|\b(paid|money) in\b|inflow|^in$|haben|gutschrift|eingang"
    r"|\bbij\b|abono|entrat|insattning|uznani|приход|收 入|入 金",
    "balance": r"balance|\bbal\b|saldo|solde|kontostand|egyenleg|zustatek|остаток|余 额|残 高",
    "currency": r"currency|\bccy\b|wa?e?hrung|\bmunt|devise|moneda|moeda|divisa|waluta",
    "foreign": r"origin|local|foreign|fremd|puvodn|\brate\b|kurs|koers|\bfee",
    "payee": r"payee|merchant|counterparty|beneficia|empfanger|beg(u|ue)nstigt|auftraggeber\b"
    r"|naam tegenpartij|handelaar|partner neve|partnername|nazev protiuctu|odbiorca",
    "name": r"\b(name|naam)\b",
    "fee": r"^(fees?|gebuhr|poplatek)$",
    "description": r"descri|detail|memo|narrati|particular|text|zweck|omschrijving|mededeling"
    r"|libelle|concepto|causale|historico|opis|tytu|zprava|kozlemeny|message|описание|摘 要",
}
_OUT = frozenset({"d", "dr", "db", "debit", "debet", "dbit", "s", "soll", "af", "out", "outflow"})
_IN = frozenset({"c", "cr", "credit", "crdt", "h", "haben", "bij", "in", "inflow"})
_UNREAD_FIGURES = ("ambiguous_number", "mixed_units", "credit_signs")
_CURRENCY = re.compile(CURRENCY)
_WORD = re.compile(r"[^\W\d]{3}")


@dataclass(frozen=True, slots=True)
class BankColumn:
    name: str
    kind: ColumnKind
    values: Sequence[Any]
    description: str = ""
    notes: Sequence[Note] = ()

    @property
    def filled(self) -> list[Any]:
        return [value for value in self.values if value not in (None, "")]

    def says(self, meaning: str) -> bool:
        return bool(re.search(_HEADINGS[meaning], " ".join(words(self.name))))


def assign(columns: Sequence[BankColumn], named: Mapping[str, str]) -> dict[str, BankColumn]:
    """Give each role its column, if it has one. Raises BadInput rather than guess at a figure."""
    roles = {role: _find(columns, role, name) for role, name in named.items()}
    free = [column for column in columns if column.name not in {c.name for c in roles.values()}]
    roles["date"] = roles.get("date") or _date(free)
    if not roles.keys() & {"amount", "debit", "credit"}:
        roles |= _figures([column for column in free if column is not roles["date"]])
    for role in roles.keys() & {"date", "amount", "debit", "credit"}:
        _require_readable(roles[role], role)
    taken = {column.name for column in roles.values()}
    texts = [c for c in free if c.kind is ColumnKind.TEXT and c.filled and c.name not in taken]
    if any(c.says("payee") and c.says("name") for c in columns):
        # Beside the counterparty's name, a bare name is the holder's.
        texts = [c for c in texts if not _is_bare_name(c)]
    return {**_texts(texts), **roles}


def goes_out(direction: object) -> bool | None:
    """Read a mark such as `DR` or `Af`."""
    mark = "".join(words(str(direction)))
    return True if mark in _OUT else False if mark in _IN else None


def explains(amounts: Sequence[Decimal | None], balances: Sequence[Decimal | None]) -> bool:
    """Whether most changes of a running balance are these amounts, oldest or newest first."""
    rows = list(zip(amounts, balances, strict=True))
    steps = [
        new - old in (later, -(earlier or 0))
        for (earlier, old), (later, new) in itertools.pairwise(rows)
        if old is not None and new is not None
    ]
    return sum(steps) * 2 > len(steps)


def _find(columns: Sequence[BankColumn], role: str, name: str) -> BankColumn:
    if role not in ROLES:
        raise BadInput(f"A column cannot be the {role!r}.", remedy=f"Use {', '.join(ROLES)}.")
    for column in columns:
        if column.name.casefold() == name.strip().casefold():
            return column
    raise BadInput(f"The file has no column {name!r}.", remedy=f"It has {_listed(columns)}.")


def _date(columns: Sequence[BankColumn]) -> BankColumn:
    """Of several, which differ by days, take the fullest that is not the day of interest."""
    dated = [column for column in columns if column.kind.has_date]
    unread = [c for c in columns if any("date" in note.kind for note in c.notes)]
    if dated:
        return max(dated, key=lambda column: (len(column.filled), not column.says("value date")))
    for column in (*unread, *(column for column in columns if column.says("date"))):
        return column
    raise _unknown("dates", columns, "date")


def _figures(columns: Sequence[BankColumn]) -> dict[str, BankColumn]:
    usable = [c for c in columns if not (c.kind.has_date or c.says("balance") or c.says("date"))]
    # Figures that the reader left as text come with a note that says why.
    usable = [c for c in usable if c.kind.is_number or not c.filled or _is_unread(c)]
    debits, credits, amounts = (list[BankColumn]() for _ in range(3))
    for column in usable:
        if column.says("debit") != column.says("credit"):
            (debits if column.says("debit") else credits).append(column)
        elif column.filled and (column.says("amount") or column.says("debit")):
            amounts.append(column)
    if len(debits) == len(credits) == 1:
        return {"debit": debits[0], "credit": credits[0]}
    found = [c for c in amounts if not c.says("foreign")] or amounts or list(_like_money(usable))
    distinct = list({tuple(column.values): column for column in reversed(found)}.values())[::-1]
    if len(distinct) == 1 and not any(c.filled for c in (*debits, *credits) if not amounts):
        return {"amount": distinct[0]}
    raise _unknown("amounts", distinct if distinct[1:] else columns, "amount")


def _like_money(columns: Sequence[BankColumn]) -> Iterator[BankColumn]:
    """With no heading to go by: the columns with cents or a minus, but for a running balance."""
    numeric = [column for column in columns if column.kind.is_number and column.filled]
    for column in numeric:
        is_balance = any(explains(c.values, column.values) for c in numeric if c is not column)
        if not is_balance and (column.kind is not ColumnKind.INTEGER or min(column.filled) < 0):
            yield column
    yield from (column for column in columns if column not in numeric and column.filled)


def _require_readable(column: BankColumn, role: str) -> None:
    is_typed = column.kind.has_date if role == "date" else column.kind.is_number
    fatal = ("ambiguous",) if role == "date" else ("ambiguous", "unread")
    doubts = [note for note in column.notes if note.weight != "info"]
    if (column.filled and not is_typed) or any(note.kind.startswith(fatal) for note in doubts):
        wanted = "dates" if role == "date" else "amounts"
        raise BadInput(
            f"The column {column.name!r} cannot be read as {wanted}.",
            remedy=" ".join(note.text for note in doubts)
            or f"Name the right one with --column {role}=NAME.",
        )


def _texts(columns: Sequence[BankColumn]) -> dict[str, BankColumn]:
    def richness(column: BankColumn) -> int:
        return sum(len(set(_WORD.findall(value))) for value in set(column.filled))

    directions = [c for c in columns if all(goes_out(value) is not None for value in c.filled)]
    codes = [c for c in columns if all(map(_CURRENCY.fullmatch, c.filled)) or c.says("currency")]
    codes = [c for c in codes if all(len(value) <= len("USDT") for value in c.filled)]
    codes = [c for c in codes if not c.says("foreign") and len(c.filled) * 2 > len(c.values)]
    wordy = [c for c in columns if c not in (*directions, *codes) and richness(c)]
    wordy.sort(key=richness, reverse=True)
    payees = [c for c in wordy if c.says("payee") or _is_bare_name(c)]
    others = [column for column in wordy if column not in payees[:1]]
    found = {
        "direction": directions,
        "currency": codes,
        "payee": payees,
        "description": [c for c in others if c.says("description")] or ([] if payees else others),
    }
    return {role: fitting[0] for role, fitting in found.items() if fitting}


def _is_bare_name(column: BankColumn) -> bool:
    return column.says("name") and len(words(column.name)) == 1


def _is_unread(column: BankColumn) -> bool:
    return any(note.kind in _UNREAD_FIGURES for note in column.notes)


def _unknown(wanted: str, columns: Sequence[BankColumn], role: str) -> BadInput:
    remedy = f"Name it with --column {role}=NAME"
    if role == "amount":
        remedy += ", or two with --column debit=NAME --column credit=NAME"
    return BadInput(
        f"It is unclear which column holds the {wanted}: {_listed(columns)}.", remedy=f"{remedy}."
    )


def _listed(columns: Sequence[BankColumn]) -> str:
    return ", ".join(f"{c.name!r} (as in {str(c.filled[0])[:20]})" for c in columns if c.filled)
