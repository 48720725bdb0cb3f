"""What a follow-up's conditions do to those of the last query."""

import re
from collections.abc import Sequence

from sqlglot import exp

from leadline.query.trees import conjuncts, own

_YEAR = re.compile(r"((?:19|20)\d\d)(?:$|-(\d\d(?:-\d\d)?)?)")
_DATED = re.compile("year|yr|date|%y", re.IGNORECASE)
_RESPELLING = (exp.Lower, exp.Upper, exp.Trim, exp.Cast, exp.Connector)


def gives_way(old: exp.Expr, new: Sequence[exp.Expr], *, narrows: bool) -> bool:
    """Say whether `new` tests of the same thing take the place of `old`.

    An upper bound on age stays after "only over 30", but not after "what about over 30?".
    """
    if any(_is_denial(each) != _is_denial(old) and _values(each) == _values(old) for each in new):
        return True
    sides = {side for each in new for side in _bounds(each)}
    if not narrows:
        return bool(sides or (new and isinstance(old, exp.EQ)))
    can_both_hold = any(each.find(exp.Like, exp.ILike, exp.Query) for each in (old, *new))
    return not can_both_hold and set() < _bounds(old) <= sides


def tests_a_part(test: exp.Expr) -> bool:
    """Whether it tests only an aspect of a value, such as a date's month or a name's length."""
    calls = (call for call in own(test, exp.Func) if call.find(exp.Column))
    is_called = any(not isinstance(call, (*_RESPELLING, exp.AggFunc)) for call in calls)
    return is_called and not years(test)


def years_spanned(where: exp.Expr | None, this_year: int) -> set[int]:
    """List the first and last year of a filter's dates. An open end reaches into another year."""
    dated = [test for test in conjuncts(where) if years(test)]
    found = {year for test in dated for year in years(test)}
    sides = {side for test in dated for side in _bounds(test)}
    if found and "above" not in sides:
        found.add(this_year)
    if found and "below" not in sides:
        found.add(min(found) - 1)
    return found


def years(condition: exp.Expr) -> set[int]:
    """List the years in which a condition's dates begin and end."""
    found = set()
    for literal in condition.find_all(exp.Literal):
        date, test = _YEAR.match(literal.name), literal.find_ancestor(exp.Predicate)
        if date and test and (date[2] or _DATED.search(test.sql())):
            is_after = isinstance(test, exp.GT) and date[2] in (None, "12-31")
            is_before = isinstance(test, exp.LT) and date[2] in (None, "01-01")
            found.add(int(date[1]) + is_after - is_before)
    return found


def _is_denial(test: exp.Expr) -> bool:
    return any(isinstance(n, exp.Not | exp.NEQ) or n.args.get("negate") for n in test.walk())


def _values(test: exp.Expr) -> set[str] | exp.Expr:
    """Only tests for the same values can deny one another. A range is equal to itself alone."""
    if test.find(exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Query):
        return test
    return {each.sql() for each in test.find_all(exp.Literal, exp.Null, exp.Boolean)}


def _bounds(test: exp.Expr) -> set[str]:
    """Say from which sides a test limits its column. One that excludes a value limits none."""
    if _is_denial(test) or test.find(exp.Is):
        return set()
    kinds = {type(each) for each in own(test, exp.Predicate)}
    below, above = not kinds <= {exp.LT, exp.LTE}, not kinds <= {exp.GT, exp.GTE}
    return {side for side, is_limited in (("below", below), ("above", above)) if is_limited}
