"""Draws questions about real databases and made-up ones, as the model will meet them."""

import random
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from leadline.agent.compact.prompt import compact_messages
from leadline.agent.compact.reading import read_compact
from leadline.agent.loop import candidates
from leadline.agent.retrieve import briefed, outline
from leadline.analyst import Analyst
from leadline.core.model import Message
from leadline.core.tables import Table
from leadline.distill.everyday.phrases import say
from leadline.distill.everyday.world import Builder, domains, load
from leadline.distill.lessons import rehearsal
from leadline.distill.records import COMPACT, TrainingRecord
from leadline.distill.simple.follow_ups import follow_up
from leadline.distill.simple.parts import Parts
from leadline.distill.simple.questions import question
from leadline.distill.simple.subjects import Subject, subject_of
from leadline.query import ResolvedQuery
from leadline.query.trees import quoted

RECORDS_PER_DATABASE = 30
FOLLOW_UPS = 0.4
MADE_UP_EVERY = 4
"""Made-up databases have the dates and the business tables that the real ones mostly lack."""
_SAMPLE_ROWS = 200
_MOST_DRAWS = 600
_QUESTION = re.compile(r"\b(?:how|what|which|who|can)\b", re.IGNORECASE)


def simple_records(
    databases: Sequence[Path], total: int, *, home: Path, seed: int = 0
) -> Iterator[TrainingRecord]:
    def endless() -> Iterator[TrainingRecord]:
        chance = random.Random(seed)
        order = chance.sample(databases, len(databases))
        for number in range(total):
            with TemporaryDirectory() as folder:
                is_made_up = number % MADE_UP_EVERY == MADE_UP_EVERY - 1
                real = order[(number - number // MADE_UP_EVERY) % len(order)]
                path = _made_up(Path(folder), chance) if is_made_up else real
                with Analyst(path, home=Path(folder) if is_made_up else home) as analyst:
                    yield from islice(_records(analyst, path, chance), RECORDS_PER_DATABASE)

    return islice(endless(), total)


def _made_up(folder: Path, chance: random.Random) -> Path:
    world = Builder(chance.choice(list(domains().values())), chance).build()
    with closing(sqlite3.connect(folder / "world.sqlite")) as database, database:
        load(world.events.lineage(), database)
    return folder / "world.sqlite"


def _subjects(tables: Sequence[Table], path: Path) -> list[tuple[Table, Subject]]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.text_factory = lambda text: text.decode(errors="ignore")
        found = {}
        for table in tables:
            query = f"SELECT * FROM {quoted(table.name).sql()} LIMIT {_SAMPLE_ROWS}"
            found[table.id] = table, subject_of(table, database.execute(query).fetchall())
    for table, subject in found.values():
        others = {key.table for key in table.foreign_keys} & found.keys() - {table.id}
        subject.parents = [found[other][1] for other in sorted(others)]
    return [pair for pair in found.values() if pair[1].everything]


def _records(analyst: Analyst, path: Path, chance: random.Random) -> Iterator[TrainingRecord]:
    subjects = _subjects(analyst.tables(), path)
    weights = [1 + len(each.measures) + len(each.texts) / 2 for _, each in subjects]
    is_follow_up = False
    for _ in range(_MOST_DRAWS if subjects else 0):
        table, subject = chance.choices(subjects, weights)[0]
        with suppress(IndexError):
            parts = Parts(subject, chance)
            last, drawn = follow_up(parts) if is_follow_up else ("", question(parts))
            text = _as_typed(say(drawn.words, chance), chance)
            if record := _record(analyst, table, text, drawn.sql, last):
                is_follow_up = chance.random() < FOLLOW_UPS
                yield record


def _as_typed(text: str, chance: random.Random) -> str:
    text = (text[0].upper() if chance.random() < 0.7 else text[0].lower()) + text[1:]
    text = re.sub(r"(?<=[\w,:] )(?:How|What|Which|Show|Only|Just|List|Count)\b", _lower, text)
    return text + chance.choice(["?", "?", ""] if _QUESTION.search(text) else [".", "", "", "?"])


def _lower(word: re.Match[str]) -> str:
    return word[0].lower()


def _record(
    analyst: Analyst, table: Table, text: str, reply: str, last: str
) -> TrainingRecord | None:
    with rehearsal(analyst, text, compact=True) as inquiry:
        found = candidates(inquiry)
        own = [inquiry.gateway.table(table.id)]
        tables = {each.id: each for each in ([*own, *found] if last else [*found, *own])}
        shown = briefed(inquiry, text, outline(inquiry, text, list(tables.values())))
    read = read_compact(last, shown)
    query = ResolvedQuery.parse(read, "sqlite", list(tables.values())) if last else None
    if last and not query:
        return None
    prompt = compact_messages(text, shown, today=inquiry.today, last=query)
    return TrainingRecord(COMPACT, (*prompt, Message("assistant", reply)))
