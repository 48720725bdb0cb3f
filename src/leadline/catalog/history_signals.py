"""Scores candidate tables by what past queries say of them."""

from collections.abc import Sequence

import numpy as np

from leadline.catalog.evidence import Floats, Integers
from leadline.catalog.history import QueryHistory
from leadline.catalog.names import family
from leadline.catalog.scoring import Terms, schema_best

HISTORY_WEIGHTS = {
    "in_use": 3.0,
    "used_words": 3.0,
    "schema_used_words": 6.0,
    "used_together": 1.0,
}
_HALF_IN_USE, _HALF_SAID = 2.0, 0.5
"""The weights of queries at which a signal has half its strength."""
_FALLS_BEHIND = 2.0
"""A table that trails the best by this much draws in its partners a third as strongly."""


def history_signals(
    history: QueryHistory, terms: Terms, ids: Sequence[str], schema: Integers, totals: Floats
) -> dict[str, Floats]:
    """`totals` are the scores so far. Use counts only as far as a table fits the question."""
    tables = list(map(family, ids))
    weight = np.array([history.weight(id) for id in ids])
    said = np.zeros((len(ids), len(terms.terms)))
    for column, saying in enumerate(map(history.saying, terms.terms)):
        if saying:
            said[:, column] = [saying.get(table, 0) for table in tables]
    asked = max(terms.by_mention(np.ones((1, len(terms.terms)))).sum(), 1e-9)
    words = terms.by_mention(said / (said + _HALF_SAID)) / asked
    signals = {
        "in_use": weight / (weight + _HALF_IN_USE) * np.maximum(totals, 0) / max(totals.max(), 1),
        "used_words": words.sum(axis=1),
        "schema_used_words": schema_best(words, schema).sum(axis=1),
    }
    standing = totals + weighed(signals)
    pull = np.exp((standing - standing.max()) / _FALLS_BEHIND) / (weight + 1)
    together = np.zeros(len(ids))
    for row in np.flatnonzero(weight).tolist():
        if partners := history.partners(ids[row]):
            shared = np.array([partners.get(table, 0) for table in tables])
            together = np.maximum(together, pull[row] * shared)
    return signals | {"used_together": np.sqrt(together)}


def weighed(signals: dict[str, Floats]) -> Floats:
    return np.asarray(np.sum([HISTORY_WEIGHTS[name] * signals[name] for name in signals], axis=0))
