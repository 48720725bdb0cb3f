"""What embeddings add to one search: nearby tables, and words of like meaning in any language."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np

from leadline.catalog import encoder
from leadline.catalog.candidates import Candidate, SearchScope
from leadline.catalog.embeddings import EMPTY_WORDS, Embeddings, gist_key, is_embeddable
from leadline.catalog.evidence import Floats
from leadline.catalog.lexicon import Form, Lexicon, Spelling
from leadline.catalog.question import ParsedQuestion
from leadline.catalog.snapshot import Snapshot
from leadline.catalog.words import stem

_NEAREST_TABLES = 40
_NEAREST_WORDS, _MOST_SYNONYMS = 16, 8
_UNRELATED = 0.6
"""The cosine between two words below which neither stands for the other."""
_MOST_EMBEDDED_ON_THE_SPOT = 12
_CACHED_WORDS = 20_000


class Thesaurus:
    """Finds the catalog's own words for a word, remembering them while the vectors stay."""

    def __init__(self, sources: Sequence[Embeddings], lexicon: Lexicon) -> None:
        self._stores = [source.words for source in sources]
        self._lexicon = lexicon
        self._known: dict[str, list[Form]] = {}
        self._size = 0

    def synonyms(self, question: ParsedQuestion) -> Mapping[str, Sequence[Form]]:
        size = sum(map(len, self._stores))
        if size != self._size or len(self._known) > _CACHED_WORDS:
            self._known, self._size = {}, size
        known, capitalised = self._known, question.capitalised
        # The model knows a German noun only with its capital.
        written = {
            word: word.capitalize() if word in capitalised and self._is_foreign(word) else word
            for word in filter(is_embeddable, question.topic_words)
        }
        if new := [word for word in written.values() if word not in known]:
            for word, vector in zip(new, self._vectors(new), strict=True):
                nearest = (store.nearest(vector, _NEAREST_WORDS) for store in self._stores)
                cosines = {other: cosine for each in nearest for other, cosine in each.items()}
                known[word] = self._forms(word.lower(), cosines)
        return {word: known[as_written] for word, as_written in written.items()}

    def _is_foreign(self, word: str) -> bool:
        return not any(self._lexicon.frequency(stem(word)))

    def _vectors(self, words: Sequence[str]) -> encoder.Vectors:
        vectors = np.zeros((len(words), encoder.DIMENSIONS), np.float32)
        for store in self._stores:
            absent = np.flatnonzero(~vectors.any(axis=1)).tolist()
            vectors[absent] = store.get(words[at] for at in absent)
        if absent := np.flatnonzero(~vectors.any(axis=1)).tolist():
            vectors[absent] = encoder.load().encode([words[at] for at in absent])
        return vectors

    def _forms(self, word: str, cosines: Mapping[str, float]) -> list[Form]:
        nearest = sorted(cosines, key=lambda other: -cosines[other])
        foreign = self._is_foreign(word)
        # A word that the model cannot place lands among the empty words, and so do abbreviations.
        emptiness = max((cosines[other] for other in EMPTY_WORDS & cosines.keys()), default=0)
        floor = max(_UNRELATED, emptiness) if foreign else _UNRELATED
        spelling = Spelling.TRANSLATED if foreign else Spelling.SYNONYM
        forms: dict[str, Form] = {}
        for other in nearest:
            closeness = (cosines[other] - floor) / (1 - _UNRELATED)
            if closeness > 0 and other not in EMPTY_WORDS and stem(other) != stem(word):
                forms.setdefault(stem(other), Form(stem(other), spelling, min(closeness, 1)))
        return list(forms.values())[:_MOST_SYNONYMS]


class Sense:
    """The meaning of one question."""

    def __init__(
        self,
        question: str,
        scopes: Sequence[SearchScope],
        embeddings: Mapping[Snapshot, Embeddings],
    ) -> None:
        self._scopes = scopes
        self._embeddings = embeddings
        self._cosines: dict[str, float] = {}
        # The model releases the interpreter, so the search by words goes on meanwhile.
        worker = ThreadPoolExecutor(1)
        self._encoded = worker.submit(encoder.vector_of, question)
        worker.shutdown(wait=False)

    @property
    def _vector(self) -> encoder.Vectors:
        return self._encoded.result()

    @cached_property
    def nearest(self) -> dict[Snapshot, list[int]]:
        """The gists closest to the question, in each index."""
        return {scope.snapshot: self._nearest_in(scope) for scope in self._scopes}

    def cosines(self, candidates: Sequence[Candidate]) -> Floats:
        """Compare the question with each candidate. One without a vector counts as average."""
        known = self._cosines
        for snapshot, embeddings in self._embeddings.items():
            gists = [
                each.profile.gist
                for each in candidates
                if each.snapshot is snapshot and each.profile.gist not in known
            ]
            cosines = embeddings.tables.get(map(gist_key, gists)) @ self._vector
            known.update(pair for pair in zip(gists, cosines.tolist(), strict=True) if pair[1])
        # These were just changed, or the policy hides some of their columns.
        lacking = list({each.profile.gist for each in candidates} - known.keys())
        if 0 < len(lacking) <= _MOST_EMBEDDED_ON_THE_SPOT:
            cosines = encoder.load().encode(lacking) @ self._vector
            known.update(zip(lacking, cosines.tolist(), strict=True))
        average = sum(known.values()) / max(len(known), 1)
        return np.array([known.get(each.profile.gist, average) for each in candidates])

    def _nearest_in(self, scope: SearchScope) -> list[int]:
        tables = self._embeddings[scope.snapshot].tables
        if scope.part is None:
            return [int(key) for key in tables.nearest(self._vector, _NEAREST_TABLES)]
        gists = list(set(scope.snapshot.find(scope.part, None, "gist")))
        cosines = tables.get(map(str, gists)) @ self._vector
        return [gists[at] for at in np.argsort(-cosines)[:_NEAREST_TABLES] if cosines[at] > 0]
