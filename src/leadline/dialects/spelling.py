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


def bare_name(node: exp.Expr | None) -> exp.Expr | None:
    """Return the name that an operand is, within any brackets and aliases."""
    while isinstance(node, exp.Paren | exp.Alias):
        node = node.this
    parts = node.walk() if node else ()
    return (
        node if all(isinstance(p, exp.Column | exp.Identifier | exp.Dot) for p in parts) else None
    )
