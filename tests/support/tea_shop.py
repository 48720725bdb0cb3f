"""The tables behind the metrics in `tests/metrics/project`."""

import random
from datetime import date, datetime, timedelta
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "metrics" / "project"
COLUMNS = {
    "countries": "code VARCHAR(2), region VARCHAR(9)",
    "customers": "customer_id INT, country_code VARCHAR(2), joined_on DATE, segment VARCHAR(9), "
    "email VARCHAR(40)",
    "orders": "order_id INT, buyer INT, ordered_at TIMESTAMP, status VARCHAR(9), "
    "channel VARCHAR(9), subtotal INT, tax INT, cost INT",
    "refunds": "refund_id INT, sale INT, refunded_on DATE, reason VARCHAR(9), amount INT",
    "stock": "counted_on DATE, warehouse VARCHAR(9), units INT",
    "calendar": "date_day DATE",
}


def _rows():
    draw = random.Random(7)
    days = [date(2024, 1, 1) + timedelta(n) for n in range(731)]
    countries = [("DE", "Europe"), ("FR", "Europe"), ("JP", "Asia"), ("US", "America")]
    segments = ["consumer", "consumer", "business"]
    customers = [
        (
            n,
            draw.choice(countries)[0],
            draw.choice(days[:400]),
            draw.choice(segments),
            f"c{n}@x.test",
        )
        for n in range(40)
    ]
    orders = []
    for n in range(400):
        day, subtotal = draw.choice(days[:500]), draw.randrange(5, 200)
        moment = datetime(day.year, day.month, day.day, draw.randrange(24))
        status = draw.choice(["delivered"] * 4 + ["pending", "cancelled"])
        channel = draw.choice(["web", "web", "app", "store", None])
        amounts = subtotal, subtotal // 5, subtotal // draw.randrange(2, 5)
        orders.append((n, draw.randrange(40), moment, status, channel, *amounts))
    refunds = [
        (n, sold[0], sold[2].date() + timedelta(9), draw.choice(["late", "damaged"]), sold[5] // 2)
        for n, sold in enumerate(draw.sample(orders, 50))
    ]
    stock = [(day, at, draw.randrange(900)) for day in days[:500:10] for at in ("north", "south")]
    tables = countries, customers, orders, refunds, stock, [(day,) for day in days]
    return dict(zip(COLUMNS, tables, strict=True))


ROWS = _rows()


def script(prefix="", without=()):
    """Return SQL that makes the tables on any engine."""

    def literal(value):
        return "NULL" if value is None else str(value) if isinstance(value, int) else f"'{value}'"

    statements = []
    for name in COLUMNS.keys() - set(without):
        rows = ", ".join(f"({', '.join(map(literal, row))})" for row in ROWS[name])
        statements.append(f"CREATE TABLE {prefix}{name} ({COLUMNS[name]})")
        statements.append(f"INSERT INTO {prefix}{name} VALUES {rows}")
    return ";\n".join(statements)
