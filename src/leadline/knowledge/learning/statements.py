"""Splits a script into statements. Unlike a parser, it loses only the statement that is broken."""

import re
from collections.abc import Iterator

PARAMETER = "\N{OBJECT REPLACEMENT CHARACTER}"
"""The string that stands for a value which the log left out."""

_COMMENT = r"--[^\n]*|/\*.*?\*/|^[ \t]*\#[^\n]*"
# A quote that is left open ends with its statement.
_QUOTED = r"""'(?:[^';]|;(?![ \t]*\n))*+'|"[^"\n]*"|`[^`\n]*`|\$(?P<tag>[a-z_]*)\$.*?\$(?P=tag)\$"""
_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL
_TOKEN = re.compile(
    rf"(?P<comment>{_COMMENT})|{_QUOTED}|(?P<end>;|^[ \t]*(?:go|/|\\[a-z][^\n]*)[ \t]*$)|\w+|[()]",
    _FLAGS,
)
_PLACEHOLDER = re.compile(rf"{_COMMENT}|{_QUOTED}|(?P<value>(?<!\w)\$\d+|%(?:\(\w+\))?s\b)", _FLAGS)
_OPENERS = frozenset({"select", "with", "insert", "delete", "create", "drop", "alter", "use"})
_JOINERS = frozenset({"union", "all", "distinct", "except", "intersect", "minus"})


def statements(script: str) -> Iterator[str]:
    """Yield each with the comments above it. A query's closing semicolon may be missing."""
    start = written = depth = 0
    has_select, last = False, ""
    for token in _TOKEN.finditer(script):
        if token["comment"]:
            continue
        word, at = token[0].lower(), token.start()
        is_next = has_select and not depth and word in _OPENERS and script[at - 1] == "\n"
        if token["end"] or (is_next and last not in _JOINERS):
            end = at if token["end"] else script.index("\n", written)
            if last:
                yield script[start:end].strip()
            start, depth, has_select, last = token.end() if token["end"] else end, 0, False, ""
        if not token["end"]:
            depth += (word == "(") - (word == ")")
            has_select = has_select or (word == "select" and not depth)
            last, written = word, token.end()
    if last:
        yield script[start:].strip()


def without_parameters(sql: str) -> str:
    """Write `$1` as a string, which parses wherever a constant stood, as in `INTERVAL $1`."""
    return _PLACEHOLDER.sub(lambda found: f"'{PARAMETER}'" if found["value"] else found[0], sql)
