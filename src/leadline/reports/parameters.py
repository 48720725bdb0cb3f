"""Date parameters: a period in words, and the days that a query takes from it."""

import re
from collections.abc import Mapping
from datetime import date, timedelta

from leadline.core.errors import BadInput
from leadline.core.periods import LITERAL_DATE, mentioned_periods, read_period

_TOKEN = re.compile(
    r"""(?P<text>'(?:[^']|'')*')|"[^"]*"|`[^`]*`|--.*|/\*[\s\S]*?\*/|(?<![:\w]):(?P<name>\w+)"""
)


def dates_of(parameters: Mapping[str, str], today: date) -> dict[str, str]:
    """Give `NAME_start`, `NAME_end` (the day after its last), `NAME_last_day` and `NAME_month`."""
    dates: dict[str, str] = {}
    for name, phrase in parameters.items():
        period = read_period(phrase, today)
        if not (period and period.start and period.end):
            raise BadInput(
                f"The parameter {name} is not a period with two ends: {phrase!r}.",
                remedy="Write one such as last month, Q1 2026, 2026-03 or last 30 days.",
            )
        last = period.end - timedelta(1)
        days = {"start": period.start, "end": period.end, "last_day": last}
        dates |= {f"{name}_{part}": str(day) for part, day in days.items()}
        dates[f"{name}_month"] = str(period.start)[:7]
    return dates


def bound(sql: str, dates: Mapping[str, str]) -> str:
    """Put each date where its `:name` stands, outside texts, names and comments."""
    return _TOKEN.sub(lambda t: f"'{dates[t['name']]}'" if t["name"] in dates else t[0], sql)


def unbound(sql: str) -> list[str]:
    return [f":{token['name']}" for token in _TOKEN.finditer(sql) if token["name"]]


def parameterised(sql: str, question: str, asked_on: date) -> tuple[str, dict[str, str]]:
    """Turn the dates of "last month" back into parameters, if all of a query's dates are such."""
    phrases = [each.lower() for each in mentioned_periods(question, asked_on)]
    moving = {re.sub(r"\W+", "_", each): each for each in phrases if not LITERAL_DATE.search(each)}
    names: dict[str, str] = {}
    for name, phrase in moving.items():
        period = read_period(phrase, asked_on)
        is_relative = period != read_period(phrase, asked_on + timedelta(400)) and not _is_named(
            phrase
        )
        if period and period.start and period.end and is_relative:
            names = {
                day: key for key, day in reversed(dates_of({name: phrase}, asked_on).items())
            } | names

    def replaced(token: re.Match[str]) -> str:
        return f":{names[day]}" if (day := (token["text"] or "")[1:-1]) in names else token[0]

    changed = _TOKEN.sub(replaced, sql)
    if changed == sql or LITERAL_DATE.search(changed):
        return sql, {}
    return changed, {name: phrase for name, phrase in moving.items() if f":{name}_" in changed}


def _is_named(phrase: str) -> bool:
    """A month or a quarter without its year is read afresh each year, but was meant as one."""
    return not re.search(r"last|past|previous|this|current|next|day|date|ytd", phrase)
