"""Reads one number as people write it."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple


class Number(NamedTuple):
    """A number's value under each decimal mark; None where that mark cannot be meant."""

    point: Decimal | None
    comma: Decimal | None
    unit: str = ""
    annotated: bool = False
    """Whether the cell says more than the value and unit do, as `12 (est.)` and `3rd` do."""
    side: str = ""
    """CR or DR, where the cell marks a credit or a debit."""

    def mark_or(self, usual: str) -> str:
        """Name the only decimal mark that the number can have, or else the usual one."""
        return "comma" if self.point is None else "point" if self.comma is None else usual

    def under(self, mark: str, credits: str = "") -> Decimal | None:
        """Return the value. A debit is negative, unless `credits` says that credits are."""
        value = self.comma if mark == "comma" else self.point
        if not value or not self.side:
            return value
        negative = self.side == ("CR" if credits == "negative" else "DR")
        return value.copy_abs().copy_negate() if negative else value.copy_abs()


CURRENCY = (
    r"(?:US|AU|A|CA|C|NZ|HK|NT|SG|S|MX|R)?\$|[€£¥₹₩₽₺₪₫฿₱₦₴¢]|Rs\.?|[kK]r\.?|zł|Kč|Ft|元|円|원"
    "|USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RUB|INR|BRL|MXN|ZAR|SGD|HKD"
    "|KRW|TRY|TWD|THB|IDR|MYR|PHP|AED|SAR|ILS|NGN|ARS|CLP|COP|RON|BGN|UAH|ISK|RSD|VND|PKR|BDT"
    "|LKR|EGP|KES|GHS|MAD|QAR|KWD|PEN|UYU|KZT|BTC|ETH"
)
MEASURE = (
    r"%|‰|°[CF]?|[kcmµμn]?m[23²³]?|[kmµμ]?g|[mcd]?[lL]|[kMG]?Wh?|[kMG]?Hz|[kKMGT]B|km/h|m/s|mph"
    r"|sq ?(?:mi|ft|km|m)|mi|ft|in|yd|lbs?|oz|ha|cc|hp|rpm|kcal|ms|sec|min|hrs?"
    r"|(?:second|minute|hour|day|week|month|year|mile|metre|meter|acre|ton|tonne|unit|point)s?"
    r"|pts?|pcs|psi|knots|kV|V|(?<= )[sht]"
)
FRACTION = "A fraction: 0.5 means 50%."
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12, "mn": 6, "bn": 9}
_SCALES |= {"万": 4, "亿": 8, "億": 8}
_MONEY_SCALES = {"k": 3, "m": 6, "b": 9}

_PLAIN = re.compile(r"-?(?:[0-9]{1,15}|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,40}))")
_CODE = re.compile(r"0\d+|\d{16,}|\+\d(?: ?\d){8,}")
_WRITTEN = re.compile(
    rf"""(?P<before>[-+( ]*) (?P<currency>{CURRENCY})? (?P<between>[-+( ]*)
    (?P<digits>[0-9](?:[0-9.,' ]*[0-9])?|[.,][0-9]+)
    (?P<exponent>e[-+]?[0-9]{{1,2}}|[eE][-+][0-9]{{1,3}}|E[0-9]{{1,2}})?
    (?:[.,]-|\.)? (?P<closed>[ ]?\))?
    (?:[ ]?(?P<scale>(?i:{"|".join(_SCALES)}))|(?(currency)[ ]?(?P<short>[kKmMbB])|(?!)))?
    (?:[ ]?(?P<unit>{CURRENCY}|{MEASURE.replace(" ", "[ ]")}))?
    (?P<after>[ ]?\)|-)?
    (?:[ ]?(?P<side>(?i:[cd]r\.?|\([cd]r\.?\))))?
    (?P<note>(?:st|nd|rd|th)?(?:[ ]?(?:\[[^\]]*\]|\([^()]*\)|[*†‡§¶\#]))*|[ ][bepru]{{1,2}})""",
    re.VERBOSE,
)
_WITH_POINT = re.compile(
    r"(\d*|[1-9]\d{0,2}(?:[, ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?"  # 1,23,456 is Indian
)
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,(\d+))?")
_RAISED_MARK = re.compile(r"(?<=[\d%)])\s?[⁰¹²³⁴-⁹ᵃᵇᶜᵈᵉ]+$")
_LOOKALIKES = str.maketrans("−–—‐‑’٫٬", "-----'.,", "\u200e\u200f")
_FRACTION = re.compile(r"(\d*) ?([¼½¾⅛⅜⅝⅞])")
_STARRED = re.compile(r"\*+[^*].*\*$|\*(?!\d+$)[^*]")  # *1234 is the end of a card's number.
_BRACKETED = re.compile(r"[^()]*\d[^()]*\(([^()]*\d[^()]*)\)")
_LETTERED = re.compile(r"(?=.*[^\W\d])[\w#/-]+")
_LONGEST = 80


