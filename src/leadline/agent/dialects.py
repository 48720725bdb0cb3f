"""Reads a query from a model that was shown tables of several dialects."""

from contextlib import suppress

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError

from leadline.agent.inquiry import Inquiry
from leadline.agent.schema_text import quoted
from leadline.core.errors import Refused

# sqlglot's SQLite takes every way to quote a name, and the others' syntax for the most part.
_READERS = ("sqlite", "duckdb", "postgres", "mysql", "trino")


def dialect_for(inquiry: Inquiry, sql: str) -> str:
    """Name the dialect that the prompt asks of a query over the tables that this one reads."""
    tables = []
    for name in _table_names(sql):
        with suppress(Refused):
            tables.append(inquiry.gateway.table(name))
    return inquiry.survey.dialect(tables)


def without_backticks(sql: str) -> str:
    """Requote the names of a MySQL table, for a query that joins it to another source."""
    with suppress(SqlglotError):
        for token in reversed(sqlglot.tokenize(sql, read="sqlite")):
            if token.token_type is TokenType.IDENTIFIER and sql[token.start] == "`":
                sql = sql[: token.start] + quoted("duckdb", token.text) + sql[token.end + 1 :]
    return sql


def _table_names(sql: str) -> set[str]:
    for dialect in _READERS:
        with suppress(SqlglotError, RecursionError):
            tree = sqlglot.parse_one(sql, read=dialect)
            paths = (table.parts for table in tree.find_all(exp.Table))
            names = {".".join(part.name for part in path) for path in paths}
            return names - {cte.alias for cte in tree.find_all(exp.CTE)}
    return set()
