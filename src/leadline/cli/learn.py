"""learn: what past queries say of the tables in use, their joins and their usual filters."""

from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from leadline.cli.command import command
from leadline.cli.options import AsJson, DataOptions, MemoryFile, ModelOptions, open_analyst
from leadline.core.errors import BadInput
from leadline.core.wording import counted

if TYPE_CHECKING:
    from leadline.analyst import Analyst
    from leadline.knowledge.learning import Learned

_LISTED = 10


@command
def learn(
    data: DataOptions,
    queries: Annotated[
        str | None,
        Argument(
            help="A .sql or .csv file, a folder, `pg_stat_statements`, `history` or `trails`."
        ),
    ] = None,
    database: Annotated[
        str, Option(metavar="NAME", help="The database or schema in which they ran.")
    ] = "",
    forget: Annotated[bool, Option("--forget", help="Forget what was learnt before.")] = False,
    accept: Annotated[bool, Option("--accept", help="Save every proposed rule.")] = False,
    memory: MemoryFile = None,
    as_json: AsJson = False,
) -> None:
    """Learn the tables in use, their joins and their usual filters from past queries."""
    from leadline.cli.terminal import print_json, say

    if queries is None and not forget:
        raise BadInput("No queries are named.", remedy="Name a .sql file, a folder or `trails`.")
    with open_analyst(data, ModelOptions(memory=memory)) as analyst:
        if forget:
            said = "Forgot what was learnt." if analyst.forget() else "Nothing had been learnt."
            say(said, stderr=True)
        if queries is None:
            return
        learned = analyst.learn(queries, database=database)
        if as_json:
            print_json(learned.to_dict())
        else:
            _show(learned)
        if accept or not as_json:
            _offer(analyst, learned, accept)


def _show(learned: "Learned") -> None:
    from leadline.cli.terminal import print_table, say

    read = learned.queries + learned.unreadable + learned.unmatched
    new = counted(learned.new, "new pattern")
    say(f"Learnt from {learned.queries:,} of {counted(read, 'statement')}: {new}.", "bold")
    if learned.unreadable:
        say(f"Not a SELECT, or not readable: {learned.unreadable:,}.")
    if learned.unmatched:
        say(f"Of tables that are unknown, ambiguous or not permitted: {learned.unmatched:,}.")
    for heading, runs in (("table", learned.tables), ("join", learned.joins)):
        if runs:
            say()
            print_table([heading, "runs"], islice(runs.items(), _LISTED))


def _offer(analyst: "Analyst", learned: "Learned", is_accepted: bool) -> None:
    from leadline.cli.terminal import say

    saved = 0
    for each in learned.proposals:
        rule = each.rule
        say(f"\n{rule.text} ({each.queries} of {each.out_of} different queries)", stderr=True)
        say(f"  {rule.filter or 'The log does not hold the value.'}", "bold", stderr=True)
        if is_accepted or analyst.runtime.settings.progress.confirm("Save it as a rule?"):
            analyst.memory.add("rule", **asdict(rule))
            saved += 1
    if saved:
        say(f"\nSaved {counted(saved, 'rule')} in {analyst.memory.path}.", stderr=True)
    elif learned.proposals:
        say("\nNo rule was saved. --accept saves them all.", stderr=True)
