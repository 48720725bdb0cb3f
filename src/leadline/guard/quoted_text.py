"""SQLite reads "x" as a string where no column x exists. This tells a string from a typo."""

import re
from collections.abc import Sequence, Set

from sqlglot import exp

from leadline.guard.messages import nearest

_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.NullSafeNEQ)
_PATTERNS = (exp.Like, exp.ILike, exp.Glob, exp.RegexpLike, exp.Match, exp.Escape)
_JSON_STEPS = (exp.JSONExtract, exp.JSONExtractScalar)
_TIME_FUNCTIONS = {"date", "time", "datetime", "julianday", "strftime", "unixepoch"}
_TIME_TEXT = re.compile(
    r"(?i)[+-]?\d|.*%|start of |weekday |(now|localtime|utc|unixepoch|julianday|auto|subsec)$"
)
_TEXT_FIRST = {"printf", "format", "like", "glob", "instr", "concat", "concat_ws", "json_object"}
_MOST_ARGUMENTS = 32
_TYPO_LIKENESS = 75


def is_text(node: exp.Column, columns: Sequence[str], unresolved: Set[int]) -> bool:
    """Say whether a string makes sense where this unresolved name stands.

    `unresolved` holds the ids of all such nodes in the statement.
    """
    if not columns:
        return True
    typo = bool(nearest(node.name, columns, limit=1, cutoff=_TYPO_LIKENESS))
    return _takes_text(node, typo, unresolved)


def _takes_text(node: exp.Expr, typo: bool, unresolved: Set[int]) -> bool:
    parent = node.parent

    def reads_data(other: exp.Expr) -> bool:
        found = other.find_all(exp.Column, exp.Star, exp.Select)
        return other is not node and any(id(part) not in unresolved for part in found)

    if isinstance(parent, (*_COMPARISONS, *_PATTERNS, exp.In, exp.Between, *_JSON_STEPS)):
        if node.arg_key != "this":
            # A value may resemble a column's name, but hardly in a join or in snake case.
            return not (typo and ("_" in node.name or _in_join(node)))
        return not typo and any(map(reads_data, parent.iter_expressions()))
    if isinstance(parent, exp.Paren | exp.Tuple | exp.Collate | exp.Cast):
        in_values = isinstance(parent.parent, exp.Values)
        return in_values or _takes_text(parent, typo, unresolved)
    if isinstance(parent, exp.Anonymous):
        function = parent.name.lower()
        if function in _TIME_FUNCTIONS:
            return _TIME_TEXT.match(node.name) is not None
        if any(map(reads_data, parent.expressions[:_MOST_ARGUMENTS])):
            return not typo and (node.index != 0 or function in _TEXT_FIRST)
        return not isinstance(parent.parent, exp.Alias) and _takes_text(parent, typo, unresolved)
    if isinstance(parent, exp.If):
        simple_case = parent.parent is not None and parent.parent.this is not None
        return simple_case if node.arg_key == "this" else not typo
    if isinstance(parent, exp.Case):
        return node.arg_key == "default" and not typo
    if isinstance(parent, exp.Alias):
        # A label makes sense where it tells one arm of a UNION from another.
        select = parent.parent
        return not typo and select is not None and isinstance(select.parent, exp.SetOperation)
    if isinstance(parent, exp.Select) and isinstance(parent.parent, exp.SetOperation):
        return not typo and node.arg_key == "expressions" and len(parent.expressions) > 1
    return isinstance(parent, exp.DPipe) and not typo


def _in_join(node: exp.Expr) -> bool:
    return isinstance(node.find_ancestor(exp.Join, exp.Select), exp.Join)
