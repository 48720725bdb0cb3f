"""The patterns that were learnt for one source: one JSON file for everyone, and one per role."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from leadline.catalog.entries import number
from leadline.catalog.history import QueryHistory, QueryPattern
from leadline.catalog.snapshot import Snapshot, Visible
from leadline.core.errors import BadInput, NewerFormat, StorageFailed
from leadline.core.folders import drafted, private_folder
from leadline.core.source import Source
from leadline.core.tables import ForeignKey

FORMAT_VERSION = 1
_MOST_PATTERNS = 20_000


class HistoryStore:
    """A role reads what was learnt without a role too, but changes only its own."""

    def __init__(self, home: Path, source: Source, role: str | None) -> None:
        def path(owner: str | None) -> Path:
            key = number(repr((source.location, source.name, owner or None)))
            return home / "learned" / f"{key:016x}.json"

        self._own = path(role)
        self._paths = list(dict.fromkeys([path(None), self._own]))

    def stamp(self) -> object:
        """Return a value that changes with the files."""
        states = (path.stat() for path in self._paths if path.exists())
        return [(each.st_ino, each.st_mtime_ns, each.st_size) for each in states]

    def read(self) -> Counter[QueryPattern]:
        """Give each pattern with the number of times that it ran."""
        runs: Counter[QueryPattern] = Counter()
        for path in self._paths:
            runs |= _read(path)
        return runs

    def add(self, runs: Mapping[QueryPattern, int]) -> int:
        """Return how many patterns are new. Logs overlap, so the higher count is kept."""
        with self._locked():
            known = _read(self._own)
            kept = dict((known | Counter(runs)).most_common(_MOST_PATTERNS))
            records = [_record(pattern, count) for pattern, count in kept.items()]
            with drafted(self._own) as draft:
                draft.write_text(json.dumps({"version": FORMAT_VERSION, "patterns": records}))
        return len(kept.keys() - known.keys())

    def forget(self) -> bool:
        """Say whether there was anything to forget."""
        with self._locked():
            existed = self._own.exists()
            self._own.unlink(missing_ok=True)
        return existed

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock

        try:
            with FileLock(private_folder(self._own.parent) / ".lock"):
                yield
        except OSError as error:
            raise StorageFailed(
                f"{self._own} could not be written: {error.strerror}.",
                remedy="Free some space, or set LEADLINE_HOME to a writable folder.",
            ) from error


class Histories:
    """What was learnt from past queries as of one refresh, and the part that a policy shows."""

    def __init__(self, stores: Sequence[HistoryStore], snapshots: Sequence[Snapshot]) -> None:
        self.stamp = [snapshots, *(store.stamp() for store in stores)]
        self._runs = list(zip(snapshots, (store.read() for store in stores), strict=True))
        self.shown = lru_cache(4)(self._shown)

    def _shown(self, visible: Visible | None) -> QueryHistory:
        """A query counts only if all that it names is still there, and may be seen."""

        @cache
        def columns(snapshot: Snapshot, id: str) -> frozenset[str] | None:
            table = snapshot.linked(number(id)) if snapshot.holds(id) else None
            table = visible(table) if visible and table else table
            return frozenset(table.column_names) if table else None

        kept: Counter[QueryPattern] = Counter()
        for snapshot, runs in self._runs:
            for pattern, count in runs.items():
                seen = ((columns(snapshot, id), named) for id, named in pattern.reads)
                if all(shown is not None and shown.issuperset(named) for shown, named in seen):
                    kept[pattern] = count
        return QueryHistory(kept)


def _record(pattern: QueryPattern, count: int) -> dict[str, object]:
    joins = [(id, key.columns, key.table, key.references) for id, key in pattern.joins]
    return {"runs": count, "tables": dict(pattern.reads), "joins": joins, "terms": pattern.terms}


def _pattern(record: Any) -> QueryPattern:
    return QueryPattern(
        tuple((id, tuple(columns)) for id, columns in record["tables"].items()),
        tuple(
            (id, ForeignKey(tuple(columns), far, tuple(references), inferred=True, learned=True))
            for id, columns, far, references in record["joins"]
        ),
        tuple(record["terms"]),
    )


def _read(path: Path) -> Counter[QueryPattern]:
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] > FORMAT_VERSION:
            raise NewerFormat(path)
        return +Counter({_pattern(each): int(each["runs"]) for each in stored["patterns"]})
    except FileNotFoundError:
        return Counter()
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise BadInput(
            f"{path}, which holds what was learnt from past queries, cannot be read ({error}).",
            remedy="Delete it, and run `leadline learn` again.",
        ) from error
