"""Loads JSON and JSON Lines: in memory, or streamed where there are many lines."""

from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from leadline.core.errors import BadInput
from leadline.core.tables import table_id
from leadline.sources.files import limits
from leadline.sources.files.cells import readable, squared, trimmed
from leadline.sources.files.delimited import open_text
from leadline.sources.files.records import Flattener, find_records, read_values
from leadline.sources.files.store import FileOrigin, FileStore

_BATCH_CELLS = 500_000
_ASSUMED_WIDTH = 50
_SAMPLED_PER_BATCH = 30


def load_json(
    store: FileStore, path: Path, encoding: str, origin: FileOrigin, *, lines: bool
) -> None:
    origin = replace(origin, habits=replace(origin.habits, mark="point"))
    if lines and path.stat().st_size > limits.IN_MEMORY_BYTES and _is_by_line(path, encoding):
        _stream_lines(store, path, encoding, origin)
        return
    limits.check_size(origin.file, path.stat().st_size, limits.HELD_BYTES)
    with open_text(path, encoding) as file:
        values = list(read_values(file.read(), origin.file))
    one_per_line = lines and all(isinstance(value, dict) for value in values)
    tables, facts = ({"": values}, "") if one_per_line else find_records(values)
    earlier = len(store.contents.tables)
    for key, records in tables.items():
        flattener = Flattener(origin.file)
        table = flattener.extract(squared(list(flattener.rows(records)), origin.file))
        if not table.headings:
            raise _no_records(origin)
        part = f".{table_id(readable(key) or 'records')}" if len(tables) > 1 else ""
        store.add_extract(table, replace(origin, id=origin.id + part))
    if facts:
        added = [each.id for each in store.contents.tables[earlier:]]
        store.add_document(f"{origin.id} notes", readable(facts), added)


def _is_by_line(path: Path, encoding: str) -> bool:
    """Whether it begins with a whole record, and is not one document under the wrong suffix."""
    with open_text(path, encoding) as file:
        lines = list(islice(filter(None, map(trimmed, file)), 2))
    return len(lines) == 2 and lines[0][0] + lines[0][-1] in ("{}", "[]")


def _stream_lines(store: FileStore, path: Path, encoding: str, origin: FileOrigin) -> None:
    from leadline.sources.files.bulk import SpooledRecords
    from leadline.sources.files.spool import Batch, Spool

    flattener = Flattener(origin.file)
    with open_text(path, encoding) as file, closing(Spool()) as spool:
        values = (read_values(line, origin.file, at) for at, line in enumerate(file, start=1))
        rows = flattener.rows(chain.from_iterable(values))
        sample = []
        while batch := list(islice(rows, _BATCH_CELLS // max(spool.width, _ASSUMED_WIDTH))):
            spool.append(Batch.of_rows(batch))
            sample += batch[:: len(batch) // _SAMPLED_PER_BATCH + 1]
        table = flattener.extract(squared(sample, origin.file, spool.width))
        if not table.headings:
            raise _no_records(origin)
        store.add_extract(table, origin, SpooledRecords(spool, flattener.with_text))


def _no_records(origin: FileOrigin) -> BadInput:
    return BadInput(
        f"{origin.file} is empty: it holds no record with a field.",
        remedy="Check that the export finished.",
    )
