"""Makes and keeps each source's embeddings: one for every table, and one for every word."""

import atexit
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from leadline.catalog import encoder
from leadline.catalog.entries import number
from leadline.catalog.question import REQUEST_WORDS
from leadline.catalog.snapshot import EVERY_TABLE, Snapshot
from leadline.catalog.vectors import LONGEST_KEY_BYTES, VectorStore
from leadline.catalog.words import FILLER, words
from leadline.core.errors import LeadlineError
from leadline.core.progress import SILENT, Progress

EMPTY_WORDS = FILLER | REQUEST_WORDS
"""Embedded with every vocabulary, so that their translations are known to name nothing."""

_TEXTS_PER_STEP = 16
_TEXTS_PER_FILE = 1_024
_BACKGROUND_DELAY_S = 30
"""A process that lives no longer than this, as most commands do, embeds nothing unasked."""


def gist_key(gist: str) -> str:
    return str(number(gist))


def is_embeddable(word: str) -> bool:
    # Two letters are a word in Chinese, but only a code in Latin script.
    return word.isalpha() and len(word) > 1 and 2 < len(word.encode()) <= LONGEST_KEY_BYTES


class Embeddings:
    """The vectors of one source."""

    def __init__(self, folder: Path | None) -> None:
        self.tables = VectorStore(folder and folder / "tables")
        self.words = VectorStore(folder and folder / "words")
        self._writing = threading.Lock()

    def reload(self) -> None:
        # While this process writes, it already holds all that is new.
        if self._writing.acquire(blocking=False):
            try:
                self.tables.reload()
                self.words.reload()
            finally:
                self._writing.release()

    def complete(
        self, snapshot: Snapshot, progress: Progress, stop: threading.Event | None = None
    ) -> int:
        """Embed whatever is new, saving as it goes. Return how many tables gained a vector."""
        stop = stop or threading.Event()
        with self._writing:
            gists = snapshot.rows(EVERY_TABLE, None, "gist", "key")
            table_of = {str(gist): key for gist, key in gists}
            new = {
                gist: snapshot.profile(table_of[gist]).gist
                for gist in self.tables.missing(table_of)
                if not stop.is_set()
            }
            vocabulary = _vocabulary(snapshot, stop)
            new_words = {word: word for word in self.words.missing(vocabulary)}
            fill(self.words, new_words, "Embedding words", progress, stop)
            fill(self.tables, new, "Embedding tables", progress, stop)
            if not stop.is_set():
                self.words.compact(vocabulary)
                self.tables.compact(table_of)
        return sum(str(gist) in new for gist, _ in gists)

    def is_complete(self, snapshot: Snapshot) -> bool:
        return not self.tables.missing(map(str, snapshot.find(EVERY_TABLE, None, "gist")))


class Background:
    """Completes embeddings on one thread of a long-lived process, and stops at once on exit."""

    def __init__(self, work: Mapping[Snapshot, Embeddings]) -> None:
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()
        # A daemon thread that is inside onnxruntime when Python ends aborts the process.
        atexit.register(self.stop)

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()
        atexit.unregister(self.stop)

    def _run(self, work: Mapping[Snapshot, Embeddings]) -> None:
        if self._stop.wait(_BACKGROUND_DELAY_S):
            return
        # Search goes on without them, and `leadline index` will report the same failure.
        with suppress(LeadlineError):
            for snapshot, embeddings in work.items():
                if not embeddings.is_complete(snapshot):
                    embeddings.complete(snapshot, SILENT, self._stop)


def _vocabulary(snapshot: Snapshot, stop: threading.Event) -> set[str]:
    names: set[str] = set()
    for key in snapshot.find(EVERY_TABLE):
        if stop.is_set():
            return set()
        table = snapshot.entry(key).table
        names.update(table.path, table.column_names)
    return {word for name in names for word in words(name) if is_embeddable(word)} | EMPTY_WORDS


def fill(
    store: VectorStore,
    texts: Mapping[str, str],
    label: str,
    progress: Progress,
    stop: threading.Event | None = None,
) -> None:
    if not texts:
        return
    keys = sorted(texts, key=lambda key: len(texts[key]))
    with progress.task(label, len(keys)) as advance:
        for first in range(0, len(keys), _TEXTS_PER_FILE):
            batch, made = keys[first : first + _TEXTS_PER_FILE], []
            try:
                for start in range(0, len(batch), _TEXTS_PER_STEP):
                    if stop and stop.is_set():
                        return
                    step = [texts[key] for key in batch[start : start + _TEXTS_PER_STEP]]
                    made.append(encoder.load().encode(step))
                    advance(len(step))
            finally:  # Keep what was made, also when interrupted.
                if made:
                    vectors = np.concatenate(made)
                    store.add(batch[: len(vectors)], vectors)
