import pyarrow as pa
import pytest

from leadline.analyst.charts import choose_chart
from leadline.core.policy import Storage
from leadline.results import ResultStore

MONTHS = [f"2025-{month:02}" for month in range(1, 7)]
COHORTS = [(m, age, 90 // (age + 1) + at) for at, m in enumerate(MONTHS) for age in range(6 - at)]
SHAPES = {
    "Heat map of customers": (("cohort", "months_since", "customers"), COHORTS),
    "Heat map of active": (
        ("cohort", "month", "active"),
        [(m, MONTHS[MONTHS.index(m) + a], n) for m, a, n in COHORTS],
    ),
    "Heat map of value": (
        ("cohort", "m0", "m1", "m2"),
        [(m, 100, 61.5, 40 if m < "2025-05" else None) for m in MONTHS],
    ),
    "Funnel of sessions": (
        ("step", "stage", "sessions"),
        [(1, "visit", 4000), (2, "cart", 1800), (3, "paid", 760)],
    ),
    "Stacked shares of channel": (
        ("month", "channel", "share"),
        [
            (m, c, s)
            for n, m in enumerate(MONTHS)
            for c, s in (("web", 0.3 + n / 20), ("app", 0.7 - n / 20))
        ],
    ),
    "Line chart of revenue by month": (
        ("year", "month", "revenue"),
        [
            (year, month, 900 + month * year % 170)
            for year in (2024, 2025)
            for month in range(1, 13)
        ],
    ),
    "Bar chart of n": (("status", "n"), [("paid", 9), ("open", 5), ("lost", 1)]),
}


def chart_of(home, names, rows):
    batch = pa.record_batch(list(map(list, zip(*rows, strict=True))), names=list(names))
    return choose_chart(ResultStore(home, Storage()).save([batch], inline_rows=1_000))


@pytest.mark.parametrize("described", SHAPES)
def test_each_analysis_gets_its_chart_with_every_value(home, described):
    names, rows = SHAPES[described]
    chart = chart_of(home, names, rows)
    assert chart["description"].startswith(described)
    drawn = {point["value"] for point in chart["data"]["values"]}
    assert drawn >= {row[-1] for row in rows} - {None}
