"""Described tables without rows, and seeded warehouses full of lookalikes."""

import random
from dataclasses import replace

from leadline.core.source import Source
from leadline.core.tables import Column, ForeignKey, Table

SUBJECTS = """orders customers invoices payments shipments refunds subscriptions tickets sessions
campaigns products suppliers contracts employees visits claims loans deposits bookings flights
patients devices leads quotes reviews coupons warehouses policies trades lessons""".split()  # noqa: SIM905
MEASURES = ["revenue", "margin", "duration", "weight", "score", "balance", "discount", "volume"]


class Described(Source):
    """A source that only describes tables, and counts how often it is read."""

    dialect = "duckdb"

    def __init__(self, tables, name="shop", location="described://shop"):
        self.name, self.location = name, location
        self.version = self.reads = 0
        self.replace(tables)

    def replace(self, tables):
        self.held = [replace(each, source=self.name) for each in tables]
        self.version += 1

    def fingerprint(self):
        return str(self.version)

    def tables(self):
        self.reads += 1
        yield from self.held

    def run(self, query, deadline):
        raise AssertionError("The catalog must never query a source.")


def table(id, columns="id", *, keys=(), **facts):
    """`columns` are separated by spaces; `keys` maps a column to the table whose `id` it holds."""
    return Table(
        id=id,
        columns=tuple(Column(name) for name in columns.split()),
        foreign_keys=tuple(ForeignKey((name,), to, ("id",)) for name, to in dict(keys).items()),
        **facts,
    )


def filler(count):
    return [table(f"sensor_{number}_x", "id reading unit") for number in range(count)]


def lookalike_warehouse(seed):
    """Return tables, and cases of a question with the id of the table in use."""
    rng = random.Random(seed)
    tables, cases = [], []
    for subject in SUBJECTS:
        measure = rng.choice(MEASURES)
        columns = f"{subject[:-1]}_id {measure} region created_at"
        in_use, others = _lookalikes(rng, subject, columns)
        tables += [in_use, *others]
        question = rng.choice(
            [
                f"What is the total {measure} of {subject} by region?",
                f"How many {subject} were created last month?",
                f"Show the {subject} with the highest {measure}",
            ]
        )
        cases.append((question, in_use.id))
    rng.shuffle(tables)
    return tables, cases


def _lookalikes(rng, subject, columns):
    """Either of two versions may be in use, and only one sign shows which."""
    plain = rng.choice([f"fct_{subject}", f"dim_{subject}", subject])
    names = rng.sample([plain, f"{plain}_{rng.choice(['v2', 'v3', 'new'])}"], 2)
    fresh = {"row_estimate": 1000, "updated": "2025-06-01T00:00:00"}
    in_use, rival = (table(f"marts.{name}", columns, **fresh) for name in names)
    others = []
    match rng.choice(["lineage", "description", "empty", "stale"]):
        case "lineage":
            others.append(table(f"bi.board_{rng.randrange(10**6)}_x", "n", upstream=(in_use.id,)))
        case "description":
            rival = replace(rival, description=f"DEPRECATED: do not read {subject} from here.")
        case "empty":
            rival = replace(rival, row_estimate=0)
        case "stale":
            rival = replace(rival, updated="2023-02-01T00:00:00")
    copies = [
        f"marts.{plain}_deprecated",
        f"marts.{plain}_backup_20240101",
        f"marts.tmp_{plain}",
        f"marts.{plain}_old",
        f"staging.stg_{plain}",
        f"raw.{subject}",
    ]
    others += [table(id, columns, **fresh) for id in rng.sample(copies, rng.randint(1, 4))]
    return in_use, [rival, *others]
