"""A run's figures, from its records."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from statistics import NormalDist, fmean, median
from typing import Any

from leadline.evals.questions import Suite
from leadline.evals.records import Record

_COSTS = ("cells", "calls", "prompt_tokens", "completion_tokens", "seconds")
_Z_95 = NormalDist().inv_cdf(0.975)


def summarise(suite: Suite, records: Sequence[Record]) -> dict[str, Any]:
    """Return plain JSON. Every rate is a fraction.

    Accuracy counts a best guess, stated or not. Coverage is the share of answers that were stated,
    and precision the share of those that are right.
    """
    metrics = {name: fmean(each.metrics[name] for each in records) for name in records[0].metrics}
    if suite.overall:
        metrics |= suite.overall([(each.gold, each.predicted) for each in records])
    answered = [record for record in records if record.status == "answered"]
    recalls = [each.selector_recall for each in records if each.selector_recall is not None]
    return {
        **_tally(records),
        "interval": wilson_interval(sum(each.correct for each in records), len(records)),
        "metrics": metrics,
        "statuses": dict(Counter(record.status for record in records)),
        "model_failures": sum(record.model_failed for record in records),
        "coverage": len(answered) / len(records),
        "precision": _tally(answered)["accuracy"] if answered else None,
        "by_group": _tallies(records, lambda record: record.group),
        "by_agreement": _by_agreement(answered),
        "selector": {
            "questions": len(recalls),
            "recall": fmean(recalls) if recalls else None,
            "complete": fmean(recall == 1 for recall in recalls) if recalls else None,
        },
        "cost": {name: _spread([getattr(each, name) for each in records]) for name in _COSTS},
    }


def wilson_interval(correct: int, total: int) -> tuple[float, float]:
    """Return the 95% score interval, which stays sound near 0 and 1."""
    squared = _Z_95**2
    centre = (correct + squared / 2) / (total + squared)
    reach = _Z_95 * math.sqrt(correct * (total - correct) / total + squared / 4) / (total + squared)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def _tally(records: Sequence[Record]) -> dict[str, Any]:
    correct = sum(record.correct for record in records)
    return {"total": len(records), "correct": correct, "accuracy": correct / len(records)}


def _tallies(records: Sequence[Record], key: Callable[[Record], str | None]) -> dict[str, Any]:
    groups = defaultdict(list)
    for record in records:
        if name := key(record):
            groups[name].append(record)
    return {name: _tally(groups[name]) for name in sorted(groups)}


def _by_agreement(answered: Sequence[Record]) -> dict[str, Any]:
    tallies = _tallies(answered, lambda record: record.agreement)
    return {name: tallies[name] for name in sorted(tallies, key=Fraction, reverse=True)}


def _spread(values: Sequence[float]) -> dict[str, float]:
    return {"mean": fmean(values), "median": median(values), "sum": sum(values)}
