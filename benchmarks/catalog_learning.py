"""What `leadline learn` adds to pooled recall@7, by words alone.

    python -m benchmarks.catalog_learning DATA --home HOME [--limit 400]

DATA holds the folders `catalog`, `spider` and `bird`. Half of each database's distinct gold queries
are learnt, as SQL without their questions, and questions of the other half are asked. The other
sets have no history, and show what the tables in use cost those that are not.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from leadline.catalog.history_signals import HISTORY_WEIGHTS
from leadline.core.hooks import PastQuery
from leadline.evals.catalog import export_in, read_questions, recalls
from leadline.gateway.runtime import Runtime, Settings
from leadline.knowledge.learning import learn
from leadline.query.trees import quoted, table_at
from leadline.sources.export import CatalogExport

GOLD = {
    "spider": (("spider/dev.json", "spider/train_spider.json"), "query"),
    "bird": (("bird/dev.json", "bird/train_sample/train.json"), "SQL"),
}
OTHERS = ("spider2", "beaver", "kaggledbqa")


def split(data, questions, limit):
    """Return the queries to learn, and the questions to ask, by set."""
    log, asked = [], {}
    for group, (files, key) in GOLD.items():
        records = [each for name in files for each in json.loads((data / name).read_bytes())]
        gold = {" ".join(each["question"].split()): " ".join(each[key].split()) for each in records}
        databases = defaultdict(lambda: defaultdict(list))
        for question in questions:
            if question.group == group and (sql := gold.get(" ".join(question.text.split()))):
                databases[question.database][sql.casefold().rstrip("; ")].append((sql, question))
        held = []
        for database, queries in databases.items():
            order = random.Random(0).sample(list(queries.values()), len(queries))
            log += [PastQuery(same[0][0], database=database) for same in order[::2]]
            held += [same[0][1] for same in order[1::2]]
        asked[group] = sample(held, limit)
    asked["others"] = sample([each for each in questions if each.group in OTHERS], limit // 2)
    return log, asked


def sample(questions, limit):
    return random.Random(0).sample(questions, min(limit, len(questions)))


def invented(source, log):
    """Give every other database as many queries as these have, of a few favourite tables."""
    chance, known, tables = random.Random(0), {each.database for each in log}, defaultdict(list)
    for table in source.tables():
        if table.path[0] not in known and table.columns:
            tables[table.path[0]].append(replace(table, columns=table.columns[:30]))
    for held in tables.values():
        favourites = chance.sample(held, min(8, len(held)))
        for table in chance.choices(favourites, k=len(log) // len(known)):
            columns = chance.sample(table.column_names, min(3, len(table.columns)))
            names = ", ".join(quoted(name).sql() for name in columns)
            yield PastQuery(f"SELECT {names} FROM {table_at(list(map(quoted, table.path))).sql()}")


def report(title, runtime, asked):
    def find(question, database):
        return [hit.table.id for hit in runtime.search(question, k=7)]

    started = time.process_time()
    found = {name: 100 * fmean(recalls(find, each, scoped=False)) for name, each in asked.items()}
    cpu_ms = 1000 * (time.process_time() - started) / sum(map(len, asked.values()))
    cells = "  ".join(f"{name} {recall:.1f}" for name, recall in found.items())
    print(
        f"{title:34}{cells}  mean of two {fmean(map(found.get, GOLD)):.1f}  ({cpu_ms:.0f} CPU ms)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--limit", type=int, default=2_000)
    arguments = parser.parse_args()
    folder = arguments.data / "catalog"
    log, asked = split(arguments.data, read_questions(folder), arguments.limit)
    print(f"{len(log)} queries;", {name: len(each) for name, each in asked.items()})
    source = CatalogExport(export_in(folder), name="tables")
    with (
        patch("leadline.catalog.encoder.enabled", return_value=False),
        Runtime.open(source, Settings(home=arguments.home)) as runtime,
    ):
        store = runtime.catalog.learned[source.name]
        store.forget()
        report("no history", runtime, asked)
        print(f"learnt from {learn(runtime, log).queries}")
        report("history", runtime, asked)
        popularity = dict.fromkeys(HISTORY_WEIGHTS, 0) | {"in_use": 8}
        with patch.dict(HISTORY_WEIGHTS, popularity):
            report("popularity alone", runtime, asked)
        print(f"learnt from {learn(runtime, invented(source, log)).queries} invented")
        report("history for every database", runtime, asked)
        with patch.dict(HISTORY_WEIGHTS, popularity):
            report("the same, popularity alone", runtime, asked)
        store.forget()


if __name__ == "__main__":
    main()
