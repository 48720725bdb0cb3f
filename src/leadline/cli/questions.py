"""ask, check, chat and sql."""

import sys
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from leadline.cli.command import command
from leadline.cli.options import DataOptions, ModelOptions, open_analyst
from leadline.cli.present import OutputOptions, can_choose, deliver, numbers, offer, show, show_step
from leadline.core.errors import BadInput, LeadlineError

if TYPE_CHECKING:
    from leadline.analyst import Answer


@dataclass(frozen=True)
class AskOptions:
    hint: Annotated[str, Option(metavar="TEXT", help="Domain knowledge for the model.")] = ""
    strategy: Annotated[
        str,
        Option(
            metavar="auto|direct|explore",
            help="direct writes one query; explore plans and probes; auto explores when in doubt.",
        ),
    ] = "auto"
    samples: Annotated[
        int | None, Option(metavar="N", help="Draw N candidates and vote on their results.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        return {**asdict(self), "on_step": show_step if sys.stderr.isatty() else None}


@command
def ask(
    question: Annotated[str, Argument(help="The question, in any language.")],
    data: DataOptions,
    models: ModelOptions,
    asking: AskOptions,
    output: OutputOptions,
    bql: Annotated[
        bool, Option("--bql", help="Query a ledger in BQL, to paste into Fava.")
    ] = False,
) -> None:
    """Answer a question, with its rows, SQL and trail."""
    asking = replace(asking, strategy="bql") if bql else asking
    deliver(lambda analyst: analyst.ask(question, **asking.arguments()), output, data, models)


@command
def check(
    claim: Annotated[str, Argument(help="The statement to check.")],
    data: DataOptions,
    models: ModelOptions,
    asking: AskOptions,
    output: OutputOptions,
) -> None:
    """Say whether the data supports or refutes a claim."""
    deliver(lambda analyst: analyst.check(claim, **asking.arguments()), output, data, models)


@command
def sql(
    query: Annotated[str, Argument(help="One read-only query, or - to read it from stdin.")],
    data: DataOptions,
    output: OutputOptions,
) -> None:
    """Run a query through the guard, with no model."""
    deliver(lambda analyst: analyst.sql(_piped() if query == "-" else query), output, data)


@command
def chat(data: DataOptions, models: ModelOptions, asking: AskOptions) -> None:
    """Ask questions and follow-ups, one a line."""
    from leadline.analyst.analyst import check_options
    from leadline.cli.terminal import say

    check_options(asking.strategy, asking.samples)
    with open_analyst(data, models) as analyst:
        conversation = analyst.conversation()
        last: Answer | None = None
        lines = _Lines()
        say("Ask away. /verify saves the last answer, /new starts afresh, /quit ends.", stderr=True)
        for line in iter(lines.read, "/quit"):
            try:
                if line == "/new":
                    conversation, last = analyst.conversation(), None
                elif (said := line.partition(" "))[0] == "/verify" and last:
                    entry = analyst.verify(last, question=said[2].strip() or None)
                    say(f"Saved {entry['question']!r} in {analyst.memory.path}.", stderr=True)
                elif line == "/rule" and last and last.offered_rules:
                    for rule in last.offered_rules:
                        analyst.memory.add("rule", **asdict(rule))
                    say(f"Saved in {analyst.memory.path}.", stderr=True)
                elif line.startswith("/"):
                    say("Use /new or /quit, or /verify [QUESTION] after an answer.", stderr=True)
                elif line:
                    last = conversation.ask(line, **asking.arguments())
                    show(last)
                    while can_choose(last) and (key := offer(last)):
                        if key not in numbers(last):
                            lines.begun = key if key.isprintable() else ""
                            break
                        show(last := last.choose(int(key)))
                    for rule in last.offered_rules:
                        where = f" ({rule.filter})" if rule.filter else ""
                        say(f"/rule keeps this for {rule.table}: {rule.text}{where}", stderr=True)
                    say()
            except KeyboardInterrupt:
                say("Cancelled.", stderr=True)
            except LeadlineError as error:
                say(str(error), "red", stderr=True)


def _piped() -> str:
    try:
        return sys.stdin.read().lstrip("\ufeff")
    except UnicodeDecodeError as error:
        raise BadInput(
            f"The query on stdin is not {error.encoding} text.", remedy="Save it in that encoding."
        ) from error


class _Lines:
    """What the person types, with editing and history on a terminal."""

    def __init__(self) -> None:
        self.begun = ""
        """The start of the next line, typed where one key was asked for."""
        if sys.stdin.isatty() and sys.platform != "win32":
            import readline

            readline.set_startup_hook(lambda: readline.insert_text(self.begun))

    def read(self) -> str:
        try:
            return input("> " if sys.stdin.isatty() else "").strip()
        except EOFError:
            return "/quit"
        finally:
            self.begun = ""
