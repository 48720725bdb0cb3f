"""Tests a query that ran against the data that it read."""

from leadline.checks.meter import CheckBudget
from leadline.checks.runner import run_checks

__all__ = ["CheckBudget", "run_checks"]
