from collections.abc import Sequence

import sqlglot

from leadline.core.tables import Table


def to_dialect(sql: str, tables: Sequence[Table], dialect: str) -> str:
    return sql if dialect == "sqlite" else sqlglot.transpile(sql, "sqlite", dialect)[0]
