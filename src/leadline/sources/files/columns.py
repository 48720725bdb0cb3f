"""Decides each column's type from all its values, and converts its cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from leadline.sources.files.cells import TRUTHS, Cell, Kind, as_text, number_in
from leadline.sources.files.dates import date_from_number, parse_date
from leadline.sources.files.options import ReadOptions, flag
from leadline.sources.files.survey import MARKS, ORDERS, Survey

_CODE_NAME = re.compile(
    r"(?:\b|_)(?:id|code|zip|postcode|plz|phone|telephone|tel|mobile|fax|sku|isbn|ean|upc|ssn"
    r"|version|ip|ref|(?:phone|mobile|tel|account|part|serial|order|invoice)[ _]?(?:no|number))"
    r"\.?[ _]?\d?$",
    re.IGNORECASE,
)
_DATE_NAME = re.compile(
    r"(?<!to[-_ ])(?:\b|_|(?-i:(?<=[a-z])(?=D)))(?:date|dob|fecha|timestamp)(?:\b|_)"
    r"|datum|дата|日期|日付|날짜|ed[_ ](?:at|on)$|^(?:day|created|updated|due|born|hired)$",
    re.IGNORECASE,
)
_EVENT_NAME = re.compile(
    r"ordered|shipped|delivered|received|joined|posted|opened|closed|started|ended|modified"
    r"|expires|expiry|deadline|start|end|when|week|month|period",
    re.IGNORECASE,
)
_BIRTH_NAME = re.compile(r"birth|(?:\b|_)(?:dob|born)(?:\b|_)|geburt|naissance|nacimiento", re.I)
_MOST_EXACT_PLACES = 9
_DOUBTFUL_YEAR = 2050


@dataclass(frozen=True, slots=True)
class Reading:
    """How one column is read."""

    kind: Kind = Kind.TEXT
    type: str = "VARCHAR"
    convention: str = ""
    """The decimal mark of a number, or the order of a date's parts."""
    credits: str = ""
    """The sign of an amount marked CR, where the column has CR or DR marks."""
    percent_as_fraction: bool = False
    from_numbers: bool = False
    """Whether a number in this date column is a date too."""
    in_the_past: bool = False
    """Whether a two-digit year that is yet to come means the century before."""
    misfits: int = 0
    keeps_text: bool = False
    """Whether converting loses something, so that the cells as written need a column too."""
    description: str = ""
    doubt: str = ""
    """What the person should be told, as the end of a sentence that starts with the column."""

    def convert(self, cell: Cell) -> str | None:
        """Spell a cell so that DuckDB casts it exactly; None if it holds no such value."""
        if cell == "":
            return None
        if self.kind is Kind.NUMBER:
            number = self._number(cell)
            return None if number is None else as_text(number)
        if self.kind is Kind.DATE:
            moment = self._moment(cell)
            if moment is None:
                return None
            return (moment.date() if self.type == "DATE" else moment).isoformat()
        text = as_text(cell)
        return None if self.kind is Kind.TRUTH and text.lower() not in TRUTHS else text

    def _number(self, cell: Cell) -> Decimal | None:
        number = number_in(cell)
        value = number.under(self.convention, self.credits) if number else None
        if number and value is not None and self.percent_as_fraction and number.unit == "%":
            return value.scaleb(-2)
        return value

    def _moment(self, cell: Cell) -> datetime | None:
        if isinstance(cell, str) and (moment := parse_date(cell)):
            read = moment.under(self.convention)
            if read and self.in_the_past and moment.short_year and read.year > datetime.now().year:
                return read.replace(year=read.year - 100)
            return read
        number = number_in(cell) if self.from_numbers else None
        value = number and (number.point or number.comma)
        return date_from_number(value) if value else None


@dataclass(frozen=True, slots=True)
class Habits:
    """What the rest of a table shows about how its author writes."""

    mark: str = ""
    order: str = ""
    semicolons: bool = False
    """Files separated by semicolons mostly come from places that write decimal commas."""

    def learn(self, surveys: Sequence[Survey]) -> "Habits":
        marks = {s.favours(*MARKS) for s in surveys if s.numbers == s.present and not s.codes}
        orders = {s.favours("dmy", "mdy") for s in surveys if 2 * s.dates > s.present}
        return replace(self, mark=_only(marks) or self.mark, order=_only(orders) or self.order)


def decide(name: str, survey: Survey, habits: Habits, options: ReadOptions) -> Reading:
    options = options.within(name)
    wanted = options.get("type")
    if wanted == "text" or not (survey.present or wanted):
        return Reading()
    if wanted == "date" or (not wanted and _holds_dates(name, survey)):
        return _date_reading(name, survey, habits, options)
    if wanted == "number" or _holds_numbers(name, survey):
        reading = _number_reading(name, survey, habits, options)
        if reading.kind is Kind.NUMBER and survey.signs.keys() - {""}:
            return _with_sides(reading, name, survey, options)
        return reading
    if survey.truths == survey.present:
        return Reading(Kind.TRUTH, "BOOLEAN")
    return Reading()


