"""Numbers or dates that are stored as text, and so are ranked by their first characters."""

import re
from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import QueryDraft
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.names import MONEY, has_word, is_key, reads_as, title
from leadline.checks.readings import (
    TextReading,
    holds_text,
    may_be_misread,
    read_dates,
    read_numbers,
    sample,
    shapes_of,
    sort_blanks_last,
)
from leadline.query import ResolvedQuery

_COMPARISONS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_LABELS = r"\w*(version|release|zip|phone|postal|sku|isbn|ean|upc|account|name|title|label)"
_GIST = "{} holds {} as text, which is ranked by its first characters."
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    for site, value in _ranked(query):
        origin = query.origin(value)
        if not origin or is_key(origin.column.name) or reads_as(origin.column.name, _LABELS):
            continue
        if not holds_text(inspection, value):
            continue
        # The first few rows of an order may all be placeholders, which a whole result is not.
        shown = None if query.tree.args.get("limit") else inspection.shown(value)
        if not may_be_misread(list(filter(None, shown or ())) or sample(inspection, origin)):
            continue
        shapes = shapes_of(inspection, value)
        dates, numbers = read_dates(value, shapes), read_numbers(value, shapes)
        number = numbers.number() if numbers else None
        bounds = [each for each in _beside(site) if isinstance(each, exp.Literal)]
        if dates and dates.cleaned and all(re.match(r"\d{4}-", each.name) for each in bounds):
            read, what = dates.cleaned, "dates"
        elif numbers and number and _may_sort_wrongly(numbers, bounds):
            read, what = number, "numbers"
        else:
            if numbers and numbers.odd and not number and has_word(origin.column.name, MONEY):
                yield Finding(_GIST.format(title(origin), "numbers"), (origin,), numbers.size())
            continue
        draft = QueryDraft(query)
        draft.replace(site, read)
        sort_blanks_last(draft.query, shapes)
        for other in _beside(site):
            if other.is_string and what == "numbers":
                draft.replace(other, exp.Literal.number(other.name))
            elif query.origin(other) == origin:
                draft.replace(other, _restated(read, value, other))
        yield Finding(
            _GIST.format(title(origin), what),
            (origin,),
            remedy=f"Ranking them as {what}",
            suggestion=draft.query,
            weight="error",
            certain=True,
            reorders=isinstance(site.parent, exp.Ordered) and site.parent_select is query.tree,
        )


def _restated(read: exp.Expr, value: exp.Expr, other: exp.Expr) -> exp.Expr:
    return read.transform(lambda node: other.copy() if node == value else node)


def _ranked(query: ResolvedQuery) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Yield each place where values are put in order, and the value that stands there."""
    for node in query.tree.find_all(exp.Min, exp.Max, exp.Ordered, *_COMPARISONS):
        sites = node.iter_expressions() if isinstance(node, _COMPARISONS) else [node.this]
        if isinstance(node.parent_select, exp.Select):
            yield from ((site, query.meaning(site)) for site in sites)


def _beside(site: exp.Expr) -> list[exp.Expr]:
    """List what a value is compared with, as `x` is in `x = (SELECT MAX(value) ...)`."""
    if isinstance(site.parent, exp.Min | exp.Max) and (select := site.parent_select):
        site = select.parent or site
    is_compared = isinstance(site.parent, (exp.EQ, *_COMPARISONS))
    others = site.parent.iter_expressions() if site.parent and is_compared else ()
    return [other for other in others if other is not site]


def _may_sort_wrongly(numbers: TextReading, bounds: list[exp.Literal]) -> bool:
    """Unsigned numbers of one width sort as their text does."""
    if not all(_NUMBER.fullmatch(bound.name) for bound in bounds):
        return False
    widths = {shape.pattern.partition(".")[0] for shape in numbers.shapes}
    return bool(bounds) or len(widths) > 1 or any("-" in width for width in widths)
