"""Time and memory of the lexical index, beside bm25s, and the speed of `find`.

    python -m benchmarks.catalog_speed FOLDER [--tenfold] [--embedded HOME]

Each build runs in a process of its own, from the unpacked export. `--tenfold` repeats the catalog
under other database names. `--embedded` names a home in which `leadline index` has finished
FOLDER's export, to time the hybrid search too.
"""

import argparse
import lzma
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from leadline.catalog import Catalog
from leadline.evals.catalog import export_in, read_questions
from leadline.sources.export import CatalogExport

CHANGED = 10
QUESTIONS = 300


class Repeated(CatalogExport):
    def __init__(self, *arguments, copies, **options):
        super().__init__(*arguments, **options)
        self.copies = copies

    def tables(self):
        for copy in range(self.copies):
            for table in super().tables():
                keys = tuple(replace(k, table=f"c{copy}_{k.table}") for k in table.foreign_keys)
                upstream = tuple(f"c{copy}_{each}" for each in table.upstream)
                yield replace(table, id=f"c{copy}_{table.id}", foreign_keys=keys, upstream=upstream)


class Edited(CatalogExport):
    """The export with a few changed tables. It times its own reading."""

    reading_s = 0.0

    def fingerprint(self):
        return "edited"

    def tables(self):
        started = time.process_time()
        held = list(super().tables())
        for at in range(0, len(held), len(held) // CHANGED + 1):
            held[at] = replace(held[at], description="Changed.")
        self.held = held  # Freeing them is the source's cost too.
        self.reading_s = time.process_time() - started
        yield from held


SOURCES = {
    "onefold": partial(Repeated, copies=1),
    "tenfold": partial(Repeated, copies=10),
    "refresh": Edited,
}


def build(kind, export, home):
    """Return CPU seconds, wall seconds and peak megabytes."""
    if kind == "bm25s":
        from benchmarks.catalog import stock_bm25s
    source = SOURCES.get(kind, CatalogExport)(export, name="tables")
    wall, cpu = time.perf_counter(), time.process_time()
    if kind == "bm25s":
        stock_bm25s(source.tables())
    else:
        report = Catalog([source], home=home, embeddings=False).refresh()
        assert kind != "refresh" or report.changed == CHANGED, report
    cpu = time.process_time() - cpu - (source.reading_s if kind == "refresh" else 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return cpu, time.perf_counter() - wall, peak / (2**20 if sys.platform == "darwin" else 2**10)


def measured(kind, export, home):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(build, kind, export, home).result()


def show(label, cost, against=None):
    cpu, wall, peak = cost
    ratios = (
        f" ({cpu / against[0]:.2f}x the time, {peak / against[2]:.2f}x the memory)"
        if against
        else ""
    )
    print(f"{label}: {cpu:.1f} CPU s, {wall:.1f} s, {peak:.0f} MB{ratios}", flush=True)


def time_find(label, export, home, questions, *, embeddings):
    source = CatalogExport(export, name="tables")
    with closing(Catalog([source], home=home, embeddings=embeddings)) as catalog:
        catalog.search("Which tables are there?")
        times = []
        for question in questions:
            wall, cpu = time.perf_counter(), time.process_time()
            catalog.search(question)
            times.append((time.process_time() - cpu, time.perf_counter() - wall))
    cpu, wall = (1000 * median(each) for each in zip(*times, strict=True))
    print(f"warm find, {label}: p50 {cpu:.1f} CPU ms, {wall:.1f} ms", flush=True)
    settings = {"LEADLINE_HOME": str(home), "LEADLINE_EMBEDDINGS": "on" if embeddings else "off"}
    command = [Path(sys.executable).with_name("leadline"), "find", questions[0], "-s", export]
    run = partial(subprocess.run, env=os.environ | settings, check=True, stdout=subprocess.DEVNULL)
    run(command)  # It may name the source differently, and so index it again.
    before, wall = sum(os.times()[2:4]), time.perf_counter()
    run(command)
    cpu, wall = sum(os.times()[2:4]) - before, time.perf_counter() - wall
    print(f"cold `leadline find`, {label}: {cpu:.2f} CPU s, {wall:.2f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tenfold", action="store_true")
    parser.add_argument("--embedded", type=Path)
    arguments = parser.parse_args()
    packed = export_in(arguments.folder)
    every = [question.text for question in read_questions(arguments.folder)]
    questions = every[:: len(every) // QUESTIONS + 1]
    with tempfile.TemporaryDirectory() as scratch:
        export, home = Path(scratch, "tables.jsonl"), Path(scratch, "home")
        opener = lzma.open if packed.suffix == ".xz" else open
        with opener(packed, "rb") as reading, export.open("wb") as writing:
            shutil.copyfileobj(reading, writing)
        show("bm25s", stock := measured("bm25s", export, home))
        show("build", built := measured("build", export, home), stock)
        time_find("lexical", export, home, questions, embeddings=False)
        if arguments.embedded:
            time_find("hybrid", packed, arguments.embedded, questions, embeddings=True)
        cpu, _, _ = measured("refresh", export, home)
        print(
            f"refresh of {CHANGED} tables: {cpu:.2f} CPU s, {cpu / built[0]:.1%} of a build",
            flush=True,
        )
        if arguments.tenfold:
            # Renaming takes time too, so the baseline is one renamed copy.
            show("one renamed copy", once := measured("onefold", export, home / "onefold"))
            show("ten renamed copies", measured("tenfold", export, home / "tenfold"), once)


if __name__ == "__main__":
    main()
