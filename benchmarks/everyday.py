"""Twenty everyday questions about Chinook and a sales CSV, with seconds and memory a question.

    python benchmarks/everyday.py CHINOOK.sqlite [--model tiny]

The questions and their SQL were written by a model, before any was put to Leadline. An answer is
right when some of its columns hold exactly the expected rows, to two decimal places.
"""

import argparse
import csv
import random
import resource
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import date, timedelta
from itertools import chain, permutations
from numbers import Number
from pathlib import Path

from leadline import Analyst
from leadline.models import open_model

CHINOOK = {
    "How many customers are from Brazil?": "SELECT COUNT(*) FROM Customer WHERE Country = 'Brazil'",
    "Which 5 artists have the most albums?": (
        "SELECT Name FROM Artist JOIN Album USING (ArtistId) GROUP BY ArtistId"
        " ORDER BY COUNT(*) DESC LIMIT 5"
    ),
    "What are the total sales by billing country?": (
        "SELECT BillingCountry, SUM(Total) FROM Invoice GROUP BY 1"
    ),
    "Which genre has the most tracks?": (
        "SELECT g.Name FROM Genre g JOIN Track USING (GenreId) GROUP BY 1"
        " ORDER BY COUNT(*) DESC LIMIT 1"
    ),
    "List the albums by AC/DC.": (
        "SELECT Title FROM Album JOIN Artist USING (ArtistId) WHERE Name = 'AC/DC'"
    ),
    "How many invoices were there per year?": (
        "SELECT CAST(strftime('%Y', InvoiceDate) AS INT), COUNT(*) FROM Invoice GROUP BY 1"
    ),
    "Which customer spent the most?": (
        "SELECT LastName FROM Customer JOIN Invoice USING (CustomerId) GROUP BY CustomerId"
        " ORDER BY SUM(Total) DESC LIMIT 1"
    ),
    "What is the longest track?": "SELECT Name FROM Track ORDER BY Milliseconds DESC LIMIT 1",
    "How many tracks are in the Grunge playlist?": (
        "SELECT COUNT(*) FROM Playlist JOIN PlaylistTrack USING (PlaylistId) WHERE Name = 'Grunge'"
    ),
    "How much revenue did each genre bring in?": (
        "SELECT g.Name, SUM(l.UnitPrice * Quantity) FROM InvoiceLine l JOIN Track USING (TrackId)"
        " JOIN Genre g USING (GenreId) GROUP BY 1"
    ),
}
SALES = {
    "What is the total revenue?": "SELECT SUM(units * price) FROM sales",
    "Revenue by region": "SELECT region, SUM(units * price) FROM sales GROUP BY 1",
    "How many units of Trail Mix did we sell?": (
        "SELECT SUM(units) FROM sales WHERE product = 'Trail Mix'"
    ),
    "Show monthly revenue for 2024.": (
        "SELECT substr(day, 1, 7), SUM(units * price) FROM sales WHERE day LIKE '2024%' GROUP BY 1"
    ),
    "Who are the top 3 sales reps by revenue?": (
        "SELECT rep FROM sales GROUP BY 1 ORDER BY SUM(units * price) DESC LIMIT 3"
    ),
    "How many orders were placed in March 2024?": (
        "SELECT COUNT(*) FROM sales WHERE day LIKE '2024-03%'"
    ),
    "What is the average unit price per category?": (
        "SELECT category, AVG(price) FROM sales GROUP BY 1"
    ),
    "Which product sold the most units in Q4 2023?": (
        "SELECT product FROM sales WHERE day BETWEEN '2023-10-01' AND '2023-12-31' GROUP BY 1"
        " ORDER BY SUM(units) DESC LIMIT 1"
    ),
    "What percentage of revenue comes from Beverages?": (
        "SELECT 100 * SUM((category = 'Beverages') * units * price) / SUM(units * price) FROM sales"
    ),
    "How many orders in the Midwest had more than 20 units?": (
        "SELECT COUNT(*) FROM sales WHERE region = 'Midwest' AND units > 20"
    ),
}
HEADER = (
    "Order ID",
    "Order Date",
    "Region",
    "Sales Rep",
    "Product",
    "Category",
    "Units",
    "Unit Price",
)
PRODUCTS = (
    ("Trail Mix", "Snacks", 4.5),
    ("Pretzels", "Snacks", 2.25),
    ("Cold Brew", "Beverages", 3.75),
    ("Ginger Ale", "Beverages", 1.5),
    ("Olive Oil", "Pantry", 11.0),
)
REGIONS = ("Midwest", "Northeast", "Pacific", "Southwest")
REPS = ("Joy Adams", "Raj Mehta", "Eva Brandt", "Luis Ortega", "Mei Chen", "Sam Doyle")