def _only(found: set[str]) -> str:
    found = found - {""}
    return found.pop() if len(found) == 1 else ""


def _holds_numbers(name: str, survey: Survey) -> bool:
    if survey.codes:
        return False
    if _CODE_NAME.search(name) and survey.bare + survey.stored < survey.present:
        return survey.whole == survey.present and survey.lowest < 0
    return 2 * survey.numbers > survey.present


def _holds_dates(name: str, survey: Survey) -> bool:
    as_numbers = survey.numbers if _numbers_are_dates(name, survey) else 0
    return 2 * (survey.dates + as_numbers) > survey.present


def _numbers_are_dates(name: str, survey: Survey) -> bool:
    named = _DATE_NAME.search(name) is not None
    if not survey.numbers or survey.units or survey.codes or not (named or survey.dates):
        return False
    if not named and survey.dates < survey.numbers:
        return False
    return _could_be_dates(survey)


def _could_be_dates(survey: Survey) -> bool:
    compact = survey.lowest >= 1900_00_00 and survey.highest < 2100_00_00
    serial = survey.lowest >= (10_000 if survey.dates else 20_000) and survey.highest < 60_000
    return (compact or serial) and all(map(date_from_number, (survey.lowest, survey.highest)))


def _number_reading(name: str, survey: Survey, habits: Habits, options: ReadOptions) -> Reading:
    forced = options.get("type") == "number"
    units = sorted(survey.units)
    if len(set(units) - {"%"}) > 1 and not forced:
        return Reading(
            description=f"Text, since it mixes units: {', '.join(units)}.",
            doubt=f"mixes units ({', '.join(units)}), so it stays text. To read the bare numbers, "
            f"pass {flag(name, 'type', 'number')}.",
        )
    mark = options.get("decimal") or survey.favours(*MARKS) or habits.mark
    doubt = ""
    if not mark and survey.doubts.keys() & {".", ","}:
        settle = f"{flag('', 'decimal', 'point')} or {flag('', 'decimal', 'comma')}"
        dots, commas = survey.doubts["."], survey.doubts[","]
        spelt = "1.200" if dots else "1,200"
        # Beside whole numbers, 1.200 is as likely to be twelve hundred as not.
        beside_whole = survey.whole and (dots <= survey.whole or survey.round_doubts)
        if (habits.semicolons or (dots and (commas or beside_whole))) and not forced:
            return Reading(
                description="Text, since its decimal mark is ambiguous.",
                doubt=f"is ambiguous: a number written like {spelt} could be 1200 or 1.2, so it "
                f"stays text. Pass {settle}.",
            )
        doubt = (
            f"is ambiguous: a number written like {spelt} was read as {1.2 if dots else 1200}. "
            f"Pass {settle} to settle it."
        )
    mark = mark or "point"
    fraction = "%" in units and survey.stored > 0 and survey.places["point"] > 0
    misfits = survey.present - survey.fits[mark]
    mixed = len(units) > 1 or ("%" in units and survey.units["%"] < survey.numbers and not fraction)
    if mixed and not doubt and not forced:
        doubt = "has a percent sign in some rows only, so its numbers may not be comparable."
    plain = not (doubt or forced or units) and survey.whole == survey.present
    if plain and _EVENT_NAME.fullmatch(name) and _could_be_dates(survey):
        doubt = (
            "holds numbers that may be dates, as 45292 or 20240101 is 1 January 2024. If they "
            f"are, pass {flag(name, 'type', 'date')}."
        )
    number_type = _number_type(survey, survey.places[mark] + 2 * fraction)
    rounded = number_type == "DOUBLE" and survey.beyond_double
    return Reading(
        Kind.NUMBER,
        number_type,
        mark,
        percent_as_fraction=fraction,
        misfits=misfits,
        keeps_text=bool(misfits or survey.annotated or mixed or rounded),
        description=_unit_note(units, mixed=mixed, fraction=fraction),
        doubt=doubt,
    )


