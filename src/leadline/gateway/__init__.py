"""The one place that decides what an action may touch and what a model may see."""

from leadline.gateway.disclosure import Released
from leadline.gateway.gateway import BudgetSpent, Gateway
from leadline.gateway.resources import Resources
from leadline.gateway.survey import Survey
from leadline.gateway.trails import TrailStore

__all__ = ["BudgetSpent", "Gateway", "Released", "Resources", "Survey", "TrailStore"]
