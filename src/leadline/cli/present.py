"""Shows an answer: its sentence, rows, SQL and trail, or one JSON object."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from leadline.cli.command import unexpected
from leadline.cli.options import AsJson, DataOptions, ModelOptions, analyst_arguments
from leadline.core.errors import BadInput, Cancelled, LeadlineError
from leadline.core.notes import Note, notice
from leadline.core.wording import counted

if TYPE_CHECKING:
    from leadline.analyst import Analyst, Answer
    from leadline.core.trail import Step

_SHOWN_ROWS = 30
_GUESSED_ROWS = 10
_BY_TABLE = {"sample": "Sampled the values of", "profile": "Profiled"}
_EXIT_STATUS = {"answered": 0, "refused": 3}


@dataclass(frozen=True)
class OutputOptions:
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write every row to a .csv, .parquet, .json or .xlsx, or a page to .html.",
        ),
    ] = None
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the result to a .svg or .png.")
    ] = None
    as_json: AsJson = False


class Answering(TyperCommand):
    """A command that, asked for JSON, prints its one object even if it is misused."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        as_json = "--json" in args
        try:
            return super().parse_args(ctx, args)
        except Exception as raised:
            # Typer has no public name for its usage errors.
            if as_json and hasattr(raised, "format_message"):
                remedy = f"See `{ctx.command_path} --help`."
                _print_failure(BadInput(f"{raised.format_message().rstrip('.')}.", remedy=remedy))
            raise


def _print_failure(error: LeadlineError) -> None:
    from leadline.analyst import Answer
    from leadline.cli.terminal import print_json

    print_json(Answer.from_error(error).to_dict())


def deliver(
    work: Callable[["Analyst"], "Answer"],
    output: OutputOptions,
    data: DataOptions,
    models: ModelOptions | None = None,
) -> None:
    """Do the work, show its outcome whatever it is, and exit with the status that fits."""
    from leadline.analyst import Analyst, Answer
    from leadline.analyst.charts import check_chart_path
    from leadline.cli.terminal import print_json
    from leadline.reports.running import NOT_RUN

    answer, is_shown = None, False
    try:
        arguments = analyst_arguments(data, models)
        if output.out:
            check_target(output.out, arguments["sources"], may_be_page=True)
        if output.chart:
            check_chart_path(output.chart)
        with Analyst(**arguments) as analyst:
            answer = work(analyst)
            while not (output.as_json or is_shown) and can_choose(answer):
                show(answer, notices=False)
                if (key := offer(answer)) in numbers(answer):
                    answer = answer.choose(int(key))
                else:
                    is_shown = True
        answer = _with_files(answer, output)
    except KeyboardInterrupt:
        if output.as_json:
            _print_failure(Cancelled())
        raise
    except Exception as raised:
        if os.environ.get("LEADLINE_DEBUG") and not isinstance(raised, LeadlineError):
            raise
        error = explained(raised)
        if answer is None:
            answer = Answer.from_error(error)
        else:
            answer = replace(answer, status="failed", sentence=str(error), error=error)
    if output.as_json:
        print_json(answer.to_dict())
    elif is_shown:
        _show_notices(answer)
    else:
        show(answer)
    failure = answer.error.exit_status if answer.error else 1
    is_whole = not any(note.kind == NOT_RUN for note in answer.notes)
    raise typer.Exit(_EXIT_STATUS.get(answer.status, failure) if is_whole else failure)


def explained(raised: Exception | KeyboardInterrupt) -> LeadlineError:
    if isinstance(raised, KeyboardInterrupt):
        return Cancelled()
    return raised if isinstance(raised, LeadlineError) else unexpected(raised)


def can_choose(answer: "Answer") -> bool:
    return bool(answer.options) and all(s.isatty() for s in (sys.stdin, sys.stdout, sys.stderr))


def numbers(answer: "Answer") -> list[str]:
    return [str(number) for number in range(1, len(answer.options) + 1)]


def offer(answer: "Answer") -> str:
    """Ask which of an answer's readings is meant, and give the key that was pressed."""
    from leadline.cli.terminal import read_key

    *others, last = numbers(answer)
    keys = f"{', '.join(others)} or {last}" if others else last
    key = read_key(f"Press {keys} to choose, or Enter for {'none' if others else 'no'}:")
    return key.rstrip("\r\n")


def show(answer: "Answer", *, notices: bool = True) -> None:
    from leadline.cli.terminal import say

    if answer.status in ("refused", "failed"):
        say(f"{'Refused: ' * (answer.status == 'refused')}{answer.text}", "red", stderr=True)
        return
    for note in answer.framing:
        say(note.text, "yellow" if note.weight != "info" else "magenta")
    if answer.verdict:
        say(answer.verdict.capitalize(), "bold")
    say(_sentence(answer), "bold yellow" if answer.options else "bold")
    _show_notes([note for note in answer.own_notes if note not in answer.framing])
    if answer.is_guess:
        say()
        say("Best guess, not an answer. Reading 1 gives:", "yellow")
        _show_rows(answer, _GUESSED_ROWS)
    else:
        _show_results(answer)
    _show_options(answer)
    if answer.model:
        _show_working(answer)
    if notices:
        _show_notices(answer)


