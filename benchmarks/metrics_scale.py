"""What thousands of metrics add to a question: its prompt, and Leadline's own time.

    python -m benchmarks.metrics_scale [--metrics 5000]

The model is scripted. "SQL" replies with a query, and "pick" with a metric for MetricFlow to
compile. "Shown" counts the paraphrased questions whose metric is in the prompt.
"""

import argparse
import json
import re
import tempfile
import time
from pathlib import Path
from statistics import fmean, median

from benchmarks.metric_questions import QUESTIONS, make_project
from leadline import Analyst
from tests.support.scripted import ScriptedModel, fenced


def timed(work, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    assert work(*arguments).status == "answered"
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)


def measure(label, reply, database, projects, home):
    model = ScriptedModel(reply)
    with Analyst([database], model, dbt=projects, home=home) as analyst:
        analyst.runtime.catalog.refresh(embed=True)
    with Analyst([database], model, dbt=projects, home=home) as analyst:
        _, first = timed(analyst.ask, "How many orders?")
        model.prompts.clear()
        wall, cpu = zip(*(timed(analyst.ask, question) for question, _ in QUESTIONS), strict=True)
    pairs = zip(QUESTIONS, model.prompts, strict=True)
    shown = sum(
        bool(re.search(rf"(?m)^(- |Other metrics:.* ){name}\b", prompt))
        for (_, name), prompt in pairs
    )
    print(
        f"{label}: {fmean(map(len, model.prompts)):,.0f} characters, shown {shown} of 20; median "
        f"{median(wall):.0f} ms ({median(cpu):.0f} of CPU); the first takes {first:.0f} of CPU"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--metrics", type=int, default=5000)
    count = parser.parse_args().metrics
    sql, pick = fenced("SELECT COUNT(*) FROM orders"), json.dumps({"metrics": ["revenue"]})
    with tempfile.TemporaryDirectory() as home:
        (database, small), (_, large) = (make_project(Path(home), n) for n in (0, count - 24))
        measure("No metrics, SQL", sql, database, [], home)
        measure("24 metrics, SQL", sql, database, [small], home)
        measure(f"{count:,} metrics, SQL", sql, database, [large], home)
        measure(f"{count:,} metrics, pick", pick, database, [large], home)


if __name__ == "__main__":
    main()
