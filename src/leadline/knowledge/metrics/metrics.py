"""The metrics as one role may see them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from leadline.catalog.semantic.definitions import ENTITY_KINDS, REFERENCE
from leadline.catalog.semantic.library import ProjectMetric
from leadline.catalog.words import prose_terms, words
from leadline.core.errors import BadInput
from leadline.core.tables import Table
from leadline.gateway.runtime import Runtime
from leadline.knowledge.metrics.aggregates import MetricAggregate, aggregate_of
from leadline.knowledge.metrics.binding import TableBinding
from leadline.knowledge.metrics.formulas import formula
from leadline.knowledge.metrics.queries import MetricQuery, mistake, nearest
from leadline.knowledge.metrics.scope import MetricScope

_MOST_METRICS = 50
LONGEST_TITLE = 8
"""The most terms of a name or label that is looked for in a question."""


@dataclass(frozen=True, slots=True)
class MetricDimension:
    name: str
    """The shortest end of MetricFlow's name that fits it alone."""
    kind: str
    """`time`, `categorical` or `entity`."""
    description: str = ""


@dataclass(frozen=True, slots=True)
class Metric:
    """A metric that the team has defined."""

    name: str
    label: str
    kind: str
    """`simple`, `ratio`, `derived`, `cumulative` or `conversion`."""
    description: str
    formula: str
    tables: tuple[str, ...]
    """The ids of those that it reads."""
    dimensions: tuple[MetricDimension, ...]
    """What it can be grouped and filtered by, the nearest first."""

    def __str__(self) -> str:
        sentences = (f"{self.name} = {self.formula}", self.description.removesuffix("."))
        return " ".join(f"{each}." for each in sentences if each)


