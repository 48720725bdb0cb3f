"""Search by words and by meaning among short texts, such as the definitions of metrics."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leadline.catalog import encoder
from leadline.catalog.embeddings import fill, gist_key
from leadline.catalog.texts import asked_terms, damping, rarity
from leadline.catalog.vectors import VectorStore
from leadline.catalog.words import prose_terms
from leadline.core.progress import SILENT, Progress

_MOST_EMBEDDED_ON_THE_SPOT = 300
_UNRELATED = 0.3
"""The cosine between a question and a text up to which their likeness counts for nothing."""
_MEANING_WEIGHT = 1.5
_ALIKE, _VARIETY = 0.6, 1.25
"""From this cosine with an earlier text, a text falls behind at this rate."""


class TextIndex:
    """The texts are fixed: make another index when they change. Threads may share one."""

    def __init__(self, texts: Sequence[str], folder: Path) -> None:
        """`folder` keeps the vectors of this collection, so that no text is embedded twice."""
        self._texts = texts
        self._store = VectorStore(folder / encoder.NAME)
        self._vectors: encoder.Vectors | None = None
        self._stored = -1
        self._lock = threading.Lock()
        counts = [Counter(prose_terms(text)) for text in texts]
        self._lengths = np.array([each.total() for each in counts])
        self._postings: dict[str, dict[int, int]] = defaultdict(dict)
        for position, each in enumerate(counts):
            for term, count in each.items():
                self._postings[term][position] = count

    def search(self, question: str) -> list[tuple[int, float]]:
        """Return the position and score of each text that is related to it, the best first."""
        if not self._texts:
            return []
        scores = self._by_words(question)
        scores /= scores.max() or 1
        if (vectors := self._ready()) is not None:
            cosines = vectors @ encoder.vector_of(question)
            scores += _MEANING_WEIGHT * np.maximum(cosines - _UNRELATED, 0) / (1 - _UNRELATED)
        best = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
        return list(zip(best.tolist(), scores[best].tolist(), strict=True))

    def varied(self, question: str) -> Iterator[int]:
        """Yield the positions of related texts, holding back those much like one before."""
        if not self._texts or (vectors := self._ready()) is None:
            yield from (position for position, _ in self.search(question))
            return
        by_words, cosines = self._by_words(question), vectors @ encoder.vector_of(question)
        most = max(len(prose_terms(question)), 1) * rarity(1, len(self._texts))
        scores = np.where(
            (by_words > 0) | (cosines > _UNRELATED), by_words / most + cosines, -np.inf
        )
        likeness = np.full(len(scores), _ALIKE)
        while scores[best := int(np.argmax(scores - _VARIETY * likeness))] > -np.inf:
            yield best
            scores[best] = -np.inf
            likeness = np.maximum(likeness, vectors @ vectors[best])

    def embed(self, progress: Progress, label: str) -> None:
        """Make the vectors that are missing. A search makes them only if they are few."""
        if self._texts and encoder.enabled():
            encoder.fetch(progress)
            with self._lock:
                self._complete(progress, label, len(self._texts))

    def _by_words(self, question: str) -> NDArray[np.float64]:
        scores, mean_length = np.zeros(len(self._texts)), self._lengths.mean()
        for term in asked_terms(question) & self._postings.keys():
            holders, counts = np.array(list(self._postings[term].items())).T
            saturated = counts / (counts + damping(self._lengths[holders] / mean_length))
            scores[holders] += rarity(len(holders), len(scores)) * saturated
        return scores

    def _ready(self) -> encoder.Vectors | None:
        if not (encoder.enabled() and encoder.is_fetched()):
            return None
        with self._lock:
            self._store.reload()
            if len(self._store) != self._stored:
                self._complete(SILENT, "", _MOST_EMBEDDED_ON_THE_SPOT)
            return self._vectors

    def _complete(self, progress: Progress, label: str, most: int) -> None:
        keys = list(map(gist_key, self._texts))
        text_of = dict(zip(keys, self._texts, strict=True))
        self._store.reload()
        if 0 < len(missing := self._store.missing(text_of)) <= most:
            fill(self._store, {key: text_of[key] for key in missing}, label, progress)
            self._store.compact(text_of)
        self._stored = len(self._store)
        self._vectors = self._store.get(keys) if self._stored else None
