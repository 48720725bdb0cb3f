"""Decides each column's type from all its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from leadline.core.notes import Note
from leadline.sources.files.cells import Kind
from leadline.sources.files.dates import date_from_number
from leadline.sources.files.numbers import FRACTION
from leadline.sources.files.options import ReadOptions, flag
from leadline.sources.files.reading import Reading
from leadline.sources.files.survey import MARKS, ORDERS, Survey

_CODE_NAME = re.compile(
    r"(?:\b|_)(?:id|code|zip|postcode|plz|phone|telephone|tel|mobile|fax|sku|isbn|ean|upc|ssn"
    r"|version|ip|ref|(?:phone|mobile|tel|account|part|serial|order|invoice)[ _]?(?:no|number))"
    r"\.?[ _]?\d?$|(?:nummer|numéro|código|codice|номер|[号號码碼]|コード|번호|코드)$",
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
_IN_MINUTES_NAME = re.compile(r"length|\b(?:laps?|pace|mins?|minutes?|mm?:ss|split|song)\b", re.I)
_DURATION_NAME = re.compile(
    r"dura[tcçz]|durée|dauer|duur|elapsed|spent|worked|overtime|runtime|hours|\bhrs|stunden|heures|horas"
    r"|\bore\b|\buren|godzin|длительн|часы|时长|時長|工时|所要時間|勤務時間",
    re.IGNORECASE,
)
_FEWEST_CODE_DIGITS = 3
_MOST_EXACT_PLACES = 9
_DOUBTFUL_YEAR = 2050


@dataclass(frozen=True, slots=True)
class Habits:
    """What the rest of a table shows about how its author writes."""

    mark: str = ""
    order: str = ""
    semicolons: bool = False
    """Files separated by semicolons mostly come from places that write decimal commas."""

    def learn(self, surveys: Sequence[Survey]) -> "Habits":
        marks = {s.favours(*MARKS) for s in surveys if 2 * s.numbers > s.present and not s.codes}
        orders = {s.favours("dmy", "mdy") for s in surveys if 2 * s.dates > s.present}
        return replace(self, mark=only(marks) or self.mark, order=only(orders) or self.order)


def decide(name: str, survey: Survey, habits: Habits, options: ReadOptions) -> Reading:
    options = options.within(name)
    wanted = options.get("type")
    if wanted == "text" or not (survey.present or wanted):
        return Reading()
    if wanted == "date" or (not wanted and _holds_dates(name, survey)):
        return _date_reading(name, survey, habits, options)
    if wanted == "duration" or (not wanted and _holds_times(survey)):
        return _duration_reading(name, survey, options)
    if wanted == "number" or _holds_numbers(name, survey):
        reading = _number_reading(name, survey, habits, options)
        if reading.kind is Kind.NUMBER and survey.signs.keys() - {""}:
            return _with_sides(reading, name, survey, options)
        return reading
    if survey.truths == survey.present:
        return Reading(Kind.TRUTH, "BOOLEAN")
    return Reading()


def only(found: set[str]) -> str:
    found = found - {""}
    return found.pop() if len(found) == 1 else ""


def _holds_numbers(name: str, survey: Survey) -> bool:
    if survey.codes or _are_identifiers(survey):
        return False
    if _CODE_NAME.search(name) and survey.bare + survey.stored < survey.present:
        return survey.whole == survey.present and survey.lowest < 0
    return 2 * survey.numbers > survey.present


def _are_identifiers(survey: Survey) -> bool:
    """Whether plain digits stand among codes as long as they are, as 1012 does beside KD1013."""
    if not survey.numbers or survey.bare + survey.stored < survey.numbers or survey.places["point"]:
        return False
    years = survey.lowest >= 1000 and survey.highest < 2100  # 1990s and c1850 are no codes.
    digits = survey.lowest.adjusted() + 1
    return not years and survey.lowest > 0 and survey.code_digits >= digits >= _FEWEST_CODE_DIGITS


def _holds_times(survey: Survey) -> bool:
    if survey.scores or survey.durations == survey.one_part_durations:
        return False
    plain = survey.numbers - survey.units.total()
    # Among swimmers' times, few may be over a minute. One 1:30 among prices is no such thing.
    in_seconds = survey.first_parts["minutes"] and survey.highest < 60
    mostly = 2 * survey.durations >= plain or in_seconds
    return bool(mostly) and 2 * (survey.durations + plain) > survey.present


def _duration_reading(name: str, survey: Survey, options: ReadOptions) -> Reading:
    given, parts = options.get("durations"), survey.first_parts
    short = _IN_MINUTES_NAME.search(name) is not None
    named = given or options.get("type") or short or _DURATION_NAME.search(name)
    plain = survey.numbers - survey.units.total()
    misfits = survey.present - survey.durations - plain
    brief = not parts[""] and survey.longest < 3600
    if survey.clocks.total() == survey.durations and not (
        named or plain or (brief and survey.longest)
    ):
        return _clock_reading(name, survey, misfits)
    # Beside 1:02:03 or 1:03.49, a cell like 59:30 is minutes and seconds.
    shown = "minutes" if parts["minutes"] or (parts["hours"] and parts[""]) else ""
    first = given or shown or ("minutes" if short and not parts["hours"] else "hours")
    in_hours = (first == "hours" or bool(parts["hours"])) and not brief
    unit = "hours: 1:30:00 is 1.5" if in_hours else "seconds: 1:30 is 90"
    notes = [Note("duration", f"holds lengths of time, in {unit}.")]
    if parts[""] and not (given or shown):
        second, other = ("minutes", "minutes") if first == "hours" else ("seconds", "hours")
        notes.append(
            _doubt(
                "ambiguous_duration",
                f"has times like 3:45, which were read as {first} and {second}. If they start "
                f"with {other}, pass {flag(name, 'durations', other)}.",
            )
        )
    places = max(survey.second_places, survey.places["point"])
    return Reading(
        Kind.DURATION,
        "DOUBLE" if in_hours else f"DECIMAL(38,{min(places, 20)})" if places else "BIGINT",
        first,
        in_hours=in_hours,
        misfits=misfits,
        keeps_text=True,
        description=f"A length of time in {unit}.",
        notes=tuple(notes),
    )


def _clock_reading(name: str, survey: Survey, misfits: int) -> Reading:
    if len(survey.clocks) == 1:
        return Reading()
    # As text, 9:30 would come after 10:15.
    text = f"was read as times of day. For lengths of time, pass {flag(name, 'type', 'duration')}."
    return Reading(
        Kind.CLOCK, "TIME", misfits=misfits, keeps_text=misfits > 0, notes=(Note("clock", text),)
    )


def _doubt(kind: str, text: str) -> Note:
    return Note(kind, text, "warning")


def _as_text(kind: str, text: str, description: str = "") -> Reading:
    return Reading(description=description, notes=(_doubt(kind, text),))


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
        return _as_text(
            "mixed_units",
            f"mixes units ({', '.join(units)}), so it stays text. To read the bare numbers, "
            f"pass {flag(name, 'type', 'number')}.",
            f"Text, since it mixes units: {', '.join(units)}.",
        )
    both = max(survey.fits[mark] for mark in MARKS) < survey.numbers
    mark = options.get("decimal") or survey.favours(*MARKS) or habits.mark
    notes = []
    if survey.doubts.keys() & {".", ","} and (not mark or both) and not options.get("decimal"):
        settle = f"{flag('', 'decimal', 'point')} or {flag('', 'decimal', 'comma')}"
        dots, commas = survey.doubts["."], survey.doubts[","]
        spelt = "1.200" if dots else "1,200"
        # Beside whole numbers, 1.200 is as likely to be twelve hundred as not.
        beside_whole = survey.whole and (dots <= survey.whole or survey.round_doubts)
        if not (mark or forced) and (habits.semicolons or (dots and (commas or beside_whole))):
            return _as_text(
                "ambiguous_number",
                f"is ambiguous: a number written like {spelt} could be 1200 or 1.2, so it "
                f"stays text. Pass {settle}.",
                "Text, since its decimal mark is ambiguous.",
            )
        read = 1.2 if bool(dots) == (mark != "comma") else 1200
        text = f"has numbers written like {spelt}, which was read as {read}. To settle it, pass "
        # Where no semicolon suggests otherwise, 1,200 is twelve hundred.
        notes.append(
            Note("ambiguous_number", f"{text}{settle}.", "warning" if dots or both else "info")
        )
    elif both:
        notes.append(
            Note("mixed_marks", "has both decimal marks, as in 7.75 and 7,75. Both were read.")
        )
    mark = mark or "point"
    fraction = "%" in units and survey.stored > 0 and survey.places["point"] > 0
    misfits = survey.present - survey.numbers
    mixed = len(units) > 1 or ("%" in units and survey.units["%"] < survey.numbers and not fraction)
    if mixed and not forced:
        text = "has a percent sign in some rows only, so its numbers may not be comparable."
        notes.append(_doubt("mixed_units", text))
    plain = not (notes or forced or units) and survey.whole == survey.present
    if plain and _EVENT_NAME.fullmatch(name) and _could_be_dates(survey):
        text = (
            "holds numbers that may be dates, as 45292 or 20240101 is 1 January 2024. If they "
            f"are, pass {flag(name, 'type', 'date')}."
        )
        notes.append(_doubt("serial_dates", text))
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
        notes=tuple(notes),
    )


def _with_sides(reading: Reading, name: str, survey: Survey, options: ReadOptions) -> Reading:
    """Give a sign to amounts marked CR and DR. Those without a mark keep their own."""
    credits, notes = options.get("credits"), reading.notes
    sides = survey.signs.keys() - {""}
    if any(len(survey.signs[side]) > 1 for side in sides):
        text = "has a minus sign on some of its CR or DR amounts, so it stays text."
        return _as_text("credit_signs", text)
    if not credits:
        money = len(sides) == 2 or survey.places[reading.convention] == 2
        if not money and options.get("type") != "number":
            # 4DR is a kind of car, and 5 Cr is five crore.
            return _as_text(
                "credit_signs",
                "has numbers that end in CR or DR, and stays text. If they are credits or "
                f"debits, pass {flag(name, 'credits', 'positive')} or "
                f"{flag(name, 'credits', 'negative')}.",
            )
        # A card statement leaves its charges unmarked, so its credits count against them.
        against = sides == {"CR"} and survey.signs.get("") == {False}
        credits, other = ("negative", "positive") if against else ("positive", "negative")
        text = (
            f"has amounts marked CR or DR: CR was read as {credits} and DR as {other}. For the "
            f"reverse, pass {flag(name, 'credits', other)}."
        )
        notes += (_doubt("credit_signs", text),)
    about = "Credits (CR) are negative." if credits == "negative" else "Debits (DR) are negative."
    description = f"{reading.description} {about}".strip()
    return replace(reading, credits=credits, description=description, notes=notes)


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
        return FRACTION if fraction else "In percent: 50 means 50%."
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
        if _may_start_with_year(survey, order):
            return _as_text(
                "ambiguous_date",
                "is ambiguous: a date like 24/01/05 could start or end with the year, so it stays "
                f"text. Pass {flag('', 'dates', 'ymd')} or {flag('', 'dates', order)}.",
                "Dates as text, since it is not known whether the year comes first.",
            )
    if 0 < survey.zoned < survey.dates:
        return _as_text("mixed_zones", "gives a time zone in some rows only, so it stays text.")
    forced = options.get("type") == "date"
    from_numbers = survey.numbers > 0 and (forced or _numbers_are_dates(name, survey))
    timed = survey.timed or (from_numbers and any(survey.places.values()))
    misfits = survey.present - survey.fits[order] - survey.numbers * from_numbers
    # Only the extremes were tried as dates, so a number between them may yet fail.
    unchecked = from_numbers and (forced or survey.highest > 60_000)
    births = _BIRTH_NAME.search(name) is not None
    years = survey.short_years[order]
    far = max(years, default=0) >= _DOUBTFUL_YEAR
    # Beside 72 and 85, the year 55 is in their century.
    past = births or (far and min(years) < 2000)
    notes = []
    if from_numbers and not forced:
        text = (
            f"holds numbers that were read as dates, as 45292 or 20240101 is 1 January 2024. To "
            f"keep the numbers, pass {flag(name, 'type', 'number')}."
        )
        notes.append(Note("serial_dates", text))
    if far and not births:
        text = f"has two-digit years, and one like 55 was read as {1955 if past else 2055}."
        notes.append(_doubt("short_years", text))
    return Reading(
        Kind.DATE,
        "TIMESTAMPTZ" if survey.zoned else "TIMESTAMP" if timed else "DATE",
        order,
        from_numbers=from_numbers,
        in_the_past=past,
        misfits=misfits,
        keeps_text=bool(misfits or survey.annotated or unchecked),
        notes=tuple(notes),
    )


def _may_start_with_year(survey: Survey, order: str) -> bool:
    """Whether the dates also fit with the year first, and then fall in far fewer years."""
    years = survey.short_years
    if survey.fits["ymd"] < survey.dates or not 0 < 2 * len(years["ymd"]) <= len(years[order]):
        return False
    # 31/12/21 ends a year and 01/07/22 starts a month: they are no days of 2031 and 2001.
    return max(years["ymd"]) <= datetime.now().year + 1 and min(years["ymd"]) > 2001


def _unsettled_dates(why: str) -> Reading:
    return _as_text(
        "ambiguous_date",
        f"{why}, so it stays text. Pass {flag('', 'dates', 'dmy')} or {flag('', 'dates', 'mdy')}.",
        "Dates as text, since the order of day and month is not known.",
    )
