from sqlglot import exp
from sqlglot.generator import Generator

from leadline.dialects.dialect import Dialect
from leadline.dialects.rules import (
    Calls,
    Naming,
    Scoping,
    Syntax,
    SystemTables,
    each,
    function_names,
)
from leadline.dialects.spelling import JSON_ARROWS, SPELT_OUT


class _SQLiteGenerator(Generator):
    def cast_sql(self, expression: exp.Cast, safe_prefix: str | None = None) -> str:
        if expression.meta.get(SPELT_OUT):
            return super().cast_sql(expression, safe_prefix)
        # SQLite lacks `DATE '...'` and `::DATE`, and its CAST would keep only the year.
        if expression.is_type("date"):
            return self.func("DATE", expression.this)
        expression.meta.clear()
        expression.to.meta.clear()
        return super().cast_sql(expression, safe_prefix)


_JSON_COLUMNS = ("key", "value", "type", "atom", "id", "parent", "fullkey", "path")

DIALECT = Dialect(
    "sqlite",
    "SQLite",
    like_ignores_case=True,
    lowers_only_ascii=True,
    enforces_types=False,
    calls=Calls(
        function_names("sqlite"),
        table_functions=each("json_each json_tree jsonb_each jsonb_tree", _JSON_COLUMNS)
        | {"generate_series": ("value",)},
    ),
    system=SystemTables(prefixes=("sqlite_", "pragma_", "dbstat")),
    scoping=Scoping(
        naming=Naming.TEXT,
        values_prefix="column",
        row_ids=("rowid", "oid", "_rowid_"),
        quoted_text=True,
        full_text=True,
        sibling_aliases=False,
        on_sees_all=True,
        implicit_recursion=True,
    ),
    syntax=Syntax(generator=_SQLiteGenerator, transforms=JSON_ARROWS),
    from_sqlite=None,
)
