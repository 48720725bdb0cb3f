"""Wording that the guard's errors share."""

from collections.abc import Iterable

from rapidfuzz import fuzz, process
from sqlglot import exp


def place(node: exp.Expr) -> str:
    """Say where a node was written, as ` (line 1, column 8)`, if it came from text."""
    holder: exp.Expr | None = node
    while holder is not None:
        for part in holder.dfs():
            meta = part.meta
            if None not in map(meta.get, ("line", "col", "start", "end")):
                return place_at(meta["line"], meta["col"] - (meta["end"] - meta["start"]))
        holder = holder.parent
    return ""


def place_at(line: int, column: int) -> str:
    return f" (line {line}, column {max(column, 1)})"


def nearest(name: str, names: Iterable[str], *, limit: int = 5, cutoff: float = 0) -> list[str]:
    """Return the names most like this one. `cutoff` is a likeness from 0 to 100."""
    found = process.extract(
        name,
        list(dict.fromkeys(names)),
        scorer=fuzz.ratio,
        processor=str.casefold,
        limit=limit,
        score_cutoff=cutoff,
    )
    return [match for match, _, _ in found]


def try_one_of(names: Iterable[str]) -> str:
    listed = ", ".join(names)
    return f"Try one of: {listed}." if listed else ""
