"""A table's columns once their types are decided, with the extra ones that lose nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from leadline.core.notes import Note
from leadline.core.tables import distinct_names
from leadline.core.wording import counted
from leadline.sources.ddl import quoted
from leadline.sources.files.cells import Kind
from leadline.sources.files.columns import Habits, decide
from leadline.sources.files.headers import Heading
from leadline.sources.files.options import ReadOptions
from leadline.sources.files.outlines import LEVEL
from leadline.sources.files.reading import Reading
from leadline.sources.files.survey import Survey

_WANTED = {Kind.DATE: "a date", Kind.DURATION: "a length of time", Kind.CLOCK: "a time of day"}


@dataclass(frozen=True, slots=True)
class TypedColumn:
    name: str
    index: int
    """The position of the heading whose cells it is made from."""
    description: str
    survey: Survey
    reading: Reading


def type_columns(
    headings: Sequence[Heading], surveys: Sequence[Survey], habits: Habits, options: ReadOptions
) -> list[TypedColumn]:
    """Return a column for each heading, and then the extra ones."""
    habits = habits.learn(surveys)
    names = distinct_names(h.name or f"column_{n}" for n, h in enumerate(headings, start=1))
    columns = []
    for index, (name, heading, survey) in enumerate(zip(names, headings, surveys, strict=True)):
        reading = Reading() if heading.is_text else decide(name, survey, habits, options)
        about = f"{heading.description} {reading.description}".strip()
        columns.append(TypedColumn(name, index, about, survey, reading))
    extras = [extra for column in columns for extra in _extras(column, habits, options)]
    free = distinct_names([*names, *(extra.name for extra in extras)])[len(names) :]
    extras = [replace(extra, name=name) for extra, name in zip(extras, free, strict=True)]
    for extra in extras:
        columns[extra.index] = _pointing_to(extra, columns[extra.index])
    return columns + extras


def column_notes(columns: Sequence[TypedColumn], label: str) -> Iterator[Note]:
    """Yield what must be said of single columns. No note quotes a cell."""
    for column in columns:
        for note in column.reading.notes:
            text = f"{label}: column {quoted(column.name)} {note.text}"
            yield replace(note, text=text, columns=(column.name,))
        if column.description == LEVEL and column.survey.lowest < column.survey.highest:
            amounts = [c.name for c in columns if c.reading.kind is Kind.NUMBER and c is not column]
            text = (
                f"{label} lists wholes together with their parts, so a sum over all its rows "
                f"counts them twice. Take one value of {quoted(column.name)}."
            )
            yield Note("outline", text, columns=tuple(amounts))


def _extras(column: TypedColumn, habits: Habits, options: ReadOptions) -> Iterator[TypedColumn]:
    name, index, survey = column.name, column.index, column.survey
    if column.reading.keeps_text:
        yield TypedColumn(f"{name}_text", index, f"{name} exactly as written.", survey, Reading())
    second = survey.bracketed
    # A single (3) among many numbers is the mark of a footnote.
    if (
        column.reading.kind is Kind.NUMBER
        and second
        and second.numbers >= min(2, survey.numbers / 2)
    ):
        reading = decide(f"{name}_bracketed", second, habits, options)
        if reading.kind is Kind.NUMBER:
            about = f"The number in brackets in {name}. {reading.description}".strip()
            reading = replace(reading, bracketed=True)
            yield TypedColumn(f"{name}_bracketed", index, about, second, reading)


def _pointing_to(extra: TypedColumn, column: TypedColumn) -> TypedColumn:
    """Make a column say what it lacks, and that the extra one has it."""
    reading, misfits = column.reading, column.reading.misfits
    if extra.reading.bracketed:
        about = f"The number before the brackets; see {extra.name}."
        text = (
            f"has two numbers in a cell, and holds the first. {quoted(extra.name)} has the other."
        )
        note = Note("two_numbers", text)
    elif misfits:
        about = f"NULL where the cell holds something else; see {extra.name}."
        cells = counted(misfits, "cell")
        text = (
            f"has {cells} that could not be read as {_WANTED.get(reading.kind, 'a number')}. Sums, "
            f"averages and filters leave such cells out; {quoted(extra.name)} has them as written."
        )
        note = Note("unread_cells", text, "warning")
    else:
        return column
    return replace(
        column,
        description=f"{column.description} {about}".strip(),
        reading=replace(reading, notes=(*reading.notes, note)),
    )
