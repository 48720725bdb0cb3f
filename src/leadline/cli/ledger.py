"""ledger query, ledger add and ledger import."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from leadline.cli.command import command
from leadline.cli.options import DataOptions, ModelOptions, open_analyst
from leadline.cli.present import OutputOptions, deliver
from leadline.core.errors import LeadlineError

if TYPE_CHECKING:
    from leadline.analyst.ledger import Draft

app = Typer(help="Run BQL on a Beancount ledger, or add entries to it.", no_args_is_help=True)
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


@dataclass(frozen=True)
class AppendOptions:
    into: Annotated[
        Path | None, Option(metavar="FILE", help="Append to this included file, not the main one.")
    ] = None
    dry_run: Annotated[bool, Option("--dry-run", help="Show the change and stop.")] = False
    yes: Annotated[bool, Option("--yes", "-y", help="Append without asking.")] = False


@app.command()
@command
def add(
    text: Annotated[str, Argument(help="A sentence, or a transaction in Beancount's syntax.")],
    data: DataOptions,
    models: ModelOptions,
    appending: AppendOptions,
    no_model: Annotated[
        bool, Option("--no-model", help="Draft from the ledger's history alone.")
    ] = False,
) -> None:
    """Draft a transaction, check it against the whole ledger, and append it once confirmed."""
    from leadline.analyst import ledger

    with open_analyst(data, models) as analyst:
        draft = ledger.draft(analyst, text, into=appending.into, use_model=not no_model)
    _offer(draft, appending, "this entry")


@app.command("import")
@command
def import_statement(
    file: Annotated[Path, Argument(help="A bank's export, as CSV or a workbook.")],
    data: DataOptions,
    appending: AppendOptions,
    account: Annotated[
        str, Option(metavar="NAME", help="The statement's account, or the end of its name.")
    ] = "",
    column: Annotated[
        list[str] | None,
        Option(metavar="ROLE=NAME", help="Which column is which, as in amount=Net. Repeatable."),
    ] = None,
    table: Annotated[str, Option(metavar="NAME", help="The sheet or table to read.")] = "",
    currency: Annotated[str, Option(metavar="CODE", help="The currency of the amounts.")] = "",
    spending: Annotated[
        Literal["negative", "positive"] | None, Option(help="How the file writes money out.")
    ] = None,
    days: Annotated[
        int, Option(min=0, max=60, help="How far the bank's date may be from the ledger's.")
    ] = 5,
) -> None:
    """Draft the lines of a bank statement that are not yet booked, and append them as add does."""
    from leadline.analyst import ledger

    with open_analyst(data) as analyst:
        draft = ledger.draft_import(
            analyst,
            file,
            into=appending.into,
            account=account,
            columns=dict(each.partition("=")[::2] for each in column or ()),
            table=table,
            currency=currency,
            spending=spending,
            days=days,
        )
    _offer(draft, appending, "these entries")


def _offer(draft: "Draft", appending: AppendOptions, what: str) -> None:
    from leadline.cli.terminal import say

    for line in draft.diff.splitlines():
        say(line, _DIFF_STYLES.get(line[:1], ""))
    for warning in draft.warnings:
        say(f"Warning: {warning}", "yellow", stderr=True)
    say(draft.summary, stderr=True)
    if appending.dry_run or not draft.entry:
        return
    if not (appending.yes or _is_confirmed(f"Append {what}?")):
        raise LeadlineError("Nothing was written.", remedy="Answer y, or pass --yes in a script.")
    draft.append()
    say(f"Added to {draft.path}.", stderr=True)


def _is_confirmed(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
