"""Send Spider dev's and BIRD's gold queries through `Analyst.sql`, and compare with SQLite itself.

    python benchmarks/gold_queries.py DATA

DATA holds the folders `spider` and `bird`. The target is the same rows in 99.5% of cases.
"""

import sqlite3
import sys
import tempfile
from contextlib import closing
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from leadline import Analyst
from leadline.core.values import rows_of
from leadline.evals.suites import SUITES


def every_row(analyst, answer):
    if answer.row_count == len(answer.rows):
        return answer.rows
    store = analyst.runtime.store
    return rows_of(store.page(store.load(answer.trail.outcome.result), 0, answer.row_count))


def count_same(path, queries, home):
    with (
        Analyst(path, home=home) as analyst,
        closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database,
    ):
        database.text_factory = lambda raw: raw.decode(errors="replace")
        answers = ((analyst.sql(sql), database.execute(sql).fetchall()) for sql in queries)
        return sum(a.status == "answered" and every_row(analyst, a) == rows for a, rows in answers)


def main():
    by_database = attrgetter("database")
    with tempfile.TemporaryDirectory() as home:
        for name in ("spider", "bird"):
            questions = sorted(SUITES[name].load(Path(sys.argv[1], name), None), key=by_database)
            same = sum(
                count_same(path, [question.gold for question in group], home)
                for path, group in groupby(questions, by_database)
            )
            print(f"{name}: {same:,} of {len(questions):,} return SQLite's own rows", flush=True)


if __name__ == "__main__":
    main()
