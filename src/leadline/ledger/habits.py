"""Drafting an entry without a model, from the words of a sentence and the ledger's history."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from decimal import Decimal

from leadline.core.errors import BadInput
from leadline.core.matching import is_filler, link_values, singular, words
from leadline.core.text import spaced_at_humps
from leadline.ledger import sentence
from leadline.ledger.books import Habit, LedgerHistory

FUNDS = ("Assets", "Liabilities")
CATEGORIES = ("Expenses", "Income")
# Everyday words, and what a ledger is likely to call their account, the likeliest first.
_KINDS = {
    "lunch dinner breakfast brunch meal pizza": "restaurant dining eating food",
    "coffee cafe latte espresso": "coffee cafe restaurant food",
    "grocery supermarket": "grocery food",
    "uber cab taxi": "taxi transport",
    "bus train tram metro subway": "transit transport",
    "petrol gas diesel fuel": "fuel gas car",
    "paycheck wage": "salary",
    "bank debit transfer": "checking current bank",
    "card credit visa mastercard": "credit card",
    "cash": "wallet",
}
_NAME = r"(?P<name>[^,;]+?)(?= (?:at|by|for|from|in|into|on|to|using|via|with)\b|\s*[,;]|\s*$)"
_MEANS = re.compile(rf"\b(?:paid )?(?P<way>by|with|via|using|in|on|from|into|to) {_NAME}", re.I)
_PLACE = re.compile(rf"\b(?:at |(?:from|to) (?=[A-Z])){_NAME}")
_TAG = re.compile(r"(?<!\S)[#^][A-Za-z0-9_/-]+")
_DANGLING = re.compile(
    r"^\W*(?:(?:I |we )?(?:paid|spent)\W*,\W*)?(?:on|for) |\b(?:for|of|on|paid|spent)\s*(?=,|$)",
    re.I,
)
_TRANSFER = re.compile(r"\b(?:pa(?:y|id) off|repa(?:y|id)|withdr[ae]w|top(?:ped)? up)", re.I)
_PAYING = re.compile(r"^\W*(?:I |we )?(?:paid|spent|bought)\b(?! by)", re.I)
_EARNING = re.compile(r"\b(?:received|earned|sold|got paid)\b", re.I)
_REFUND = re.compile(r"\brefund", re.I)
_SALE = re.compile(r"\bsold\b(?![ -]out)", re.I)


def draft(text: str, history: LedgerHistory, today: date) -> str:
    """Write a transaction of two postings. Raises BadInput, saying what to add to the sentence."""
    tags = _TAG.findall(text)
    read = sentence.read(_TAG.sub("", text), today, history.currencies)
    if read.number < 0:
        raise BadInput(
            "A negative amount could be a payment or a refund.",
            remedy='Leave out the sign, and say "refund" if the money came back.',
        )
    funds, rest = _take_funds(read.rest, history)
    payee, rest = _take_payee(rest, history)
    debit, credit = _accounts(rest, payee, funds, history)
    currency = read.currency or _usual_currency({debit, credit}, history)
    narration = " ".join(_DANGLING.sub("", rest).replace(",", " ").split()).rstrip(".")
    texts = (payee, narration[:1].upper() + narration[1:])
    return entry(f"{read.date} *", texts, (debit, credit), read.number, currency, tags=tags)


def entry(
    start: str,
    texts: tuple[str, str],
    accounts: tuple[str, str],
    number: Decimal,
    currency: str,
    *,
    tags: Sequence[str] = (),
    metadata: str = "",
) -> str:
    """Lay out a date and flag, a payee and narration, and `number` going to the first account."""
    width, digits = max(map(len, accounts)), len(f"{abs(number):f}") + 1
    first, second = (
        f"  {account:{width}}  {amount:{digits}f} {currency}"
        for account, amount in zip(accounts, (number, -number), strict=True)
    )
    heading = " ".join([start, *map(_quoted, texts if texts[0] else texts[1:]), *tags])
    return "\n".join(filter(None, (heading, first, metadata and f"    {metadata}", second)))


def suggested(text: str, accounts: Collection[str], history: LedgerHistory) -> str | None:
    """Find the account that the words of a text name, or imply."""
    asked = _stems(text)
    return _named(asked, accounts, history) or _implied(asked, accounts, history)


def alike(text: str, history: LedgerHistory) -> list[Habit]:
    """List the kinds of transaction that share words with a sentence, the likest first."""
    asked = _stems(text)

    def likeness(habit: Habit) -> int:
        return len(asked & _stems(f"{habit.payee} {habit.narration} {habit.debit}"))

    return sorted(filter(likeness, history.habits), key=likeness, reverse=True)


def likely_accounts(text: str, history: LedgerHistory) -> list[str]:
    """Rank the open accounts: those in the sentence or in its precedents, then the busiest."""
    asked = _stems(text)
    precedents = {name for habit in alike(text, history)[:10] for name in habit.accounts}
    uses: Counter[str] = Counter()
    for habit in history.habits:
        uses.update(dict.fromkeys(habit.accounts, habit.count))
    return sorted(
        history.accounts,
        key=lambda name: (len(asked & _stems(name)) + (name in precedents), uses[name]),
        reverse=True,
    )


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _stems(text: str) -> set[str]:
    spaced = spaced_at_humps(text)
    return {singular(word) for word in words(f"{text} {spaced}") if not is_filler(word)}


def _commonest(weighted: Iterable[tuple[str, int]]) -> str | None:
    counts: Counter[str] = Counter()
    for name, count in weighted:
        counts[name] += count
    return max(counts, key=counts.__getitem__, default=None)


def _usual(habits: Iterable[Habit], among: Collection[str]) -> str | None:
    return _commonest(
        (name, habit.count) for habit in habits for name in habit.accounts if name in among
    )


def _named(asked: set[str], accounts: Collection[str], history: LedgerHistory) -> str | None:
    """Find the account with the most of these words in its name; of several, the most used."""
    scores = {name: len(asked & _stems(name.partition(":")[2])) for name in accounts}
    best = [name for name, score in scores.items() if score and score == max(scores.values())]
    return _usual(history.habits, best) or min(best, key=len, default=None)


def _implied(asked: set[str], accounts: Collection[str], history: LedgerHistory) -> str | None:
    meant = (
        word
        for kind, names in _KINDS.items()
        if asked & set(kind.split())
        for word in names.split()
    )
    for word in meant:
        # Only the last part counts: a taxi is transport, but it is not Transport:Tram.
        fitting = [name for name in accounts if word in _stems(name.rpartition(":")[2])]
        if fitting:
            return _named({word}, fitting, history)
    return None


def _funds_named(asked: set[str], history: LedgerHistory) -> str | None:
    accounts = history.of_type(FUNDS)
    debts = history.of_type(["Liabilities"]) if "card" in asked else []
    return (
        _named(asked, accounts, history)
        or _implied(asked, accounts, history)
        or _usual(history.habits, debts)
    )


def _take_funds(text: str, history: LedgerHistory) -> tuple[dict[str, str], str]:
    """Find phrases such as "by card", and the accounts that the money comes from or goes to."""
    accounts = history.of_type(FUNDS)
    payees = {habit.payee.casefold() for habit in history.habits}
    found: dict[str, str] = {}

    def take(match: re.Match[str]) -> str:
        asked, way = _stems(match["name"]), match["way"].lower()
        account = _funds_named(asked, history)
        if not account and (way == "by" or asked & {"card", "cash"}):
            raise BadInput(
                f"No open account matches {match[0]!r}.",
                remedy=f'Name one, as in "from {next(iter(accounts), "Assets:Cash")}".',
            )
        if not account or (way in {"from", "to"} and match["name"].casefold() in payees):
            return match[0]
        found["to" if way in {"to", "into"} else "from"] = account
        return ","

    # A clause such as "cash", standing alone, names the means too.
    text = re.sub(r"(?<=,)\s*(?=(?:credit |debit )?(?:card|cash)\s*(?:,|$))", " by ", text)
    return found, _MEANS.sub(take, text)


def _take_payee(text: str, history: LedgerHistory) -> tuple[str, str]:
    payees = list(dict.fromkeys(habit.payee for habit in history.habits if habit.payee))
    if place := _PLACE.search(text):
        known = link_values(place["name"], payees)
        return next(iter(known), place["name"].rstrip(".")), text.replace(place[0], ",", 1)
    return next(iter(link_values(text, payees)), ""), text


def _accounts(
    text: str, payee: str, funds: dict[str, str], history: LedgerHistory
) -> tuple[str, str]:
    """Choose the account that receives the amount, and the one that gives it."""
    if len(funds) == 2:
        return funds["to"], funds["from"]
    if category := _category(text, payee, history):
        paying = next(iter(funds.values()), None) or _usual_funds(category, payee, history)
        is_incoming = _is_incoming(text, category, history)
        return (paying, category) if is_incoming else (category, paying)
    # What is left may be a transfer, as in "paid off the card from checking".
    if _TRANSFER.search(text) and "from" in funds:
        receiving = _funds_named(_stems(text), history)
        if receiving and receiving != funds["from"]:
            return receiving, funds["from"]
    example = _usual(history.habits, history.of_type(CATEGORIES)) or "Expenses:Food"
    raise BadInput(
        "Neither the sentence nor the ledger's history shows which account this belongs to.",
        remedy=f"Name it in the sentence, as in {example}, or choose a larger --model.",
    )


def _is_incoming(text: str, category: str, history: LedgerHistory) -> bool:
    if history.accounts[category] != "Income":
        return bool(_REFUND.search(text) or _SALE.search(text))
    if _EARNING.search(text):
        return True
    # Refunded income goes back to its payer, but a tax refund may be a kind of income.
    return not _REFUND.search(text) or "refund" in _stems(category)


def _category(text: str, payee: str, history: LedgerHistory) -> str | None:
    """Of Expenses:Rent and Income:Rent, the verb says which is meant."""
    accounts = history.of_type(CATEGORIES)
    if spelled := [word[0] for word in re.finditer(r"[\w:-]+", text) if word[0] in accounts]:
        return spelled[0]
    if _PAYING.search(text):
        return _likeliest(text, payee, history.of_type(["Expenses"]), history)
    earnings = history.of_type(["Income"]) if _EARNING.search(text) else []
    return _likeliest(text, payee, earnings, history) or _likeliest(text, payee, accounts, history)


def _likeliest(
    text: str, payee: str, accounts: Collection[str], history: LedgerHistory
) -> str | None:
    asked = _stems(text) - {"paid", "bought", "spent", "refund"}
    with_payee = [habit for habit in history.habits if payee and habit.payee == payee]
    of_payee = [name for name in accounts if any(name in habit.accounts for habit in with_payee)]
    described = [habit for habit in history.habits if asked & _stems(habit.narration)]
    return (
        _named(asked, of_payee, history)
        or _named(asked, accounts, history)
        or _usual((habit for habit in described if habit.payee == payee), of_payee)
        or _usual(with_payee, accounts)
        or _usual(described, accounts)
        or _implied(asked, accounts, history)
    )


def _usual_funds(category: str, payee: str, history: LedgerHistory) -> str:
    accounts = history.of_type(FUNDS)
    same = [habit for habit in history.habits if category in habit.accounts]
    usual = (
        _usual((habit for habit in same if habit.payee == payee), accounts)
        or _usual(same, accounts)
        or _usual(history.habits, accounts)
    )
    if not usual:
        raise BadInput("The sentence does not say how it was paid.", remedy='Add "by card", say.')
    return usual


def _usual_currency(accounts: set[str], history: LedgerHistory) -> str:
    used = [habit for habit in history.habits if accounts.issuperset(habit.accounts)]
    usual = _commonest((habit.currency, habit.count) for habit in used or history.habits)
    if not usual:
        raise BadInput("The amount has no currency.", remedy='Write it as in "14.50 EUR".')
    return usual
