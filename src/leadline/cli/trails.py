"""trail and verify."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, confirm

from leadline.cli.command import command
from leadline.cli.options import AsJson, DataOptions, analyst_arguments
from leadline.cli.present import check_target
from leadline.core.errors import BadInput, LeadlineError
from leadline.core.wording import counted

if TYPE_CHECKING:
    from collections.abc import Iterable

    from leadline.analyst.history import TrailReader
    from leadline.core.trail import Trail
    from leadline.gateway.trails import TrailStore

_WITHHELD = "(withheld: see `leadline trail ID`)"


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
        Option(metavar="FILE", help="Write its rows, or what a replay changed, to a file."),
    ] = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="How many trails to list.")] = 20,
    delete: Annotated[
        bool, Option("--delete", help="Delete it and its rows, or those of --older-than.")
    ] = False,
    older_than: Annotated[
        float | None, Option(min=0, metavar="DAYS", help="With --delete: every trail this old.")
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Delete without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """List recent trails, show one, replay it, export its rows, or delete trails."""
    from leadline.cli.terminal import print_json
    from leadline.core.folders import default_home
    from leadline.gateway.trails import TrailStore, to_record

    store = TrailStore(default_home())
    if delete or older_than is not None:
        if not delete or replay or out or (id is None) == (older_than is None):
            raise BadInput(
                "That does not say which trails to delete.",
                remedy="Use `trail ID --delete`, or `trail --delete --older-than DAYS`.",
            )
        _delete(store, [store.load(id)] if id else list(store.older_than(older_than or 0)), yes)
        return
    with trail_reader(data) as reader:
        if replay:
            _replay(store.load(id or "last"), reader, as_json, out)
        elif id or out:
            past = reader.allowed(store.load(id or "last"))
            if out:
                _export(past, reader, out)
            if as_json:
                print_json(to_record(past))
            elif not out:
                _show(past, prompts)
        else:
            _list(store.recent(limit), reader, as_json)


def trail_reader(data: DataOptions) -> "TrailReader":
    from leadline.analyst.history import TrailReader
    from leadline.cli.terminal import TerminalProgress
    from leadline.core.folders import default_home

    # The working folder's settings play no part: another policy or role gives other rows.
    options = analyst_arguments(data)["read_options"] if data.read else None
    return TrailReader(
        default_home(),
        data.source or (),
        data.policy,
        data.role,
        data.dbt or (),
        options,
        TerminalProgress(),
    )


def _list(trails: "Iterable[Trail]", reader: "TrailReader", as_json: bool) -> None:
    from leadline.cli.terminal import print_json, print_table

    columns = ("id", "status", "question")
    rows = [
        (each.id, each.outcome.status, each.question if _is_open(each, reader) else _WITHHELD)
        for each in trails
    ]
    if as_json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        print_table(columns, rows)


def _is_open(trail: "Trail", reader: "TrailReader") -> bool:
    try:
        reader.allowed(trail)
    except LeadlineError:
        return False
    return True


def _delete(store: "TrailStore", trails: "list[Trail]", yes: bool) -> None:
    from leadline.cli.terminal import say

    what = counted(len(trails), "trail")
    if trails and not (yes or confirm(f"Delete {what} and the rows for good?", err=True)):
        raise LeadlineError("Nothing was deleted.", remedy="Answer y, or pass --yes in a script.")
    for each in trails:
        store.delete(each)
    say(f"Deleted {what}.")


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
            say(f"     Released {counted(cells, 'cell')}", "dim")
            for each in released if prompts else ():
                values = ", ".join(each.get("values", ())) or counted(each["cells"], "cell")
                say(f"       {each['what']}: {values}", "dim")
        for message in detail.get("messages", ()) if prompts else ():
            say(indent(f"[{message['role']}]\n{message['content']}", "     "), "dim")
        for reply in detail.get("replies", ()) if prompts else ():
            say(indent(f"[reply]\n{reply}", "     "))
    say(f"{trail.outcome.status}: {trail.outcome.text}", "bold")


def _export(trail: "Trail", reader: "TrailReader", path: Path) -> None:
    from leadline.cli.terminal import say

    check_target(path, [*filter(None, trail.setup.sources), *reader.sources])
    say(f"Wrote {counted(reader.save_rows(trail, path), 'row')} to {path}.", stderr=True)


def _replay(trail: "Trail", reader: "TrailReader", as_json: bool, out: Path | None) -> None:
    from leadline.cli.terminal import print_json, say
    from leadline.results import export
    from leadline.results.changes import as_batch, summary

    if out:
        check_target(out, [*filter(None, trail.setup.sources), *reader.sources])
    steps = reader.replay(trail)
    if out:
        changed = as_batch([change for step in steps for change in step.changes])
        export([changed], out)
        say(f"Wrote {counted(changed.num_rows, 'changed value')} to {out}.", stderr=True)
    if as_json:
        print_json(
            [asdict(step) | {"changes": as_batch(step.changes).to_pylist()} for step in steps]
        )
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
        if step.changes:
            say(f"  {summary(step.changes, 10)}")
        say(step.code, "cyan")
    raise Exit(0 if all(step.same for step in steps) else 1)
