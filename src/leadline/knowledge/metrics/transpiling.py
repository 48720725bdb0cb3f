"""Rewrites MetricFlow's SQL for an engine that it has no renderer for.

It is rendered for DuckDB, but parsed in the engine's own dialect, since the expressions that the
team wrote are in that one.
"""

from sqlglot import exp, parse_one

from leadline.core.errors import BadInput
from leadline.dialects.metrics import REWRITES, Rewrites

_SHIFTS = {
    "year": ("month", 12),
    "quarter": ("month", 3),
    "month": ("month", 1),
    "week": ("day", 7),
    "day": ("day", 1),
    "hour": ("second", 3600),
    "minute": ("second", 60),
    "second": ("second", 1),
}
_KEYS = "all_keys"


def transpiled(tree: exp.Expr, dialect: str) -> str:
    if rewrites := REWRITES.get(dialect):
        # Inner nodes go first, since a template copies its operands.
        for node in reversed(list(tree.walk())):
            if (other := _rewritten(node, rewrites, dialect)) is not None:
                node.replace(other)
            elif isinstance(node, exp.Select) and not rewrites.full_joins:
                _join_from_all_keys(node)
    return tree.sql(dialect, comments=False, pretty=True)


def with_fractions(expr: str, dialect: str) -> str:
    """Spell a derived metric's arithmetic so that it divides as DuckDB does."""
    tree = parse_one(expr, dialect=dialect)
    for quotient in tree.find_all(exp.Div):
        quotient.set("this", exp.cast(quotient.this, "DOUBLE"))
    return tree.sql(dialect)


def _rewritten(node: exp.Expr, rewrites: Rewrites, dialect: str) -> exp.Expr | None:
    if isinstance(node, exp.DateTrunc | exp.TimestampTrunc):
        if (start := rewrites.start.get(unit := node.text("unit").lower())) is None:
            raise _too_fine(unit)
        return exp.replace_placeholders(parse_one(start, dialect=dialect), t=node.this)
    if isinstance(node, exp.Add | exp.Sub) and isinstance(interval := node.right, exp.Interval):
        if (unit := interval.text("unit").lower().removesuffix("s")) not in _SHIFTS:
            raise _too_fine(unit)
        unit, factor = _SHIFTS[unit]
        count = exp.Literal.number(interval.name) if interval.this.is_string else interval.this
        count = count * (factor if isinstance(node, exp.Add) else -factor)
        shift = parse_one(rewrites.shift[unit], dialect=dialect)
        return exp.replace_placeholders(shift, t=node.left, n=count)
    if isinstance(node, exp.DateAdd) and node.text("unit").lower() == "day":
        shift = parse_one(rewrites.shift["day"], dialect=dialect)
        return exp.replace_placeholders(shift, t=node.this, n=node.expression)
    if isinstance(node, exp.WithinGroup | exp.ApproxQuantile):
        raise BadInput("This engine has no median or percentile.", remedy="Ask for another metric.")
    if isinstance(node, exp.Uuid) or (isinstance(node, exp.Anonymous) and "_UUID" in node.name):
        return parse_one(rewrites.unique, dialect=dialect)
    return None


def _too_fine(unit: str) -> BadInput:
    return BadInput(f"This engine cannot count time in {unit}s.", remedy="Use seconds or more.")


def _join_from_all_keys(select: exp.Select) -> None:
    """Replace the full joins that combine metrics by left joins from the keys of all sides."""
    joins = select.args.get("joins") or []
    if not any(join.side == "FULL" for join in joins):
        return
    sides = [select.args["from_"].this, *(join.this for join in joins)]
    keys = list(dict.fromkeys(each.name for each in joins[0].args["on"].find_all(exp.Column)))
    first, *others = (exp.select(*map(exp.column, keys)).from_(side.copy()) for side in sides)
    select.from_(exp.union(first, *others).subquery(_KEYS), copy=False).set("joins", None)
    for side in sides:
        alike = (
            exp.NullSafeEQ(
                this=exp.column(key, _KEYS), expression=exp.column(key, side.alias_or_name)
            )
            for key in keys
        )
        select.join(side, on=exp.and_(*alike), join_type="left", copy=False)
