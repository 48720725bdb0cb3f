"""Spider: questions on many small databases, scored by execution match."""

from collections.abc import Iterator
from pathlib import Path

from leadline.evals.execution import spider_match
from leadline.evals.questions import Prediction, Question, Score, Suite, read_json


def _read(folder: Path, file: Path) -> Iterator[Question[str]]:
    databases = folder / ("test_database" if file.name == "test.json" else "database")
    for index, entry in enumerate(read_json(file)):
        database = databases / entry["db_id"] / f"{entry['db_id']}.sqlite"
        yield Question(str(index), entry["question"], database, entry["query"])


def _score(question: Question[str], prediction: Prediction) -> Score:
    # The test-suite download holds several variants of each database, and all must agree.
    variants = sorted(question.database.parent.glob("*.sqlite"))
    sql = prediction.sql
    matches = sql and variants and all(spider_match(path, question.gold, sql) for path in variants)
    return Score(bool(matches), sql)


SUITE = Suite("spider", ("dev.json",), _read, _score, scores_sql=True)
