"""Load every WikiTableQuestions table; count lost rows and number-like columns typed as numbers.

    python benchmarks/files_wtq.py FOLDER [--verbose]

The truth comes from each table's TSV twin, which is read here without Leadline's readers.
"""

import argparse
import re
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

from leadline.sources.files import FileSource

# Wider than what Leadline reads on purpose: any one word may follow the number.
NUMBER_LIKE = re.compile(r"[-+−–]?[$£€¥]?\d[\d,]*(\.\d+)?\.? ?(%|[^\W\d]+\.?)?[*†‡]*( ?\[\w+\])*")
NO_VALUE = re.compile(r"[-–—−?]*|n/?a", re.IGNORECASE)
NUMBER_TYPES = ("BIGINT", "DECIMAL", "DOUBLE")


def twin_rows(csv_path):
    lines = csv_path.with_suffix(".tsv").read_text(encoding="utf-8").rstrip("\n").split("\n")
    rows = [[cell.replace("\\n", " ").strip() for cell in line.split("\t")] for line in lines]
    return [row for row in rows[1:] if any(row)]


def number_like_columns(rows):
    for index, cells in enumerate(zip(*rows, strict=False)):
        values = [cell for cell in cells if not NO_VALUE.fullmatch(cell)]
        if values and sum(bool(NUMBER_LIKE.fullmatch(v)) for v in values) >= 0.8 * len(values):
            yield index, values


def measure(source, table, path, tally, verbose):
    rows, layout = twin_rows(path), source.layout(table.id)
    aside = Counter({part["kind"]: len(part["rows"]) for part in layout.get("set_aside", [])})
    aside["further header rows"] = len(layout.get("header_rows", [])) - 1
    tally.update({f"rows set aside as {kind}": count for kind, count in aside.items()})
    tally["rows in the files"] += len(rows)
    tally["rows in the tables"] += layout["rows"]
    tally["rows unaccounted for"] += abs(len(rows) - layout["rows"] - aside.total())
    if verbose and len(rows) != layout["rows"] + aside["totals"]:
        print(path, len(rows), layout["rows"], dict(aside))
    for index, values in number_like_columns(rows):
        column = table.columns[min(index, len(table.columns) - 1)]
        typed = column.type.startswith(NUMBER_TYPES)
        tally["number-like columns"] += 1
        tally["typed as numbers"] += typed
        if verbose and not typed:
            print("text:", path.name, column.name, values[:4])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds csv/")
    parser.add_argument("--verbose", action="store_true", help="list each difference")
    arguments = parser.parse_args()
    paths = {f"{p.parent.name}_{p.stem}": p for p in sorted(arguments.folder.glob("csv/*/*.csv"))}
    tally = Counter({"rows unaccounted for": 0})
    with tempfile.TemporaryDirectory() as scratch:
        copies = Path(scratch, "tables")
        copies.mkdir()
        for stem, path in paths.items():
            shutil.copy(path, copies / f"{stem}.csv")
        source = FileSource(copies, name="wtq", home=Path(scratch, "home"))
        loaded = [table for table in source.tables() if table.name in paths]
        for table in loaded:
            measure(source, table, paths[table.name], tally, arguments.verbose)
        source.close()
    print(f"tables loaded: {len(loaded):,} of {len(paths):,}")
    for name, count in sorted(tally.items()):
        print(f"{name}: {count:,}")
    print(f"share typed: {tally['typed as numbers'] / tally['number-like columns']:.1%}")
    print(f"CPU time: {time.process_time():.0f} s")


if __name__ == "__main__":
    main()
