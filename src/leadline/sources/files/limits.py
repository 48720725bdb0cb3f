"""The stated limits on input, checked before the work that they bound."""

from leadline.core.errors import BadInput

MEGABYTE = 1 << 20

IN_MEMORY_BYTES = MEGABYTE
"""CSV and JSON Lines above this size are streamed."""
STREAMED_BYTES = 50_000 * MEGABYTE
"""CSV, JSON Lines and Parquet, which never sit in memory whole."""
HELD_BYTES = 200 * MEGABYTE
"""Workbooks and JSON documents, which do."""
UNPACKED_BYTES = 1_000 * MEGABYTE
DOCUMENT_BYTES = 10 * MEGABYTE
CELL_BYTES = 4 * MEGABYTE
COLUMNS = 4_000
SHEET_CELLS = 30_000_000
FOLDER_FILES = 5_000


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise BadInput(
            f"{what} is over the limit of {limit // MEGABYTE:,} MB.",
            remedy="Split it, or save the data as CSV or Parquet in smaller files.",
        )


def check_shape(what: str, columns: int, rows: int = 0) -> None:
    if columns > COLUMNS:
        raise BadInput(
            f"{what} has {columns:,} columns; the limit is {COLUMNS:,}.",
            remedy="Remove the columns that you do not need, and any stray cell far to the right.",
        )
    if rows * columns > SHEET_CELLS:
        raise BadInput(
            f"{what} spans {rows * columns:,} cells; the limit is {SHEET_CELLS:,}.",
            remedy="Remove any stray cell far from the data, or save the table as CSV.",
        )


def check_layout(what: str, cells: int) -> None:
    """Bound the part of a streamed file that is held in memory."""
    if cells > SHEET_CELLS:
        raise BadInput(
            f"{what} has over {SHEET_CELLS:,} cells in and around its totals and headings.",
            remedy="Split it, or export its records alone.",
        )