def write_sales(folder: Path) -> tuple[Path, Path]:
    """Write the CSV, and the same rows as a database for the expected answers."""
    chance, rows = random.Random(0), []
    for number in range(2_000):
        day = date(2023, 1, 1) + timedelta(chance.randrange(731))
        product, category, price = chance.choice(PRODUCTS)
        sold = (product, category, chance.randint(1, 40), price)
        rows.append((number + 1, str(day), chance.choice(REGIONS), chance.choice(REPS), *sold))
    sheet, reference = folder / "sales.csv", folder / "reference.sqlite"
    with sheet.open("w", newline="") as file:
        csv.writer(file).writerows([HEADER, *rows])
    with closing(sqlite3.connect(reference)) as database, database:
        database.execute(
            "CREATE TABLE sales (id, day, region, rep, product, category, units, price)"
        )
        database.executemany("INSERT INTO sales VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    return sheet, reference


def to_two_places(given: float, wanted: float) -> bool:
    return round(given + 1e-9, 2) == round(wanted + 1e-9, 2)


def columns_holding(
    answer: list[tuple[object, ...]],
    expected: list[tuple[object, ...]],
    *,
    close: Callable[[float, float], bool] = to_two_places,
    ordered: bool = False,
) -> Iterator[tuple[int, ...]]:
    """Yield each choice of the answer's columns that holds exactly the expected rows."""

    def same(given: object, wanted: object) -> bool:
        if isinstance(given, Number) and isinstance(wanted, Number):
            return close(float(given), float(wanted))
        return given == wanted

    def place(row: tuple[object, ...]) -> tuple[list[str], list[float]]:
        # Texts first, so that a small difference between numbers does not reorder the rows.
        texts = [str(cell) for cell in row if not isinstance(cell, Number)]
        return texts, [float(cell) for cell in row if isinstance(cell, Number)]

    def cells(rows: list[tuple[object, ...]]) -> Iterator[object]:
        return chain.from_iterable(rows if ordered else sorted(rows, key=place))

    if answer and len(answer) == len(expected):
        for columns in permutations(range(len(answer[0])), len(expected[0])):
            chosen = [tuple(row[column] for column in columns) for row in answer]
            if all(map(same, cells(chosen), cells(expected))):
                yield columns


def holds(answer: list[tuple[object, ...]], expected: list[tuple[object, ...]]) -> bool:
    return any(columns_holding(answer, expected))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chinook", type=Path)
    parser.add_argument("--model", default="tiny")
    options = parser.parse_args()
    right, seconds, cpu_seconds = 0, [], []
    with tempfile.TemporaryDirectory() as home, closing(open_model(options.model)) as model:
        sheet, reference = write_sales(Path(home))
        for source, truth, questions in (
            (options.chinook, options.chinook, CHINOOK),
            (sheet, reference, SALES),
        ):
            with (
                Analyst(source, model, home=home) as analyst,
                closing(
                    sqlite3.connect(f"{truth.resolve().as_uri()}?mode=ro", uri=True)
                ) as database,
            ):
                for question, sql in questions.items():
                    started, cpu_started = time.perf_counter(), time.process_time()
                    answer = analyst.ask(question)
                    seconds.append(time.perf_counter() - started)
                    cpu_seconds.append(time.process_time() - cpu_started)
                    is_right = holds(answer.rows, database.execute(sql).fetchall())
                    right += is_right
                    print("right" if is_right else "WRONG", question, "\n     ", answer.sql)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    print(f"{right} of {len(seconds)} right")
    print(
        f"Median {statistics.median(seconds):.1f} s, {statistics.median(cpu_seconds):.1f} s of CPU"
    )
    print(f"Peak memory {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
