"""The commands, gathered."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from leadline.cli import (
    catalog,
    distill,
    evaluate,
    fetch,
    init,
    learn,
    ledger,
    memory,
    metrics,
    probe,
    questions,
    reports,
    serve,
    trails,
    why,
)
from leadline.cli.present import Answering

_COLLECTION_THRESHOLDS = (50_000, 2, 2)

app = typer.Typer(
    help="Ask databases, spreadsheets and ledgers in plain language.\n\n"
    'Try: leadline ask "How many orders were cancelled?" -s demo --model tiny',
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(init.init)
app.command(cls=Answering)(questions.ask)
app.command(cls=Answering)(questions.check)
app.command()(questions.chat)
app.command(cls=Answering)(questions.sql)
app.command(cls=Answering)(metrics.metric)
app.command(cls=Answering)(why.why)
app.command()(catalog.tables)
app.command()(catalog.index)
app.command()(catalog.find)
app.add_typer(probe.app, name="probe")
app.add_typer(ledger.app, name="ledger")
app.command()(trails.trail)
app.command()(memory.verify)
app.add_typer(memory.app, name="memory")
app.command()(memory.test)
app.command(cls=Answering)(reports.report)
app.command()(learn.learn)
app.command()(fetch.fetch)
app.command()(serve.serve)
app.command()(serve.mcp)
app.command("eval")(evaluate.evaluate)
app.add_typer(distill.app, name="distill")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"leadline {version('leadline')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Most objects here are those of imports, and live to the end. Looking among them for garbage,
    # as they are made and again at exit, would take a fifth of a short command's time.
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    try:
        app(prog_name="leadline")
    finally:
        gc.freeze()
