"""The allow-lists of node types and functions."""

import re
from collections.abc import Collection, Iterable, Set

from sqlglot import exp

from leadline.core.errors import InvalidQuery, Refused
from leadline.core.tables import TableLookup
from leadline.core.text import spaced_at_humps
from leadline.dialects import BUILT_IN, Dialect, ascii_lower, dialect_named
from leadline.guard.messages import nearest, place, try_one_of
from leadline.guard.statement import not_a_read

_ALLOWED_NAMES = """
    Select Union Except Intersect Subquery With CTE RecursiveWithSearch From Join Lateral Table
    TableAlias TableSample Values Unnest Pivot PivotAlias PivotAny UnpivotColumns Summarize
    Where Group Having Qualify Order Ordered Limit LimitOptions Offset Fetch Distinct
    Cube Rollup GroupingSets Window WindowSpec Filter WithinGroup IgnoreNulls RespectNulls
    IndexTableHint Partition
    Column Columns PositionalColumn Star Identifier Alias Aliases Dot Var Paren Tuple
    Literal Null Boolean National RawString ByteString HexString BitString UnicodeString Introducer
    Interval IntervalSpan DataType DataTypeParam ColumnDef Cast TryCast Collate AtTimeZone
    CharacterSet
    And Or Xor Not EQ NEQ GT GTE LT LTE NullSafeEQ NullSafeNEQ Is In Between Exists Any All
    Like ILike Glob SimilarTo Escape Match MatchAgainst Overlaps Case If
    RegexpLike RegexpILike RegexpFullMatch StartsWith Soundex
    Add Sub Mul Div IntDiv Mod Pow Neg Pos Abs Sqrt Cbrt Factorial DPipe Concat
    BitwiseAnd BitwiseOr BitwiseXor BitwiseNot BitwiseLeftShift BitwiseRightShift
    Array Bracket Slice Struct Map ToMap PropertyEQ Kwarg Lambda Comprehension Variadic
    ArrayContainsAll ArrayContainedBy ArrayOverlaps Adjacent ExtendsLeft ExtendsRight
    Distance DistanceNd
    JSON ParseJSON JSONExtract JSONExtractScalar JSONBExtract JSONBExtractScalar JSONBContains
    JSONBContainsTopKey JSONBContainsAnyTopKeys JSONBContainsAllTopKeys JSONBDeleteAtPath
    JSONBPathExists JSONArrayContains JSONObject JSONObjectAgg JSONKeyValue JSONValue JSONTable
    JSONSchema JSONColumnDef JSONExtractQuote FormatJson OnCondition
    JSONPath JSONPathRoot JSONPathKey JSONPathSubscript JSONPathWildcard JSONPathRecursive
    JSONPathSlice JSONPathUnion
    Anonymous Sum Avg Count Min Max GroupConcat OverflowTruncateBehavior
    Extract Substring Trim StrPosition Overlay Normalize Chr
    CurrentDate CurrentTime CurrentTimestamp Localtime Localtimestamp UtcDate UtcTime UtcTimestamp
"""
_ALLOWED = frozenset(getattr(exp, name) for name in _ALLOWED_NAMES.split())
_WRITES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock)
_WORDS = re.compile(r"[\w ]*")
_CATALOG_TYPE = re.compile(
    r"pg_.*|aclitem|reg(class|collation|config|dictionary|namespace|oper.*|proc.*|role|type)"
)
_TYPO_LIKENESS = 80


def check_nodes(nodes: Iterable[exp.Expr], engine: Dialect) -> None:
    """Refuse any kind of node that is not known to be part of a plain query."""
    for node in nodes:
        if (
            type(node) is exp.Table
            and isinstance(node.this, exp.Literal | exp.Var)
            and (node.name != engine.scoping.dummy_table or node.this.is_string)
        ):
            raise reads_outside(node.name, node)
        # A Var is written out without quotes.
        is_known = type(node) in _ALLOWED or type(node) in engine.syntax.nodes
        if is_known and (type(node) is not exp.Var or _WORDS.fullmatch(node.name)):
            continue
        if isinstance(node, _WRITES):
            what = "a row lock" if isinstance(node, exp.Lock) else node.key.upper()
            raise not_a_read(what, place(node))
        raise not_understood(node)


