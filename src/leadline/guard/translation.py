"""Carries a statement from one dialect to another. The result is checked afresh."""

import sqlglot
from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError

from leadline.core.errors import InvalidQuery
from leadline.guard.dialects import engine_for

_LIKE_IGNORES_CASE = ("sqlite", "mysql")


def translate(sql: str | exp.Expr, written: str, target: str) -> str:
    try:
        tree = sqlglot.parse_one(sql, read=written) if isinstance(sql, str) else sql.copy()
        if written in _LIKE_IGNORES_CASE and target not in _LIKE_IGNORES_CASE:
            for like in reversed(list(tree.find_all(exp.Like))):
                like.replace(exp.ILike(**like.args))
        return tree.sql(target, copy=False, comments=False, unsupported_level=ErrorLevel.RAISE)
    except (SqlglotError, ValueError) as error:
        title = engine_for(target).title
        raise InvalidQuery(
            f"The statement must run on {title}, and cannot be translated for it.",
            rule="syntax",
            remedy=f"Write it in {title}'s SQL.",
        ) from error
