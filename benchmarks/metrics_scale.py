"""What thousands of metrics, rules and verified queries add to a question's prompt and time.

    python -m benchmarks.metrics_scale [--metrics 5000]

The model is scripted. "SQL" replies with a query, and "pick" with a metric for MetricFlow to
compile. "Shown" counts the paraphrased questions whose metric is in the prompt. The rules and
queries are spread over a thousand more tables, and the shop's six have their share of them.
"""

import argparse
import json
import re
import sqlite3
import tempfile
import time
from contextlib import closing
from itertools import cycle, islice, product
from pathlib import Path
from statistics import fmean, median

import tomlkit

from benchmarks.metric_questions import PARTS, QUESTIONS, make_project
from leadline import Analyst
from tests.support import tea_shop
from tests.support.scripted import ScriptedModel, fenced


def timed(work, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    assert work(*arguments).status == "answered"
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)


def measure(label, reply, sources, projects, home, memory=None):
    model = ScriptedModel(reply)
    with Analyst(sources, model, dbt=projects, home=home, memory=memory) as analyst:
        analyst.runtime.catalog.refresh(embed=True)
    with Analyst(sources, model, dbt=projects, home=home, memory=memory) as analyst:
        _, first = timed(analyst.ask, "How many orders?")
        model.prompts.clear()
        wall, cpu = zip(*(timed(analyst.ask, question) for question, _ in QUESTIONS), strict=True)
    pairs = zip(QUESTIONS, model.prompts, strict=True)
    shown = sum(
        bool(re.search(rf"(?m)^(- |Other metrics:.* ){name}\b", prompt))
        for (_, name), prompt in pairs
    )
    print(
        f"{label}: {fmean(map(len, model.prompts)):,.0f} characters, shown {shown} of 20; median "
        f"{median(wall):.0f} ms ({median(cpu):.0f} of CPU); the first takes {first:.0f} of CPU"
    )


def add_tables(database):
    names = ["_".join(words) for words in product(*map(str.split, PARTS[:3]))]
    with closing(sqlite3.connect(database)) as connection:
        for name in names:
            connection.execute(f"CREATE TABLE {name} AS SELECT 1 AS entry, 2 AS charge")
    return [*tea_shop.COLUMNS, *names]


def write_memory(path, tables, count):
    """Half of the entries are rules, and half verified queries."""
    entries = {"version": 1, "rule": [], "query": []}
    for table, words in islice(zip(cycle(tables), product(*map(str.split, PARTS))), count // 2):
        subject = "the {2} {3} of {0} work in the {1} district".format(*words)
        entries["rule"].append({"table": table, "text": f"Leave out {subject}."})
        question = f"How many rows of {table} bear on {subject}?"
        entries["query"].append({"question": question, "sql": f"SELECT COUNT(*) FROM {table}"})
    path.write_text(tomlkit.dumps(entries))
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--metrics", type=int, default=5000)
    count = parser.parse_args().metrics
    sql, pick = fenced("SELECT COUNT(*) FROM orders"), json.dumps({"metrics": ["revenue"]})
    with tempfile.TemporaryDirectory() as home:
        (database, small), (_, large) = (make_project(Path(home), n) for n in (0, count - 24))
        sources = [database]
        measure("No metrics, SQL", sql, sources, [], home)
        measure("24 metrics, SQL", sql, sources, [small], home)
        measure(f"{count:,} metrics, SQL", sql, sources, [large], home)
        measure(f"{count:,} metrics, pick", pick, sources, [large], home)
        sources.append(Path(home) / "warehouse.sqlite")
        tables, third = add_tables(sources[-1]), count // 3
        _, some = make_project(Path(home), third - 24)
        measure("1,006 tables, no definitions", sql, sources, [], home)
        memory = write_memory(Path(home) / "all.toml", tables, count)
        measure(f"{count:,} rules and queries", sql, sources, [], home, memory)
        memory = write_memory(Path(home) / "some.toml", tables, count - third)
        measure(f"{count:,} rules, queries and metrics", sql, sources, [some], home, memory)


if __name__ == "__main__":
    main()
