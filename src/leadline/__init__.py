"""Leadline answers plain-language questions about data, and shows how it got there."""
