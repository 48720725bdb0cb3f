"""What a sample of a text column shows: numbers or dates in disguise, and stray spellings."""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from leadline.checks.building import named
from leadline.checks.names import is_key
from leadline.checks.readings import TextShape, may_be_misread, read_dates, read_numbers
from leadline.checks.spellings import MOST_VALUES, alike
from leadline.core.notes import Note
from leadline.query import Origin

_SAMPLED = 2_000
_MOST_FORMS = 3
_MOST_SPELLINGS = 8


def text_facts(origin: Origin, values: Sequence[str]) -> Iterator[Note]:
    """`values` are distinct, the commonest first."""

    def fact(kind: str, gist: str, lead: str = "", examples: Sequence[str] = ()) -> Note:
        quoted = ", ".join(
            exp.Literal.string(" ".join(each.splitlines())).sql() for each in examples
        )
        text = f"{gist}, {lead} {quoted}" if examples else gist
        about = (origin.table.id,), (origin.column.name,)
        return Note(kind, text, "info", *about, holds_values=bool(examples), gist=gist)

    name, sample = origin.column.name, values[:: len(values) // _SAMPLED + 1]
    if sample and not is_key(name) and may_be_misread(sample):
        shapes = _shapes(sample)
        if dates := read_dates(named(name), shapes):
            forms = [shape.example for shape in dates.shapes[:_MOST_FORMS]]
            yield fact("text_dates", "dates stored as text", "written like", forms)
        elif numbers := read_numbers(named(name), shapes):
            forms = [shape.example for shape in numbers.odd[:_MOST_FORMS]]
            yield fact("text_numbers", "numbers stored as text", "some written like", forms)
    elif groups := alike(values[:MOST_VALUES], origin) if not is_key(name) else None:
        spellings = [value for group in groups for value in group][:_MOST_SPELLINGS]
        yield fact("spellings", "the same value is spelt in several ways", "such as", spellings)
    elif any(value != value.strip() for value in values):
        yield fact("padded", "some values have spaces around them")


def _shapes(values: Sequence[str]) -> list[TextShape]:
    """Group values by their form, the commonest first."""
    forms: dict[str, list[str]] = {}
    for value in values:
        forms.setdefault(re.sub(r"\d", "9", value), []).append(value)
    shapes = (TextShape(pattern, len(each), max(each)) for pattern, each in forms.items())
    return sorted(shapes, key=lambda shape: -shape.rows)
