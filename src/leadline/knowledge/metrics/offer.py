"""The metrics that a model is shown for one question. Their number does not grow with a project."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from textwrap import shorten

from leadline.catalog.words import prose_terms
from leadline.knowledge.metrics.compiling import is_installed
from leadline.knowledge.metrics.metrics import Metric, MetricDimension, Metrics

_FEW = 30
"""A model matches a paraphrase better than a search does, so this many are all shown."""
_DEFINED, _NAMED = 2, 12
_DIMENSIONS_OF_FEW, _DIMENSIONS_OF_BEST = 40, 12
_LONGEST_FORMULA, _LONGEST_DESCRIPTION = 400, 200


@dataclass(frozen=True, slots=True)
class MetricGroup:
    """Metrics that have the same dimensions, as lines of a prompt."""

    dimensions: tuple[str, ...]
    definitions: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class MetricOffer:
    groups: tuple[MetricGroup, ...] = ()
    others: tuple[str, ...] = ()
    """The names of the next best."""
    tables: tuple[str, ...] = ()
    """The ids of those that the likeliest metric reads."""
    can_compile: bool = False


def offer_for(question: str, metrics: Metrics) -> MetricOffer:
    related, is_few = list(islice(metrics.search(question), _NAMED)), metrics.defined <= _FEW
    shown = dict.fromkeys(chain(related, metrics) if is_few else related[:_DEFINED])
    alike: dict[tuple[MetricDimension, ...], list[str]] = {}
    for metric in shown:
        alike.setdefault(metric.dimensions, []).append(_definition(metric))
    asked, described = set(prose_terms(question)), set[MetricDimension]()
    groups = []
    for dimensions, definitions in alike.items():
        kept = _likeliest(dimensions, asked, _DIMENSIONS_OF_FEW if is_few else _DIMENSIONS_OF_BEST)
        names = (each.name if each in described else _described(each) for each in kept)
        groups.append(MetricGroup(tuple(names), tuple(definitions)))
        described.update(kept)
    others = tuple(each.name for each in related if each not in shown)
    return MetricOffer(tuple(groups), others, related[0].tables if related else (), is_installed())


def _definition(metric: Metric) -> str:
    label = "" if prose_terms(metric.label) == prose_terms(metric.name) else f" ({metric.label})"
    formula = shorten(metric.formula, _LONGEST_FORMULA)
    description = shorten(metric.description, _LONGEST_DESCRIPTION)
    return f"{metric.name}{label} = {formula}. {description}".strip()


def _likeliest(
    dimensions: Sequence[MetricDimension], asked: set[str], most: int
) -> list[MetricDimension]:
    """Keep the time, those that share words with the question, and then the nearest."""

    def merit(each: MetricDimension) -> tuple[bool, bool]:
        shared = asked.intersection(prose_terms(f"{each.name.split('__')[-1]} {each.description}"))
        return each is dimensions[0], bool(shared)

    best = set(sorted(dimensions, key=merit, reverse=True)[:most])
    return [each for each in dimensions if each in best]


def _described(dimension: MetricDimension) -> str:
    said = shorten(dimension.description, _LONGEST_DESCRIPTION)
    return f"{dimension.name} ({said})" if said else dimension.name
