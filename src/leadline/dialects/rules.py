"""What the guard must know about an engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib import resources
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from sqlglot import exp
    from sqlglot.generator import Generator
    from sqlglot.parser import Parser


def function_names(*lists: str) -> frozenset[str]:
    """Read the standard functions, and these further lists of the folder `functions`."""
    folder = resources.files(__package__) / "functions"
    text = "\n".join((folder / f"{name}.txt").read_text("utf-8") for name in ("standard", *lists))
    return frozenset(word for line in text.splitlines() for word in line.partition("#")[0].split())


def each(names: str, value: Any) -> dict[str, Any]:
    return dict.fromkeys(names.split(), value)


def unit_at(position: int, names: str, *, arguments: int) -> dict[tuple[str, int], int]:
    return {(name, arguments): position for name in names.split()}


@dataclass(frozen=True, slots=True)
class Calls:
    """The functions that a query may call. Names are in lower case."""

    functions: frozenset[str] = field(default_factory=function_names)
    table_functions: Mapping[str, tuple[str, ...] | None] = field(default_factory=dict)
    """Each one's columns: empty for one column named after it, None where they vary."""
    schema: str = ""
    """The qualifier that built-in functions may carry."""
    row_makers: frozenset[str] = frozenset()
    """Those that add rows from a select list, though FROM does not take them."""
    window_keys: frozenset[str] = frozenset()
    """Those that, in GROUP BY, make a column of their own name."""
    suffixes: tuple[str, ...] = ()
    """Endings that make one function of another, as in `sumIf`."""
    units: Mapping[tuple[str, int], int] = field(default_factory=dict)
    """By a call's name and number of arguments, the position of a bare word such as DAY."""
    as_value: str = ""
    """Where `x IN name` may read a table, a function that marks the name as a value."""
    any_in_from: bool = False
    """Whether FROM takes any function, and names its one column by the alias."""
    chained: bool = False
    """Whether `x.f(y)` means `f(x, y)`."""
    as_fields: bool = False
    """Whether `x.f` may mean `f(x)`."""

    def allows(self, name: str) -> bool:
        stems = (name.removesuffix(suffix) for suffix in self.suffixes if name.endswith(suffix))
        return name in self.functions or any(map(self.allows, stems))


@dataclass(frozen=True, slots=True)
class SystemTables:
    """The engine's own catalog, which no query may read. Names are in lower case."""

    schemas: tuple[str, ...] = ()
    catalogs: tuple[str, ...] = ()
    """As the first of three parts."""
    prefixes: tuple[str, ...] = ()
    as_types: bool = False
    """Whether each table is a type too, so that a cast to it would list its columns."""


class Naming(Enum):
    """How a result column without an alias gets its name."""

    UNKNOWN = auto()
    FUNCTION = auto()
    """After its function or its column."""
    TEXT = auto()
    """By the text that computes it."""
    TEXT_IF_COMPUTED = auto()
    """Likewise, but a column or a literal goes by its own name."""
    TREE = auto()
    """By the engine's own spelling of it, in which a subquery would show the policy's rewrites."""


@dataclass(frozen=True, slots=True)
class Scoping:
    """What a name can mean."""

    naming: Naming = Naming.UNKNOWN
    longest_name: int | None = None
    numbers_repeats: bool = False
    """Whether a subquery's repeated column names are numbered."""
    values_prefix: str = ""
    """What precedes the numbers, from 1, that name the columns of VALUES."""
    row_ids: tuple[str, ...] = ()
    """Columns that every stored table has without declaring them."""
    pseudo_columns: tuple[str, ...] = ()
    """Likewise, but they say where a row is stored, and so can spare the engine a scan."""
    wildcard_tables: bool = False
    """Whether `events_*` reads every table whose name starts so."""
    dummy_table: str = ""
    """A table of one row that no catalog lists."""
    whole_rows: bool = False
    """Whether a table's name can stand for its row."""
    rows_before_columns: bool = False
    """Whether it then does so even where a column has that name."""
    nested_values: bool = False
    """Whether it reads `a.b` as a field of the column `a`."""
    dotted_columns: bool = False
    """Whether `a.b` may also be a column's own name."""
    implicit_unnest: bool = False
    """Whether `FROM t, t.items` reads the rows of an array."""
    quoted_text: bool = False
    """Whether "x" is a string where no column x exists."""
    full_text: bool = False
    """Whether a MATCH names its table, and the hidden `rank`, as columns."""
    sibling_aliases: bool = True
    """Whether an entry of a select list sees the aliases before it."""
    global_aliases: bool = False
    """Whether an alias, wherever it is given, holds in its whole query and hides a column."""
    on_sees_all: bool = False
    """Whether ON sees later tables, and the select list."""
    implicit_lateral: bool = False
    """Whether a subquery in FROM sees the tables before it."""
    implicit_recursion: bool = False
    recurses_in_last_arm: bool = False
    """Whether a WITH entry can read itself only in the last arm of a plain UNION."""
    open_table_functions: bool = False
    """Whether a table function's columns may also go by its alias."""
    views_use_search_path: bool = False
    """Whether a view's definition is spelt for the reader, rather than for its own schema."""


@dataclass(frozen=True, slots=True)
class Syntax:
    """Where sqlglot must be corrected, so that the guard writes back what it read."""

    parser: type[Parser] | None = None
    """Its methods and tables take the place of sqlglot's."""
    generator: type[Generator] | None = None
    plain: bool = False
    """Whether to write with sqlglot's generic generator, rather than with its own for this SQL."""
    nodes: frozenset[type[exp.Expr]] = frozenset()
    """Further kinds of node that a query may hold."""
    lambdas: bool = False
    transforms: Mapping[Any, Callable[..., str]] = field(default_factory=dict)
    """How to write these kinds of node, in place of sqlglot's way."""
    parsed_calls: frozenset[str] = frozenset()
    """Calls, in upper case, that are syntax, and so are left to sqlglot's own rule."""
    clause_words: frozenset[str] = frozenset()
    """Words that show a call to hold more than a list of arguments."""
    whole_intervals: bool = False
    """Whether INTERVAL '1.5 days' must stay one string, to keep its fraction."""
    executable_comments: bool = False
    samples_subqueries: bool = False
    prunes_partitions: bool = False
    """Whether a condition that stays outside a row filter's subquery makes a query dear."""
    fence: tuple[Literal["limit", "offset", "where"], str] = ("limit", str(2**62 - 1))
    """A clause that drops no row, yet keeps outer predicates out of a subquery."""
    narrow: Callable[[exp.Expr, exp.DataType], exp.Expr] | None = None
    """Rebuilds a struct with only a type's fields. Without it, a denied field denies its column."""
