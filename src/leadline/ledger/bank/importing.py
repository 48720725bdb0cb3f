"""Drafts an entry for each line of a statement that the ledger does not yet hold."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from difflib import get_close_matches
from typing import Literal

from leadline.core.errors import BadInput
from leadline.core.wording import counted
from leadline.ledger import habits, sentence
from leadline.ledger.bank.matching import match
from leadline.ledger.bank.precedents import Precedents
from leadline.ledger.bank.statement import BankStatement, Line
from leadline.ledger.books import BANK_DATE, Books, LedgerHistory, Posting

_CATCH_ALL = ("uncategorized", "uncategorised", "unknown", "unsorted", "suspense")
_SHOWN = 10


@dataclass(frozen=True, slots=True)
class ImportOptions:
    account: str = ""
    """The statement's account, or the end of its name."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The name of a column by its role, one of `columns.ROLES`."""
    table: str = ""
    currency: str = ""
    spending: Literal["negative", "positive"] | None = None
    """The sign of money out, in a single column of amounts."""
    days: int = 5
    """By how many days the bank's date may differ from that of an entry already booked."""


@dataclass(frozen=True, slots=True)
class Imported:
    entries: str
    opening: str
    """An `open` directive, if the entries need an account for what no habit explains."""
    summary: str
    warnings: tuple[str, ...]


def draft_import(statement: BankStatement, books: Books, options: ImportOptions) -> Imported:
    first, last = statement.lines[0].date, statement.lines[-1].date
    history = books.history(last)
    known = tuple(h for h in history.habits if not any(map(_is_catch_all, h.accounts)))
    importer = _Importer(replace(history, habits=known), books.funds(), statement, options)
    account = importer.account()
    lines = importer.lines(account, importer.sign(account))
    booked = importer.booked(lines, account)
    new = [line for position, line in enumerate(lines) if position not in booked]
    root = next(iter(history.of_type(["Expenses"])), "Expenses").partition(":")[0]
    catch_all = next(filter(_is_catch_all, history.accounts), f"{root}:Uncategorized")
    guesses = [importer.other_account(line, account) for line in new]
    entries = [
        habits.entry(
            f"{line.date} {'*' if is_sure else '!'}",
            (importer.precedents.payee(line) or line.payee, line.description),
            (account, other or catch_all),
            line.number,
            line.currency,
            metadata=f"{BANK_DATE}: {line.date}",
        )
        for line, (other, is_sure) in zip(new, guesses, strict=True)
    ]
    warnings = [*statement.warnings, *_shifted(lines, booked)]
    if unsure := sum(not is_sure for _, is_sure in guesses):
        warnings.append(f"No habit explains {counted(unsure, 'line')}: check those flagged with !.")
    must_open = catch_all not in history.accounts and not all(other for other, _ in guesses)
    used = ", ".join(f"{role} from {name!r}" for role, name in sorted(statement.columns.items()))
    return Imported(
        "\n\n".join(entries),
        # Early enough for an older statement too.
        f"{min(first, date(1970, 1, 1))} open {catch_all}" if must_open else "",
        f"{counted(len(lines), 'line')} for {account}, {first} to {last}: {len(booked):,} already "
        f"booked, {len(new):,} new. Took the {used}.",
        tuple(warnings),
    )


