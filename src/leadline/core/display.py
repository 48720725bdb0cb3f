"""Values as a person reads them, alike in a sentence, a terminal and a page."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from leadline.core.mixed import EXACT_FLOAT_LIMIT
from leadline.core.values import as_text

_FIGURE = re.compile(r"-?\d+(?:\.(\d+))?")
_SHOWN_DIGITS = 5
_DECLARED_PLACES = 6
"""A decimal with more places than this got them from arithmetic, or from a generous type."""
_EXACT_PLACES = 8
_LARGE_AMOUNT = re.compile(r"-?\d{4,}\.\d+")
_WRITTEN_AMOUNT = re.compile(r"(?<![\w.,])(?:\d{1,3}(?:,\d{3})+|\d+)\.\d+(?![.,]?\d|\w)")
_SEARCHED_ROWS = 50

_AVERAGE = re.compile(r"avg|average|mean(?![a-z])", re.IGNORECASE)

Row = Sequence[object]
NamedRows = tuple[Sequence[str], Sequence[Row]]
"""The names of some columns, and their rows."""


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
        is_long = _places(text) > _EXACT_PLACES and len(text.lstrip("-0.")) > _EXACT_PLACES
        return _rounded(value) if is_long else text
    return text


def figure_text(value: object) -> str:
    """Write a number for a sentence, with its thousands set apart."""
    text = cell_text(value)
    return f"{Decimal(text):,f}" if _FIGURE.fullmatch(text) else text


def table_texts(
    names: Sequence[str], rows: Sequence[Row], *, grouped: bool = True
) -> list[list[str]]:
    """Write rows. `grouped` puts commas in amounts; a whole number may be an id, and gets none."""
    lines = zip(*map(column_texts, zip(*rows, strict=True), names), strict=True)
    return [
        [
            _grouped(text) if grouped and is_number(value) else text
            for text, value in zip(texts, row, strict=True)
        ]
        for texts, row in zip(lines, rows, strict=True)
    ]


def as_in_tables(sentence: str, tables: Iterable[NamedRows], *, grouped: bool = True) -> str:
    """Write each amount that a sentence takes from these tables as they show it."""
    cells = [
        pair
        for names, rows in ((names, rows[:_SEARCHED_ROWS]) for names, rows in tables)
        for row, texts in zip(rows, table_texts(names, rows, grouped=False), strict=True)
        for pair in zip(row, texts, strict=True)
    ]
    labels = " ".join(text for value, text in cells if not is_number(value))
    amounts = [
        (abs(Decimal(str(value))), text.removeprefix("-"))
        for value, text in cells
        if is_number(value) and _places(text)
    ]

    def shown(written: re.Match[str]) -> str:
        figure = written[0].replace(",", "")
        for exact, text in amounts if written[0] not in labels else ():
            places = max(_places(figure), _places(text))
            if abs(exact - Decimal(figure)) <= Decimal(5).scaleb(-places - 1):
                return _grouped(text) if grouped or figure != written[0] else text
        return written[0]

    return _WRITTEN_AMOUNT.sub(shown, sentence)


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def column_texts(values: Sequence[object], name: str = "") -> list[str]:
    """Write the values of one column, with their cents lined up."""
    texts = list(map(cell_text, values))
    floats = [at for at, value in enumerate(values) if isinstance(value, float)]
    # An average that happens to end is rounded too: its name or its neighbours tell.
    is_endless = any(isinstance(value, float) and _is_endless(value) for value in values)
    averages = [at for at, value in enumerate(values) if is_number(value) and _AVERAGE.search(name)]
    for at in averages or floats * is_endless:
        texts[at] = _rounded(Decimal(texts[at])) if _places(texts[at]) > 2 else texts[at]
    if max((_places(texts[at]) for at in floats), default=0) >= 2:
        for at in floats:
            if _FIGURE.fullmatch(texts[at]):
                texts[at] = _trimmed(texts[at])
    return texts


def _grouped(text: str) -> str:
    return f"{Decimal(text):,f}" if _LARGE_AMOUNT.fullmatch(text) else text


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
