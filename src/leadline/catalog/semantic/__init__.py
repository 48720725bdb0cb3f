"""Reads dbt's semantic layer: its entities give joins, and its metrics are indexed."""
