"""What the guard must know about each engine."""

import string
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import resources

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NO_LIMIT = 2**62 - 1


@dataclass(frozen=True, slots=True)
class Engine:
    dialect: str
    title: str
    table_functions: Mapping[str, tuple[str, ...] | None] = field(default_factory=dict)
    """Each one's columns: empty for one column named after it, None where they vary."""
    system_schemas: tuple[str, ...] = ()
    system_prefixes: tuple[str, ...] = ()
    function_schema: str = ""
    """The qualifier that its built-in functions may carry."""
    row_ids: tuple[str, ...] = ()
    """Columns that every stored table has without declaring them."""
    whole_rows: bool = False
    """Whether a table's name can stand for its row."""
    nested_values: bool = False
    """Whether it has lambdas, and reads `a.b` as a field of the column `a`."""
    case_sensitive: bool = False
    names_by_text: bool = False
    """Whether a result column without an alias is named by the text that computes it."""
    fence_limit: int | None = _NO_LIMIT
    """A LIMIT that drops no row, yet keeps outer predicates out of a subquery. None: OFFSET 0."""

    @property
    def functions(self) -> frozenset[str]:
        return _functions(self.dialect)

    def stored_name(self, name: str, *, quoted: bool) -> str:
        """Return the name that an identifier declares."""
        return ascii_lower(name) if self.case_sensitive and not quoted else name


def ascii_lower(name: str) -> str:
    """Fold case as engines do, which leaves other scripts alone."""
    return name.translate(_ASCII_LOWER)


def _for_each(names: str, columns: tuple[str, ...] | None) -> dict[str, tuple[str, ...] | None]:
    return dict.fromkeys(names.split(), columns)


ENGINES = {
    engine.dialect: engine
    for engine in (
        Engine(
            "sqlite",
            "SQLite",
            table_functions=_for_each(
                "json_each json_tree jsonb_each jsonb_tree",
                ("key", "value", "type", "atom", "id", "parent", "fullkey", "path"),
            )
            | {"generate_series": ("value",)},
            system_prefixes=("sqlite_", "pragma_", "dbstat"),
            row_ids=("rowid", "oid", "_rowid_"),
            names_by_text=True,
        ),
        Engine(
            "duckdb",
            "DuckDB",
            table_functions=_for_each("generate_series range", ())
            | _for_each("unnest repeat json_each json_tree", None),
            system_schemas=("pg_catalog", "system", "temp"),
            system_prefixes=("duckdb_", "pragma_", "sqlite_", "pg_"),
            function_schema="main",
            row_ids=("rowid",),
            whole_rows=True,
            nested_values=True,
        ),
        Engine(
            "postgres",
            "PostgreSQL",
            table_functions=_for_each(
                "generate_series generate_subscripts unnest regexp_matches regexp_split_to_table "
                "string_to_table json_object_keys jsonb_object_keys jsonb_path_query "
                "json_to_record jsonb_to_record json_to_recordset jsonb_to_recordset",
                (),
            )
            | _for_each("json_each jsonb_each json_each_text jsonb_each_text", ("key", "value"))
            | _for_each(
                "json_array_elements jsonb_array_elements "
                "json_array_elements_text jsonb_array_elements_text",
                ("value",),
            ),
            system_schemas=("pg_catalog", "pg_toast", "pg_temp"),
            system_prefixes=("pg_",),
            function_schema="pg_catalog",
            whole_rows=True,
            case_sensitive=True,
            fence_limit=None,
        ),
        Engine(
            "mysql",
            "MySQL",
            system_schemas=("mysql", "performance_schema", "sys"),
            names_by_text=True,
        ),
        Engine(
            "trino",
            "Trino",
            table_functions=_for_each("unnest sequence", None),
            system_schemas=("system", "jmx"),
            nested_values=True,
            names_by_text=True,
        ),
    )
}


def engine_for(dialect: str) -> Engine:
    """A dialect that a plug-in brings gets the standard functions and no extensions."""
    return ENGINES.get(dialect) or Engine(dialect, dialect)


@cache
def _functions(dialect: str) -> frozenset[str]:
    folder = resources.files(__package__) / "functions"
    lists = ["standard", dialect] if dialect in ENGINES else ["standard"]
    text = "\n".join((folder / f"{name}.txt").read_text(encoding="utf-8") for name in lists)
    return frozenset(word for line in text.splitlines() for word in line.partition("#")[0].split())
