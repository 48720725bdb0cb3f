"""Values as a person reads them, alike in a sentence, a terminal and a page."""

import re
from collections.abc import Sequence
from decimal import Decimal

from leadline.core.mixed import EXACT_FLOAT_LIMIT
from leadline.core.values import as_text

_FIGURE = re.compile(r"-?\d+(?:\.(\d+))?")
_SHOWN_DIGITS = 5
_DECLARED_PLACES = 6
"""A decimal with more places than this got them from arithmetic, or from a generous type."""
_EXACT_PLACES = 12


def cell_text(value: object) -> str:
    """Write a value without the noise in its last digits. Exports and JSON keep every digit."""
    if isinstance(value, float):
        # Twelve digits, or as many as it takes to keep the cents.
        value = float(f"{value:.12g}") if abs(value) < 1e10 else round(value, 2)
        if value.is_integer() and abs(value) <= EXACT_FLOAT_LIMIT:
            return str(int(value))
        text = as_text(value)
        if _is_endless(value):
            return _rounded(Decimal(text))
        return text + "0" if abs(value) >= 1_000 and _places(text) == 1 else text
    text = as_text(value)
    if isinstance(value, Decimal) and _places(text) > _DECLARED_PLACES:
        text = _trimmed(text)
        return _rounded(value) if _places(text) > _EXACT_PLACES else text
    return text


def column_texts(values: Sequence[object]) -> list[str]:
    """Write the values of one column, with their cents lined up."""
    texts = list(map(cell_text, values))
    floats = [at for at, value in enumerate(values) if isinstance(value, float)]
    # An average that happens to end is rounded like those beside it.
    if any(isinstance(value, float) and _is_endless(value) for value in values):
        for at in floats:
            texts[at] = _rounded(Decimal(texts[at])) if _places(texts[at]) > 2 else texts[at]
    if max((_places(texts[at]) for at in floats), default=0) >= 2:
        for at in floats:
            if _FIGURE.fullmatch(texts[at]):
                texts[at] = _trimmed(texts[at])
    return texts


def _is_endless(value: float) -> bool:
    twelve_digits = f"{value:.12g}"
    return _places(twelve_digits) > 4 and float(f"{value:.10g}") != float(twelve_digits)


def _places(text: str) -> int:
    figure = _FIGURE.fullmatch(text)
    return len(figure[1] or "") if figure else 0


def _trimmed(figure: str) -> str:
    """End a figure with its cents, or with its last digit that is not zero."""
    whole, _, fraction = figure.partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def _rounded(value: Decimal) -> str:
    """Shorten a fraction that does not end, such as an average."""
    return _trimmed(f"{value:.{max(_SHOWN_DIGITS - 1 - value.adjusted(), 2)}f}")
