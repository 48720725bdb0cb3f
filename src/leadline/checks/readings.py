"""Reads the numbers or dates that a text holds, from the shapes of its values.

With every digit written as 9, a million amounts have a dozen shapes, such as `$9,999.99`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from sqlglot import exp

from leadline.checks.building import count, named, not_null, rows_read, spelt_out
from leadline.checks.effects import shown
from leadline.checks.inspection import Inspection
from leadline.core.kinds import ColumnKind
from leadline.dialects import dialect_named
from leadline.query import Origin, ResolvedQuery
from leadline.query.kinds import kind_of

_SAMPLED = 200
_MOST_SHAPES = 200
_MOST_BLANKS = 12
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪]|[A-Z]{3}(?![a-zA-Z])"
_PLAIN = re.compile(r"[-+]?(9+\.?9*|\.9+)([eE][-+]?9+)?")
_NUMBER = re.compile(
    rf"\s*\(?-?(?P<before>{_CURRENCY})?\s?[-+]?(?P<digits>\.?9(?:[9.,' \xa0]*9)?)\s?"
    rf"(?P<after>{_CURRENCY}|%|(?![kKmMbB]\b|bn|mn|st|nd|rd|th)[a-zA-Z]{{1,5}})?\)?\s*"
)
_GROUPED = {
    ".": re.compile(r"(9*|9{1,3}([,' \xa0]999)+|99?(,99)+,999)(\.9+)?"),
    ",": re.compile(r"(9*|9{1,3}([.' \xa0]999)+)(,9+)?"),
}
_ISO_DATE = re.compile(r"9999-99-99([ T]99:99.*)?")
_DATE = re.compile(r"(9999|99?)[/.-](99?)[/.-](9999|99?)( 99:99(:99)?)?")


@dataclass(frozen=True, slots=True)
class TextShape:
    pattern: str
    rows: int
    example: str
    """The last of its values, in the order of text."""


@dataclass(frozen=True, slots=True)
class TextReading:
    shapes: Sequence[TextShape]
    odd: Sequence[TextShape]
    """Those that an engine cannot convert as they are."""
    cleaned: exp.Expr | None
    """The text as a plain number or an ISO date. None if some values cannot be read for sure."""
    places: int = 0
    decimal_mark: str = "."

    def size(self) -> str:
        odd, rows = (sum(shape.rows for shape in each) for each in (self.odd, self.shapes))
        return f"That concerns {odd:,} of {rows:,} values, such as {shown(self.odd[0].example)}."

    def number(self) -> exp.Expr | None:
        kind = f"DECIMAL(38, {self.places})" if self.places else "BIGINT"
        return self.cleaned and exp.Cast(this=self.cleaned.copy(), to=exp.DataType.build(kind))


def holds_text(inspection: Inspection, value: exp.Expr) -> bool:
    """Whether a value is text, as some may be in a column of numbers where types are loose."""
    query = inspection.query
    if not query.origins(value):
        return False
    if (kind := kind_of(value, query)) is ColumnKind.TEXT:
        return True
    origin = query.origin(value)
    if origin is None or dialect_named(query.dialect).enforces_types or kind.is_bulky:
        return False
    # Text sorts after every number.
    last = inspection.rows_in(origin.table, origin.column.name)
    return isinstance(
        inspection.fact(last.select(exp.Max(this=named(origin.column.name))))[0][0], str
    )


def sample(inspection: Inspection, origin: Origin) -> list[object]:
    column = named(origin.column.name)
    rows = inspection.rows_in(origin.table, origin.column.name).select(column.copy())
    return [row[0] for row in inspection.fact(rows.where(not_null(column)).limit(_SAMPLED))]


def may_be_misread(values: Sequence[object]) -> bool:
    """Whether a sample is mostly of numbers or dates, and not of dates that sort as text."""
    patterns = [re.sub(r"\d", "9", str(value)) for value in values]
    fitting = [each for each in patterns if _NUMBER.fullmatch(each) or _DATE.fullmatch(each)]
    is_sorted = all(_ISO_DATE.fullmatch(each) for each in patterns if "9" in each)
    return 2 * len(fitting) > len(patterns) and not is_sorted


def digits_as_nines(text: exp.Expr) -> exp.Expr:
    return reduce(lambda so_far, digit: _replaced(so_far, digit, "9"), "012345678", text)


def shapes_of(inspection: Inspection, value: exp.Expr) -> list[TextShape]:
    """List the shapes that a value has in the rows read, the commonest first, if they are few."""
    select = value.parent_select
    assert select is not None
    text = spelt_out(inspection.query, value)
    rows = rows_read(inspection.query, select, value).where(not_null(text))
    rows = rows.select(digits_as_nines(text).as_("shape"), text.as_("example"))
    shapes = exp.select("shape", count(), "MAX(example)").from_(rows.subquery("texts"))
    found = inspection.measure(shapes.group_by("shape").limit(_MOST_SHAPES + 1), select)
    found = sorted(found, key=lambda row: (-row[1], str(row[0])))
    return [] if found[_MOST_SHAPES:] else [TextShape(str(a), n, str(b)) for a, n, b in found]


def read_numbers(value: exp.Expr, shapes: Sequence[TextShape]) -> TextReading | None:
    """Return None unless most of the values are numbers."""
    filled = [shape for shape in shapes if "9" in shape.pattern]
    matches = {each: found for each in filled if (found := _NUMBER.fullmatch(each.pattern))}
    unplain = [shape for shape in filled if not _PLAIN.fullmatch(shape.pattern.strip())]
    if 2 * (_rows(filled) - _rows([s for s in unplain if s not in matches])) <= _rows(filled):
        return None
    blanks = [shape for shape in shapes if shape not in filled]
    odd = [*unplain, *blanks]
    digits = [found["digits"] for found in matches.values()]
    units = {
        unit for found in matches.values() for unit in (found["before"], found["after"]) if unit
    }
    mark = next((m for m, form in _GROUPED.items() if all(map(form.fullmatch, digits))), None)
    if not mark or len(units) > 1 or blanks[_MOST_BLANKS:] or not matches.keys() >= set(unplain):
        return TextReading(shapes, odd, None)
    cleaned = _without(value, blanks)
    marks = {each for shape in matches for each in shape.pattern.replace("".join(units), "")}
    for extra in (*units, *sorted(marks - {*"9-+(", mark})):
        cleaned = _replaced(cleaned, extra, "")
    for old, new in (("(", "-"), (",", ".")):
        if old in marks and old in ("(", mark):
            cleaned = _replaced(cleaned, old, new)
    places = max((len(each.partition(mark)[2]) for each in digits), default=0)
    return TextReading(shapes, odd, cleaned, places, mark)


def read_dates(value: exp.Expr, shapes: Sequence[TextShape]) -> TextReading | None:
    """Return None unless some of the values are dates in another form than ISO's."""
    odd = [s for s in shapes if "9" in s.pattern and not _ISO_DATE.fullmatch(s.pattern)]
    matches = {shape: found for shape in odd if (found := _DATE.fullmatch(shape.pattern))}
    if not matches:
        return None
    fields = [[int(n) for n in re.findall(r"\d+", shape.example)] for shape in matches]
    days_at = {at for each in fields for at in (0, 1) if 12 < each[at] <= 31}
    cleaned = exp.case()
    for shape, found in matches.items():
        if len(found[1]) == len("yyyy"):
            order = (1, 2, 3)
        elif len(found[3]) == len("yyyy") and len(days_at) == 1:
            order = (3, 2, 1) if days_at == {0} else (3, 1, 2)
        else:
            return TextReading(shapes, odd, None)
        cleaned = cleaned.when(
            value.like(exp.convert(shape.pattern.replace("9", "_"))), _iso(value, found, order)
        )
    return TextReading(shapes, odd, cleaned.else_(value) if len(matches) == len(odd) else None)


