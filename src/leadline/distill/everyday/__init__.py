"""Generates the questions that people ask daily and that benchmarks lack, with their answers."""

from leadline.distill.everyday.examples import everyday_records

__all__ = ["everyday_records"]
