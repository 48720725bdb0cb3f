"""Generated one-table questions and two-turn conversations on Spider's databases.

    python -m benchmarks.simple_questions SPIDER_FOLDER [--model tiny] [--seed N] [--questions 200]
        [--conversations 50] [--records FILE] [--practice [DATABASE ...]]

The targets are 95% of questions stated and right, at most 1% stated wrongly, and 90% of second
turns stated and right. They are measured on Spider dev's databases, in the wordings of
simple/final.toml. Develop with --practice, which uses training databases and other wordings.

An answer is right when some of its columns hold exactly the expected rows, in order for a top N.
Any further column must be one of the table's own, or the measure that ranks the rows.
"""

import argparse
import json
import math
import sqlite3
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from benchmarks.everyday import columns_holding
from benchmarks.simple.cases import CONVERSATION_KINDS, QUESTION_KINDS, Case, Database, draw_cases
from benchmarks.simple.queries import Query
from benchmarks.simple.tables import read_tables
from leadline import Analyst, Answer
from leadline.evals.questions import read_json
from leadline.models import open_model

OUTCOMES = ("stated right", "stated wrong", "unsure right", "unsure wrong", "no answer")


def database_path(spider: Path, name: str) -> Path:
    return spider.resolve() / "database" / name / f"{name}.sqlite"


def generate(options: argparse.Namespace, stack: ExitStack) -> list[Case]:
    """Draw the cases, grouped by database. Their connections close with the stack."""
    is_final = options.practice is None
    split = options.spider / ("dev.json" if is_final else "train_spider.json")
    if not split.is_file():
        raise SystemExit(f"There is no {split}. Give the folder of Spider's download.")
    names = sorted({entry["db_id"] for entry in read_json(split)})
    if unknown := set(options.practice or ()).difference(names):
        raise SystemExit(f"{min(unknown)} is no training database. Name one from {split}.")
    schemas = {entry["db_id"]: entry for entry in read_json(options.spider / "tables.json")}

    @cache
    def open_database(name: str) -> Database:
        address = f"{database_path(options.spider, name).as_uri()}?mode=ro"
        connection = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        connection.text_factory = partial(bytes.decode, errors="replace")
        return Database(name, connection, read_tables(connection, schemas[name]))

    cases = draw_cases(
        options.practice or names,
        open_database,
        "final" if is_final else "practice",
        options.seed,
        options.questions,
        options.conversations,
    )
    return sorted(cases, key=lambda case: case.database.name)


def is_right(answer: Answer, query: Query, database: sqlite3.Connection) -> bool:
    ordered = bool(query.limit)
    foreign = {
        index
        for index, name in enumerate(answer.columns)
        if name.casefold() not in query.table.column_names
    }
    return any(
        foreign.issubset(columns)
        for with_ranked in {False, ordered}
        for columns in columns_holding(
            answer.rows,
            query.rows(database, with_ranked=with_ranked),
            close=partial(math.isclose, rel_tol=1e-6),
            ordered=ordered,
        )
    )


def outcome(answer: Answer, query: Query, database: sqlite3.Connection) -> str:
    verdict = "right" if is_right(answer, query, database) else "wrong"
    if answer.status == "answered":
        return f"stated {verdict}"
    has_guess = answer.status == "needs_clarification" and answer.step
    return f"unsure {verdict}" if has_guess else "no answer"


def ask(analyst: Analyst, case: Case) -> Iterator[dict]:
    """Yield a record of each turn's answer."""
    conversation, earlier = analyst.conversation(), []
    for number, turn in enumerate(case.turns, 1):
        if earlier and case.edit:
            earlier.append(case.edit.sql())
            edited = conversation.sql(earlier[-1])
            if edited.status != "answered":
                raise SystemExit(f"The edited query {earlier[-1]} did not run. {edited.text}")
        started = time.perf_counter()
        answer = conversation.ask(turn.text)
        seconds = time.perf_counter() - started
        yield {
            "database": case.database.name,
            "kind": case.kind,
            "turn": number,
            "earlier": earlier,
            "question": turn.text,
            "gold": turn.query.sql(),
            "outcome": outcome(answer, turn.query, case.database.connection),
            "status": answer.status,
            "sql": answer.sql,
            "text": answer.text,
            "options": answer.options,
            "rows": answer.rows[:50],
            "seconds": round(seconds, 3),
        }
        earlier = [turn.text]


def print_miss(record: dict) -> None:
    asked = " -> ".join([*record["earlier"], record["question"]])
    print(f"{record['outcome'].upper()} ({record['database']}, {record['kind']}) {asked}")
    print(f"    gave   {' '.join((record['sql'] or record['text']).split())}")
    print(f"    wanted {record['gold']}", flush=True)


def print_table(title: str, kinds: tuple[str, ...], turn: int, records: list[dict]) -> None:
    records = [each for each in records if each["kind"] in kinds and each["turn"] == turn]
    if not records:
        return
    print(f"\n{title:18}{'asked':>6}", *(f"{name:>13}" for name in (*OUTCOMES, "median s")))
    for kind in (*kinds, "all"):
        if chosen := [each for each in records if kind in (each["kind"], "all")]:
            counts = Counter(each["outcome"] for each in chosen)
            median = statistics.median(each["seconds"] for each in chosen)
            cells = (f"{counts[name]:13}" for name in OUTCOMES)
            print(f"{kind:18}{len(chosen):6}", *cells, f"{median:13.1f}")
    print(f"{'':24}", *(f"{counts[name] / len(records):13.1%}" for name in OUTCOMES))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("spider", type=Path)
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--questions", type=int, default=200)
    parser.add_argument("--conversations", type=int, default=50)
    parser.add_argument("--records", type=Path, metavar="FILE")
    parser.add_argument("--practice", nargs="*", metavar="DATABASE")
    options = parser.parse_args()
    records = []
    with ExitStack() as stack:
        cases = generate(options, stack)
        if lacking := options.questions + options.conversations - len(cases):
            print(f"These databases give {lacking} fewer cases than asked for.")
        file = options.records and stack.enter_context(options.records.open("w", encoding="utf-8"))
        home = stack.enter_context(tempfile.TemporaryDirectory())
        model = stack.enter_context(closing(open_model(options.model)))
        for name, group in groupby(cases, lambda case: case.database.name):
            with Analyst(database_path(options.spider, name), model, home=home) as analyst:
                for record in (record for case in group for record in ask(analyst, case)):
                    records.append(record)
                    if record["outcome"] != "stated right":
                        print_miss(record)
                    if file:
                        print(json.dumps(record, default=str), file=file, flush=True)
    print_table("Questions", QUESTION_KINDS, 1, records)
    print_table("First turns", CONVERSATION_KINDS, 1, records)
    print_table("Second turns", CONVERSATION_KINDS, 2, records)


if __name__ == "__main__":
    main()
