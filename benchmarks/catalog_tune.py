"""Fit the weights of the ranking's signals, on the half of the databases that is not held out.

    python -m benchmarks.catalog_tune FOLDER --home HOME [--limit 1500] [--lexical]

It prints the weights for leadline/catalog/scoring.py. Each gold table is pushed above all but a few
of its question's other candidates, and each set counts alike.
"""

import argparse
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

from leadline.catalog import Catalog
from leadline.catalog.scoring import HYBRID_WEIGHTS, LEXICAL_WEIGHTS
from leadline.evals.catalog import export_in, read_questions, shard_family
from leadline.sources.export import CatalogExport

RIVALS_ALLOWED = 3
SHRINKAGE = 2e-4
STEPS = 12
# Few questions spell a name out. And the gold tables happen to lack descriptions, so a fit would
# punish a table for having one.
FIXED = ("spelt_out", "columns_spelt_out", "description_phrases", "description_share")


def examples(catalog, questions, names):
    """Yield each question's weight, and the signals of its gold and its other candidates."""
    sizes = Counter(question.group for question in questions)
    for question in questions:
        if ranking := catalog.prepare(question.text).rank(7):
            signals = np.stack([ranking.signals[name] for name in names], axis=1)
            gold = np.array(
                [shard_family(c.profile.id) in question.gold for c in ranking.candidates]
            )
            if gold.any() and not gold.all():
                weight = 1 / (len(sizes) * sizes[question.group] * len(question.gold))
                yield weight, signals[gold], signals[~gold]


def newton_step(weights, cases, free):
    gradient, curvature = SHRINKAGE * weights, SHRINKAGE * np.eye(len(weights))
    for weight, gold, others in cases:
        scores = others @ weights
        rivalry = np.logaddexp.reduce(scores)
        shares = np.exp(scores - rivalry)
        typical = shares @ others
        loses = 1 / (1 + RIVALS_ALLOWED * np.exp(gold @ weights - rivalry))
        gaps = typical - gold
        spread = (others.T * shares) @ others - np.outer(typical, typical)
        gradient += weight * loses @ gaps
        curvature += weight * (loses.sum() * spread + (gaps.T * loses * (1 - loses)) @ gaps)
    step = np.zeros(len(weights))
    step[free] = np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
    return step


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--limit", type=int, default=1500)
    parser.add_argument("--lexical", action="store_true")
    arguments = parser.parse_args()
    questions = [q for q in read_questions(arguments.folder, arguments.limit) if not q.held_out]
    source = CatalogExport(export_in(arguments.folder), name="tables")
    hybrid = not arguments.lexical
    current = HYBRID_WEIGHTS if hybrid else LEXICAL_WEIGHTS
    with closing(Catalog([source], home=arguments.home, embeddings=hybrid)) as catalog:
        catalog.refresh(embed=hybrid)
        cases = list(examples(catalog, questions, current))
    weights = np.array(list(current.values()))
    for _ in range(STEPS):
        weights -= newton_step(weights, cases, [name not in FIXED for name in current]) / 2
    print(dict(zip(current, weights.round(1).tolist(), strict=True)))


if __name__ == "__main__":
    main()
