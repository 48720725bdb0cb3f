"""report."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leadline.cli.command import command
from leadline.cli.options import DataOptions, MemoryFile, ModelOptions
from leadline.cli.present import OutputOptions, deliver
from leadline.cli.trails import trail_reader
from leadline.core.errors import BadInput
from leadline.core.wording import counted


@command
def report(
    file: Annotated[Path, Argument(help="The report, a TOML file.")],
    data: DataOptions,
    output: OutputOptions,
    add: Annotated[
        str | None,
        Option(metavar="TRAIL", help="Add an answer to it: a trail's id, or `last`."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=PERIOD", help="Another period for a parameter. Repeatable."),
    ] = None,
    memory: MemoryFile = None,
) -> None:
    """Rerun a report with no model, test it, and say what changed."""
    if add:
        _add(file, add, data)
        return
    if odd := [each for each in settings or () if "=" not in each]:
        raise BadInput(f"--set {odd[0]} has no value.", remedy="Write it as last_month=2026-03.")
    periods = dict(each.split("=", 1) for each in settings or ())
    deliver(
        lambda analyst: analyst.report(file, periods), output, data, ModelOptions(memory=memory)
    )


def _add(file: Path, id: str, data: DataOptions) -> None:
    from leadline.cli.terminal import say
    from leadline.core.folders import default_home
    from leadline.gateway.trails import TrailStore
    from leadline.reports.adding import add_to_report

    with trail_reader(data) as reader:
        sections = add_to_report(file, reader.allowed(TrailStore(default_home()).load(id)))
    say(f"Added {counted(len(sections), 'section')} to {file}.")
