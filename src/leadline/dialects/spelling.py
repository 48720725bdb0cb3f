"""Helpers for writing a tree back as it was read."""

from collections.abc import Callable

from sqlglot import exp
from sqlglot.generator import Generator

WRITTEN = "written"
"""The key, in a node's `meta`, of the text that it was parsed from."""
SPELT_OUT = "spelt_out"
"""The key that marks a cast which was written with the word CAST."""


def infix(symbol: str) -> Callable[[Generator, exp.Expr], str]:
    def write(generator: Generator, node: exp.Expr) -> str:
        return f"{generator.sql(node, 'this')} {symbol} {generator.sql(node, 'expression')}"

    return write


JSON_ARROWS = {exp.JSONExtract: infix("->"), exp.JSONExtractScalar: infix("->>")}
