"""What the sources say about how they were read, as far as the role may know it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from leadline.core.kinds import ColumnKind
from leadline.core.notes import Annotating, Note, notice
from leadline.core.source import CheckedQuery, Zoned
from leadline.core.tables import Table
from leadline.gateway.disclosure import without_values
from leadline.gateway.runtime import Runtime
from leadline.query import ResolvedQuery
from leadline.sources.opening import idle_options
from leadline.sources.zones import offsets_of


def general_notes(runtime: Runtime, read: Collection[str] = ()) -> list[Note]:
    """List what concerns no one table, such as a skipped file: of the sources `read`, or of all."""
    sources = runtime.sources.values()
    texts = [text for each in sources if not read or each.name in read for text in each.notices()]
    texts += idle_options(runtime.setup.read_options, sources)
    return [notice("source", text) for text in texts if runtime.names_nothing_denied(text)]


def table_notes(
    runtime: Runtime, table: Table, columns: Collection[str] | None = None
) -> Iterator[Note]:
    """Yield the notes of a visible table, and of these of its columns, or else of all."""
    source = runtime.sources.get(table.source)
    read = {name.casefold() for name in (table.column_names if columns is None else columns)}
    notes: Sequence[Note] = source.notes(table.id) if isinstance(source, Annotating) else ()
    for note in notes:
        if note.columns and read.isdisjoint(map(str.casefold, note.columns)):
            continue
        # Its values may come from rows that the role cannot see.
        told = note if runtime.is_unrestricted(table.id) else without_values(note)
        if runtime.names_nothing_denied(told.text):
            yield replace(told, is_notice=True)


def query_notes(
    runtime: Runtime, query: CheckedQuery, resolved: ResolvedQuery | None
) -> Iterator[Note]:
    """Yield the notes of the tables and columns that a query reads."""
    for id in query.filtered:
        yield Note("row_filter", f"Rows of {id} are filtered by the policy.", tables=(id,))
    yield from _zone_notes(runtime, query)
    noted = [t for t in query.tables if isinstance(runtime.sources.get(t.source), Annotating)]
    read = resolved.columns_read() if resolved and noted else None
    for table in noted:
        columns = None if read is None else [c.name for owner, c in read if owner.id == table.id]
        yield from table_notes(runtime, table, columns)


def _zone_notes(runtime: Runtime, query: CheckedQuery) -> Iterator[Note]:
    """A join across servers has one time zone, which cannot be the zone of each."""
    zones = {
        table.id: source.time_zone()
        for _, fetch in query.inputs
        if isinstance(source := runtime.sources[fetch.source], Zoned)
        for table in fetch.tables
        for column in table.columns
        if column.kind is ColumnKind.TIMESTAMP
        and column.name in {each.output_name for each in fetch.tree.expressions}
    }
    if len(set(map(offsets_of, zones.values()))) > 1:
        places = ", and ".join(f"{id} is in {zone}" for id, zone in zones.items())
        yield Note(
            "time_zones",
            f"{places}. This join reads all dates in one zone. To count days as a server does, "
            "filter or group its table in a step of its own.",
            "warning",
            tuple(zones),
        )
