"""Carries a statement from one dialect to another. The result is checked afresh."""

import sqlglot
from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError

from leadline.core.errors import InvalidQuery
from leadline.dialects import dialect_named


def translate(sql: str | exp.Expr, written: str, target: str) -> str:
    try:
        tree = sqlglot.parse_one(sql, read=written) if isinstance(sql, str) else sql.copy()
        if dialect_named(written).like_ignores_case and not dialect_named(target).like_ignores_case:
            for like in reversed(list(tree.find_all(exp.Like))):
                like.replace(exp.ILike(**like.args))
        return tree.sql(target, copy=False, comments=False, unsupported_level=ErrorLevel.RAISE)
    except (SqlglotError, ValueError) as error:
        title = dialect_named(target).title
        raise InvalidQuery(
            f"The statement must run on {title}, and cannot be translated for it.",
            rule="syntax",
            remedy=f"Write it in {title}'s SQL.",
        ) from error
