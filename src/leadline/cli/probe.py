"""The five bounded probes."""

from typing import Annotated

from typer import Argument, Option, Typer

from leadline.cli.command import command
from leadline.cli.options import DataOptions
from leadline.cli.present import Answering, OutputOptions, deliver

app = Typer(help="Look at a table cheaply, with no model.", no_args_is_help=True)

TableName = Annotated[str, Argument(help="A table's name or id.")]
ColumnName = Annotated[str, Argument(help="A column's name.")]
Columns = Annotated[
    list[str] | None, Option("--column", "-c", metavar="NAME", help="A column. Repeatable.")
]
Where = Annotated[str, Option(metavar="CONDITION", help="A filter in SQL.")]
Limit = Annotated[int | None, Option(min=1, max=100, metavar="N", help="The most rows to show.")]


def _probe(
    kind: str, table: str, data: DataOptions, output: OutputOptions, **given: object
) -> None:
    deliver(lambda analyst: analyst.probe(kind, table, **given), output, data)


@app.command(cls=Answering)
@command
def preview(
    table: TableName,
    data: DataOptions,
    output: OutputOptions,
    columns: Columns = None,
    where: Where = "",
    limit: Limit = None,
) -> None:
    """Show a few rows."""
    _probe("preview", table, data, output, columns=columns, where=where, limit=limit)


@app.command(cls=Answering)
@command
def count(table: TableName, data: DataOptions, output: OutputOptions, where: Where = "") -> None:
    """Count the rows under a filter."""
    _probe("count", table, data, output, where=where)


@app.command(cls=Answering)
@command
def distinct(
    table: TableName,
    column: ColumnName,
    data: DataOptions,
    output: OutputOptions,
    where: Where = "",
    limit: Limit = None,
) -> None:
    """List a column's commonest values, with their counts."""
    _probe("distinct", table, data, output, column=column, where=where, limit=limit)


@app.command(cls=Answering)
@command
def aggregate(
    table: TableName,
    function: Annotated[str, Argument(help="sum, avg, min, max, count, count_distinct or range.")],
    column: ColumnName,
    data: DataOptions,
    output: OutputOptions,
    by: Annotated[list[str] | None, Option(metavar="NAME", help="A column to group by.")] = None,
    where: Where = "",
    limit: Limit = None,
) -> None:
    """Aggregate one column."""
    given = {"function": function, "column": column, "group_by": by}
    _probe("aggregate", table, data, output, **given, where=where, limit=limit)


@app.command(cls=Answering)
@command
def search(
    table: TableName,
    text: Annotated[str, Argument(help="The text to find, in any case.")],
    data: DataOptions,
    output: OutputOptions,
    columns: Columns = None,
    limit: Limit = None,
) -> None:
    """Show rows that contain a text."""
    _probe("search", table, data, output, text=text, columns=columns, limit=limit)
