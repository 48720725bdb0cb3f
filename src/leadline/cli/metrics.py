"""metric."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from leadline.cli.command import command
from leadline.cli.options import DataOptions, MemoryFile, ModelOptions, open_analyst
from leadline.cli.present import OutputOptions, deliver


@command
def metric(
    data: DataOptions,
    output: OutputOptions,
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Leave out to list the metrics.")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="DIMENSION", help="Group by it, as in country or month. Repeatable."),
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="CONDITION", help="A SQL condition on dimensions. Repeatable."),
    ] = None,
    order: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Sort by it; -NAME puts the largest first. Repeatable."),
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", min=0, help="The most rows.")] = None,
    memory: MemoryFile = None,
) -> None:
    """Compute the team's metrics, with no model. --dbt names their definitions."""
    if not (names or by or where or output.out or output.chart):
        return _list(data, output.as_json)
    return deliver(
        lambda analyst: analyst.metric(
            names or (), by=by or (), where=where or (), order=order or (), limit=limit
        ),
        output,
        data,
        ModelOptions(memory=memory),
    )


def _list(data: DataOptions, as_json: bool) -> None:
    from leadline.cli.terminal import print_json, say

    with open_analyst(data) as analyst:
        metrics = analyst.metrics()
    if as_json:
        return print_json(list(map(asdict, metrics)))
    for each in metrics:
        say(f"{each.name} ({each.kind})", "bold")
        lines = [each.description, f"= {each.formula}"]
        say("\n".join(f"  {line}" for line in lines if line))
        say(f"  by {', '.join(d.name for d in each.dimensions) or 'nothing'}\n", "dim")
    if not metrics:
        say("No metric reads these sources. --dbt names a dbt project or its YAML.", stderr=True)
    return None
