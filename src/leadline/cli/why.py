"""why."""

from typing import Annotated

from typer import Argument, Option

from leadline.cli.command import command
from leadline.cli.options import DataOptions, MemoryFile, ModelOptions
from leadline.cli.present import OutputOptions, deliver


@command
def why(
    table: Annotated[str, Argument(help="The table whose rows are measured.")],
    measure: Annotated[str, Argument(help='An aggregate such as "SUM(total)", or a metric.')],
    data: DataOptions,
    output: OutputOptions,
    period: Annotated[
        str, Option(metavar="DAYS", help="Such as 2025-04, 2025-Q2 or 2025-04-01..2025-04-15.")
    ],
    against: Annotated[
        str, Option(metavar="DAYS", help="What to compare with. By default, the period before.")
    ] = "",
    time: Annotated[
        str, Option(metavar="COLUMN", help="What dates a row, if several columns could.")
    ] = "",
    where: Annotated[str, Option(metavar="CONDITION", help="Only these rows, in SQL.")] = "",
    by: Annotated[
        list[str] | None, Option(metavar="DIMENSION", help="Search only this one. Repeatable.")
    ] = None,
    memory: MemoryFile = None,
) -> None:
    """Find the segments in which a figure changed between two periods, with no model."""
    deliver(
        lambda analyst: analyst.why(
            table, measure, time=time, period=period, against=against, where=where, by=by or ()
        ),
        output,
        data,
        ModelOptions(memory=memory),
    )
