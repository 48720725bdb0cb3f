"""Snowflake, through snowflake-connector-python."""
