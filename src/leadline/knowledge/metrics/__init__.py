"""The team's metrics as a role sees them, compiled by MetricFlow. `catalog.semantic` reads them."""

from leadline.knowledge.metrics.aggregates import MetricAggregate
from leadline.knowledge.metrics.metrics import Metric, MetricDimension, Metrics
from leadline.knowledge.metrics.offer import MetricOffer, offer_for
from leadline.knowledge.metrics.plain import plain_query
from leadline.knowledge.metrics.queries import MetricQuery, Texts
from leadline.knowledge.metrics.running import METRIC, run_metrics

__all__ = [
    "METRIC",
    "Metric",
    "MetricAggregate",
    "MetricDimension",
    "MetricOffer",
    "MetricQuery",
    "Metrics",
    "Texts",
    "offer_for",
    "plain_query",
    "run_metrics",
]