def reads_outside(name: str, node: exp.Expr, remedy: str = "") -> Refused:
    return Refused(
        f"A query cannot read the file or address {name!r}{place(node)}.",
        rule="external-access",
        remedy=remedy or "Open a file as a source, and use its table's name.",
    )


def not_understood(node: exp.Expr) -> Refused:
    kind = spaced_at_humps(type(node).__name__).lower()
    return Refused(
        f"The guard does not allow this construct: {kind}{place(node)}.",
        rule="construct",
        remedy="Write the query with plain SELECT syntax, without variables, hints or settings.",
    )


def check_functions(nodes: Iterable[exp.Expr], engine: Dialect, granted: Set[str]) -> None:
    """Refuse any call that neither the engine's allow-list nor the policy names."""
    for call in (node for node in nodes if type(node) is exp.Anonymous):
        name, schema = ascii_lower(call.name), _schema_of(call)
        if schema:
            name = f"{schema}.{name}".removeprefix(f"{engine.calls.schema}.")
        if name in granted:
            continue
        in_from = isinstance(call.parent, exp.Table | exp.Lateral) and call.arg_key == "this"
        is_scalar = (engine.calls.any_in_from or not in_from) and engine.calls.allows(name)
        if not is_scalar and name not in engine.calls.table_functions:
            raise _unknown_function(name, call, engine, in_from=in_from)
        # A quoted name could reach a user's function that differs only in case.
        call.set("this", call.name)


def check_types(tree: exp.Expr, engine: Dialect, lookup: TableLookup) -> None:
    """In PostgreSQL each table is a type too, and a cast to it would list its columns."""
    for kind in tree.find_all(exp.DataType) if engine.system.as_types else ():
        if kind.this == exp.DType.USERDEFINED:
            written = kind.sql(engine.name).replace('"', "").lower()
            name = written.rpartition(".")[2].lstrip("_")
            if (
                _CATALOG_TYPE.fullmatch(name)
                or "information_schema" in written
                or lookup.named(name)
            ):
                raise Refused(
                    f"The type {name} describes a table or the engine's catalog{place(kind)}.",
                    rule="system-catalog",
                    remedy="Cast to a plain type, such as text.",
                )


def _schema_of(call: exp.Anonymous) -> str:
    """Return the qualifier of a call, if it has one."""
    parent = call.parent
    if isinstance(parent, exp.Table):
        return ascii_lower(".".join(filter(None, (parent.catalog, parent.db))))
    if isinstance(parent, exp.Dot) and call.arg_key == "expression":
        names = parent.this.find_all(exp.Identifier, bfs=False)
        return ascii_lower(".".join(name.name for name in names)) or "?"
    return ""


def _unknown_function(name: str, call: exp.Expr, engine: Dialect, *, in_from: bool) -> Refused:
    """A typo, or another engine's function, is a mistake. Anything else is taken as forbidden."""

    def known(to: Dialect) -> Collection[str]:
        return to.calls.table_functions if in_from else to.calls.functions

    near = nearest(name, sorted(known(engine)), limit=3, cutoff=_TYPO_LIKENESS)
    elsewhere = any(name in known(dialect_named(other)) for other in BUILT_IN)
    if elsewhere or (near and name.isalpha()):
        return InvalidQuery(
            f"{name}() is not a {engine.title} function that can be used here{place(call)}.",
            rule="unknown-function",
            remedy=try_one_of(near) or f"Use {engine.title}'s own functions.",
        )
    return Refused(
        f"The function {name}() is not on the allow-list for {engine.title}{place(call)}.",
        rule="function",
        remedy=try_one_of(near)
        or "Use built-in functions that only compute; the policy's allow_functions can add more.",
    )
