"""Lexical ranking in memory, for collections too small to deserve an index."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from leadline.catalog.keys import looks_like_key
from leadline.catalog.words import name_terms, prose_terms, stem, words
from leadline.core.tables import Column, Table

_SATURATION = 1.2
_LENGTH_EFFECT = 0.75
_DESCRIPTION_WEIGHT = 0.4
_Lengths = TypeVar("_Lengths", float, NDArray[np.float64])


def rank_texts(question: str, texts: Sequence[str], k: int) -> list[tuple[int, float]]:
    """Return the positions and BM25 scores of the best `k` texts that share a word with it."""
    scores = _scores(asked_terms(question), [prose_terms(text) for text in texts])
    matches = [(position, score) for position, score in enumerate(scores) if score > 0]
    return sorted(matches, key=lambda match: -match[1])[: max(k, 0)]


def relevant_columns(question: str, table: Table, limit: int) -> tuple[Column, ...]:
    """Cut a table to `limit` columns, its keys and the most relevant others, in declared order."""
    columns = table.columns
    if len(columns) <= limit:
        return columns
    asked = asked_terms(question)
    by_name = _scores(asked, [name_terms(column.name) for column in columns])
    by_description = _scores(asked, [prose_terms(column.description) for column in columns])
    relevance = [
        name + _DESCRIPTION_WEIGHT * description
        for name, description in zip(by_name, by_description, strict=True)
    ]
    ranked = sorted(range(len(columns)), key=lambda position: -relevance[position])
    primary = [at for at in ranked if columns[at].name in table.primary_key]
    declared = table.key_columns
    keys = [at for at in ranked if columns[at].name in declared]
    likely_keys = [at for at, column in enumerate(columns) if looks_like_key(column.name)]
    times = [at for at in ranked if columns[at].kind.is_temporal]
    # Hundreds of keys must not crowd out the columns that the question names, nor the reverse.
    best = [at for at in ranked[: max(limit // 2, 1)] if relevance[at] > 0]
    wanted = dict.fromkeys([*primary, *best, *keys, *likely_keys[:2], *times[:1], *ranked])
    return tuple(columns[at] for at in sorted(list(wanted)[: max(limit, 0)]))


def asked_terms(question: str) -> frozenset[str]:
    joined = (stem(first + second) for first, second in pairwise(words(question)))
    return frozenset([*prose_terms(question), *joined])


def _scores(asked: frozenset[str], documents: Sequence[Sequence[str]]) -> list[float]:
    found = [Counter(term for term in terms if term in asked) for terms in documents]
    frequency = Counter(term for counts in found for term in counts)
    if not frequency:
        return [0.0] * len(documents)
    mean_length = sum(map(len, documents)) / len(documents)
    weight = {term: rarity(count, len(documents)) for term, count in frequency.items()}
    scores = []
    for terms, counts in zip(documents, found, strict=True):
        half = damping(len(terms) / mean_length)
        scores.append(sum(weight[term] * n / (n + half) for term, n in counts.items()))
    return scores


def damping(relative_length: _Lengths) -> _Lengths:
    """Return the count at which a term earns half of its weight in BM25."""
    return _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative_length)


def rarity(count: float, total: float) -> float:
    """Return BM25's inverse frequency of a term that `count` of `total` documents hold."""
    return math.log(1 + (max(total - count, 0) + 0.5) / (count + 0.5))
