"""Presents a family of like files as one view, with a column for the file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from leadline.core.kinds import ColumnKind
from leadline.core.notes import Note
from leadline.core.tables import Column, distinct_names, table_id
from leadline.core.wording import counted
from leadline.sources.ddl import literal, quoted
from leadline.sources.files.families import Member, family_name
from leadline.sources.files.store import FileStore

_Parts = Sequence[tuple[Member, Column]]
"""One column, in each member that has it."""


def add_union(store: FileStore, source_id: str, family: Sequence[Member]) -> None:
    family = sorted(family, key=lambda member: member.path)
    columns: dict[str, list[tuple[Member, Column]]] = defaultdict(list)
    for member in family:
        for column in member.table.columns:
            columns[column.name.casefold()].append((member, column))
    names = [parts[0][1].name for parts in columns.values()]
    files = len({member.path for member in family})
    places = distinct_names([*names, "file", "sheet"])[len(names) :][: 1 + (files < len(family))]
    as_text = {key for key, parts in columns.items() if len(_kinds(parts)) > 1}
    # A column of text keeps its NA, even in a file where that is all that it holds.
    as_text |= {key for key, parts in columns.items() if _kinds(parts) == {ColumnKind.TEXT}}
    named = dict(zip(columns, names, strict=True))
    selects = (_select(member, named, as_text, places) for member in family)
    view = store.add_view(table_id(source_id, family_name(family)), " UNION ALL ".join(selects))

    first, last = family[0].path, family[-1].path
    about = f"The rows of {files:,} like files together, from {first} to {last}."
    captions = {member.table.description for member in family}
    descriptions = [_filled(parts)[0][1].description for parts in columns.values()]
    descriptions += ["The file that the row comes from.", "The sheet or table in that file."]
    rows = sum(member.table.row_estimate or 0 for member in family)
    store.contents.tables[-1] = replace(
        view,
        columns=tuple(
            replace(c, description=d) for c, d in zip(view.columns, descriptions, strict=False)
        ),
        description=f"{about} {captions.pop() if len(captions) == 1 else ''}".strip(),
        upstream=tuple(member.table.id for member in family),
        row_estimate=rows,
        updated=max(member.table.updated for member in family),
    )
    store.contents.layouts[view.id] = {"rows": rows}
    notes = [*_inherited_notes(family), *_copies(family)]
    notes += (note for parts in columns.values() for note in _column_notes(parts, family, view.id))
    store.contents.notes[view.id] = [replace(note, tables=(view.id,)) for note in notes]


def _filled(parts: _Parts) -> _Parts:
    """Leave out the members in which a column holds nothing, as they say nothing of its type."""
    return [part for part in parts if part[1].name not in part[0].profile.blank] or parts


def _kinds(parts: _Parts) -> set[str]:
    kinds = (column.kind for _, column in _filled(parts))
    return {"number" if kind.is_number else "date" if kind.has_date else kind for kind in kinds}


def _select(
    member: Member, names: Mapping[str, str], as_text: set[str], places: Sequence[str]
) -> str:
    columns = {column.name.casefold(): column for column in member.table.columns}
    values = []
    for key, name in names.items():
        own = columns.get(key)
        if own is None or (own.name in member.profile.blank and key not in as_text):
            values.append(f"NULL AS {quoted(name)}")
        elif key in as_text and own.kind is not ColumnKind.TEXT:
            values.append(f"CAST({quoted(own.name)} AS VARCHAR) AS {quoted(name)}")
        else:
            values.append(quoted(own.name))
    layout = member.contents.layouts[member.table.id]
    origin = layout["file"], layout.get("sheet", member.table.name)
    values += [
        f"{literal(str(v))} AS {quoted(name)}" for name, v in zip(places, origin, strict=False)
    ]
    return f"SELECT {', '.join(values)} FROM main.{quoted(member.table.native[-1])}"


def _inherited_notes(family: Sequence[Member]) -> Iterator[Note]:
    """Yield each kind of note once, as the first file has it."""
    alike = defaultdict(list)
    for member in family:
        for note in member.notes:
            if note.kind != "unread_cells":
                alike[note.kind, note.weight, note.columns].append(note)
    for first, *others in alike.values():
        more = f" The like holds for {counted(len(others), 'more file')}." if others else ""
        yield replace(first, text=first.text + more)


def _copies(family: Sequence[Member]) -> Iterator[Note]:
    by_digest = defaultdict(set)
    for member in family:
        if member.table.row_estimate:
            by_digest[member.contents.digest].add(member.contents.layouts[member.table.id]["file"])
    if copies := next((sorted(map(str, f)) for f in by_digest.values() if len(f) > 1), None):
        text = f"{copies[0]} and {copies[1]} are identical. If one is a copy, its rows count twice."
        yield Note("identical_files", text, "warning")


def _column_notes(parts: _Parts, family: Sequence[Member], label: str) -> Iterator[Note]:
    name = parts[0][1].name
    found = []
    if misfits := sum(member.profile.misfits.get(column.name, 0) for member, column in parts):
        text = f"has {counted(misfits, 'cell')} that could not be read. Sums leave such cells out."
        found.append(("unread_cells", text))
    if len(_kinds(parts)) > 1:
        found.append(("mixed_types", "is text, since its type differs from file to file."))
    elif len({unit for m, _ in parts if (unit := m.profile.units.get(name))}) > 1:
        found.append(("mixed_units", "is in different units in different files."))
    if len(parts) < len(family) and name in parts[0][0].profile.names:
        found.append(
            ("missing_column", f"is missing from {counted(len(family) - len(parts), 'file')}.")
        )
    for kind, text in found:
        yield Note(kind, f"{label}: column {quoted(name)} {text}", "warning", columns=(name,))
