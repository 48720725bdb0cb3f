"""Draws questions about made-up worlds, and keeps those whose answers run and find rows."""

import random
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import count, islice

from leadline.agent.compact.prompt import compact_messages
from leadline.agent.compact.reading import read_compact
from leadline.core.briefing import ShownColumn, ShownTable
from leadline.core.matching import link_values
from leadline.core.model import Message
from leadline.core.tables import Table
from leadline.distill.everyday.business import Asker
from leadline.distill.everyday.ledger import LedgerAsker
from leadline.distill.everyday.phrases import Part, say
from leadline.distill.everyday.world import TODAY, Builder, Entity, domains, load
from leadline.distill.records import COMPACT, TrainingRecord

QUESTIONS_PER_WORLD = 10
LEDGER_EVERY = 8
MOST_DRAWS = 200
EXAMPLES = 3


def everyday_records(total: int, seed: int = 0) -> Iterator[TrainingRecord]:
    worlds = (_world_records(number, random.Random(f"{seed}/{number}")) for number in count())
    return islice((record for records in worlds for record in records), total)


def _world_records(number: int, chance: random.Random) -> list[TrainingRecord]:
    ask: Callable[[], Part]
    is_ledger = number % LEDGER_EVERY == LEDGER_EVERY - 1
    if is_ledger:
        keeper = LedgerAsker(chance)
        entities, ask = keeper.entities(), keeper.ask
    else:
        known = list(domains().values())
        # Sheets come up twice as often, since most people's data is one.
        known += [domain for domain in known if domain[0].get("flat")]
        world = Builder(known[number % len(known)], chance).build()
        entities, ask = world.events.lineage(), Asker(world, chance).ask
    # Under a policy that releases no cells, the model must manage without values.
    shows_values = is_ledger or chance.random() < 0.92
    records: dict[str, TrainingRecord] = {}
    with closing(sqlite3.connect(":memory:")) as database:
        tables = load(entities, database)
        for _ in range(MOST_DRAWS):
            with suppress(IndexError):
                drawn = ask()
                question = say(drawn.words, chance)
                if chance.random() < 0.85:
                    question = question[0].upper() + question[1:]
                shown = _show(question, tables, entities, shows_values=shows_values)
                if _finds_rows(database, read_compact(drawn.sql, shown, today=TODAY)):
                    prompt = compact_messages(question, shown, today=TODAY)
                    records[drawn.sql] = TrainingRecord(
                        COMPACT, (*prompt, Message("assistant", drawn.sql))
                    )
            if len(records) == QUESTIONS_PER_WORLD:
                break
    return list(records.values())


def _finds_rows(database: sqlite3.Connection, sql: str) -> bool:
    return any(any(row) for row in database.execute(sql))


def _show(
    question: str, tables: Sequence[Table], entities: Sequence[Entity], *, shows_values: bool
) -> list[ShownTable]:
    shown = []
    for table, entity in zip(tables, entities, strict=True):
        columns = []
        for column, field in zip(table.columns, entity.fields, strict=True):
            is_shown = shows_values and column.type == "TEXT"
            counts = Counter(filter(None, field.values if is_shown else ()))
            values = [value for value, _ in counts.most_common()]
            matches = tuple(link_values(question, values))
            partial = not 0 < len(values) <= EXAMPLES
            columns.append(ShownColumn(column, tuple(values[:EXAMPLES]), matches, partial))
        shown.append(ShownTable(table, table.path, tuple(columns)))
    return shown
