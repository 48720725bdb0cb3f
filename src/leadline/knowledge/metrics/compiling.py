"""Has MetricFlow write the SQL. It is imported here alone, and only when that is needed."""

import json
import logging
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from leadline.catalog.semantic.definitions import Definition, SemanticModel, Spec
from leadline.core.errors import LeadlineError, needs_extra
from leadline.dialects import WORKBENCH_DIALECT
from leadline.dialects.metrics import RENDERERS
from leadline.knowledge.metrics.queries import MetricQuery, mistake

_SCHEMA = "leadline_relation"
"""MetricFlow cannot spell every table's name, so it is given numbers in this schema."""
_NO_TIME = {
    "name": "leadline_no_time",
    "type": "time",
    "expr": "NULL",
    "type_params": {"time_granularity": "day"},
}
_LONGEST_PROBLEM = 400
_compiling = threading.Lock()
"""MetricFlow's engine keeps caches and counters without locks."""


@dataclass(frozen=True, slots=True)
class Excerpt:
    """The part of a project that one query can touch. All of a large one takes minutes to load."""

    metrics: Sequence[Definition]
    models: Mapping[SemanticModel, str]
    """Each with its table, as SQL."""
    time_spines: Sequence[tuple[Spec, str]]
    dialect: str


@dataclass(frozen=True, slots=True)
class _Client:
    """All that MetricFlow asks of a database client, if it is not to run anything."""

    sql_engine_type: object
    sql_plan_renderer: object

    def render_bind_parameter_key(self, key: str) -> str:
        return f":{key}"


def is_installed() -> bool:
    return find_spec("metricflow") is not None


def compiled(excerpt: Excerpt, query: MetricQuery) -> str:
    """Return the SQL of a query whose names and conditions are in MetricFlow's spelling."""
    with needs_extra("metrics", "Computing a metric"):
        from metricflow.engine.metricflow_engine import MetricFlowQueryRequest
    from sqlglot import parse_one

    from leadline.knowledge.metrics.transpiling import transpiled

    request = MetricFlowQueryRequest.create(
        metric_names=query.metrics,
        group_by_names=query.by,
        where_constraints=query.where,
        order_by_names=query.order,
        limit=query.limit,
    )
    tables = [*excerpt.models.values(), *(table for _, table in excerpt.time_spines)]
    with _compiling, _plain_failures(excerpt.metrics[0]):
        engine = _engine(json.dumps(_manifest(excerpt), default=str), excerpt.dialect)
        sql: str = engine.explain(request).sql_statement.without_descriptions.sql
        if excerpt.dialect not in RENDERERS:
            sql = transpiled(parse_one(sql, dialect=excerpt.dialect), excerpt.dialect)
    return re.sub(rf"{_SCHEMA}\.t(\d+)", lambda found: tables[int(found[1])], sql)


@lru_cache(maxsize=32)
def _engine(manifest: str, dialect: str) -> Any:
    from metricflow.engine.metricflow_engine import MetricFlowEngine
    from metricflow.protocols.sql_client import SqlEngine
    from metricflow_semantics.model.dbt_manifest_parser import (
        parse_manifest_from_dbt_generated_manifest,
    )
    from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

    # Without a handler, Python prints their warnings and tracebacks among the answers.
    for package in ("metricflow", "metricflow_semantics", "metricflow_semantic_interfaces"):
        if not (logger := logging.getLogger(package)).handlers:
            logger.addHandler(logging.NullHandler())
    name, renderer = RENDERERS.get(dialect, RENDERERS[WORKBENCH_DIALECT])
    client: Any = _Client(SqlEngine[name], resolve_name(f"metricflow.sql.render.{renderer}")())
    lookup = SemanticManifestLookup(parse_manifest_from_dbt_generated_manifest(manifest))
    return MetricFlowEngine(lookup, client)


def _manifest(excerpt: Excerpt) -> Spec:
    numbers = range(len(excerpt.models) + len(excerpt.time_spines))
    relations = ({"node_relation": {"schema_name": _SCHEMA, "alias": f"t{n}"}} for n in numbers)
    return {
        "semantic_models": [_model(each, excerpt) | next(relations) for each in excerpt.models],
        "metrics": [_metric(each, excerpt.dialect) for each in excerpt.metrics],
        "project_configuration": {
            "time_spines": [{**spec, **next(relations)} for spec, _ in excerpt.time_spines]
        },
    }


def _model(model: SemanticModel, excerpt: Excerpt) -> dict[str, Any]:
    """Keep the measures in use. MetricFlow wants a time and a primary entity for each."""
    used = {each.name.lower() for metric in excerpt.metrics for each in metric.operands}
    measures = [each for each in model.spec.get("measures") or () if each["name"].lower() in used]
    dimensions = list(model.spec.get("dimensions") or ())
    times = [each for each in dimensions if each["type"] == "time"]
    if not (default := (model.spec.get("defaults") or {}).get("agg_time_dimension")):
        default = times[0]["name"] if len(times) == 1 else _NO_TIME["name"]
        dimensions += [_NO_TIME] * (len(times) != 1)
    has_primary = any(each.kind == "primary" for each in model.entities)
    return {
        "name": model.name,
        "entities": model.spec.get("entities") or [],
        "dimensions": dimensions,
        "measures": [{**each, "create_metric": False} for each in measures],
        "defaults": {"agg_time_dimension": default},
        "primary_entity": None if has_primary else model.primary_entity,
    }


def _metric(metric: Definition, dialect: str) -> Spec:
    from leadline.knowledge.metrics.transpiling import with_fractions

    if metric.kind != "derived" or dialect in RENDERERS:
        return metric.spec
    expr = with_fractions(metric.parameters["expr"], dialect)
    return {**metric.spec, "type_params": {**metric.parameters, "expr": expr}}


@contextmanager
def _plain_failures(metric: Definition) -> Iterator[None]:
    try:
        yield
    except LeadlineError:
        raise
    except Exception as error:  # MetricFlow's errors have no common base, and some are asserts.
        # What follows the message is a traceback, or suggestions that ignore the policy.
        said = re.sub(r"(?s)^.*?Message:", "", str(error))
        said = re.split(r"Suggestions:|Traceback|Query Input:|Issue Location:", said)[0]
        raise mistake(
            f"MetricFlow cannot compile this: {' '.join(said.split())[:_LONGEST_PROBLEM]}",
            f"Change the query, or the definition in {metric.place}.",
        ) from error