class _Importer:
    def __init__(
        self,
        history: LedgerHistory,
        postings: Mapping[str, Sequence[Posting]],
        statement: BankStatement,
        options: ImportOptions,
    ) -> None:
        self._history, self._postings = history, postings
        self._statement, self._options = statement, options
        self.precedents = Precedents(history.habits, statement.lines)
        self._signs: tuple[int, ...] = (1,) if statement.is_signed else (1, -1)
        if options.spending and not statement.is_signed:
            self._signs = (1 if options.spending == "negative" else -1,)

    def account(self) -> str:
        """Take the account that is named, the only one, or the one that has booked these lines."""
        accounts = self._history.of_type(habits.FUNDS)
        if wanted := self._options.account.casefold():
            fitting = [name for name in accounts if f":{name.casefold()}".endswith(f":{wanted}")]
            if len(fitting) == 1:
                return fitting[0]
            near = fitting or get_close_matches(self._options.account, accounts, cutoff=0)
            raise BadInput(
                f"{self._options.account!r} is not one open account for assets or liabilities.",
                remedy=f"Use one of: {', '.join(near)}.",
            )
        found = Counter(
            {name: max(self._matches(name, s) for s in self._signs) for name in accounts}
        )
        (best, most), (_, second), *_ = (*found.most_common(2), ("", 0), ("", 0))
        # A transfer matches on both its accounts, and one amount may match by chance.
        if len(accounts) == 1 or most > 2 * second + 1:
            return best
        likeliest = ", ".join(name for name, _ in found.most_common(_SHOWN))
        raise BadInput(
            "It is unclear which account this statement is for.",
            remedy=f"Name it with --account, as one of: {likeliest}.",
        )

    def sign(self, account: str) -> int:
        """Banks mostly write money out with a minus, and card issuers mostly without."""
        if len(self._signs) == 1:
            return self._signs[0]
        as_is, negated = (self._agreement(account, sign) for sign in (1, -1))
        numbers = [line.number for line in self._statement.lines]
        is_asset = self._history.accounts[account] == "Assets"
        looks_usual = sum(n < 0 for n in numbers) * 2 > len(numbers) or (
            is_asset and min(numbers) < 0
        )
        if as_is > 2 * negated or (looks_usual and as_is >= negated):
            return 1
        if negated > 2 * as_is + 1:
            return -1
        raise BadInput(
            "It is unclear whether a positive amount is money in or money out.",
            remedy="Say how the file writes money out: --spending negative or --spending positive.",
        )

    def lines(self, account: str, sign: int) -> list[Line]:
        """Restate the lines as postings to the account."""
        held = Counter(posting.currency for posting in self._postings.get(account, ()))
        usual = [*(code for code, _ in held.most_common()), *sorted(self._history.currencies)]
        lines = []
        for line in self._statement.lines:
            written = self._options.currency.upper() or line.currency
            currency = sentence.currency_meant(written, usual) if written else ""
            if len(currency) < len("EUR") or not currency.isalnum():  # As "kr" is no code.
                currency = next(iter(usual), "")
            lines.append(replace(line, number=sign * line.number, currency=currency))
        return lines

    def booked(self, lines: Sequence[Line], account: str) -> dict[int, Posting]:
        postings = self._postings.get(account, ())
        return match(lines, postings, self._options.days, self.precedents.payee)

    def other_account(self, line: Line, account: str) -> tuple[str | None, bool]:
        """Choose the entry's second account, and say whether a habit vouches for it."""
        votes: Counter[tuple[bool, str]] = Counter()
        for habit in self.precedents.of(line):
            others = [name for name in habit.accounts if name != account]
            categories = [n for n in others if self._history.accounts.get(n) in habits.CATEGORIES]
            for name in others if len(others) == 1 else categories:
                if name in self._history.accounts:
                    votes[(name == habit.debit) == (line.number < 0), name] += habit.count
        if not votes:
            kind = "Expenses" if line.number < 0 else "Income"
            return habits.suggested(line.text, self._history.of_type([kind]), self._history), False
        # Money that goes the other way than ever before is a refund.
        best = max(votes, key=lambda vote: (vote[0], votes[vote]))
        rivals = sum(count for vote, count in votes.items() if vote[0] == best[0])
        return best[1], votes[best] * 3 > rivals * 2

    def _matches(self, account: str, sign: int) -> int:
        return len(self.booked(self.lines(account, sign), account))

    def _agreement(self, account: str, sign: int) -> int:
        """Count the lines that are booked with this sign, or that go the way of their habit."""
        count = self._matches(account, sign)
        for line in self._statement.lines:
            for habit in self.precedents.of(line)[:1]:
                goes_out = self._history.accounts.get(habit.debit) == "Expenses"
                comes_in = self._history.accounts.get(habit.credit) == "Income"
                count += goes_out if sign * line.number < 0 else comes_in
        return count


def _is_catch_all(account: str) -> bool:
    return account.rpartition(":")[2].casefold() in _CATCH_ALL


def _shifted(lines: Sequence[Line], booked: Mapping[int, Posting]) -> list[str]:
    """List the lines that were left out on the strength of an entry of another day."""
    told = [
        f"Left out {line.date} {line.text[:40]!r}, {line.number} {line.currency}: it seems to be "
        f"the entry of {posting.date} at {posting.location}."
        for position, posting in sorted(booked.items())
        if (line := lines[position]).date != (posting.bank_date or posting.date)
    ]
    if len(told) > _SHOWN:
        told[_SHOWN:] = [f"Left out {len(told) - _SHOWN:,} more like these. --days 0 keeps them."]
    return told
