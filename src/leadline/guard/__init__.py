"""Checks each statement as a tree, and applies the policy's access rules to it."""

from leadline.guard.guard import Guard

__all__ = ["Guard"]
