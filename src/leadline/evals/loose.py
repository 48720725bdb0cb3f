"""Comparing short answers, for the benchmarks that have no evaluator of their own."""

import re
import string
from decimal import Decimal

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?")


def normalised(text: str) -> str:
    """Drop case, punctuation and articles. That makes 1.5 equal 15, and -3 equal 3."""
    bare = text.lower().translate(_PUNCTUATION)
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", bare).split())


def number_aware_match(gold: str, predicted: str) -> bool:
    """Compare words when normalised, and numbers by value, to the gold's decimal places."""
    expected, found = _numbers(gold), _numbers(predicted)
    return (
        normalised(_NUMBER.sub(" ", gold)) == normalised(_NUMBER.sub(" ", predicted))
        and len(expected) == len(found)
        and all(map(_rounds_to, expected, found))
    )


def _numbers(text: str) -> list[Decimal]:
    return [Decimal(number.replace(",", "")) for number in _NUMBER.findall(text)]


def _rounds_to(gold: Decimal, found: Decimal) -> bool:
    places = len(f"{gold:f}".partition(".")[2])
    return abs(gold - found) <= (Decimal("0.5").scaleb(-places) if places else 0)