def sort_blanks_last(query: ResolvedQuery, shapes: Sequence[TextShape]) -> None:
    """What stood for no value has become NULL, which some engines would rank lowest."""
    if any("9" not in shape.pattern for shape in shapes):
        for key in query.tree.find_all(exp.Ordered):
            key.set("nulls_first", False)


def _iso(value: exp.Expr, found: re.Match[str], order: Sequence[int]) -> exp.Expr:
    pieces: list[exp.Expr] = []
    for group in (*order, *[4] * bool(found[4])):
        if pieces and group != 4:
            pieces.append(exp.convert("-" if len(found[group]) > 1 else "-0"))
        start, length = exp.convert(found.start(group) + 1), exp.convert(len(found[group]))
        pieces.append(exp.Substring(this=value.copy(), start=start, length=length))
    return reduce(lambda left, right: exp.DPipe(this=left, expression=right), pieces)


def _without(value: exp.Expr, blanks: Sequence[TextShape]) -> exp.Expr:
    cleaned = value.copy()
    for blank in blanks:
        cleaned = exp.Nullif(this=cleaned, expression=exp.convert(blank.example))
    return cleaned


def _replaced(text: exp.Expr, old: str, new: str) -> exp.Expr:
    return exp.Replace(this=text.copy(), expression=exp.convert(old), replacement=exp.convert(new))


def _rows(shapes: Sequence[TextShape]) -> int:
    return sum(shape.rows for shape in shapes)
