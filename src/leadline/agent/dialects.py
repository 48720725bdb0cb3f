"""Reads a query from a model that was shown tables of several dialects."""

from contextlib import suppress

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError

from leadline.agent.inquiry import Inquiry
from leadline.core.errors import Refused
from leadline.dialects import BUILT_IN, dialect_named


def dialect_for(inquiry: Inquiry, sql: str) -> str:
    """Name the dialect that the prompt asks of a query over the tables that this one reads."""
    tables = []
    for name in _table_names(sql):
        with suppress(Refused):
            tables.append(inquiry.gateway.table(name))
    return inquiry.linker.dialect(tables)


def without_backticks(sql: str, target: str) -> str:
    """Requote the names of a MySQL table, for a query that joins it to another source."""
    quote = dialect_named(target).quote
    with suppress(SqlglotError):
        for token in reversed(sqlglot.tokenize(sql, read="sqlite")):
            if token.token_type is TokenType.IDENTIFIER and sql[token.start] == "`":
                sql = sql[: token.start] + quote(token.text) + sql[token.end + 1 :]
    return sql


def _table_names(sql: str) -> set[str]:
    for dialect in BUILT_IN:
        with suppress(SqlglotError, RecursionError):
            tree = sqlglot.parse_one(sql, read=dialect)
            paths = (table.parts for table in tree.find_all(exp.Table))
            names = {".".join(part.name for part in path) for path in paths}
            return names - {cte.alias for cte in tree.find_all(exp.CTE)}
    return set()
