"""Gives every row the labels that the sheet shows only once: sections and spans."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from leadline.sources.files.cells import Cell, Kind, Row, as_text, is_year, kind_of
from leadline.sources.files.totals import mentions_total

_DOT_LEADER = re.compile(r"(?:\s*\.){4,}$")
_DEEPEST_SPAN = 4


def drop_dot_leaders(rows: Sequence[Row]) -> None:
    for row in rows:
        label = row.cells[0]
        if isinstance(label, str) and label.endswith("."):
            row.cells[0] = _DOT_LEADER.sub("", label) or label


def find_wrapped(rows: Sequence[Row], figures: Mapping[int, Kind]) -> list[int]:
    """Return the positions of rows that only carry on the text above, as bank statements do."""
    wrapped = [at for at, row in enumerate(rows) if row.cells[0] == ""]
    if len(wrapped) < 3 or wrapped[0] == 0 or len(figures) < 2 or Kind.DATE not in figures.values():
        return []
    column = rows[wrapped[0]].filled[0]
    alike = all(rows[at].filled == [column] and rows[at - 1].cells[column] != "" for at in wrapped)
    return wrapped if alike and column not in figures else []


def join_wrapped(rows: Sequence[Row], wrapped: Sequence[int]) -> list[Row]:
    column = rows[wrapped[0]].filled[0]
    for at in reversed(wrapped):
        above = rows[at - 1].cells
        above[column] = f"{above[column]} {rows[at].cells[column]}"
    return [row for row in rows if row.cells[0] != ""]


def find_sections(rows: Sequence[Row], figures: Mapping[int, Kind], *, named: bool) -> list[int]:
    """Return the positions of the rows that only head the rows below them.

    A row with a label and no values may be a record with nothing filled in, so it takes more
    evidence than that. `named` says whether the column of labels has a heading.
    """
    lone = [at for at, row in enumerate(rows[:-1]) if row.size == 1 and row.cells[0] != ""]
    if not lone or 2 * len(lone) > len(rows) or len(rows[0].cells) < 2:
        return []
    heads = [rows[at] for at in lone]
    others = [row for row in rows if row.size > 1]
    if all(row.spread for row in heads):
        return lone
    if not figures.keys() - {0}:
        return []
    labels = [row.cells[0] for row in others if row.cells[0] != ""]
    if all(as_text(row.cells[0]).endswith(":") for row in heads):
        return lone
    if labels and is_year(heads[0].cells[0]) and not any(map(is_year, labels)):
        return lone
    if lone[0] > 0:
        return []
    if not named or (0 in figures and all(kind_of(row.cells[0]) is Kind.TEXT for row in heads)):
        return lone
    if len(lone) == 1:
        return []  # It would give every row the same section, and is likelier a sparse record.
    names = {row.cells[0] for row in heads}
    distinct = len(names) == len(heads) and names.isdisjoint(labels) and rows[-1].size > 1
    evident = (
        (distinct and 2 * len(labels) < len(others))
        or (all(row.text.isupper() for row in heads) and not _starts_in_capitals(labels))
        or all(row.after_gap for row in heads[1:])
        or all(mentions_total(rows[at - 1].cells[0]) for at in lone[1:])
        or (distinct and len({rows[at + 1].cells[0] for at in lone}) == 1)
    )
    return lone if evident else []


def _starts_in_capitals(labels: Sequence[Cell]) -> bool:
    return not labels or as_text(labels[0]).isupper()


def add_sections(rows: Sequence[Row], sections: Sequence[int]) -> list[Row]:
    """Return the other rows, each with its section's name as a last cell."""
    heads = set(sections)
    kept = []
    name = ""
    spaced = len(heads) > 1 and all(rows[at].after_gap for at in sections[1:])
    for at, row in enumerate(rows):
        if at in heads:
            label = row.text.rstrip(": ")
            name = f"{name} / {label}" if at - 1 in heads else label
            continue
        # Where gaps divide the sections, a gap also ends one.
        if spaced and row.after_gap and at - 1 not in heads:
            name = ""
        after_gap = row.after_gap or at - 1 in heads
        kept.append(replace(row, cells=[*row.cells, name], spread=None, after_gap=after_gap))
        if mentions_total(row.cells[0]) and _closes(as_text(row.cells[0]), name):
            name = ""
    return kept


def _closes(label: str, section: str) -> bool:
    """Whether a total's label is its section's name and one more word."""
    words, name = label.casefold().split(), section.casefold().split()
    return name in (words[1:], words[:-1])


def fill_spans(rows: Sequence[Row], figures: Mapping[int, Kind], *, always: bool) -> list[int]:
    """Repeat the labels that are written once for a run of rows. Returns their columns."""
    if all(row.cells[0] != "" for row in rows):
        return []
    width = len(rows[0].cells)
    plain = [row for row in rows if not any(map(mentions_total, row.cells[:_DEEPEST_SPAN]))]
    inner = next(
        (i for i in range(min(width, _DEEPEST_SPAN)) if all(r.cells[i] != "" for r in plain)), 0
    )
    if always and not inner:
        inner = 1
    filled = []
    for index in reversed(range(inner if len(plain) > 2 else 0)):
        if not _fill_cycles(plain, index):
            if not (always or _spans(plain, index, figures)):
                break
            for above, row in pairwise(plain):
                if row.cells[index] == "":
                    row.cells[index] = above.cells[index]
        filled.append(index)
    return filled[::-1]


def _fill_cycles(rows: Sequence[Row], index: int) -> bool:
    """Where the next column repeats exactly, a label may stand anywhere beside its round."""
    placed = [(at, row.cells[index]) for at, row in enumerate(rows) if row.cells[index] != ""]
    size = len(rows) // max(len(placed), 1)
    inner = [row.cells[index + 1] for row in rows]
    if len(placed) < 2 or len(set(inner)) < 2 or inner != inner[:size] * len(placed):
        return False
    if any(at // size != round_ for round_, (at, _) in enumerate(placed)):
        return False
    for at, row in enumerate(rows):
        row.cells[index] = placed[at // size][1]
    return True


def _spans(rows: Sequence[Row], index: int, figures: Mapping[int, Kind]) -> bool:
    if rows[0].cells[index] == "":
        return False
    groups: list[list[Cell]] = []
    for row in rows:
        if row.cells[index] != "":
            groups.append([])
        groups[-1].append(row.cells[index + 1])
    if len(groups) < 2 or 3 * sum(len(group) > 1 for group in groups) < 2 * len(groups):
        return False
    inner = [set(group) for group in groups]
    if all(2 * len(one & other) > min(len(one), len(other)) for one, other in pairwise(inner)):
        return index + 1 not in figures or all(len(set(group)) == len(group) for group in groups)
    labels = [row.cells[index] for row in rows if row.cells[index] != ""]
    worded = index not in figures and index + 1 not in figures
    return worded and len(set(labels)) == len(labels)
