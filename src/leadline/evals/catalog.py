"""Scores table search on a catalog export and its questions."""

import hashlib
import json
import random
import re
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from leadline.catalog import Catalog
from leadline.core.errors import BadInput
from leadline.core.progress import Progress
from leadline.sources.export import CatalogExport

# The benchmark's own definition, which must not follow changes to the ranker's.
_SHARD_DATE = re.compile(
    r"(?<!\d)(1[7-9]|20)\d\d(_?(0[1-9]|1[0-2])(_?[0-3]\d)?|_?q[1-4])?(?!\d)", re.IGNORECASE
)
_EXPORTS = ("tables.jsonl", "tables.jsonl.xz")
_LAYOUT = "The folder needs tables.jsonl or tables.jsonl.xz, and questions.jsonl."

Finder = Callable[[str, str | None], Sequence[str]]
"""Returns table ids for a question, within a database if one is given."""


@dataclass(frozen=True, slots=True)
class CatalogQuestion:
    text: str
    group: str
    database: str
    gold: frozenset[str]
    """The families of the tables that it needs."""
    held_out: bool
    """Whether it is in the half on which the ranking was not tuned."""


def evaluate_catalog(
    folder: Path,
    *,
    limit: int | None,
    k: int = 7,
    embeddings: bool,
    home: Path,
    progress: Progress,
) -> dict[str, object]:
    """`correct` counts the questions whose tables were all found in the whole catalog."""
    questions = read_questions(folder, limit)
    source = CatalogExport(export_in(folder), name="tables")
    with closing(Catalog([source], home=home, progress=progress, embeddings=embeddings)) as catalog:
        tables = catalog.refresh(embed=embeddings).tables
        seconds = []

        def find(question: str, database: str | None) -> list[str]:
            started = time.perf_counter()
            hits = catalog.search(question, k=k, database=database)
            if database is None:
                seconds.append(time.perf_counter() - started)
            advance(1)
            return [hit.table.id for hit in hits]

        with progress.task("Searching", 2 * len(questions)) as advance:
            pooled = recalls(find, questions, scoped=False)
            scoped = recalls(find, questions, scoped=True)
    return {
        "total": len(questions),
        "correct": pooled.count(1),
        "k": k,
        "tables": tables,
        "pooled": summarise(questions, pooled, k),
        "scoped": summarise(questions, scoped, k),
        "p50_ms": round(1000 * median(seconds), 1),
    }


def export_in(folder: Path) -> Path:
    for name in _EXPORTS:
        if (folder / name).is_file():
            return folder / name
    raise BadInput(f"{folder} holds no catalog export.", remedy=_LAYOUT)


def read_questions(folder: Path, limit: int | None = None) -> list[CatalogQuestion]:
    """Read the questions, or a fixed sample of `limit` that is spread evenly over the sets."""
    path = folder / "questions.jsonl"
    try:
        records = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        databases: dict[str, set[str]] = {}
        for record in records:
            databases.setdefault(record["set"], set()).add(record["database"])
        questions = [
            CatalogQuestion(
                text=str(record["question"]),
                group=str(record["set"]),
                database=record["database"],
                gold=_families(record["gold_tables"]),
                # A set with a single database can only be split by question.
                held_out=bool(
                    at % 2 if len(databases[record["set"]]) == 1 else _half(record["database"])
                ),
            )
            for at, record in enumerate(records)
            if record["gold_tables"]
        ]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        problem = f"a question lacks the field {error}" if isinstance(error, KeyError) else error
        raise BadInput(
            f"{path} cannot be read: {problem}.",
            remedy="Each of its lines must be a JSON object with `question`, `set`, `database` "
            "and `gold_tables`, a list of ids.",
        ) from error
    if not (chosen := questions if limit is None else _sample(questions, limit)):
        raise BadInput(f"No question of {path} is left to ask.", remedy="Check it, and --limit.")
    return chosen


def _families(gold_tables: object) -> frozenset[str]:
    if not isinstance(gold_tables, list):
        raise TypeError(f"{gold_tables!r} is not a list")
    return frozenset(map(shard_family, gold_tables))


def shard_family(table_id: str) -> str:
    schema, _, name = table_id.casefold().rpartition(".")
    return f"{schema}.{_SHARD_DATE.sub('#', name)}"


def recalls(find: Finder, questions: Iterable[CatalogQuestion], *, scoped: bool) -> list[float]:
    """Return the share of each question's tables that is found."""
    return [
        len(
            each.gold.intersection(
                map(shard_family, find(each.text, each.database if scoped else None))
            )
        )
        / len(each.gold)
        for each in questions
    ]


def summarise(
    questions: Sequence[CatalogQuestion], found: Sequence[float], k: int
) -> dict[str, dict[str, float | None]]:
    """Give recall and completeness in percent for each set, and their unweighted mean."""
    summary: dict[str, dict[str, float | None]] = {}
    for group in dict.fromkeys(question.group for question in questions):
        pairs = [pair for pair in zip(questions, found, strict=True) if pair[0].group == group]
        summary[group] = {
            "recall": _mean(100 * share for _, share in pairs),
            "complete": _mean(100 * (share == 1) for each, share in pairs if len(each.gold) <= k),
            "recall_held_out": _mean(100 * share for each, share in pairs if each.held_out),
            "recall_tuned_on": _mean(100 * share for each, share in pairs if not each.held_out),
        }
    sets = list(summary.values())
    return summary | {"mean": {name: _mean(each[name] for each in sets) for name in sets[0]}}


def _mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return round(fmean(present), 1) if present else None


def _half(database: str) -> int:
    return hashlib.sha256(database.encode()).digest()[0] % 2


def _sample(questions: list[CatalogQuestion], limit: int) -> list[CatalogQuestion]:
    drawn: dict[str, int] = {}
    turns = []
    for question in random.Random(0).sample(questions, len(questions)):
        drawn[question.group] = drawn.get(question.group, 0) + 1
        turns.append((drawn[question.group], question.group, question))
    return [
        question for _, _, question in sorted(turns, key=lambda turn: turn[:2])[: max(limit, 0)]
    ]
