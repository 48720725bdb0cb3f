"""Chooses a reader for each file."""

import glob
import gzip
import re
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import duckdb

from leadline.core.decoding import encoding_of
from leadline.core.errors import BadInput
from leadline.core.notes import Note
from leadline.core.tables import table_id
from leadline.sources.cache import STORAGE_ERRORS
from leadline.sources.ddl import literal
from leadline.sources.files import limits
from leadline.sources.files.cells import filled_rows, readable
from leadline.sources.files.contents import FileProfile
from leadline.sources.files.delimited import aligned_columns, open_text
from leadline.sources.files.extract import extract_tables, is_prose
from leadline.sources.files.formats import Format, format_of
from leadline.sources.files.json_tables import load_json
from leadline.sources.files.options import flag
from leadline.sources.files.store import FileOrigin, FileStore
from leadline.sources.files.text_tables import load_delimited

_SIGNATURES = {b"PK\x03\x04": Format.WORKBOOK, b"\xd0\xcf\x11\xe0": Format.WORKBOOK}
_MARKUP = re.compile(
    rb"\W{0,99}<(?:!doctype|html|head|meta|style|body|div|table|\?xml)[\s>]", re.IGNORECASE
)
_SIZE_LIMITS = {
    Format.WORKBOOK: limits.HELD_BYTES,
    Format.PAGE: limits.HELD_BYTES,
    Format.JSON: limits.HELD_BYTES,
    Format.TEXT: limits.DOCUMENT_BYTES,
}
_SAMPLED_BYTES = limits.MEGABYTE
_LEAD = 50_000


def load_file(store: FileStore, path: Path, origin: FileOrigin) -> None:
    try:
        with _unpacked(path, origin.file) as plain:
            _load_plain(store, plain, format_of(path) or Format.DELIMITED, origin)
    except UnicodeError as error:
        raise BadInput(
            f"{origin.file} cannot be decoded as text.",
            remedy=f"If it is text, name its encoding, as in {flag('', 'encoding', 'cp1252')}.",
        ) from error
    except RecursionError as error:
        raise BadInput(f"{origin.file} is nested too deeply.", remedy="Flatten it.") from error
    except (PermissionError, FileNotFoundError) as error:
        raise BadInput(
            f"Cannot read {origin.file}: {error.strerror}.", remedy="Check its permissions."
        ) from error


def _load_plain(store: FileStore, path: Path, named: Format, origin: FileOrigin) -> None:
    with path.open("rb") as file:
        start = file.read(_LEAD)
    if not start:
        raise BadInput(f"{origin.file} is empty.", remedy="Check that the export finished.")
    kind = _SIGNATURES.get(start[:4], named)
    if kind is Format.WORKBOOK and start[:4] not in _SIGNATURES and _is_delimited(start):
        kind = Format.DELIMITED  # Many systems export tab-separated text as .xls.
    if kind in (Format.WORKBOOK, Format.DELIMITED) and _MARKUP.match(start.replace(b"\0", b"")):
        kind = Format.PAGE  # Others export a page with a table.
    size = path.stat().st_size
    limits.check_size(origin.file, size, _SIZE_LIMITS.get(kind, limits.STREAMED_BYTES))
    if kind is Format.WORKBOOK:
        return _load_workbook(store, path, origin)
    if kind is Format.PARQUET:
        return load_parquet(store, [path], origin, hive=False)
    encoding = origin.options.get("encoding") or _encoding(path)
    origin = _decoded_as(encoding, origin)
    with open_text(path, encoding) as file:
        opening = file.read(4096)
    if opening.count("\0") > len(opening) / 100 + 1 or opening.startswith("%PDF"):
        raise BadInput(
            f"{origin.file} is neither text nor a workbook.",
            remedy="Save its data as CSV, xlsx, Parquet or JSON.",
        )
    if kind in (Format.JSON, Format.JSON_LINES):
        return load_json(store, path, encoding, origin, lines=kind is Format.JSON_LINES)
    if kind is Format.PAGE:
        from leadline.sources.files.pages import load_page

        with open_text(path, encoding) as file:
            return load_page(store, file.read(), origin, needs_table=named is not Format.PAGE)
    if kind is Format.TEXT or (kind is Format.TEXT_OR_DELIMITED and _is_prose(opening, origin)):
        limits.check_size(origin.file, size, limits.DOCUMENT_BYTES)
        with open_text(path, encoding) as file:
            return store.add_document(origin.id, file.read())
    return load_delimited(store, path, encoding, origin)


