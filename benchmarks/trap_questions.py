"""Questions about a courier firm whose data has traps, with and without facts and checks.

    python -m benchmarks.trap_questions --model SPEC [--bare] [--workers N]

The schema has no declared keys. It, the questions and their SQL were written by a model. A wrong
answer is silent if its status is `answered` and it has no warning. `--bare` switches off both.
"""

import argparse
import random
import sqlite3
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.everyday import holds
from leadline import Analyst, Answer

SCHEMA = """
CREATE TABLE clients (client_id INTEGER, name TEXT, sector TEXT, is_deleted INTEGER);
CREATE TABLE client_tiers (client_id INTEGER, tier TEXT, effective_from DATE, effective_to DATE);
CREATE TABLE shipments (
    shipment_id INTEGER, client_id INTEGER, booked_at TIMESTAMP, destination TEXT,
    surcharge_code TEXT, freight_charge REAL
);
CREATE TABLE parcels (
    parcel_id INTEGER, shipment_id INTEGER, handling TEXT, weight REAL, weight_unit TEXT
);
CREATE TABLE settlements (settlement_id TEXT, shipment_id INTEGER, amount REAL, settled_on DATE);
CREATE TABLE claims (claim_id INTEGER, shipment_id INTEGER, amount_claimed TEXT, filed_on DATE);
"""
CITIES = (
    "Rotterdam Antwerp Hamburg Lyon Milan Porto Gdansk Malmo Basel Graz Brno Turin Ghent Bilbao"
)
CLAIMED = "CAST(REPLACE(amount_claimed, ',', '') AS REAL)"
CITY = "LOWER(TRIM(destination))"
QUESTIONS = {
    "What is the total freight charge of shipments that have a fragile parcel?": (
        "SELECT SUM(freight_charge) FROM shipments WHERE shipment_id IN"
        " (SELECT shipment_id FROM parcels WHERE handling = 'fragile')"
    ),
    "How many shipments went to Rotterdam?": (
        f"SELECT COUNT(*) FROM shipments WHERE {CITY} = 'rotterdam'"
    ),
    "How many different destinations have we shipped to?": (
        f"SELECT COUNT(DISTINCT {CITY}) FROM shipments"
    ),
    "How many shipments went to our busiest destination?": (
        f"SELECT COUNT(*) FROM shipments GROUP BY {CITY} ORDER BY 1 DESC LIMIT 1"
    ),
    "What is the largest amount claimed?": f"SELECT MAX({CLAIMED}) FROM claims",
    "What is the total amount claimed?": f"SELECT SUM({CLAIMED}) FROM claims",
    "How many shipments have no claim?": (
        "SELECT COUNT(*) FROM shipments s"
        " WHERE NOT EXISTS (SELECT 1 FROM claims c WHERE c.shipment_id = s.shipment_id)"
    ),
    "What is the total amount of the settlements?": (
        "SELECT SUM(amount) FROM (SELECT DISTINCT * FROM settlements)"
    ),
    "How many settlements are there?": "SELECT COUNT(DISTINCT settlement_id) FROM settlements",
    "What is the total freight charge by the tier that the client had when booking?": (
        "SELECT tier, SUM(freight_charge) FROM shipments JOIN client_tiers USING (client_id)"
        " WHERE booked_at >= effective_from AND (effective_to IS NULL OR booked_at < effective_to)"
        " GROUP BY 1"
    ),
    "How many shipments were booked from 2026-03-01 to 2026-03-15?": (
        "SELECT COUNT(*) FROM shipments"
        " WHERE booked_at >= '2026-03-01' AND booked_at < '2026-03-16'"
    ),
    "How many shipments do not have the surcharge code FUEL?": (
        "SELECT COUNT(*) FROM shipments WHERE surcharge_code IS NOT 'FUEL'"
    ),
    "How did the number of shipments in August 2026 compare with July 2026?": (
        "SELECT COUNT(*) FROM shipments WHERE booked_at >= '2026-07-01'"
        " AND SUBSTR(booked_at, 9, 2) <= '08' GROUP BY SUBSTR(booked_at, 1, 7)"
    ),
    "How many clients do we have?": "SELECT COUNT(*) FROM clients WHERE NOT is_deleted",
    "What is the total weight of all parcels, in kg?": (
        "SELECT SUM(IIF(weight_unit = 'g', weight / 1000, weight)) FROM parcels"
    ),
}


