"""What the guard must know about an engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib import resources
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sqlglot.generator import Generator
    from sqlglot.parser import Parser

_NO_LIMIT = 2**62 - 1


def function_names(*lists: str) -> frozenset[str]:
    """Read the standard functions, and these further lists of the folder `functions`."""
    folder = resources.files(__package__) / "functions"
    text = "\n".join((folder / f"{name}.txt").read_text("utf-8") for name in ("standard", *lists))
    return frozenset(word for line in text.splitlines() for word in line.partition("#")[0].split())


def each(names: str, value: Any) -> dict[str, Any]:
    return dict.fromkeys(names.split(), value)


@dataclass(frozen=True, slots=True)
class Calls:
    """The functions that a query may call. Names are in lower case."""

    functions: frozenset[str] = field(default_factory=function_names)
    table_functions: Mapping[str, tuple[str, ...] | None] = field(default_factory=dict)
    """Each one's columns: empty for one column named after it, None where they vary."""
    schema: str = ""
    """The qualifier that built-in functions may carry."""
    units: Mapping[str, int] = field(default_factory=dict)
    """For each function that takes a bare word such as DAY, the position of that argument."""
    any_in_from: bool = False
    """Whether FROM takes any function, and names its one column by the alias."""
    chained: bool = False
    """Whether `x.f(y)` means `f(x, y)`."""
    as_fields: bool = False
    """Whether `x.f` may mean `f(x)`."""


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
    dummy_table: str = ""
    """A table of one row that no catalog lists."""
    whole_rows: bool = False
    """Whether a table's name can stand for its row."""
    nested_values: bool = False
    """Whether it has lambdas, and reads `a.b` as a field of the column `a`."""
    quoted_text: bool = False
    """Whether "x" is a string where no column x exists."""
    full_text: bool = False
    """Whether a MATCH names its table, and the hidden `rank`, as columns."""
    sibling_aliases: bool = True
    """Whether an entry of a select list sees the aliases before it."""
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
    """Its methods come before those of the guard's parser and of sqlglot's."""
    generator: type[Generator] | None = None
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
    fence_limit: int | None = _NO_LIMIT
    """A LIMIT that drops no row, yet keeps outer predicates out of a subquery. None: OFFSET 0."""
