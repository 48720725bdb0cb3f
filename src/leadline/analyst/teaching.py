"""Saves what a person teaches, once it is known to fit the sources."""

from dataclasses import replace

from leadline.analyst.answering import answer, performed
from leadline.core.actions import RunSql
from leadline.core.errors import BadInput
from leadline.gateway.gateway import Gateway
from leadline.gateway.runtime import Runtime, check_question
from leadline.knowledge.entries import REQUIRED, Entry
from leadline.knowledge.memory import Memory
from leadline.knowledge.rules import conditions
from leadline.knowledge.team import TeamKnowledge


class MemoryEditor:
    """An analyst's memory file. Each method raises LeadlineError for what it cannot do."""

    def __init__(self, runtime: Runtime, memory: Memory) -> None:
        self._runtime = runtime
        self._memory = memory
        self.path = memory.path

    def entries(self) -> list[Entry]:
        """List what the role may see. With no restriction, that includes what no longer runs."""
        team = TeamKnowledge(self._gateway(), "")
        is_open = not self._runtime.policy.access.restricts
        return [entry for entry in team.index.entries if is_open or team.may_see(entry)]

    def add(self, kind: str, /, **values: str) -> Entry:
        """Save a `term`, `rule` or `query`, with the keys that it has in the file."""
        if kind not in REQUIRED:
            raise BadInput(
                f"There is no kind of entry {kind!r}.", remedy="Use term, rule or query."
            )
        return self._memory.save(kind, self._checked(kind, values).values)

    def edit(self, id: str, /, **values: str) -> Entry:
        """Change some keys of an entry. An empty value removes a filter."""
        old = self._visible(id)
        # Its trail shows other SQL, or another question, than what is now verified.
        kept = {key: value for key, value in old.values.items() if key != "trail"}
        new = self._checked(old.kind, {**kept, **values})
        return self._memory.save(old.kind, new.values, instead_of=id)

    def withdraw(self, id: str) -> Entry:
        entry = self._visible(id)
        self._memory.withdraw(id)
        return entry

    def verify(self, question: str, sql: str) -> Entry:
        """Run a query, and save it as the answer to a question."""
        check_question(question)
        gateway = Gateway(self._runtime, sql)
        gateway.trail.setup = replace(gateway.trail.setup, standalone=question)
        given = answer(gateway, lambda gateway: performed(gateway, RunSql(sql)))
        if given.error:
            raise given.error
        return self._memory.verify(given.trail)

    def _gateway(self) -> Gateway:
        self._runtime.prepare()
        return Gateway(self._runtime, "")

    def _visible(self, id: str) -> Entry:
        for entry in self.entries():
            if entry.id == id:
                return entry
        raise BadInput(f"There is no entry {id!r}.", remedy="`leadline memory list` lists them.")

    def _checked(self, kind: str, values: dict[str, str]) -> Entry:
        entry = Entry(kind, values)
        if all(entry[key] for key in REQUIRED[kind]):
            check_entry(self._gateway(), entry)
        return entry


def check_entry(gateway: Gateway, entry: Entry) -> None:
    """Raise Refused if an entry's table, filter or SQL does not pass the guard."""
    if entry.kind == "query":
        gateway.check(entry["sql"], None)
    elif entry.kind == "rule":
        # A rule for `orders` holds for every table of that name.
        named = gateway.runtime.catalog.named(entry.table_path.rpartition(".")[2])
        tables = [table.id for table in named if entry.is_for(table)] or [entry["table"]]
        for table in map(gateway.table, tables):
            conditions(gateway, entry, table)
