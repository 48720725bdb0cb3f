"""Ranks a small model's candidates by their evidence, and says how likely each is to be right.

Candidates with the same result are one reading. The readings, and "none of these", compete in one
softmax over weighted evidence, so the same weights give the order and the confidence.
`python -m benchmarks.ranker_fit` fits them, on training databases that tuning left out.
"""

import math
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from sqlglot import exp

from leadline.agent.attempts import Attempt
from leadline.agent.compact.names import LABELS, name_stems
from leadline.core.model import Reply
from leadline.core.observations import Rows
from leadline.core.result import Result

_FITTED = tomllib.loads(files(__package__).joinpath("weights.toml").read_text("utf-8"))
_WEIGHTS: Mapping[str, float] = _FITTED["weights"]
STATED_FROM: float = _FITTED["stated_from"]
"""The least chance at which a result is stated."""
_LEAST_LOG = -12.0


@dataclass(frozen=True, slots=True)
class Reading:
    attempt: Attempt
    """The likeliest of the candidates that give its result."""
    figures: Mapping[str, float]
    chance: float = 0.0


def ranked(attempts: Sequence[Attempt]) -> list[Reading]:
    """List the readings of the attempts that ran, the likeliest first."""
    found = readings(attempts)
    odds = [math.exp(_score(each.figures)) for each in found]
    chances = [each / (1 + sum(odds)) for each in odds]
    pairs = sorted(zip(chances, found, strict=True), key=lambda pair: -pair[0])
    return [Reading(each.attempt, each.figures, chance) for chance, each in pairs]


def readings(attempts: Sequence[Attempt]) -> list[Reading]:
    drawn = Counter(attempt.reply for attempt in attempts)
    groups: list[dict[Reply, tuple[Attempt, float]]] = []
    places: dict[str, int] = {}
    for attempt in {attempt.reply: attempt for attempt in reversed(attempts)}.values():
        if not attempt.rows:
            continue
        keys = list(filter(None, (_content(attempt.rows.result), _choice(attempt.rows))))
        place = next((places[key] for key in keys if key in places), len(groups))
        groups += [{}] * (place == len(groups))
        places = dict.fromkeys(keys, place) | places
        # A model that gives no likelihoods shows them by how often it draws a reply.
        logprobs, share = attempt.reply.logprobs, drawn[attempt.reply] / len(attempts)
        groups[place][attempt.reply] = attempt, math.exp(sum(logprobs)) if logprobs else share
    return [_reading(list(group.values())) for group in reversed(groups)]


def _choice(rows: Rows) -> str:
    """Key a listing by the rows that it picks, if its columns only say which those are."""
    tree = rows.query.tree if rows.query else None
    if not (rows.query and isinstance(tree, exp.Select)):
        return ""
    order = tree.args.get("order") if tree.args.get("limit") else None
    ranked_by = [key.this for key in order.expressions] if order else []
    shown = [item.unalias() for item in tree.expressions if item.unalias() not in ranked_by]
    if not shown or not all(isinstance(each, exp.Column | exp.Star) for each in shown):
        return ""
    nouns = {stem for table in rows.query.tables for stem in name_stems(table.name)}
    are_labels = all(each.is_star or name_stems(each.name) - nouns <= LABELS for each in shown)
    is_top = order and rows.result.row_count > 1
    return tree.select("*", append=False).sql() if are_labels or is_top else ""


def _content(result: Result) -> str:
    """Key a result so that the order of its columns does not make it another reading."""
    if result.row_count > result.head.num_rows:
        return result.digest
    columns = sorted(
        (column.to_pylist() for column in result.head.columns), key=lambda c: sorted(map(str, c))
    )
    return repr(sorted(map(str, zip(*columns, strict=True))))


def _reading(members: Sequence[tuple[Attempt, float]]) -> Reading:
    best, _ = max(members, key=lambda m: _score(m[0].evidence) + _log(m[1]))
    assert best.rows
    mass = min(sum(likelihood for _, likelihood in members), 1.0)
    findings = best.rows.findings or ()
    is_zero = best.is_blank and best.rows.result.row_count == 1
    figures = {
        **best.evidence,
        "constant": 1,
        "log_likelihood": _log(mass),
        "likelihood": mass,
        "certainty": -math.log(1.001 - mass),
        "wordings": math.log(len(members)),
        "empty": not best.is_clean,
        "zero": is_zero and not best.is_out_of_range,
        "distorted": best.rows.is_distorted,
        "findings": any(note.weight != "info" and note.kind != "tie" for note in findings),
    }
    return Reading(best, figures)


def _log(likelihood: float) -> float:
    return math.log(max(likelihood, math.exp(_LEAST_LOG)))


def _score(figures: Mapping[str, float]) -> float:
    return sum(_WEIGHTS.get(name, 0.0) * value for name, value in figures.items())
