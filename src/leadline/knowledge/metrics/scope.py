"""Some metrics of one project, as one role sees them: their tables and their dimensions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from leadline.catalog.semantic.definitions import GRAINS, Definition, SemanticMeasure
from leadline.catalog.semantic.dimensions import Read, SemanticDimension
from leadline.catalog.semantic.library import ProjectMetric
from leadline.core.tables import Table
from leadline.knowledge.metrics.binding import TableBinding
from leadline.knowledge.metrics.queries import DimensionNames, arguments, mistake, referred


class MetricScope:
    def __init__(self, members: Sequence[ProjectMetric], binding: TableBinding) -> None:
        if any(each.project is not members[0].project for each in members):
            raise mistake("These metrics belong to different projects.", "Ask for them one by one.")
        self.project, self.graph = members[0].project, members[0].graph
        self.metrics = [each.definition for each in members]
        self.binding = binding

    @cached_property
    def measures(self) -> list[SemanticMeasure]:
        return [each for metric in self.metrics for each in self.project.measures(metric)]

    @cached_property
    def needed(self) -> list[Definition]:
        return self.project.closure([each.name for each in self.metrics])

    @cached_property
    def reads(self) -> list[Read]:
        """All that the metrics read, however they are grouped."""
        return list(dict.fromkeys(read for metric in self.needed for read in self._reads(metric)))

    @property
    def is_allowed(self) -> bool:
        return self.binding.allows(self.reads)

    def tables(self, also: Iterable[Read] = ()) -> list[Table]:
        found = (self.binding.table(model) for model, _ in (*self.reads, *also))
        return list({table.id: table for table in found if table}.values())

    @cached_property
    def dimensions(self) -> dict[str, SemanticDimension]:
        shared = self.graph.dimensions(self.metrics)
        return {name: each for name, each in shared.items() if self.binding.allows(each.reads)}

    @cached_property
    def names(self) -> DimensionNames:
        spines = (each.spec for each in self.project.time_spines)
        custom = [
            each["name"] for spec in spines for each in spec.get("custom_granularities") or ()
        ]
        return DimensionNames(self.dimensions, (*GRAINS, *custom))

    def _reads(self, metric: Definition) -> Iterator[Read]:
        conversion = metric.parameters.get("conversion_type_params") or {}
        timed = metric.kind in ("cumulative", "conversion") or any(
            o.offset for o in metric.operands
        )
        for measure in self.project.measures(metric):
            model = measure.model
            yield model, measure.expr
            if timed and measure.time:
                yield model, measure.time.expr
            latest = measure.spec.get("non_additive_dimension") or {}
            own = {
                latest.get("name"),
                conversion.get("entity"),
                *latest.get("window_groupings", ()),
            }
            for pair in conversion.get("constant_properties") or ():
                own |= set(pair.values())
            elements = (*model.entities, *model.dimensions)
            yield from ((model, each.expr) for each in elements if each.name in own)
            for reference in metric.references:
                yield from self._filter_reads(reference, measure)

    def _filter_reads(self, reference: re.Match[str], measure: SemanticMeasure) -> Iterator[Read]:
        if reference["call"] == "Metric":
            sides = (measure, *self.project.measures(self.project.metrics[reference["name"]]))
            names = arguments(reference)
            found = [self.graph.of_measure(side).get(name) for side in sides for name in names]
        else:
            name, known = referred(reference), self.graph.of_measure(measure)
            # It may end in a grain.
            found = [known.get(name) or known.get(name.rpartition("__")[0])]
        return (read for each in found if each for read in each.reads)