class Metrics:
    """Make one for each question: it remembers what the catalog and the policy said.

    A metric whose table is absent, or which reads what is denied to the role, does not exist here.
    """

    def __init__(self, runtime: Runtime) -> None:
        """The runtime must have been prepared."""
        self._edition = runtime.catalog.metrics.edition
        self._dialects = {name: source.dialect for name, source in runtime.sources.items()}
        self._is_restricted = runtime.policy.access.restricts
        self._is_harmless = runtime.names_nothing_denied
        visible = runtime.guard.visible if self._is_restricted else None
        self._binding = TableBinding(runtime.catalog, visible)
        self._dimensions: dict[frozenset[object], tuple[MetricDimension, ...]] = {}

    @property
    def defined(self) -> int:
        """How many definitions there are, whether the role may see them or not."""
        return len(self._edition.listed)

    def __iter__(self) -> Iterator[Metric]:
        return self._shown(self._edition.listed)

    def search(self, question: str) -> Iterator[Metric]:
        """Yield those that the question names, and then others that relate to it, best first."""
        yield from (named := self.named_in(question))
        related = (self._edition.listed[at] for at in self._edition.index.varied(question))
        yield from (each for each in self._shown(related) if each not in named)

    def named_in(self, question: str) -> list[Metric]:
        """Return those whose name or label the question spells out, unless within a longer one."""
        terms, found, start = prose_terms(question), [], 0
        while start < len(terms):
            lengths = range(min(len(terms) - start, LONGEST_TITLE), 0, -1)
            length = next((n for n in lengths if self.titled(terms[start : start + n])), 1)
            found += self.titled(terms[start : start + length])
            start += length
        return list(dict.fromkeys(found))

    def titled(self, terms: Sequence[str]) -> list[Metric]:
        """Return those whose name or label has just these search terms."""
        return list(self._shown(self._edition.by_terms.get(tuple(terms), ())))

    def of_table(self, table: Table) -> Iterator[Metric]:
        """Yield those that aggregate this table's rows."""
        models = [
            model
            for model, _ in self._edition.models.get(table.name.casefold(), ())
            if (held := self._binding.table(model)) and held.id == table.id
        ]
        by_model = self._edition.by_model
        return self._shown(dict.fromkeys(each for m in models for each in by_model.get(m, ())))

    def near(self, question: str, tables: Sequence[Table], most: int) -> list[Metric]:
        """Return those that relate to a question, and then others of its tables."""
        kinds = (self.search(question), *map(self.of_table, tables))
        return list(dict.fromkeys(each for kind in kinds for each in islice(kind, most)))[:most]

    def compile(self, query: MetricQuery) -> tuple[list[Metric], str]:
        """Return its metrics and its unchecked SQL. Raises InvalidQuery where it does not fit."""
        from leadline.knowledge.metrics.planning import sql_of

        scope = self._scope(query.metrics)
        references = (each for where in query.where for each in REFERENCE.finditer(where))
        for name in {each["name"] for each in references if each["call"] == "Metric"}:
            self._scope([*query.metrics, name])
        chosen = self._shown(map(self._member, query.metrics))
        return list(dict.fromkeys(chosen)), sql_of(scope, query, self._dialects)

    def aggregate(self, name: str) -> MetricAggregate:
        """Raises BadInput for a metric that needs joins or windows."""
        return aggregate_of(self._scope([name]))

    def _scope(self, names: Sequence[str]) -> MetricScope:
        if not 0 < len(names) <= _MOST_METRICS:
            raise mistake(f"Name 1 to {_MOST_METRICS} metrics.", "`leadline metric` lists them.")
        return MetricScope(list(dict.fromkeys(map(self._member, names))), self._binding)

    def _member(self, name: str) -> ProjectMetric:
        if member := self._edition.members.get(name.lower()) or self._labelled(name):
            scope = MetricScope([member], self._binding)
            if scope.is_allowed:
                return member
            if not self._is_restricted:
                raise self._unbound(scope)
        if not self._edition.listed:
            raise BadInput(
                "No metric is defined.",
                remedy="Name a dbt project, or a folder of its semantic YAML, with --dbt.",
            )
        members = self._edition.members
        near = (members[each] for each in nearest(name.lower(), members))
        names = ", ".join(each.name for each in islice(self._shown(near), 5))
        raise mistake(f"There is no metric named {name}.", names and f"Try one of: {names}.")

    def _labelled(self, label: str) -> ProjectMetric | None:
        alike = self._edition.by_terms.get(tuple(prose_terms(label)), ())
        found = [each for each in alike if words(each.definition.label) == words(label)]
        return found[0] if len(found) == 1 else None

    def _told(self, description: str) -> str:
        return description if not self._is_restricted or self._is_harmless(description) else ""

    def _unbound(self, scope: MetricScope) -> BadInput:
        model = next(each for each, _ in scope.reads if self._binding.table(each) is None)
        path, found = ".".join(model.relation), self._binding.tables(model)
        if found:
            return BadInput(
                f"{model.place}: {path} may be {' or '.join(each.id for each in found)}.",
                remedy=f"Say which, as in `model: {found[0].id}`.",
            )
        return BadInput(
            f"{model.place}: no source has a table {path} with the columns of {model.name}.",
            remedy="Build it with dbt, or name its database with -s.",
        )

    def _shown(self, members: Iterable[ProjectMetric]) -> Iterator[Metric]:
        for member in members:
            scope, metric = MetricScope([member], self._binding), member.definition
            if scope.is_allowed:
                yield Metric(
                    name=metric.name,
                    label=metric.label,
                    kind=metric.kind,
                    description=self._told(metric.description),
                    formula=formula(metric),
                    tables=tuple(table.id for table in scope.tables()),
                    dimensions=self._dimension_names(scope),
                )

    def _dimension_names(self, scope: MetricScope) -> tuple[MetricDimension, ...]:
        key = frozenset[object]((each.model, each.time) for each in scope.measures)
        if key not in self._dimensions:
            named = {scope.names.shortest(each): each.element for each in scope.dimensions.values()}
            self._dimensions[key] = tuple(
                MetricDimension(
                    name, "entity" if e.kind in ENTITY_KINDS else e.kind, self._told(e.description)
                )
                for name, e in named.items()
            )
        return self._dimensions[key]
