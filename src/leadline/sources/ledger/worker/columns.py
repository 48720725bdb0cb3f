"""Beancount's numbers and metadata as the values of columns."""

import json
from collections.abc import Mapping, Sequence
from decimal import Context, Decimal
from typing import Any

import pyarrow as pa

_DIGITS = 38
MAX_PLACES = 18
PRODUCT_PLACES = 30
"""DuckDB adds the places of two factors. These leave an amount times a price eight whole digits."""
_ROUNDING = Context(prec=_DIGITS)
_LOADER_KEYS = frozenset({"filename", "lineno"})


def places_of(numbers: Sequence[Decimal | None]) -> int:
    """Count the places after the point that the longest of the numbers is written with."""
    exponents = (number.as_tuple().exponent for number in numbers if number is not None)
    return max(0, -min((int(exponent) for exponent in exponents), default=0))


def decimals(numbers: Sequence[Decimal | None], places: int | None = None) -> pa.Array:
    """Keep `places` after the point; by default, all that are written, up to MAX_PLACES."""
    if places is None:
        places = min(places_of(numbers), MAX_PLACES)
    step = Decimal(1).scaleb(-places)
    rounded = [
        None if number is None else number.quantize(step, context=_ROUNDING) for number in numbers
    ]
    return pa.array(rounded, pa.decimal128(_DIGITS, places))


def unit_prices(numbers: Sequence[Decimal | None], amount_places: int) -> pa.Array:
    """Keep as many places as leave room to multiply by an amount."""
    return decimals(numbers, min(places_of(numbers), MAX_PLACES, PRODUCT_PLACES - amount_places))


def metadata_text(*layers: Mapping[str, Any] | None) -> str:
    """Merge what the person wrote into one JSON object; a later layer wins."""
    written = {
        key: value
        for layer in layers
        for key, value in (layer or {}).items()
        if key not in _LOADER_KEYS and not key.startswith("__")
    }
    return json.dumps(written, default=str, ensure_ascii=False) if written else "{}"
