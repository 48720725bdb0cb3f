"""Quoting, names, and what a database's CREATE statements say that its catalog does not."""

import re
from collections.abc import Iterable, Iterator, Sequence

from leadline.core.tables import distinct_names, table_id

# Stored DDL uses syntax that sqlglot does not parse, and only quotes, comments and nesting matter.
_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'(?:[^']|'')*+'|"(?:[^"]|"")*+"|`[^`]*+`|\[[^\]]*+\]"""
    r"""|[\w$]+|\n|\S""",
    re.DOTALL,
)


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def quoted_path(path: Iterable[str]) -> str:
    return ".".join(map(quoted, path))


def literal(text: str) -> str:
    """Write a string as standard SQL does, where a backslash is no escape."""
    return "'{}'".format(text.replace("'", "''"))


def view_body(create_view: str) -> str:
    """Return the SELECT of a CREATE VIEW statement."""
    for token, depth in _tokens(create_view):
        if depth == 0 and token[0].upper() == "AS":
            return create_view[token.end() :].strip().removesuffix(";")
    return ""


def comments(create_table: str) -> dict[int, str]:
    """Return the comments of a CREATE TABLE by column position. The table's own is at -1.

    A comment belongs to the definition on its line, or else to the one below it.
    """
    if "--" not in create_table and "/*" not in create_table:
        return {}
    found: dict[int, list[str]] = {}
    position = 0
    on_this_line: int | None = None
    for token, depth in _tokens(create_table):
        text = token[0]
        if text.startswith(("--", "/*")):
            below = position if depth else -1
            words = text[2:].removesuffix("*/").strip("-* \t\r\n").split()
            found.setdefault(below if on_this_line is None else on_this_line, []).extend(words)
        elif text == "\n":
            on_this_line = None
        elif text == "," and depth == 1:
            position += 1
        else:
            on_this_line = position if depth else -1
    return {position: " ".join(words) for position, words in found.items()}


def generated_from(create_table: str, path: Sequence[str], columns: Sequence[str]) -> str:
    """Return a SELECT that names the columns which each generated column reads, if any does."""
    if not re.search(r"(?i)\bAS\b", create_table):
        return ""
    known = {name.casefold(): quoted(name) for name in columns}
    reads: dict[int, list[str]] = {}
    position = 0
    for token, depth in _tokens(create_table):
        text = token[0]
        name = text[1:-1].replace('""', '"') if text[0] in '"`[' else text
        if depth == 1 and text == ",":
            position += 1
        elif depth == 1 and text.upper() == "AS":
            reads[position] = []
        elif depth > 1 and position in reads and name.casefold() in known:
            reads[position].append(known[name.casefold()])
    listed = [
        f"({', '.join(reads[n])}) AS {quoted(name)}"
        for n, name in enumerate(columns)
        if reads.get(n)
    ]
    return f"SELECT {', '.join(listed)} FROM {quoted_path(path)}" if listed else ""


def unique_ids(source: str, paths: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """Give each table an id of its own: `a.b` and `a_b` would otherwise share one."""
    ordered = sorted(paths, key=lambda path: ("." in "".join(path), path))
    ids = distinct_names(table_id(source, *path) for path in ordered)
    return dict(zip(ordered, ids, strict=True))


def _tokens(sql: str) -> Iterator[tuple[re.Match[str], int]]:
    depth = 0
    for token in _TOKEN.finditer(sql):
        depth -= token[0] == ")"
        yield token, depth
        depth += token[0] == "("
