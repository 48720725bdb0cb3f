"""What kind of value an expression gives, as far as its shape and its columns tell."""

from sqlglot import exp

from leadline.core.kinds import ColumnKind, kind_of_type
from leadline.query.resolved import Origin, ResolvedQuery
from leadline.query.trees import ARITHMETIC, branches, function_name

_KEEPS_KIND = (
    *(exp.Neg, exp.Sum, exp.Min, exp.Max, exp.Abs, exp.Coalesce, exp.Nullif),
    *(exp.Window, exp.Filter, exp.Lag, exp.Lead),
)
_GIVES = {
    ColumnKind.INTEGER: (exp.Count, exp.CountIf, exp.Length, exp.IntDiv),
    ColumnKind.FLOAT: (exp.Avg, exp.Round),
    ColumnKind.DATE: (exp.Date,),
    ColumnKind.TIMESTAMP: (exp.Datetime,),
    ColumnKind.TEXT: (
        *(exp.TimeToStr, exp.Substring, exp.DPipe, exp.Replace),
        *(exp.Trim, exp.Lower, exp.Upper),
    ),
    ColumnKind.BOOLEAN: (exp.Predicate, exp.Connector, exp.Not),
}


def kind_of(expression: exp.Expr, query: ResolvedQuery) -> ColumnKind:
    node = query.trace(expression)
    if isinstance(node, Origin):
        return node.column.kind
    if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Select):
        return kind_of(node.this.expressions[0], query)
    if isinstance(node, _KEEPS_KIND):
        return kind_of(node.this, query)
    if isinstance(node, ARITHMETIC):
        kinds = {kind_of(node.left, query), kind_of(node.right, query)}
        return ColumnKind.INTEGER if kinds == {ColumnKind.INTEGER} else ColumnKind.FLOAT
    if isinstance(node, exp.Case | exp.If):
        values = [each for each in branches(node) if not isinstance(each, exp.Null)]
        kinds = {kind_of(value, query) for value in values}
        kinds = kinds - {ColumnKind.INTEGER} or kinds
        return kinds.pop() if len(kinds) == 1 else ColumnKind.UNKNOWN
    if isinstance(node, exp.Cast):
        return kind_of_type(node.to.sql())
    if isinstance(node, exp.Literal):
        number = ColumnKind.INTEGER if node.is_int else ColumnKind.FLOAT
        return ColumnKind.TEXT if node.is_string else number
    if function_name(node) == "datetime":
        return ColumnKind.TIMESTAMP
    return next((k for k, types in _GIVES.items() if isinstance(node, types)), ColumnKind.UNKNOWN)