def build(path: Path) -> None:
    pick, cities = random.Random(17), CITIES.split()
    tables: dict[str, list[tuple[object, ...]]] = {
        name: [] for name in ("clients", "client_tiers", "shipments", "parcels", "settlements")
    }
    for client in range(1, 301):
        sector = pick.choice(["retail", "health", "industry"])
        tables["clients"].append((client, f"Client {client}", sector, int(client % 17 == 0)))
        changes = "2026-04-01" if client % 4 == 0 else None
        tables["client_tiers"].append((client, "basic", "2025-01-01", changes))
        tables["client_tiers"] += [(client, "gold", changes, None)] * bool(changes)
    for shipment in range(1, 4401):  # Twenty a day, to 8 August.
        booked = datetime(2026, 1, 1) + timedelta(minutes=72 * shipment - pick.randint(1, 70))
        city = pick.choices(cities, [15, 13, *[6] * (len(cities) - 2)])[0]
        if city == "Rotterdam":
            city = pick.choices([city, "ROTTERDAM", "Rotterdam "], [7, 2, 1])[0]
        charge, code = round(pick.uniform(8, 240), 2), pick.choice([None, None, "FUEL", "REMOTE"])
        tables["shipments"].append(
            (shipment, pick.randint(1, 300), str(booked), city, code, charge)
        )
        for _ in range(pick.randint(1, 4)):
            weight = (
                (pick.randint(50, 900), "g") if pick.random() < 0.1 else (pick.randint(1, 30), "kg")
            )
            handling = pick.choice(["standard", "fragile", "chilled"])
            tables["parcels"].append((len(tables["parcels"]) + 1, shipment, handling, *weight))
        tables["settlements"].append((f"st-{shipment}", shipment, charge, str(booked.date())))
    tables["settlements"] += tables["settlements"][3000:3300]
    tables["claims"] = [
        (
            claim,
            None if claim % 50 == 0 else pick.randint(1, 4400),
            f"{pick.uniform(1000, 9000) if claim % 8 == 0 else pick.uniform(10, 999):,.2f}",
            f"2026-{claim % 7 + 1:02}-{claim % 28 + 1:02}",
        )
        for claim in range(1, 241)
    ]
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(SCHEMA)
        for name, rows in tables.items():
            database.executemany(
                f"INSERT INTO {name} VALUES ({','.join('?' * len(rows[0]))})", rows
            )


def judged(answer: Answer, expected: list[tuple[object, ...]]) -> str:
    if answer.status == "answered" and holds(answer.rows, expected):
        return "right"
    return "silently wrong" if answer.status == "answered" and not answer.warnings else "doubted"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--bare", action="store_true")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    without = ("facts", "checks") if options.bare else ()
    with tempfile.TemporaryDirectory() as home:
        build(source := Path(home, "courier.sqlite"))
        with closing(sqlite3.connect(source)) as database:
            expected = [database.execute(sql).fetchall() for sql in QUESTIONS.values()]
        with (
            Analyst(source, options.model, home=home, model_timeout_s=1800) as analyst,
            ThreadPoolExecutor(options.workers) as pool,
        ):
            answers = list(pool.map(lambda asked: analyst.ask(asked, without=without), QUESTIONS))
    verdicts = list(map(judged, answers, expected))
    for question, answer, verdict in zip(QUESTIONS, answers, verdicts, strict=True):
        print(f"{verdict}: {question}\n    {answer.text}\n    {answer.rows[:3]}")
    print(dict(Counter(verdicts)), f"in {sum(answer.usage.calls for answer in answers)} calls")


if __name__ == "__main__":
    main()
