"""Where a model's calculations run: formulas in exact decimals, and Python behind limits."""

from leadline.sandbox.formula import evaluate_formula
from leadline.sandbox.pool import Sandbox

__all__ = ["Sandbox", "evaluate_formula"]