def _load_workbook(store: FileStore, path: Path, origin: FileOrigin) -> None:
    from leadline.sources.files.workbook import read_sheets

    found = []
    for sheet in read_sheets(path, origin.file):
        rows = filled_rows(sheet.rows)
        name = readable(sheet.name).strip() or "sheet"
        options = origin.options.within(name)
        inside = replace(origin, id=f"{origin.id}.{table_id(name)}", sheet=name, options=options)
        tables = extract_tables(rows, options) if rows else []
        if tables and is_prose(name, tables):
            lines = dict.fromkeys(row.text for row in rows)
            store.add_document(inside.id, "\n".join(lines))
            continue
        for table in tables:
            sheet.annotate(table)
            found.append((table, inside))
    for table, inside in found:
        store.add_extract(table, inside if found[1:] else replace(inside, id=origin.id))


def load_parquet(
    store: FileStore, paths: Sequence[Path], origin: FileOrigin, *, hive: bool
) -> None:
    # DuckDB takes brackets and stars in a path for wildcards.
    files = ", ".join(literal(glob.escape(str(path))) for path in paths)
    scan = f"FROM read_parquet([{files}], hive_partitioning = {hive}, union_by_name = {hive})"
    try:
        limits.check_shape(origin.file, len(store.connection.sql(scan).columns))
        table = store.add_query(scan, origin)
        store.contents.profiles[table.id] = FileProfile(list(table.column_names))
    except duckdb.Error as error:
        if isinstance(error, STORAGE_ERRORS) and "Could not read" not in str(error):
            raise
        raise BadInput(
            f"{origin.file} is truncated, damaged or encrypted, or is not Parquet "
            f"({str(error).splitlines()[0]}).",
            remedy="Export it again.",
        ) from error


def _encoding(path: Path) -> str:
    """Judge by the file's start or, after a long stretch of ASCII, by what comes next."""
    with path.open("rb") as file:
        part = file.read(_SAMPLED_BYTES)
        while part.isascii() and b"\0" not in part:
            if not (part := file.read(_SAMPLED_BYTES)):
                return "utf-8"
        plain = len(part) - len(part.lstrip(bytes(range(1, 128))))
        return encoding_of(part[plain if plain > _LEAD else 0 :] + file.read(_SAMPLED_BYTES))


def _decoded_as(encoding: str, origin: FileOrigin) -> FileOrigin:
    name = encoding.replace("_", "-").removesuffix("-sig")
    notes = origin.notes
    if not (origin.options.get("encoding") or name.startswith("utf")):
        other = flag("", "encoding", "cp1250" if name == "cp1252" else "cp1252")
        text = (
            f"{origin.file} was read as {name}. If its letters look wrong, pass one like {other}."
        )
        notes += (Note("encoding", text),)
    return replace(origin, facts={"encoding": name}, notes=notes)


def _is_delimited(start: bytes) -> bool:
    line = start.partition(b"\n")[0]
    return not line.lstrip().startswith(b"<") and any(mark in line for mark in (b"\t", b",", b";"))


def _is_prose(opening: str, origin: FileOrigin) -> bool:
    """Whether a .txt file is text, and not a table saved under that suffix."""
    lines = [line for line in opening.split("\n")[:-1] if line.strip()][-20:]
    for mark in "\t;|,":
        counts = {line.count(mark) - (mark == ",") * line.count(", ") for line in lines}
        if len(lines) > 1 and len(counts) == 1 and counts != {0}:
            return False
    return not (origin.options.get("delimiter") or aligned_columns(opening.rpartition("\n")[0]))


@contextmanager
def _unpacked(path: Path, label: str) -> Iterator[Path]:
    if path.suffix.lower() != ".gz":
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="leadline-") as folder:
        plain = Path(folder, "unpacked")
        try:
            with gzip.open(path) as packed, plain.open("wb") as file:
                while chunk := packed.read(limits.MEGABYTE):
                    file.write(chunk)
                    limits.check_size(
                        f"The unpacked size of {label}", file.tell(), limits.UNPACKED_BYTES
                    )
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise BadInput(
                f"{label} is truncated or damaged.", remedy="Download or compress it again."
            ) from error
        yield plain