def _with_sides(reading: Reading, name: str, survey: Survey, options: ReadOptions) -> Reading:
    """Give a sign to amounts marked CR and DR. Those without a mark keep their own."""
    credits, doubt = options.get("credits"), ""
    sides = survey.signs.keys() - {""}
    if any(len(survey.signs[side]) > 1 for side in sides):
        return Reading(doubt="has a minus sign on some of its CR or DR amounts, so it stays text.")
    if not credits:
        money = len(sides) == 2 or survey.places[reading.convention] == 2
        if not money and options.get("type") != "number":
            # 4DR is a kind of car, and 5 Cr is five crore.
            return Reading(
                doubt="has numbers that end in CR or DR, and stays text. If they are credits or "
                f"debits, pass {flag(name, 'credits', 'positive')} or "
                f"{flag(name, 'credits', 'negative')}."
            )
        # A card statement leaves its charges unmarked, so its credits count against them.
        against = sides == {"CR"} and survey.signs.get("") == {False}
        credits, other = ("negative", "positive") if against else ("positive", "negative")
        doubt = (
            f"has amounts marked CR or DR: CR was read as {credits} and DR as {other}. For the "
            f"reverse, pass {flag(name, 'credits', other)}."
        )
    about = "Credits (CR) are negative." if credits == "negative" else "Debits (DR) are negative."
    return replace(
        reading,
        credits=credits,
        description=f"{reading.description} {about}".strip(),
        doubt=" It ".join(filter(None, (reading.doubt, doubt))),
    )


def _number_type(survey: Survey, places: int) -> str:
    largest = max(abs(survey.lowest), abs(survey.highest)) if survey.numbers else Decimal(0)
    digits = max(largest.adjusted() + 1, 1)
    if not places and digits <= 18:
        return "BIGINT"
    measured = places > _MOST_EXACT_PLACES and not survey.beyond_double
    if measured or digits + places > 38:
        return "DOUBLE"
    # DuckDB does not widen a product of narrow decimals, so they must leave room for one.
    return f"DECIMAL({18 if digits + places <= 9 else 38},{places})"


def _unit_note(units: Sequence[str], *, mixed: bool, fraction: bool) -> str:
    if mixed:
        return f"Its unit differs by row ({', '.join(units)})."
    if units == ["%"]:
        return "A fraction: 0.5 means 50%." if fraction else "In percent: 50 means 50%."
    return f"In {units[0]}." if units else ""


def _date_reading(name: str, survey: Survey, habits: Habits, options: ReadOptions) -> Reading:
    order = options.get("dates")
    if not order:
        best = max(survey.fits[order] for order in ORDERS)
        fitting = [order for order in ORDERS if survey.fits[order] == best]
        customary = habits.order or ("dmy" if survey.dotted else "")
        order = customary if customary in fitting else fitting[0]
        if best < survey.dates:
            return _unsettled_dates("mixes dates that start with the day and with the month")
        if survey.doubts["/"] and {"dmy", "mdy"} <= set(fitting) and not customary:
            return _unsettled_dates(
                "is ambiguous: every date, like 01/02/2024, could start with the day or the month"
            )
    if 0 < survey.zoned < survey.dates:
        return Reading(doubt="gives a time zone in some rows only, so it stays text.")
    forced = options.get("type") == "date"
    from_numbers = survey.numbers > 0 and (forced or _numbers_are_dates(name, survey))
    timed = survey.timed or (from_numbers and any(survey.places.values()))
    misfits = survey.present - survey.fits[order] - survey.numbers * from_numbers
    # Only the extremes were tried as dates, so a number between them may yet fail.
    unchecked = from_numbers and (forced or survey.highest > 60_000)
    births = _BIRTH_NAME.search(name) is not None
    doubt = ""
    if from_numbers and not forced:
        doubt = (
            f"holds numbers that were read as dates, as 45292 or 20240101 is 1 January 2024. To "
            f"keep the numbers, pass {flag(name, 'type', 'number')}."
        )
    elif not options.get("dates") and _may_start_with_year(survey, order):
        doubt = (
            f"was read with the year last, though a date like 24/01/05 could start with it. Pass "
            f"{flag('', 'dates', 'ymd')} or {flag('', 'dates', order)} to settle it."
        )
    elif max(survey.short_years[order], default=0) >= _DOUBTFUL_YEAR and not births:
        doubt = "has two-digit years, and those up to 68 were read as in this century: 55 is 2055."
    return Reading(
        Kind.DATE,
        "TIMESTAMPTZ" if survey.zoned else "TIMESTAMP" if timed else "DATE",
        order,
        from_numbers=from_numbers,
        in_the_past=births,
        misfits=misfits,
        keeps_text=bool(misfits or survey.annotated or unchecked),
        doubt=doubt,
    )


def _may_start_with_year(survey: Survey, order: str) -> bool:
    """Whether the dates also fit with the year first, and then fall in far fewer years."""
    years = survey.short_years
    return survey.fits["ymd"] == survey.dates and 0 < 2 * len(years["ymd"]) <= len(years[order])


def _unsettled_dates(why: str) -> Reading:
    return Reading(
        description="Dates as text, since the order of day and month is not known.",
        doubt=f"{why}, so it stays text. Pass {flag('', 'dates', 'dmy')} or "
        f"{flag('', 'dates', 'mdy')}.",
    )
