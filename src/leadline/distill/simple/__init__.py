"""Generated questions about one real table at a time, and follow-ups to them."""

from leadline.distill.simple.examples import simple_records

__all__ = ["simple_records"]
