"""trail and verify."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from leadline.cli.command import command
from leadline.cli.options import AsJson, DataOptions, MemoryFile, analyst_arguments
from leadline.cli.present import check_target
from leadline.core.errors import BadInput
from leadline.core.wording import counted

if TYPE_CHECKING:
    from leadline.core.trail import Trail


@command
def trail(
    data: DataOptions,
    id: Annotated[str | None, Argument(help="A trail's id, a part of it, or `last`.")] = None,
    replay: Annotated[
        bool, Option("--replay", help="Run its actions again, and compare the results.")
    ] = False,
    prompts: Annotated[
        bool, Option("--prompts", help="Show what the model saw and replied.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write its answer's rows to a .csv, .parquet, .json or .xlsx."),
    ] = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="How many trails to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List recent trails, show one, replay it, or export its rows."""
    from leadline.cli.terminal import print_json, print_table
    from leadline.core.folders import default_home
    from leadline.gateway.trails import TrailStore, to_record

    store = TrailStore(default_home())
    if replay and out:
        raise BadInput("--out writes the stored rows, not a replay's.", remedy="Drop --replay.")
    if replay:
        _replay(store.load(id or "last"), data, as_json)
    elif out:
        past = store.load(id or "last")
        _export(past, data, out)
        if as_json:
            print_json(to_record(past))
    elif id and as_json:
        print_json(to_record(store.load(id)))
    elif id:
        _show(store.load(id), prompts)
    else:
        columns = ("id", "status", "question")
        rows = [(each.id, each.outcome.status, each.question) for each in store.recent(limit)]
        if as_json:
            print_json([dict(zip(columns, row, strict=True)) for row in rows])
        else:
            print_table(columns, rows)


@command
def verify(
    id: Annotated[str, Argument(help="A trail's id, a part of it, or `last`.")] = "last",
    memory: MemoryFile = None,
) -> None:
    """Save a good answer's question and SQL, as an example for similar questions."""
    from leadline.analyst.memory import Memory
    from leadline.cli.settings import load_settings
    from leadline.cli.terminal import say
    from leadline.core.folders import default_home
    from leadline.gateway.trails import TrailStore

    home = default_home()
    good = TrailStore(home).load(id)
    saved = Memory(memory or load_settings().get("memory"), home=home, role=good.role)
    saved.verify(good)
    say(f"Saved {good.standalone_question!r} in {saved.path}.")


def _show(trail: "Trail", prompts: bool) -> None:
    from textwrap import indent

    from leadline.cli.terminal import say

    say(trail.question, "bold")
    role = f", as {trail.role}" if trail.role else ""
    sources = ", ".join(source or "a data frame" for source in trail.setup.sources)
    say(f"{trail.id}, on {sources}{role}", "dim")
    for number, step in enumerate(trail.steps, 1):
        detail = step.detail
        say(f"{number:>3}. {step.summary}" + (f" ({step.seconds:.2f} s)" if step.seconds else ""))
        if code := detail.get("code") or detail.get("arguments", {}).get("sql"):
            say(indent(code, "     "), "cyan")
        if released := detail.get("released"):
            cells = sum(each["cells"] for each in released)
            what = f": {', '.join(each['what'] for each in released)}" if prompts else ""
            say(f"     Released {counted(cells, 'cell')}{what}", "dim")
        for message in detail.get("messages", ()) if prompts else ():
            say(indent(f"[{message['role']}]\n{message['content']}", "     "), "dim")
        for reply in detail.get("replies", ()) if prompts else ():
            say(indent(f"[reply]\n{reply}", "     "))
    say(f"{trail.outcome.status}: {trail.outcome.text}", "bold")


def _export(trail: "Trail", data: DataOptions, path: Path) -> None:
    from leadline.analyst.replay import save_rows
    from leadline.cli.terminal import say
    from leadline.core.folders import default_home

    check_target(path, [*filter(None, trail.setup.sources), *(data.source or ())])
    written = save_rows(trail, path, home=default_home(), policy=data.policy)
    say(f"Wrote {counted(written, 'row')} to {path}.", stderr=True)


def _replay(trail: "Trail", data: DataOptions, as_json: bool) -> None:
    from leadline.analyst import Analyst
    from leadline.analyst.replay import replay, sources_of
    from leadline.cli.terminal import TerminalProgress, print_json, say
    from leadline.core.folders import default_home

    # The working folder's settings play no part: another policy or role gives other rows.
    with Analyst(
        data.source or sources_of(trail, default_home()),
        policy=data.policy or trail.setup.policy,
        role=data.role or trail.role,
        dbt=data.dbt or trail.setup.dbt,
        read_options=analyst_arguments(data)["read_options"]
        if data.read
        else trail.setup.read_options,
        progress=TerminalProgress(),
    ) as analyst:
        steps = replay(analyst.runtime, trail)
    if as_json:
        print_json([asdict(step) for step in steps])
    elif not steps:
        say("This trail has no result to replay.")
    for step in () if as_json else steps:
        then = counted(step.rows_then, "row")
        if step.error:
            say(f"{step.name} now fails: {step.error}", "red")
        elif step.same:
            say(f"{step.name} is the same ({then}).")
        elif step.rows_now == step.rows_then:
            say(f"{step.name} has changed: {then} as before, with other values.", "red")
        else:
            say(f"{step.name} has changed: {then} then, {step.rows_now:,} now.", "red")
        say(step.code, "cyan")
    raise Exit(0 if all(step.same for step in steps) else 1)
