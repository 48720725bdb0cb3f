"""trail and verify."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from leadline.cli.command import command
from leadline.cli.options import AsJson, DataOptions, MemoryFile, open_analyst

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
    limit: Annotated[int, Option(min=1, metavar="N", help="How many trails to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List recent trails, show one, or replay it."""
    from leadline.cli.terminal import print_json, print_table
    from leadline.core.folders import default_home
    from leadline.gateway.trails import TrailStore, to_record

    store = TrailStore(default_home())
    if replay:
        _replay(store.load(id or "last"), data, as_json)
    elif id and as_json:
        print_json(to_record(store.load(id)))
    elif id:
        _show(store.load(id), prompts)
    else:
        columns = ("id", "status", "question")
        rows = [
            (each.id, each.outcome.get("status"), each.question) for each in store.recent(limit)
        ]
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
    from leadline.gateway import TrailStore

    home = default_home()
    good = TrailStore(home).load(id)
    saved = Memory(memory or load_settings().get("memory"), home=home, role=good.role)
    saved.verify(good)
    say(f"Saved {good.question!r} in {saved.path}.")


def _show(trail: "Trail", prompts: bool) -> None:
    from textwrap import indent

    from leadline.cli.terminal import say

    say(trail.question, "bold")
    role = f", as {trail.role}" if trail.role else ""
    say(f"{trail.id}, on {', '.join(filter(None, trail.setup['sources']))}{role}", "dim")
    for number, step in enumerate(trail.steps, 1):
        detail = step.detail
        say(f"{number:>3}. {step.summary}" + (f" ({step.seconds:.2f} s)" if step.seconds else ""))
        if code := detail.get("code") or detail.get("arguments", {}).get("sql"):
            say(indent(code, "     "), "cyan")
        if released := detail.get("released"):
            cells = sum(each["cells"] for each in released)
            what = f": {', '.join(each['what'] for each in released)}" if prompts else ""
            say(f"     Released {cells} cells{what}", "dim")
        for message in detail.get("messages", ()) if prompts else ():
            say(indent(f"[{message['role']}]\n{message['content']}", "     "), "dim")
        for reply in detail.get("replies", ()) if prompts else ():
            say(indent(f"[reply]\n{reply}", "     "))
    say(f"{trail.outcome.get('status')}: {trail.outcome.get('text')}", "bold")


def _replay(trail: "Trail", data: DataOptions, as_json: bool) -> None:
    from leadline.analyst.replay import replay
    from leadline.cli.terminal import print_json, say

    setup = trail.setup
    as_then = replace(
        data,
        source=data.source or list(filter(None, setup["sources"])),
        policy=data.policy or (Path(setup["policy"]) if setup["policy"] else None),
        role=data.role or trail.role,
        read=data.read or [f"{key}={value}" for key, value in setup["read_options"].items()],
        dbt=data.dbt or list(map(Path, setup["dbt"])),
    )
    with open_analyst(as_then) as analyst:
        steps = replay(analyst.desk, trail)
    if as_json:
        print_json([asdict(step) for step in steps])
    elif not steps:
        say("This trail has no result to replay.")
    for step in () if as_json else steps:
        if step.error:
            say(f"{step.name} now fails: {step.error}", "red")
        elif step.same:
            say(f"{step.name} is the same ({step.rows_then:,} rows).")
        else:
            say(
                f"{step.name} has changed: {step.rows_then:,} rows then, {step.rows_now:,} now.",
                "red",
            )
        say(step.code, "cyan")
    raise Exit(0 if all(step.same for step in steps) else 1)
