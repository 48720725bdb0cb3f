"""tables, index and find."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from leadline.cli.command import command
from leadline.cli.options import AsJson, DataOptions, MemoryFile, open_analyst, open_runtime
from leadline.core.wording import counted

if TYPE_CHECKING:
    from leadline.core.tables import Table


@command
def tables(data: DataOptions, as_json: AsJson = False) -> None:
    """List the tables and their columns, and show how files were read."""
    from leadline.cli.terminal import print_json, say
    from leadline.gateway.source_notes import general_notes, table_notes

    with open_analyst(data) as analyst:
        runtime, found = analyst.runtime, analyst.tables()
        listed = [_entry(table, runtime.layout(table)) for table in found]
        documents = [
            each.name for source in runtime.sources.values() for each in source.documents()
        ]
        notes = [note for table in found for note in table_notes(runtime, table)]
        notices = dict.fromkeys(note.text for note in (*general_notes(runtime), *notes))
    if as_json:
        print_json(listed)
    else:
        lines = [line for entry in listed for line in _lines(entry)]
        say("\n".join([*lines, *(f"{name} (document)" for name in documents)]))
    for notice in notices:
        say(notice, "yellow", stderr=True)


@command
def index(
    data: DataOptions,
    embeddings: Annotated[
        bool, Option(help="Also finish the embeddings, if their extra is installed.")
    ] = True,
    memory: MemoryFile = None,
    as_json: AsJson = False,
) -> None:
    """Build or refresh the catalog's index. Other commands do so when needed."""
    from dataclasses import asdict

    from leadline.cli.settings import load_settings
    from leadline.cli.terminal import print_json, say
    from leadline.knowledge.memory import Memory

    with open_runtime(data) as runtime:
        report = asdict(runtime.catalog.refresh(embed=embeddings))
        if embeddings:
            path, role = memory or load_settings().get("memory"), runtime.policy.role
            Memory(path, home=runtime.home, role=role).index().embed(runtime.settings.progress)
    if as_json:
        print_json(report)
    else:
        say(", ".join(f"{count:,} {name}" for name, count in report.items()) + ".")


@command
def find(
    question: Annotated[str, Argument(help="What the tables should answer.")],
    data: DataOptions,
    k: Annotated[int, Option("-k", min=1, metavar="N", help="How many tables to list.")] = 7,
    database: Annotated[str | None, Option(metavar="NAME", help="Search only this one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find the tables for a question, and say why."""
    from leadline.cli.terminal import print_json, say

    with open_runtime(data) as runtime:
        hits = runtime.rank(question, k, database)
    if as_json:
        print_json(
            [{**_entry(h.table, {}), "score": h.score, "reasons": list(h.reasons)} for h in hits]
        )
        return
    for place, hit in enumerate(hits, 1):
        say(f"{place}. {hit.table.id}", "bold")
        if hit.reasons:
            say(f"   {'; '.join(hit.reasons)}", "dim")
    if not hits:
        say("No table matches. Try other words.", stderr=True)


def _entry(table: "Table", layout: Mapping[str, object]) -> dict[str, Any]:
    return {
        "id": table.id,
        "columns": [
            {"name": column.name, "type": column.type, "description": column.description}
            for column in table.columns
        ],
        "description": table.description,
        "is_view": table.is_view,
        "row_estimate": table.row_estimate,
        **({"layout": dict(layout)} if layout else {}),
    }


def _lines(entry: Mapping[str, Any]) -> list[str]:
    layout = entry.get("layout", {})
    facts = ["view"] * entry["is_view"]
    facts += [str(layout[key]) for key in ("sheet", "range") if key in layout]
    if entry["row_estimate"] is not None:
        facts.append(f"{'about ' * (not layout)}{counted(entry['row_estimate'], 'row')}")
    lines = [f"{entry['id']} ({', '.join(facts)})" if facts else entry["id"]]
    if entry["description"]:
        lines.append(f"  # {' '.join(entry['description'].split())}")
    width = min(40, max((len(column["name"]) for column in entry["columns"]), default=0))
    for column in entry["columns"]:
        how = layout.get("columns", {}).get(column["name"])
        lines.append(f"  {column['name']:{width}}  {column['type']}{f'  ({how})' if how else ''}")
    lines += [
        f"  Set aside: {each['kind']}, rows {each['rows']}" for each in layout.get("set_aside", ())
    ]
    return [*lines, ""]
