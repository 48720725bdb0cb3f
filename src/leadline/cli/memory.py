"""verify, memory and test: what a team teaches Leadline, and whether it still holds."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Exit, Option

from leadline.cli.command import command
from leadline.cli.options import AsJson, DataOptions, MemoryFile, ModelOptions, open_analyst
from leadline.cli.trails import trail_reader
from leadline.core.errors import BadInput
from leadline.core.wording import counted

if TYPE_CHECKING:
    from leadline.analyst import Analyst
    from leadline.analyst.testing import MemoryTest
    from leadline.knowledge.entries import Entry

app = typer.Typer(help="List, add, edit and withdraw terms, rules and verified queries.")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MARKS = {"passed": ("ok", "green"), "failed": ("FAILED", "red"), "broken": ("BROKEN", "red")}

EntryId = Annotated[str, Argument(metavar="ID", help="As `leadline memory list` shows it.")]


@command
def verify(
    data: DataOptions,
    id: Annotated[str | None, Argument(help="A trail's id, a part of it, or `last`.")] = None,
    question: Annotated[
        str | None, Option(metavar="TEXT", help="The question, if not the trail's.")
    ] = None,
    sql: Annotated[
        str | None, Option(metavar="QUERY", help="The right SQL, if not the trail's.")
    ] = None,
    memory: MemoryFile = None,
) -> None:
    """Save a question with its right SQL, which answers it from then on."""
    from leadline.analyst.teaching import MemoryEditor
    from leadline.cli.settings import load_settings
    from leadline.cli.terminal import say
    from leadline.core.folders import default_home
    from leadline.gateway.trails import TrailStore
    from leadline.knowledge.memory import Memory

    home, memory = default_home(), memory or load_settings().get("memory")
    if question is not None and sql is not None and not id:
        with _open(data, memory) as analyst:
            entry = analyst.verify(question=question, sql=sql)
    else:
        with trail_reader(data) as reader:
            past = reader.allowed(TrailStore(home).load(id or "last"))
            saved = Memory(memory, home=home, role=past.role)
            if question is None and sql is None:
                entry = saved.verify(past)
            elif question is None and not past.has_question:
                raise BadInput(f"Trail {past.id} has no question.", remedy="Give --question too.")
            else:
                editor = MemoryEditor(reader.runtime(past), saved)
                asked = past.standalone_question if question is None else question
                entry = editor.verify(asked, sql or past.outcome.sql or "")
    say(f"Saved {entry['question']!r} in {Memory(memory, home=home, role=None).path}.")


@app.command("list")
@command
def list_entries(data: DataOptions, memory: MemoryFile = None, as_json: AsJson = False) -> None:
    """List the entries, with their ids."""
    from leadline.cli.terminal import print_json, say

    with _open(data, memory) as analyst:
        entries = analyst.memory.entries()
    if as_json:
        print_json([entry.to_dict() for entry in entries])
    elif not entries:
        say("Nothing is saved yet. Try `leadline verify` after a good answer.", stderr=True)
    for entry in () if as_json else entries:
        _show(entry)


@app.command()
@command
def rule(
    table: Annotated[str, Argument(help="The table that it holds for.")],
    text: Annotated[str, Argument(help="The rule, in plain words.")],
    data: DataOptions,
    filter: Annotated[
        str, Option(metavar="CONDITION", help="What the rows that count must meet, in SQL.")
    ] = "",
    memory: MemoryFile = None,
) -> None:
    """Add a rule, which reaches every question about its table."""
    with _open(data, memory) as analyst:
        _show(analyst.memory.add("rule", table=table, text=text, filter=filter))


@app.command()
@command
def term(
    name: Annotated[str, Argument(help="A word that the team uses.")],
    meaning: Annotated[str, Argument(help="What it means in the data.")],
    data: DataOptions,
    memory: MemoryFile = None,
) -> None:
    """Add a term to the glossary."""
    with _open(data, memory) as analyst:
        _show(analyst.memory.add("term", name=name, meaning=meaning))


@app.command()
@command
def edit(
    id: EntryId,
    changes: Annotated[list[str], Argument(metavar="KEY=VALUE...", help='Such as sql="SELECT 1".')],
    data: DataOptions,
    memory: MemoryFile = None,
) -> None:
    """Change an entry."""
    if odd := [change for change in changes if "=" not in change]:
        raise BadInput(f"{odd[0]} has no value.", remedy="Write KEY=VALUE, as in text=...")
    with _open(data, memory) as analyst:
        _show(analyst.memory.edit(id, **dict(change.split("=", 1) for change in changes)))


@app.command()
@command
def withdraw(id: EntryId, data: DataOptions, memory: MemoryFile = None) -> None:
    """Remove an entry. It is printed, so that it can be added again."""
    with _open(data, memory) as analyst:
        _show(analyst.memory.withdraw(id))


@command
def test(
    data: DataOptions,
    models: ModelOptions,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    as_json: AsJson = False,
) -> None:
    """Ask each verified question afresh, and compare the results. Exits with 1 if any differs."""
    from leadline.cli.terminal import print_json, say

    with open_analyst(data, models) as analyst:
        run = analyst.test()
    if junit:
        junit.write_bytes(_junit(run))
    if as_json:
        print_json(run.to_dict())
    for case in () if as_json else run.cases:
        mark, colour = _MARKS[case.status]
        say(f"{mark:6} {case.question}" + f" (last time: {case.before})" * case.has_changed, colour)
        if case.status != "passed":
            trail = f" Trail {case.trail_id}." if case.trail_id else ""
            say(f"       {case.detail} Line {case.line}.{trail}", "dim")
    if not as_json:
        changed = sum(case.has_changed for case in run.cases)
        since = f" {changed} changed since the last run." * bool(changed)
        say(f"{run.correct} of {counted(run.total, 'verified question')} right.{since}", "bold")
    raise Exit(0 if run.passed else 1)


def _open(data: DataOptions, memory: Path | None) -> "Analyst":
    return open_analyst(data, ModelOptions(memory=memory))


def _show(entry: "Entry") -> None:
    from leadline.cli.terminal import say
    from leadline.knowledge.entries import REQUIRED

    title, body = (entry[key] for key in REQUIRED[entry.kind])
    role = f" (for {entry['role']})" if entry["role"] else ""
    say(f"{entry.id}  {entry.kind:5}  {title}{role}", "bold")
    for line in filter(None, (*body.splitlines(), entry["filter"])):
        say(f"{'':17}{line}")


def _junit(run: "MemoryTest") -> bytes:
    from xml.etree.ElementTree import Element, SubElement, tostring

    statuses = [case.status for case in run.cases]
    counts = {"failures": statuses.count("failed"), "errors": statuses.count("broken")}
    suite = Element("testsuite", {k: str(n) for k, n in counts.items()}, name="leadline")
    suite.set("tests", str(len(statuses)))
    for case in run.cases:
        element = SubElement(suite, "testcase", classname=case.kind, name=case.question)
        if case.status != "passed":
            tag = "failure" if case.status == "failed" else "error"
            SubElement(element, tag, message=case.detail).text = case.sql
    return _NOT_XML.sub("\ufffd", tostring(suite, encoding="unicode")).encode()
