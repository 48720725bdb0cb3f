"""The part of a team's memory that bears on one question, as far as its role may know it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from leadline.core.rules import Rule
from leadline.core.tables import Table
from leadline.gateway.gateway import Gateway
from leadline.knowledge.entries import Entry
from leadline.knowledge.index import EntryIndex
from leadline.knowledge.memory import Memory

_TERMS = 5
_EXAMPLES = 3
_TRIED = 12
"""How many entries of a kind are put to the guard, for each that is wanted."""
_RULE_CHARS = 2_400
_EXAMPLE_CHARS = 700
_TERM_CHARS = 400
_CLOSE = 0.5
"""The score from which an entry is offered though it names none of the tables shown."""


@dataclass(frozen=True)
class TeamKnowledge:
    gateway: Gateway
    question: str
    hidden: str = ""
    """The id of an entry to leave out, when it is itself being tested."""

    def may_see(self, entry: Entry) -> bool:
        if entry.id == self.hidden or not self.gateway.runtime.names_nothing_denied(entry.text):
            return False
        return entry.kind != "query" or self.gateway.permits(entry["sql"]) is not None

    def verified(self, question: str) -> Entry | None:
        return next(filter(self.may_see, self.index.verified(question)), None)

    @cached_property
    def glossary(self) -> tuple[Entry, ...]:
        """The terms that the question names. They steer the search for tables and values."""
        return tuple(self._visible(self.index.named_in(self.question), _TERMS))

    @cached_property
    def similar(self) -> tuple[Entry, ...]:
        """The verified queries that are most like the question."""
        alike = (entry for entry in self._scores if entry.kind == "query")
        return tuple(self._visible(alike, _EXAMPLES))

    def examples(self, tables: Sequence[Table]) -> list[Entry]:
        """Choose the verified queries for a prompt that shows these tables."""
        return _within(self._visible(self._ranked("query", tables), _EXAMPLES), _EXAMPLE_CHARS)

    def terms(self, tables: Sequence[Table]) -> list[Entry]:
        """Choose the terms that the question does not name, but may mean."""
        others = (entry for entry in self._ranked("term", tables) if entry not in self.glossary)
        return _within(self._visible(others, _TERMS - len(self.glossary)), _TERM_CHARS)

    def rules(self, tables: Sequence[Table]) -> dict[str, tuple[Rule, ...]]:
        """List each table's rules. Where a prompt cannot hold all, the likeliest come first."""
        every = {table.id: self.about(table, "rule") for table in tables}
        rules = (rule for each in every.values() for rule in each)
        kept = _within(sorted(rules, key=lambda rule: -self._scores.get(rule, 0)), _RULE_CHARS)
        return {
            id: tuple(Rule(id, rule["text"], rule["filter"]) for rule in each if rule in kept)
            for id, each in every.items()
        }

    def about(self, table: Table, kind: str, most: int | None = None) -> list[Entry]:
        entries = (entry for entry in self.index.about(table) if entry.kind == kind)
        if most is None:
            return list(filter(self.may_see, entries))
        return list(self._visible(sorted(entries, key=lambda e: -self._scores.get(e, 0)), most))

    @cached_property
    def index(self) -> EntryIndex:
        return Memory.of(self.gateway.runtime).index()

    @cached_property
    def _scores(self) -> dict[Entry, float]:
        return self.index.related(self.question) if self.question else {}

    def _ranked(self, kind: str, tables: Sequence[Table]) -> list[Entry]:
        """An entry gains by naming a table that is shown, and the more the higher that ranks."""
        scores = {e: s for e, s in self._scores.items() if e.kind == kind and s >= _CLOSE}
        for place, table in reversed(list(enumerate(tables, 1))):
            for entry in self.index.about(table):
                if entry.kind == kind and (place == 1 or entry in self._scores):
                    scores[entry] = self._scores.get(entry, 0) + _CLOSE / place
        return sorted(scores, key=lambda entry: -scores[entry])

    def _visible(self, entries: Iterable[Entry], most: int) -> Iterator[Entry]:
        return islice(filter(self.may_see, islice(entries, most * _TRIED)), most)


def _within(entries: Iterable[Entry], chars: int) -> list[Entry]:
    """Take entries until they fill so many characters, and always the first."""
    kept: list[Entry] = []
    for entry in entries:
        if (chars := chars - len(entry.text)) < 0 and kept:
            break
        kept.append(entry)
    return kept
