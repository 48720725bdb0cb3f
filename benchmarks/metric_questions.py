"""Whether a model finds the team's metric in a question that calls it something else.

    python -m benchmarks.metric_questions --model SPEC [--metrics 5000]

The project is `tests/metrics/project`. The twenty questions are model-written, and were fixed
before any model answered them. `--metrics` adds generated metrics, so that the search must choose.
"""

import argparse
import json
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, product
from pathlib import Path

import duckdb

from leadline import Analyst
from tests.support import tea_shop

QUESTIONS = [
    ("How much did we take in during 2024, before tax?", "revenue"),
    ("What was our turnover in each region?", "revenue"),
    ("What did we bill people in all, VAT included?", "gross_sales"),
    ("How much VAT did we charge each quarter?", "tax_collected"),
    ("What did we pay for the merchandise that we shipped through the app?", "cost_of_goods"),
    ("How many different people bought from us in March 2024?", "buyers"),
    ("What does a typical basket come to, ignoring outliers?", "median_order"),
    ("How much of our income is B2B, month by month?", "business_revenue"),
    ("How many sign-ups did we get in each quarter?", "new_customers"),
    ("How many regulars do we have?", "loyal_customers"),
    ("What is the current inventory at each site?", "stock_on_hand"),
    ("What is the AOV for each way of ordering?", "average_order_value"),
    ("What share of purchases gets called off?", "cancellation_rate"),
    ("Of each euro that we sell, how much is left after paying for the product?", "gross_margin"),
    ("Which region earns us the most once product costs are deducted?", "gross_profit"),
    (
        "By what percentage were sales up or down on the prior month in April 2024?",
        "revenue_growth",
    ),
    ("Show the running total of sales at the end of each month of 2024.", "cumulative_revenue"),
    ("How much have we reimbursed, and for what causes?", "refunded_amount"),
    ("What do sales come to after money given back?", "net_revenue"),
    ("What fraction of people who register go on to buy within a month?", "first_month_conversion"),
]
PARTS = [
    "paid organic partner trial renewal wholesale export seasonal bundle gift",
    "north south east west central coastal urban rural island alpine",
    "shipping packaging marketing storage support licence payroll rent travel repair",
    "spend budget credit balance accrual reserve",
]


def make_project(folder, extra_metrics):
    """Return the shop's database and its project, with this many more metrics."""
    database, project = folder / "shop.duckdb", folder / f"project-{extra_metrics}"
    if not database.exists():
        with duckdb.connect(database) as connection:
            connection.execute(tea_shop.script())
    shutil.copytree(tea_shop.PROJECT, project)
    metrics = [
        {
            "name": "_".join(words),
            "description": "The {2} {3} of {0} orders in the {1} district.".format(*words),
            "type_params": {"measure": "cost"},
            "filter": f"{{{{ Dimension('purchase__channel') }}}} = '{words[0]}'",
        }
        for words in islice(product(*map(str.split, PARTS)), extra_metrics)
    ]
    for start in range(0, len(metrics), 50):
        (project / f"m{start}.yml").write_text(json.dumps({"metrics": metrics[start : start + 50]}))
    return database, project


def metrics_used(answer):
    said = (note.text for note in answer.notes if note.kind == "metric")
    return [text.partition(" = ")[0].split()[-1] for text in said]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--metrics", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--model-timeout", type=float)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        database, project = make_project(Path(scratch), options.metrics)
        settings = {"dbt": [project], "home": scratch, "model_timeout_s": options.model_timeout}
        with Analyst([database], options.model, **settings) as analyst:
            analyst.runtime.catalog.refresh(embed=True)
            with ThreadPoolExecutor(options.jobs) as pool:
                answers = list(pool.map(lambda pair: analyst.ask(pair[0], samples=1), QUESTIONS))
    right = 0
    for (question, wanted), answer in zip(QUESTIONS, answers, strict=True):
        is_right = answer.status == "answered" and wanted in metrics_used(answer)
        right += is_right
        print("right" if is_right else "WRONG", wanted, question, answer.written or answer.text)
    print(f"{right} of {len(QUESTIONS)} used the right metric")


if __name__ == "__main__":
    main()
