"""What a metric can be grouped and filtered by, under MetricFlow's names, without importing it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from leadline.catalog.semantic.definitions import (
    Definition,
    Definitions,
    Element,
    SemanticMeasure,
    SemanticModel,
)

METRIC_TIME = "metric_time"
_MOST_JOINS = 2

Read = tuple[SemanticModel, str]
"""A model, and an expression over its table."""


@dataclass(frozen=True, slots=True)
class SemanticDimension:
    name: str
    """Its path through entities, as in `customer__country__region`."""
    element: Element
    reads: tuple[Read, ...]
    """The keys of the joins that lead to it, and its own expression."""


class JoinGraph:
    """The joins between semantic models."""

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._owners: dict[str, list[tuple[SemanticModel, Element]]] = defaultdict(list)
        for model in definitions.models.values():
            for entity in model.entities:
                if entity.identifies:
                    self._owners[entity.name].append((model, entity))
        self._of_model = cache(self._reachable)

    def owners(self, entity: str) -> Sequence[tuple[SemanticModel, Element]]:
        """Return the models that have one row for each value of an entity."""
        return self._owners.get(entity, ())

    def dimensions(self, metrics: Sequence[Definition]) -> dict[str, SemanticDimension]:
        """Return what all of these metrics share, the nearest first."""
        measures = [each for metric in metrics for each in self._definitions.measures(metric)]
        first, *others = map(self.of_measure, measures)
        for other in others:
            first = {
                name: each
                if each is other[name]
                else replace(each, reads=tuple(dict.fromkeys(each.reads + other[name].reads)))
                for name, each in first.items()
                if name in other
            }
        return first

    def of_measure(self, measure: SemanticMeasure) -> dict[str, SemanticDimension]:
        if measure.time is None:
            return self._of_model(measure.model)
        element = replace(measure.time, name=METRIC_TIME, description="")
        time = SemanticDimension(METRIC_TIME, element, ((measure.model, measure.time.expr),))
        return {METRIC_TIME: time} | self._of_model(measure.model)

    def _reachable(self, model: SemanticModel) -> dict[str, SemanticDimension]:
        keys = [each.name for each in model.entities if each.identifies]
        found = [
            SemanticDimension(f"{key}__{each.name}", each, ((model, each.expr),))
            for key in dict.fromkeys([model.primary_entity, *keys])
            for each in model.dimensions
        ]
        found += [
            SemanticDimension(each.name, each, ((model, each.expr),)) for each in model.entities
        ]
        local = {each.name: each for each in found}
        joined: dict[str, list[SemanticDimension]] = defaultdict(list)
        for each in sorted(self._joined(model, (), ()), key=lambda each: len(each.reads)):
            joined[each.name].append(each)
        # MetricFlow refuses a name to which two paths lead.
        return local | {
            n: ways[0] for n, ways in joined.items() if len(ways) == 1 and n not in local
        }

    def _joined(
        self, model: SemanticModel, links: tuple[str, ...], reads: tuple[Read, ...]
    ) -> Iterator[SemanticDimension]:
        passed = {model, *(each for each, _ in reads)}
        for entity in model.entities:
            for other, key in self.owners(entity.name):
                if other in passed or entity.name in links:
                    continue
                path = (*links, entity.name)
                keys = (*reads, (model, entity.expr), (other, key.expr))
                for each in (*other.dimensions, *other.entities):
                    if each is not key:
                        name = "__".join((*path, each.name))
                        yield SemanticDimension(name, each, (*keys, (other, each.expr)))
                if len(path) < _MOST_JOINS:
                    yield from self._joined(other, path, keys)
