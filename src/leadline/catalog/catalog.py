"""The catalog of all sources: look-up by name, and search by question."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rapidfuzz import fuzz, process

from leadline.catalog import encoder, lookalikes
from leadline.catalog.candidates import SearchScope
from leadline.catalog.embeddings import Background
from leadline.catalog.history_store import Histories, HistoryStore
from leadline.catalog.indexing import SourceIndex
from leadline.catalog.lexicon import Lexicon
from leadline.catalog.meaning import Sense, Thesaurus
from leadline.catalog.question import read_question
from leadline.catalog.search import Search
from leadline.catalog.semantic.library import MetricLibrary
from leadline.catalog.snapshot import EVERY_TABLE, Snapshot, Tag, Visible, having
from leadline.core.errors import BadInput
from leadline.core.progress import SILENT, Progress
from leadline.core.source import Source
from leadline.core.tables import Hit, Table

_SIMILAR = 5
_SMALL_SOURCE = 300
"""The most tables that are embedded while a question waits."""
_UNFAMILIAR = 0.5
"""A question with a smaller share of its words in the catalog needs more than its words."""


@dataclass(frozen=True, slots=True)
class IndexReport:
    tables: int
    added: int = 0
    changed: int = 0
    removed: int = 0
    embedded: int = 0


class _State:
    """The indexes as of one refresh, with what is cached about them."""

    def __init__(self, indexes: Sequence[SourceIndex]) -> None:
        self.snapshots = [index.store.snapshot for index in indexes]
        self.revision = [index.store.revision for index in indexes]
        self.embeddings = {index.store.snapshot: index.embeddings for index in indexes}
        self.lexicon = Lexicon(self.snapshots)
        self.thesaurus = Thesaurus(list(self.embeddings.values()), self.lexicon)


class Catalog:
    """Indexes its sources on first use. Any method may be called from several threads."""

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        home: Path,
        dbt: Sequence[Path] = (),
        progress: Progress = SILENT,
        embeddings: bool = True,
        role: str | None = None,
    ) -> None:
        self._sources = tuple(sources)
        self.learned = {source.name: HistoryStore(home, source, role) for source in sources}
        self._histories = Histories((), ())
        self._folder = home / "catalog"
        self._dbt = tuple(dbt)
        self.metrics = MetricLibrary(self._dbt, home, progress)
        self._progress = progress
        self._by_meaning = embeddings and encoder.enabled()
        self._indexes: list[SourceIndex] = []
        self._current: _State | None = None
        self._background: Background | None = None
        self._advised = False
        self._lock = threading.Lock()

    def refresh(self, *, embed: bool = False) -> IndexReport:
        """Index what changed. `embed` also fetches the model and finishes the embeddings."""
        with self._lock:
            self._indexes = self._indexes or [
                SourceIndex(source, self._folder, self._dbt, self._progress)
                for source in self._sources
            ]
            self.metrics.refresh()
            changes = [index.refresh(self.metrics) for index in self._indexes]
            snapshots = [index.store.snapshot for index in self._indexes]
            stores = list(self.learned.values())
            if self._histories.stamp != [snapshots, *(store.stamp() for store in stores)]:
                self._histories = Histories(stores, snapshots)
            if self._current is None or self._current.snapshots != snapshots:
                self._stop_background()
                self._current = _State(self._indexes)
        return IndexReport(
            tables=self.count(),
            added=sum(change.added for change in changes),
            changed=sum(change.changed for change in changes),
            removed=sum(change.removed for change in changes),
            embedded=self._embed() if embed and self._by_meaning else 0,
        )

    @property
    def revision(self) -> object:
        """A token that differs after any refresh that found other tables, whoever indexed them."""
        return self._state().revision

    def count(self) -> int:
        return sum(snapshot.count for snapshot in self._snapshots())

    def get(self, id: str) -> Table | None:
        found = filter(None, (snapshot.get(id) for snapshot in self._snapshots()))
        return next(map(self._with_joins, found), None)

    def tables(self) -> Iterator[Table]:
        for snapshot in self._snapshots():
            yield from map(self._with_joins, snapshot.tables())

    def named(self, name: str) -> Sequence[Table]:
        found = (table for each in self._snapshots() for table in each.named(name.casefold()))
        return list(map(self._with_joins, found))

    def starting(self, prefix: str) -> Sequence[Table]:
        folded = prefix.casefold()
        names = ((each, name) for each in self._snapshots() for name in each.names)
        return [t for each, name in names if name.startswith(folded) for t in each.named(name)]

    def similar(self, name: str) -> Sequence[Table]:
        names = list(dict.fromkeys(known for each in self._snapshots() for known in each.names))
        nearest = process.extract(name.casefold(), names, scorer=fuzz.ratio, limit=_SIMILAR)
        return [table for near, _, _ in nearest for table in self.named(near)][:_SIMILAR]

    def downstream(self, id: str) -> Sequence[str]:
        """Return the ids of the tables that are built directly from this one."""
        return [reader for snapshot in self._snapshots() for reader in snapshot.downstream(id)]

    def referring(self, id: str) -> Sequence[Table]:
        """Return the tables that have a foreign key to this one."""
        holders = (each for each in self._snapshots() if each.holds(id))
        ids = sorted(other for each in holders for other in each.possible_referrers(id))
        tables = filter(None, map(self.get, ids))
        return [each for each in tables if any(key.table == id for key in each.foreign_keys)]

    def search(
        self,
        question: str,
        *,
        k: int = 7,
        database: str | None = None,
        visible: Visible | None = None,
        guess: bool = True,
    ) -> list[Hit]:
        """Return the best `k` tables for a question, as `visible` shows them, with reasons.

        Where nothing matches, `guess` still gives a small source's tables, or the least unlike.
        """
        if k < 1:
            raise BadInput(f"Cannot find {k} tables.", remedy="Ask for at least one.")
        return self.prepare(question, database=database, visible=visible).hits(k, guess=guess)

    def prepare(
        self, question: str, *, database: str | None = None, visible: Visible | None = None
    ) -> Search:
        """Set up a search without running it, as tuning the ranking needs."""
        state = self._state()
        scopes = self._scopes(state, database, visible)
        read = read_question(question, state.lexicon)
        sense = None
        if self._has_vectors(state, needed=read.familiarity < _UNFAMILIAR):
            sense = Sense(read.text, scopes, state.embeddings)
            read = read.with_synonyms(state.thesaurus.synonyms(read))
        return Search(read, scopes, state.lexicon, sense, visible, self._histories.shown(visible))

    def remarks(self, table: Table, visible: Visible | None = None) -> tuple[str, ...]:
        """Return the short facts that a model should know before it chooses this table."""
        for source, snapshot in zip(self._sources, self._snapshots(), strict=True):
            if source.name == table.source and snapshot.holds(table.id):
                return lookalikes.remarks(snapshot, table, visible, self._histories.shown(visible))
        return ()

    def close(self) -> None:
        with self._lock:
            self._stop_background()
            self._indexes, self._current = [], None

    def _state(self) -> _State:
        while (current := self._current) is None:
            self.refresh()
        return current

    def _with_joins(self, table: Table) -> Table:
        return self._histories.shown(None).with_joins(table)

    def _snapshots(self) -> list[Snapshot]:
        return self._state().snapshots

    def _scopes(
        self, state: _State, database: str | None, visible: Visible | None
    ) -> list[SearchScope]:
        """A database is the first part of some ids, or else the name of a source."""
        if database is None:
            return [SearchScope(snapshot) for snapshot in state.snapshots]
        wanted = database.casefold()
        part = having(Tag.DATABASE, [wanted])
        holders = (each for each in state.snapshots if _first_shown(each, wanted, visible))
        scopes = [SearchScope(each, part) for each in holders] or [
            SearchScope(snapshot)
            for source, snapshot in zip(self._sources, state.snapshots, strict=True)
            if source.name.casefold() == wanted
        ]
        if not scopes:
            known = [*_databases(state.snapshots, visible), *(each.name for each in self._sources)]
            nearest = process.extract(wanted, sorted(set(known)), scorer=fuzz.ratio, limit=_SIMILAR)
            raise BadInput(
                f"There is no database named {database!r}.",
                remedy=f"Try one of: {', '.join(name for name, _, _ in nearest)}.",
            )
        return scopes

    def _embed(self) -> int:
        with self._lock:
            self._stop_background()
        encoder.fetch(self._progress)
        self.metrics.embed()
        stores = self._state().embeddings
        return sum(each.complete(snapshot, self._progress) for snapshot, each in stores.items())

    def _has_vectors(self, state: _State, *, needed: bool) -> bool:
        """Use the vectors that are ready. Make a small source's at once only if they are needed."""
        if not self._by_meaning:
            return False
        if not encoder.is_fetched():
            if needed and not self._advised:
                self._advised = True
                self._progress.notice(
                    "Few of the question's words are in the catalog. Run `leadline index` once to "
                    "search by meaning too, in any language."
                )
            return False
        for snapshot, each in state.embeddings.items() if needed else ():
            if snapshot.count <= _SMALL_SOURCE and not each.is_complete(snapshot):
                each.complete(snapshot, self._progress)
        with self._lock:
            if self._background is None and state is self._current:
                self._background = Background(state.embeddings)
        return any(len(each.tables) for each in state.embeddings.values())

    def _stop_background(self) -> None:
        if self._background is not None:
            self._background.stop()
            self._background = None


def _databases(snapshots: Sequence[Snapshot], visible: Visible | None) -> Iterator[str]:
    """Yield the databases of which the policy shows some table."""
    for snapshot in snapshots:
        for name in filter(None, snapshot.values(Tag.DATABASE, EVERY_TABLE)):
            if shown := _first_shown(snapshot, name, visible):
                yield shown.path[0]


def _first_shown(snapshot: Snapshot, database: str, visible: Visible | None) -> Table | None:
    keys = snapshot.find(having(Tag.DATABASE, [database]), None if visible else 1)
    return next(filter(visible, map(snapshot.linked, keys)), None)
