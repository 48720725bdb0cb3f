"""Fit the weights of the ranking's signals, on the half of the databases that is not held out.

    python -m benchmarks.catalog_tune FOLDER --home HOME [--limit 1500] [--lexical] [--ablate]

It prints the weights for leadline/catalog/scoring.py. Each gold table is pushed above all but a few
of its question's other candidates, and each set counts alike. It also prints the recall on
databases left out of the fit, and with --ablate the same without each signal.
"""

import argparse
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leadline.catalog import Catalog
from leadline.catalog.scoring import HYBRID_WEIGHTS, LEXICAL_WEIGHTS
from leadline.evals.catalog import (
    CatalogQuestion,
    export_in,
    read_questions,
    shard_family,
    summarise,
)
from leadline.sources.export import CatalogExport

K, FOLDS = 7, 3
RIVALS_ALLOWED = 3
SHRINKAGE = 2e-4
STEPS = 8
# Few questions spell a name out. And the gold tables happen to lack descriptions, so a fit would
# punish a table for having one.
FIXED = ("spelt_out", "columns_spelt_out", "description_phrases", "description_share")


@dataclass
class Case:
    question: CatalogQuestion
    signals: np.ndarray
    """One row for each candidate."""
    gold: np.ndarray


def examples(catalog, questions, names):
    for question in questions:
        ranking = catalog.prepare(question.text).rank(K)
        signals = np.stack([ranking.signals[name] for name in names], axis=1)
        gold = np.array([shard_family(c.profile.id) in question.gold for c in ranking.candidates])
        yield Case(question, signals, gold)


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


def fit(cases, current, without=None):
    sizes = Counter(case.question.group for case in cases)
    weighed = [
        (
            1 / (len(sizes) * sizes[case.question.group] * len(case.question.gold)),
            case.signals[case.gold],
            case.signals[~case.gold],
        )
        for case in cases
        if case.gold.any() and not case.gold.all()
    ]
    weights = np.array([weight * (name != without) for name, weight in current.items()])
    for _ in range(STEPS):
        weights -= newton_step(weights, weighed, [n not in (*FIXED, without) for n in current]) / 2
    return weights


def validate(cases, current, without=None):
    """Return each set's recall, with weights that were fitted on the other databases."""
    sizes = Counter((case.question.group, case.question.database) for case in cases)
    fold = {}
    for turn, ((_, database), _) in enumerate(sorted(sizes.most_common(), key=lambda n: n[0][0])):
        fold.setdefault(database, turn % FOLDS)
    asked, found = [], []
    for left_out in range(FOLDS):
        weights = fit([c for c in cases if fold[c.question.database] != left_out], current, without)
        for case in (case for case in cases if fold[case.question.database] == left_out):
            best = np.argsort(-case.signals @ weights)[:K]
            asked.append(case.question)
            found.append(case.gold[best].sum() / len(case.question.gold))
    return {group: row["recall"] for group, row in sorted(summarise(asked, found, K).items())}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--limit", type=int, default=1500)
    parser.add_argument("--lexical", action="store_true")
    parser.add_argument("--ablate", action="store_true")
    arguments = parser.parse_args()
    questions = [q for q in read_questions(arguments.folder, arguments.limit) if not q.held_out]
    source = CatalogExport(export_in(arguments.folder), name="tables")
    hybrid = not arguments.lexical
    current = HYBRID_WEIGHTS if hybrid else LEXICAL_WEIGHTS
    with closing(Catalog([source], home=arguments.home, embeddings=hybrid)) as catalog:
        catalog.refresh(embed=hybrid)
        cases = list(examples(catalog, questions, current))
    print(dict(zip(current, fit(cases, current).round(1).tolist(), strict=True)))
    print("On databases left out:", validate(cases, current))
    for name in current if arguments.ablate else ():
        if name not in FIXED:
            print(f"Without {name}:", validate(cases, current, name))


if __name__ == "__main__":
    main()
