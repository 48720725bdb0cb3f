"""Exact TIMESTAMP values in a zone whose clocks go back.

MySQL writes them without an offset, so two instants an hour apart can look the same. A query
that selects such a column is therefore asked for its seconds since 1970 as well.
"""

import pyarrow as pa
import pyarrow.compute as pc
import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from leadline.core.source import CheckedQuery

_PREFIX = "leadline epoch of "


def with_epochs(query: CheckedQuery) -> str:
    """Return the query's SQL, with one more column for each TIMESTAMP column that it selects."""
    added = "".join(
        f", UNIX_TIMESTAMP({column.sql('mysql')}) AS `{_PREFIX}{name.encode().hex()}`"
        for name, column in _selected_instants(query).items()
    )
    depth = 0
    for token in sqlglot.tokenize(query.sql, "mysql") if added else ():
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        if token.token_type == TokenType.FROM and not depth:
            return f"{query.sql[: token.start]}{added} {query.sql[token.start :]}"
    return query.sql


def from_epochs(batch: pa.RecordBatch, zone: str) -> pa.RecordBatch:
    """Put each added column in the place of its own. A zero date is no instant, and stays text."""
    while batch.schema.names[-1].startswith(_PREFIX):
        name = bytes.fromhex(batch.schema.names[-1].removeprefix(_PREFIX)).decode()
        seconds, batch = batch.columns[-1], batch.remove_column(batch.num_columns - 1)
        position = batch.schema.get_field_index(name)
        if position >= 0 and _is_ambiguous(batch.column(position)):
            ticks = pc.multiply(seconds.cast(pa.decimal128(20, 6)), pa.scalar(10**6, pa.int32()))
            instants = ticks.cast(pa.int64()).cast(pa.timestamp("us", zone))
            batch = batch.set_column(position, name, instants)
    return batch


def _is_ambiguous(column: pa.Array) -> bool:
    return column.type == pa.string() and not pc.any(pc.starts_with(column, "0000")).as_py()


def _selected_instants(query: CheckedQuery) -> dict[str, exp.Expr]:
    """Find the result's columns that are stored TIMESTAMPs, through stars and subqueries."""
    if not isinstance(query.tree, exp.Select) or query.tree.args.get("distinct"):
        return {}
    schema = MappingSchema(dialect="mysql")
    for table in query.tables:
        kinds = {
            column.name: "TIMESTAMP" if column.type.startswith("timestamp") else "TEXT"
            for column in table.columns
        }
        schema.add_table(exp.table_(table.native[1], table.native[0], quoted=True), kinds)
    try:
        tree = qualify(query.tree.copy(), dialect="mysql", schema=schema)
        annotate_types(tree, schema, dialect="mysql")
    except SqlglotError:
        return {}
    return {
        each.alias_or_name: each.unalias()
        for each in tree.selects
        if isinstance(each.unalias(), exp.Column) and each.is_type(exp.DataType.Type.TIMESTAMPTZ)
    }
