"""Values as a person reads them."""

from leadline.core.values import as_text


def cell_text(value: object) -> str:
    """Write a value for a sentence or a screen, without the noise in a float's last digits."""
    if isinstance(value, float):
        value = float(f"{value:.12g}")
        return as_text(int(value) if value.is_integer() and abs(value) < 1e12 else value)
    return "NULL" if value is None else as_text(value)
