"""Recall of English tables for questions in other languages.

    python -m benchmarks.catalog_languages DATA [--limit 200]

DATA holds `spider` and `spider_multilingual`. The tables of all of Spider's development databases
form one catalog, and each language asks the same questions, with and without embeddings.
"""

import argparse
import json
import random
from contextlib import closing
from pathlib import Path
from statistics import fmean

from sqlglot import exp, parse_one

from leadline.catalog import Catalog
from leadline.core.tables import Column, Table
from tests.support.catalogs import Described


def tables_of(schemas, databases):
    for schema in (schema for schema in schemas if schema["db_id"] in databases):
        for number, name in enumerate(schema["table_names_original"]):
            columns = (Column(c) for owner, c in schema["column_names_original"] if owner == number)
            yield Table(f"{schema['db_id']}.{name}", tuple(columns))


def recall(catalog, record):
    read = parse_one(record["query"], dialect="sqlite").find_all(exp.Table)
    gold = {f"{record['db_id']}.{table.name}".lower() for table in read}
    found = {hit.table.id.lower() for hit in catalog.search(record["question"])}
    return len(gold & found) / len(gold)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--limit", type=int, default=200)
    arguments = parser.parse_args()
    english = json.loads((arguments.data / "spider" / "dev.json").read_bytes())
    languages = {"en": dict(enumerate(english))}
    for path in sorted((arguments.data / "spider_multilingual").glob("dev_*.json")):
        languages[path.stem[4:]] = {
            each["dev_index"]: each for each in json.loads(path.read_bytes())
        }
    shared = sorted(set.intersection(*map(set, languages.values())))
    asked = random.Random(0).sample(shared, min(arguments.limit, len(shared)))
    schemas = json.loads((arguments.data / "spider" / "tables.json").read_bytes())
    source = Described(tables_of(schemas, {each["db_id"] for each in english}), location="")
    print(f"recall@7 of {len(asked)} questions among {len(source.held)} tables")
    for embeddings in (False, True):
        with closing(Catalog([source], home=Path(), embeddings=embeddings)) as catalog:
            catalog.refresh(embed=embeddings)
            cells = (
                f"{language} {100 * fmean(recall(catalog, records[at]) for at in asked):.1f}"
                for language, records in languages.items()
            )
            print("hybrid " if embeddings else "lexical", "  ".join(cells), flush=True)


if __name__ == "__main__":
    main()
