"""A model on data.world's insurance questions, with and without the semantic models.

    python -m benchmarks.metrics_acme DATA/acme --model SPEC

An answer is right if it has the gold query's rows, in any order. It may have more columns.
"""

import argparse
import json
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import product
from pathlib import Path

import duckdb

from benchmarks.metric_questions import metrics_used
from leadline import Analyst


def plain(cell):
    try:
        return round(float(Decimal(str(cell))), 2)
    except ArithmeticError:
        return str(cell).removesuffix(" 00:00:00")


def holds(rows, gold):
    rows, gold = ([tuple(map(plain, row)) for row in each] for each in (rows, gold))
    columns = list(map(Counter, zip(*rows, strict=True)))
    choices = [
        [at for at, column in enumerate(columns) if column == Counter(wanted)]
        for wanted in zip(*gold, strict=True)
    ]
    cut = (Counter(tuple(row[at] for at in kept) for row in rows) for kept in product(*choices))
    return Counter(gold) in cut


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--model-timeout", type=float)
    parser.add_argument("--only", choices=["with", "without"])
    options = parser.parse_args()
    database, lines = options.folder / "acme.duckdb", options.folder / "questions.jsonl"
    questions = list(map(json.loads, lines.read_text().splitlines()))
    with duckdb.connect(database, read_only=True) as connection:
        gold = [connection.execute(each["gold_sql"]).fetchall() for each in questions]
    projects = {"without": [], "with": [options.folder / "context" / "dbt"]}
    for label in [options.only] if options.only else projects:
        settings = {"dbt": projects[label], "model_timeout_s": options.model_timeout}
        with (
            tempfile.TemporaryDirectory() as home,
            Analyst([database], options.model, home=home, **settings) as analyst,
            ThreadPoolExecutor(options.jobs) as pool,
        ):
            analyst.runtime.catalog.refresh(embed=True)
            answers = list(pool.map(lambda q: analyst.ask(q["question"], samples=1), questions))
        right = [
            a.status == "answered" and holds(a.rows, g) for a, g in zip(answers, gold, strict=True)
        ]
        for question, answer, is_right in zip(questions, answers, right, strict=True):
            print(
                label, "right" if is_right else "WRONG", metrics_used(answer), question["question"]
            )
        by_metric = sum(bool(metrics_used(each)) for each in answers)
        print(
            f"{label} semantic models: {sum(right)} of {len(right)} right, {by_metric} by a metric"
        )


if __name__ == "__main__":
    main()
