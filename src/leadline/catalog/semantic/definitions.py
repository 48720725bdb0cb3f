"""Semantic models and metrics as plain values, read from a semantic manifest."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

from leadline.core.errors import BadInput

Spec = Mapping[str, Any]
"""An entry of a semantic manifest, as MetricFlow takes it."""

GRAINS = (
    *("nanosecond", "microsecond", "millisecond", "second", "minute", "hour"),
    *("day", "week", "month", "quarter", "year"),
)
ENTITY_KINDS = ("primary", "unique", "natural", "foreign")
AGGREGATES = {
    "sum": "SUM({})",
    "min": "MIN({})",
    "max": "MAX({})",
    "average": "AVG({})",
    "count": "COUNT({})",
    "count_distinct": "COUNT(DISTINCT {})",
    "sum_boolean": "SUM(CASE WHEN {} THEN 1 ELSE 0 END)",
    "median": "PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY {})",
    "percentile": "PERCENTILE_{kind}({fraction}) WITHIN GROUP (ORDER BY {})",
}
REFERENCE = re.compile(
    r"""\{\{\s*(?P<call>Dimension|TimeDimension|Entity|Metric)\(\s*(?:\w+\s*=\s*)?"""
    r"""['"](?P<name>\w+)['"](?P<rest>[^{}]*?)\s*\}\}"""
)
"""How a filter names a dimension, an entity or a metric."""


@dataclass(frozen=True, slots=True)
class Element:
    """An entity or a dimension of a semantic model."""

    name: str
    kind: str
    """`categorical`, `time`, or one of `ENTITY_KINDS`."""
    expr: str
    description: str = ""
    grain: str = ""

    @property
    def identifies(self) -> bool:
        return self.kind in ENTITY_KINDS and self.kind != "foreign"


@dataclass(frozen=True, slots=True, eq=False)
class SemanticModel:
    name: str
    relation: tuple[str, ...]
    """The path of its table, as far as it is known."""
    entities: tuple[Element, ...]
    dimensions: tuple[Element, ...]
    primary_entity: str
    place: str
    spec: Spec = field(repr=False)


@dataclass(frozen=True, slots=True)
class SemanticMeasure:
    name: str
    model: SemanticModel
    expr: str
    time: Element | None
    """The dimension that is its `metric_time`."""
    spec: Spec = field(repr=False)

    def sql(self, operand: str) -> str:
        parameters = self.spec.get("agg_params") or {}
        kind = "DISC" if parameters.get("use_discrete_percentile") else "CONT"
        template = AGGREGATES[self.spec["agg"]]
        return template.format(operand, kind=kind, fraction=parameters.get("percentile"))


@dataclass(frozen=True, slots=True)
class Operand:
    """What a metric is computed from: a measure, or else the metric of this name."""

    name: str
    measure: SemanticMeasure | None = None
    alias: str = ""
    filters: tuple[str, ...] = ()
    offset: str = ""
    fill: int | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Definition:
    """A metric, as the team wrote it."""

    name: str
    kind: str
    label: str
    description: str
    operands: tuple[Operand, ...]
    filters: tuple[str, ...]
    place: str
    spec: Spec = field(repr=False)

    @property
    def parameters(self) -> Spec:
        parameters: Spec = self.spec["type_params"]
        return parameters

    @property
    def references(self) -> list[re.Match[str]]:
        filters = (*self.filters, *(each for operand in self.operands for each in operand.filters))
        return [found for each in filters for found in REFERENCE.finditer(each)]

    @property
    def needs(self) -> list[str]:
        """The metrics that its operands and filters name."""
        in_filters = [each["name"] for each in self.references if each["call"] == "Metric"]
        return [*(each.name for each in self.operands if not each.measure), *in_filters]


@dataclass(frozen=True, slots=True)
class TimeSpine:
    relation: tuple[str, ...]
    spec: Spec


_Named = TypeVar("_Named", SemanticModel, Definition)


class Definitions:
    """One project's semantic layer. Raises BadInput where its parts do not fit together."""

    def __init__(self, manifest: Spec, origin: str = "") -> None:
        self._origin = origin
        self.models = _by_name([self._model(each) for each in manifest["semantic_models"]])
        self._measures: dict[str, SemanticMeasure] = {}
        for model in self.models.values():
            for spec in model.spec.get("measures") or ():
                measure = _measure(spec["name"], model, spec.get("expr"), spec)
                if (other := self._measures.setdefault(measure.name, measure)) is not measure:
                    raise _repeated(measure.name, spec.get("place", model.place), other.model.place)
        written = {spec["name"] for spec in manifest["metrics"]}
        specs = [*manifest["metrics"], *self._created(written)]
        self.metrics = _by_name(list(map(self._metric, specs)))
        self.time_spines = list(_time_spines(manifest.get("project_configuration") or {}))
        self._check_needs()

    def closure(self, names: Sequence[str]) -> list[Definition]:
        """Return these metrics and all that they need."""
        found, waiting = {}, list(names)
        while waiting:
            if (name := waiting.pop(0)) not in found:
                found[name] = self.metrics[name]
                waiting += found[name].needs
        return list(found.values())

    def measures(self, metric: Definition) -> list[SemanticMeasure]:
        """Return the measures that a metric's value is made of."""
        found: dict[str, SemanticMeasure] = {}
        for operand in metric.operands:
            parts = (
                [operand.measure] if operand.measure else self.measures(self.metrics[operand.name])
            )
            found |= {each.name: each for each in parts}
        return list(found.values())

    def _model(self, spec: Spec) -> SemanticModel:
        entities = tuple(map(_element, spec.get("entities") or ()))
        primary = next((each.name for each in entities if each.kind == "primary"), "")
        return SemanticModel(
            name=spec["name"].lower(),
            relation=_relation(spec["node_relation"]),
            entities=entities,
            dimensions=tuple(map(_element, spec.get("dimensions") or ())),
            primary_entity=(primary or spec.get("primary_entity") or spec["name"]).lower(),
            place=spec.get("place", self._origin),
            spec=spec,
        )

    def _created(self, written: set[str]) -> Iterator[Spec]:
        for measure in self._measures.values():
            if measure.spec.get("create_metric") and measure.name not in written:
                described = measure.spec.keys() & {"label", "description", "place"}
                yield {key: measure.spec[key] for key in described} | {
                    "name": measure.name,
                    "type": "simple",
                    "type_params": {"measure": {"name": measure.name}},
                }

    def _metric(self, spec: Spec) -> Definition:
        place, description = spec.get("place", self._origin), spec.get("description") or ""
        return Definition(
            name=spec["name"],
            kind=spec["type"],
            label=spec.get("label") or spec["name"],
            description=""
            if description.startswith("Metric created from measure")
            else " ".join(description.split()),
            operands=tuple(self._operands(spec, place)),
            filters=_filters(spec),
            place=place,
            spec=spec,
        )

    def _operands(self, spec: Spec, place: str) -> Iterator[Operand]:
        params = spec["type_params"]
        if not params.get("measure") and (own := params.get("metric_aggregation_params")):
            model = self.models[own["semantic_model"].lower()]
            measure = _measure(spec["name"], model, params.get("expr"), own)
            yield Operand(measure.name, measure, fill=params.get("fill_nulls_with"))
            return
        conversion = params.get("conversion_type_params") or {}
        measures = [
            params.get("measure"),
            *map(conversion.get, ("base_measure", "conversion_measure")),
        ]
        for each in filter(None, measures):
            if (name := each["name"].lower()) not in self._measures:
                raise _unknown(place, "measure", name, list(self._measures))
            yield _operand(each, self._measures[name])
        metrics = [
            *map(params.get, ("numerator", "denominator")),
            *(params.get("metrics") or ()),
            (params.get("cumulative_type_params") or {}).get("metric"),
            *map(conversion.get, ("base_metric", "conversion_metric")),
        ]
        yield from (_operand(each, None) for each in metrics if each and not any(measures))

    def _check_needs(self) -> None:
        needs = {name: metric.needs for name, metric in self.metrics.items()}
        for name, needed in needs.items():
            for absent in set(needed) - needs.keys():
                raise _unknown(self.metrics[name].place, "metric", absent, list(needs))
        try:
            TopologicalSorter(needs).prepare()
        except CycleError as error:
            circle = error.args[1]
            raise BadInput(
                f"{self.metrics[circle[0]].place}: {' needs '.join(reversed(circle))}.",
                remedy="Define one of them without the others.",
            ) from error


def _by_name(entries: Sequence[_Named]) -> dict[str, _Named]:
    named: dict[str, _Named] = {}
    for entry in entries:
        if (other := named.setdefault(entry.name, entry)) is not entry:
            raise _repeated(entry.name, entry.place, other.place)
    return named


def _repeated(name: str, place: str, other: str) -> BadInput:
    return BadInput(f"{place}: {name} is also defined in {other}.", remedy="Rename one of them.")


def _unknown(place: str, what: str, name: str, known: list[str]) -> BadInput:
    nearest = ", ".join(get_close_matches(name, known, 3, 0))
    return BadInput(
        f"{place}: there is no {what} named {name}.",
        remedy=f"Define it, or use one of: {nearest}." if nearest else "Define it.",
    )


def _relation(spec: Spec) -> tuple[str, ...]:
    return tuple(filter(None, map(spec.get, ("database", "schema_name", "alias"))))


def _element(spec: Spec) -> Element:
    return Element(
        name=spec["name"].lower(),
        kind=spec["type"],
        expr=spec.get("expr") or spec["name"],
        description=" ".join((spec.get("description") or "").split()),
        grain=(spec.get("type_params") or {}).get("time_granularity") or "",
    )


def _measure(name: str, model: SemanticModel, expr: str | None, spec: Spec) -> SemanticMeasure:
    times = {each.name: each for each in model.dimensions if each.kind == "time"}
    default = (model.spec.get("defaults") or {}).get("agg_time_dimension")
    named = (spec.get("agg_time_dimension") or default or "").lower()
    if named and named not in times:
        raise _unknown(spec.get("place", model.place), "time dimension", named, list(times))
    only = next(iter(times.values())) if len(times) == 1 else None
    return SemanticMeasure(name.lower(), model, expr or name, times.get(named, only), spec)


def _operand(spec: Spec, measure: SemanticMeasure | None) -> Operand:
    offset = ""
    if window := spec.get("offset_window"):
        offset = f"{span(window)} earlier"
    elif grain := spec.get("offset_to_grain"):
        offset = f"at the start of the {grain}"
    alias, fill = spec.get("alias") or "", spec.get("fill_nulls_with")
    return Operand(spec["name"], measure, alias, _filters(spec), offset, fill)


def span(window: Spec) -> str:
    return f"{window['count']} {window['granularity']}{'s' * (window['count'] != 1)}"


def _filters(spec: Spec) -> tuple[str, ...]:
    written = (spec.get("filter") or {}).get("where_filters", ())
    return tuple(each["where_sql_template"].strip() for each in written)


def _time_spines(project: Spec) -> Iterator[TimeSpine]:
    for spec in project.get("time_spines") or ():
        yield TimeSpine(_relation(spec["node_relation"]), spec)
    # Before dbt 1.9 a time spine was not declared, but known by its name.
    for old in project.get("time_spine_table_configurations") or ():
        path = tuple(part.strip('"`') for part in old["location"].split("."))
        column = {"name": old["column_name"], "time_granularity": old["grain"]}
        yield TimeSpine(path, {"primary_column": column})
    column = {"name": "date_day", "time_granularity": "day"}
    yield TimeSpine(("metricflow_time_spine",), {"primary_column": column})
