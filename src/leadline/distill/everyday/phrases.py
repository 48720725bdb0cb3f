"""The parts that questions share: a choice of wording, and spans of time."""

import calendar
import random
import re
from dataclasses import dataclass

from leadline.distill.everyday.world import TODAY

_CHOICE = re.compile(r"\[([^\[\]]*)\]")


@dataclass(frozen=True, slots=True)
class Part:
    """Some words of a question, and the shorthand that they stand for."""

    words: str
    sql: str


def say(pattern: str, chance: random.Random) -> str:
    """Settle each `[this|that]` in a pattern, and tidy the spaces."""
    while _CHOICE.search(pattern):
        pattern = _CHOICE.sub(lambda choice: chance.choice(choice[1].split("|")), pattern)
    return re.sub(r" (?=[?.,](?: |$))", "", " ".join(pattern.split()))


def literal(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def period(column: str, chance: random.Random) -> Part:
    year = chance.randint(TODAY.year - 3, TODAY.year)
    if chance.random() < 0.35:
        return Part(f"[in|in|in|for|during] {year}", f"year({column}) = {year}")
    first, last = sorted(chance.sample(range(1, 13), 2))
    month, later = calendar.month_name[first], calendar.month_name[last]
    lead, pattern = chance.choice(
        [
            ("[in|for|during]", f"[{month}|{later}|{later[:3]}] {year}"),
            ("in", f"[{month}|{later}] [{year}|{year}|last year|]"),
            ("[in|for]", f"Q[1|2|3|4] [|of] {year}"),
            ("in the", f"[first|second|[first|second|third|fourth|last]] quarter of {year}"),
            ("in the", f"[first|second] half of {year}"),
            ("", "[last|last|this] [month|year|quarter|week]"),
            ("", "[last month|last year|this year|yesterday|year to date]"),
            ("[in|over] the", "[last|past] [[7|30|90] days|[3|6|six|12] months|two years]"),
            ("", f"[since|before|after] [{month} {year}|{year}|{year}-{first:02}-15]"),
            ("", f"[between {month} and {later}|from {month} to {later}] {year}"),
            ("", f"between [{year - 1} and {year}|{year}-{first:02}-01 and {year}-{last:02}-20]"),
        ]
    )
    phrase = say(pattern, chance)
    return Part(f"{lead} {phrase}", f"during({column}, {literal(phrase)})")


def time_unit(column: str, chance: random.Random) -> Part:
    units = {"month": 9, "year": 6, "quarter": 4, "week": 1, "day": 1, "weekday": 1}
    unit = chance.choices(list(units), list(units.values()))[0]
    return Part("[weekday|day of the week]" if unit == "weekday" else unit, f"{unit}({column})")


def top_count(chance: random.Random) -> Part:
    count, word = chance.choice([(3, "three"), (5, "five"), (10, "ten"), (2, "two"), (4, "four")])
    return Part(f"[{count}|{count}|{word}]", str(count))
