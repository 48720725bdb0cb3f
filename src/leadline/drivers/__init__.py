"""Finds the segments in which a figure moved, with no model."""

from leadline.drivers.explaining import Explanation, explain, finding
from leadline.drivers.subject import WhyQuery

__all__ = ["Explanation", "WhyQuery", "explain", "finding"]