def is_code(text: str) -> bool:
    """Whether these digits would lose something as a number: leading zeros, or a long id."""
    return _CODE.fullmatch(text) is not None


def digits_of_code(text: str) -> int:
    """Count the digits of one word that also has letters, such as KD1013. Others have none."""
    return sum(map(str.isdigit, text)) if len(text) <= _LONGEST and _LETTERED.fullmatch(text) else 0


def in_brackets(text: str) -> str:
    """Return the second half of a cell like `12.9 (81)`, or an empty string."""
    found = _BRACKETED.fullmatch(text) if len(text) <= _LONGEST else None
    return found[1].strip() if found else ""


def parse_number(text: str) -> Number | None:
    if _PLAIN.fullmatch(text):
        value = Decimal(text)
        return Number(value, None if "." in text else value)
    found = _WRITTEN.fullmatch(_tidied(text)) if len(text) <= _LONGEST else None
    if not found:
        return None
    signs = found["before"] + found["between"] + (found["closed"] or "") + (found["after"] or "")
    if signs.count("(") != signs.count(")") or signs.count("-") + signs.count("+") > 1:
        return None
    if re.fullmatch(r"\d+E\d+", found["digits"] + (found["exponent"] or "")):
        return None  # 12E3 is a code, though 1.2E3 is a number.
    power = int((found["exponent"] or "e0")[1:])
    power += _SCALES.get((found["scale"] or "").lower(), 0)
    power += _MONEY_SCALES.get((found["short"] or "").lower(), 0)
    if abs(power) > 300:
        return None
    sign = "-" if "-" in signs or "(" in signs else ""
    point, comma = (
        _value(spelling, found["digits"], sign, power) for spelling in (_WITH_POINT, _WITH_COMMA)
    )
    if point is None and comma is None:
        return None
    if not text.isascii() and _FRACTION.search(text):
        comma = point
    unit = found["unit"] or found["currency"] or ""  # In `$5 CAD`, the code says more.
    singular = unit.removesuffix("s") if len(unit) > 3 else unit
    side = (found["side"] or "").strip("().").upper()
    return Number(point, comma, singular, annotated=bool(found["note"] or side), side=side)


def _tidied(text: str) -> str:
    if not text.isascii():
        text = _FRACTION.sub(lambda m: f"{m[1] or 0}{str(unicodedata.numeric(m[2]))[1:]}", text)
        text = unicodedata.normalize("NFKC", _RAISED_MARK.sub("*", text)).translate(_LOOKALIKES)
        text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)
    # A star before a number, as in *19.2 or *19.2*, marks it as one after it does.
    return " ".join((f"{text.strip('*')}*" if _STARRED.match(text) else text).split())


def _value(spelling: re.Pattern[str], digits: str, sign: str, power: int) -> Decimal | None:
    found = spelling.fullmatch(digits)
    if not found:
        return None
    whole = re.sub(r"\D", "", found[1]) or "0"
    return Decimal(f"{sign}{whole}.{found[2] or ''}e{power}")