def _sentence(answer: "Answer") -> str:
    from leadline.cli.terminal import is_watched
    from leadline.core.display import as_in_tables

    tables = ((result.columns, result.rows[:_SHOWN_ROWS]) for result in answer.results)
    return as_in_tables(answer.sentence, tables, grouped=is_watched())


def _show_results(answer: "Answer") -> None:
    from leadline.cli.terminal import say

    for result in answer.results:
        if answer.parts:
            say()
            if result.title:
                say(result.title, "bold")
            say(_sentence(result), "" if result.title else "bold")
            _show_notes(result.notes)
        _show_rows(result, _SHOWN_ROWS)
        say()
        say(result.reading, "dim")
        if answer.parts and result.sql:
            say(result.sql, "cyan")


def _show_options(answer: "Answer") -> None:
    from leadline.cli.terminal import say

    if answer.options:
        say()
    for number, (option, query) in enumerate(answer.choices, 1):
        say(f"  {number}. {option}{' (best guess)' * (answer.is_guess and number == 1)}")
        if query:
            say(indent(query, " " * 5), "cyan")


def _show_notices(answer: "Answer") -> None:
    from leadline.cli.terminal import say

    for note in answer.notes:
        if note.is_notice and note.weight == "info":
            say(note.text, "yellow", stderr=True)


def _show_notes(notes: Sequence[Note]) -> None:
    from leadline.cli.terminal import say

    for note in notes:
        if note.weight != "info":
            say(f"Warning: {note.text}", "yellow")
            if note.suggestion:
                say(indent(note.suggestion, "  "), "cyan")
        elif not note.is_notice:
            say(note.text)


def _show_rows(result: "Answer", most: int) -> None:
    from leadline.cli.terminal import print_table, say

    say()
    print_table(result.columns, result.rows[:most])
    if result.row_count > most:
        rest = counted(result.row_count - most, "more row")
        say(f"… and {rest}. All are in {result.link}" if result.link else f"… and {rest}.", "dim")


def show_step(step: "Step") -> None:
    """Report a step as it happens, for someone who is watching."""
    from leadline.cli.terminal import say

    if step.kind not in (*_BY_TABLE, "check"):
        say(f"· {step.summary}", "dim", stderr=True)


def _with_files(answer: "Answer", output: OutputOptions) -> "Answer":
    from leadline.cli.terminal import say

    if answer.status != "answered" or not answer.columns:
        # A file left by an earlier run must not pass for this one's.
        unwritten = (f"Nothing was written to {to}." for to in (output.out, output.chart) if to)
        return answer.with_notes(*(notice("output", text) for text in unwritten))
    if output.out:
        answer.save(output.out)
        is_page = output.out.suffix.lower().startswith(".htm")
        what = "the page" if is_page else counted(answer.row_count, "row")
        say(f"Wrote {what} to {output.out}.", stderr=True)
        if answer.parts and output.out.suffix.lower() in (".csv", ".json", ".parquet"):
            say("That is the first result. An .xlsx gets a sheet for each.", stderr=True)
    return _with_chart(answer, output.chart) if output.chart else answer


def _with_chart(answer: "Answer", path: Path) -> "Answer":
    """An answer that cannot be drawn is still an answer."""
    try:
        answer.save_chart(path)
        said = f"Wrote the chart to {path}."
    except LeadlineError as error:
        said = f"No chart was written. {error}"
    return answer.with_notes(notice("output", said))


def _show_working(answer: "Answer") -> None:
    from leadline.cli.terminal import say

    if answer.sql and not (answer.parts or answer.option_queries):
        say()
        say(answer.sql, "cyan")
    say()
    say(f"Trail {answer.trail.id}", "dim")
    # The readings must stay in sight of whoever chooses among them.
    steps = [] if answer.options else [s for s in answer.trail.steps if s.kind != "check"]
    for kind, group in groupby(steps, lambda step: step.kind):
        summaries = list(dict.fromkeys(step.summary for step in group))
        if kind in _BY_TABLE:
            summaries = [f"{_BY_TABLE[kind]} {counted(len(summaries), 'table')}"]
        for summary in summaries:
            say(f"  {summary}", "dim")
    usage, agreement = answer.usage, answer.agreement
    facts = [
        f"Model {answer.model}",
        counted(usage.calls, "call"),
        f"{usage.prompt_tokens + usage.completion_tokens:,} tokens",
        *([f"agreement {agreement.votes} of {agreement.total}"] if agreement else []),
    ]
    say(", ".join(facts), "dim")


def check_target(path: Path, sources: Sequence[str], *, may_be_page: bool = False) -> None:
    """Raise BadInput for a file that cannot be written, or that is one of the sources."""
    from leadline.results import check_export_path

    check_export_path(path, also=(".html", ".htm") if may_be_page else ())
    target = path.resolve()
    for source in (Path(text).expanduser().resolve() for text in sources if "://" not in text):
        if target == source or (target.exists() and target.is_relative_to(source)):
            raise BadInput(
                f"{path} is among the sources, which are never changed.",
                remedy="Name another file.",
            )
