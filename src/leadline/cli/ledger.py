"""ledger query and ledger add."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from leadline.cli.command import command
from leadline.cli.options import DataOptions, ModelOptions, open_analyst
from leadline.cli.present import OutputOptions, deliver
from leadline.core.errors import LeadlineError

app = Typer(help="Run BQL on a Beancount ledger, or add an entry to it.", no_args_is_help=True)
_DIFF_STYLES = {"+": "green", "@": "dim"}


@app.command()
@command
def query(
    bql: Annotated[str, Argument(help="One BQL statement that only reads.")],
    data: DataOptions,
    output: OutputOptions,
) -> None:
    """Run a query in beanquery's language, with no model."""
    from leadline.analyst import ledger

    deliver(lambda analyst: ledger.query(analyst, bql), output, data)


@app.command()
@command
def add(
    text: Annotated[str, Argument(help="A sentence, or a transaction in Beancount's syntax.")],
    data: DataOptions,
    models: ModelOptions,
    into: Annotated[
        Path | None, Option(metavar="FILE", help="Append to this included file, not the main one.")
    ] = None,
    no_model: Annotated[
        bool, Option("--no-model", help="Draft from the ledger's history alone.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the change and stop.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Append without asking.")] = False,
) -> None:
    """Draft a transaction, check it against the whole ledger, and append it once confirmed."""
    from leadline.analyst import ledger
    from leadline.cli.terminal import say

    with open_analyst(data, models) as analyst:
        draft = ledger.draft(analyst, text, into=into, use_model=not no_model)
    for line in draft.diff.splitlines():
        say(line, _DIFF_STYLES.get(line[:1], ""))
    for warning in draft.warnings:
        say(f"Warning: {warning}", "yellow", stderr=True)
    if dry_run:
        return
    if not (yes or _is_confirmed()):
        raise LeadlineError("Nothing was written.", remedy="Answer y, or pass --yes in a script.")
    draft.append()
    say(f"Added to {draft.path}.", stderr=True)


def _is_confirmed() -> bool:
    print("Append this entry? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
