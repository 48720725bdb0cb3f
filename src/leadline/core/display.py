"""Values as a person reads them."""

from leadline.core.mixed import EXACT_FLOAT_LIMIT
from leadline.core.values import as_text


def cell_text(value: object) -> str:
    """Write a value for a sentence or a screen, without the noise in a float's last digits."""
    if isinstance(value, float):
        # Twelve digits, or as many as it takes to keep the cents.
        value = float(f"{value:.12g}") if abs(value) < 1e10 else round(value, 2)
        if value.is_integer() and abs(value) <= EXACT_FLOAT_LIMIT:
            value = int(value)
    return as_text(value)
