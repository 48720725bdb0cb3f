"""Finds the entries of a memory file by meaning, by table, and by their very question."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from leadline.catalog import TextIndex
from leadline.catalog.texts import asked_terms
from leadline.catalog.words import prose_terms
from leadline.core.matching import tokens
from leadline.core.progress import Progress
from leadline.core.tables import Table
from leadline.knowledge.entries import Entry

_SEARCHED_BY = {"term": "name meaning", "query": "question", "rule": "text"}
_NAME = re.compile(r"""["`]([^"`]+)["`]|(\w+)""")


class EntryIndex:
    """The entries are fixed, and each part of the index is built when it is first needed."""

    def __init__(self, entries: Sequence[Entry], path: Path, vectors: Path) -> None:
        self.entries = entries
        self.path = path
        self._vectors = vectors

    def of_kind(self, kind: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == kind]

    def verified(self, question: str) -> list[Entry]:
        """List the queries verified for this very question, the role's own and the latest first."""
        found = reversed(self._by_question.get(tuple(tokens(question)), ()))
        return sorted(found, key=lambda entry: not entry["role"])

    def named_in(self, question: str) -> Iterator[Entry]:
        """Yield the terms whose names share words with a question, the best covered first."""
        asked = asked_terms(question)
        found = {entry: named for stem in asked for entry, named in self._by_stem.get(stem, ())}
        yield from sorted(found, key=lambda e: (-len(found[e] & asked) / len(found[e]), e.place))

    def related(self, question: str) -> dict[Entry, float]:
        """Score the entries that are like a question in words or in meaning, the best first."""
        hits = self._search.search(question) if self.entries else ()
        return {self.entries[position]: score for position, score in hits}

    def about(self, table: Table) -> Sequence[Entry]:
        """List a table's rules, and the terms and queries that name it."""
        named = self._by_table.get(table.name.casefold(), ())
        return [entry for entry in named if entry.kind != "rule" or entry.is_for(table)]

    def embed(self, progress: Progress) -> None:
        self._search.embed(progress, "Embedding the memory")

    @cached_property
    def _search(self) -> TextIndex:
        keys = (_SEARCHED_BY[entry.kind].split() for entry in self.entries)
        texts = [" ".join(map(e.__getitem__, k)) for e, k in zip(self.entries, keys, strict=True)]
        return TextIndex(texts, self._vectors)

    @cached_property
    def _by_question(self) -> dict[tuple[str, ...], list[Entry]]:
        found = defaultdict(list)
        for entry in self.of_kind("query"):
            found[tuple(tokens(entry["question"]))].append(entry)
        return found

    @cached_property
    def _by_stem(self) -> dict[str, list[tuple[Entry, set[str]]]]:
        found = defaultdict(list)
        for entry in self.of_kind("term"):
            for stem in (named := set(prose_terms(entry["name"]))):
                found[stem].append((entry, named))
        return found

    @cached_property
    def _by_table(self) -> dict[str, list[Entry]]:
        found = defaultdict(list)
        for entry in self.entries:
            if entry.kind == "rule":
                names = {entry.table_path.rpartition(".")[2]}
            else:
                said = (entry["sql"] or entry["meaning"]).casefold()
                names = {quoted or word for quoted, word in _NAME.findall(said)}
            for name in names:
                found[name].append(entry)
        return found
