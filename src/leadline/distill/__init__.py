"""Turns verified work into training records, and records into an adapter for a small model."""
