"""A conversion to a number that loses values or cuts them short, as SQLite's do silently."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from leadline.checks.building import QueryDraft
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.names import title
from leadline.checks.readings import holds_text, read_numbers, shapes_of, sort_blanks_last
from leadline.core.kinds import ColumnKind
from leadline.query.kinds import kind_of
from leadline.query.trees import ARITHMETIC, branches, function_name


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    for node in query.tree.walk():
        if isinstance(node, exp.Cast) and kind_of(node, query).is_number:
            if holds_text(inspection, node.this):
                yield from _of_decimal_commas(inspection, node)
                yield from _of_text(inspection, node.this, node)
            else:
                yield from _of_fractions(inspection, node)
        elif isinstance(node, (*ARITHMETIC, exp.Sum, exp.Avg)) or function_name(node) == "total":
            for operand in _values(*node.iter_expressions()):
                if not operand.find(exp.AggFunc, exp.Select) and holds_text(inspection, operand):
                    yield from _of_text(inspection, operand, None)


def _values(*operands: exp.Expr) -> Iterator[exp.Expr]:
    for operand in operands:
        if isinstance(operand, exp.Case | exp.If):
            yield from _values(*branches(operand))
        elif isinstance(operand, exp.Coalesce | exp.Paren):
            yield from _values(operand.this)
        else:
            yield operand


def _of_text(inspection: Inspection, value: exp.Expr, cast: exp.Cast | None) -> Iterator[Finding]:
    query = inspection.query
    if value.find(exp.AggFunc, exp.Window, exp.TimeToStr) or not value.parent_select:
        return
    reading = read_numbers(value, shapes_of(inspection, value))
    if reading is None:
        return
    is_whole = cast is not None and kind_of(cast, query) is ColumnKind.INTEGER
    if is_whole and reading.places and _is_added(value):
        fractions = [shape for shape in reading.shapes if "." in shape.pattern]
        reading = replace(reading, odd=list(dict.fromkeys([*reading.odd, *fractions])))
    if not reading.odd:
        return
    about = tuple(query.origins(value))
    gist = f"Some values of {title(about[0])} are lost or cut short when read as numbers."
    if (number := reading.number()) is None:
        # A CASE around the conversion may well keep such values away from it.
        if any("9" in s.pattern for s in reading.odd) and not value.find_ancestor(exp.If, exp.Case):
            yield Finding(gist, about, reading.size())
        return
    if cast and not is_whole:
        number = type(cast)(this=reading.cleaned, to=cast.to.copy())
    # What stands for a missing value may have been meant to count as nought.
    is_proven = any("9" in shape.pattern for shape in reading.odd)
    suggestion = QueryDraft(query).replace(cast or value, number)
    sort_blanks_last(suggestion, reading.shapes)
    yield Finding(
        gist,
        about,
        reading.size(),
        "Reading them as they are written",
        suggestion,
        "error" if is_proven else "warning",
        certain=is_proven,
    )


def _of_decimal_commas(inspection: Inspection, cast: exp.Cast) -> Iterator[Finding]:
    """Without its comma, 12,50 reads as 1250, which is wanted only as a whole number of cents."""
    query, step = inspection.query, cast.this
    while isinstance(step, exp.Replace | exp.Trim | exp.Nullif) and not _drops_commas(step):
        step = step.this
    if not _drops_commas(step) or kind_of(cast, query) is ColumnKind.INTEGER:
        return
    if step.find(exp.AggFunc, exp.Window) or not step.parent_select:
        return
    reading = read_numbers(step.this, shapes_of(inspection, step.this))
    if reading and reading.cleaned and reading.decimal_mark == ",":
        about = tuple(query.origins(step.this))
        yield Finding(
            f"The query removes the comma from {title(about[0])}, where it is the decimal mark.",
            about,
            reading.size(),
            "Reading them as they are written",
            QueryDraft(query).replace(cast.this, reading.cleaned),
        )


def _drops_commas(step: exp.Expr) -> bool:
    is_of_commas = isinstance(step, exp.Replace) and step.expression == exp.convert(",")
    return is_of_commas and step.args.get("replacement") == exp.convert("")


def _of_fractions(inspection: Inspection, cast: exp.Cast) -> Iterator[Finding]:
    query = inspection.query
    origin = query.origin(cast.this)
    has_fractions = origin and origin.column.kind in (ColumnKind.DECIMAL, ColumnKind.FLOAT)
    if origin and has_fractions and kind_of(cast, query) is ColumnKind.INTEGER and _is_added(cast):
        yield Finding(
            f"{title(origin)} loses its fractions before it is added up.",
            (origin,),
            remedy="Keeping them",
            suggestion=QueryDraft(query).replace(cast, cast.this.copy()),
        )


def _is_added(value: exp.Expr) -> bool:
    """Elsewhere a whole number is likely to be wanted, as for a bucket."""
    around = value.find_ancestor(exp.Sum, exp.Avg, exp.Predicate, exp.Select)
    return isinstance(around, exp.Sum | exp.Avg)
