"""Trying out an entry against the whole ledger, in memory."""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from beancount.core import data, getters
from beancount.parser import parser

from leadline.core.errors import BadInput, InvalidQuery, Refused
from leadline.sources.ledger import files
from leadline.sources.ledger.messages import Addition
from leadline.sources.ledger.worker.loading import Ledger, load_with, message_of

_DUPLICATE_DAYS = 3
_SHOWN = 3
_DIRECTIVE = re.compile(
    r"(plugin|include|option|pushtag|poptag|pushmeta|popmeta)\b|[\d/-]+\s*"
    r"(open|close|balance|pad|price|note|event|document|commodity|custom|query)\b"
)
_TRANSACTION_LINE = re.compile(r"\d{4}[-/]\d|[ \t;]|$")


def rehearse(ledger: Ledger, entry: str, into: Path, opening: str) -> Addition:
    path = next((file for file in ledger.files if file.resolve() == into.resolve()), None)
    if path is None:
        raise BadInput(
            f"{into} is not part of {ledger.version.main.name}.",
            remedy="Name the ledger's main file, or one that it includes.",
        )
    lines = [line.rstrip() for line in entry.strip().replace("\r\n", "\n").split("\n")]
    _screen(lines)
    before = files.read(path)
    added = _spaced(before, [opening, "", *lines] if opening else lines)
    trial = load_with(ledger.version, {path: before + added})

    first_line = (before + added).count(b"\n") - len(lines) + 1
    drafts = [
        transaction
        for transaction in trial.of_type(data.Transaction)
        if transaction.meta.get("filename") == str(path)
        and transaction.meta.get("lineno", 0) >= first_line
    ]
    _require_known_accounts(ledger, drafts, opening)
    _require_no_new_errors(ledger, trial, str(path), first_line, several=len(drafts) > 1)
    if not drafts or any(len(draft.postings) < 2 for draft in drafts):
        raise _mistake(
            "The entry does not load as a transaction with two or more postings.",
            "Give it a dated first line, then one indented line for each account.",
        )
    warnings = (
        *_duplicates(ledger, drafts),
        *_new_currencies(ledger, drafts),
        *_changed_padding(ledger, trial),
    )
    return Addition(ledger.version, path, before, added, warnings)


def _mistake(problem: str, remedy: str) -> InvalidQuery:
    return InvalidQuery(problem, rule="ledger-entry", remedy=remedy)


def _screen(lines: Sequence[str]) -> None:
    """Pass nothing but transactions: to load `plugin` would run code, and `include` read files."""
    text = "\n".join(lines) + "\n"
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", text):
        raise _mistake("The entry holds a control character.", "Write it as plain text.")
    entries, _, options = parser.parse_string(text)
    if (
        any(_DIRECTIVE.match(line) for line in lines)
        or options["plugin"]
        or options["include"]
        or not all(isinstance(entry, data.Transaction) for entry in entries)
    ):
        raise Refused(
            "Only transactions can be added.",
            rule="transactions-only",
            remedy="Write any other directive into the ledger with an editor.",
        )
    for number, line in enumerate(lines, 1):
        if not _TRANSACTION_LINE.match(line):
            raise _mistake(
                f"Line {number} of the entry: syntax error.",
                "Start a transaction with its date, as YYYY-MM-DD, and indent its postings.",
            )


def _spaced(before: bytes, lines: Sequence[str]) -> bytes:
    """Lay the lines out after one blank line, with the line ends that the file mostly has."""
    end = b"\r\n" if before.count(b"\r\n") * 2 > before.count(b"\n") else b"\n"
    ends_present = before[len(before.rstrip(b"\r\n")) :].count(b"\n")
    gap = end * max(0, 2 - ends_present) if before else b""
    return gap + b"".join(line.encode() + end for line in lines)


def _require_known_accounts(ledger: Ledger, drafts: Sequence[Any], opening: str) -> None:
    """Checked apart from loading, where a plugin may open any account that it meets."""
    known = sorted(entry.account for entry in ledger.of_type(data.Open))
    for name in sorted(getters.get_accounts(drafts).difference(known, opening.split())):
        nearest = ", ".join(get_close_matches(name, known, n=_SHOWN, cutoff=0))
        raise _mistake(f"The ledger has no account {name}.", f"Use an existing one: {nearest}.")


def _require_no_new_errors(
    ledger: Ledger, trial: Ledger, path: str, first_line: int, *, several: bool
) -> None:
    def identity(error: Any) -> tuple[str, type]:
        # Not the message: an assertion that already fails may now fail by another amount.
        return ledger.place(error.source), type(error)

    def told(error: Any) -> str:
        source = error.source or {}
        if source.get("filename") == path and source["lineno"] >= first_line:
            if several and isinstance(entry := error.entry, data.Transaction):
                return f"The entry of {entry.date}, {entry.narration!r}: {message_of(error)}."
            return f"Line {source['lineno'] - first_line + 1} of the entry: {message_of(error)}."
        return f"It would break {ledger.place(source)}: {message_of(error)}."

    known = set(map(identity, ledger.errors))
    new = [error for error in trial.errors if identity(error) not in known]
    if not new:
        return
    remedy = "Correct the entry. Its amounts must sum to zero; one amount may be left out."
    if several:
        remedy = "Check their accounts, currencies and dates."
    if all(isinstance(error.entry, data.Balance | data.Pad) for error in new):
        remedy = (
            "That assertion already accounts for everything before it. Check the date and the "
            "account, and whether the entry is in the ledger already."
        )
    raise _mistake(" ".join(map(told, new[:_SHOWN])), remedy)


def _duplicates(ledger: Ledger, drafts: Sequence[Any]) -> list[str]:
    booked = defaultdict(list)
    for old in ledger.of_type(data.Transaction):
        for posting in old.postings:
            booked[posting.account, posting.units].append(old)
    alike = {
        id(old): old
        for draft in drafts
        for posting in draft.postings
        for old in booked[posting.account, posting.units]
        if abs((old.date - draft.date).days) <= _DUPLICATE_DAYS
    }
    return [
        f"This may be a duplicate of {ledger.place(old.meta)}: {old.date} "
        f"{' '.join(filter(None, (old.payee, old.narration)))!r}, with the same amount and account."
        for old in list(alike.values())[:_SHOWN]
    ]


def _new_currencies(ledger: Ledger, drafts: Sequence[Any]) -> list[str]:
    """Beancount takes any capitals for a currency, even a slip such as EUT."""

    def held(transactions: Sequence[Any]) -> set[str]:
        postings = (posting for each in transactions for posting in each.postings)
        return {getattr(posting.units, "currency", "") for posting in postings}

    used = held(ledger.of_type(data.Transaction))
    return [
        f"No earlier transaction holds the currency {currency}."
        for currency in (sorted(held(drafts) - used) if used else ())
    ]


def _changed_padding(ledger: Ledger, trial: Ledger) -> list[str]:
    def padding(of: Ledger) -> set[tuple[str, Any]]:
        return {
            (of.place(entry.meta), entry.postings[0].units)
            for entry in of.of_type(data.Transaction)
            if entry.flag == "P" and entry.postings
        }

    return [
        f"The pad at {place} absorbs this entry, so the padded account's balance will not change."
        for place in sorted({place for place, _ in padding(trial) - padding(ledger)})
    ]
