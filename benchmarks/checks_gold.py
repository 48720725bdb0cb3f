"""Count the gold queries of Spider dev and BIRD that draw a warning, and list those warnings.

    python benchmarks/checks_gold.py DATA [SUITE...]

DATA holds the folders `spider` and `bird`. The target is at most 5%, ties aside.
"""

import sys
import tempfile
from collections import Counter
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from leadline import Analyst
from leadline.checks import CheckBudget, run_checks
from leadline.core.actions import RunSql
from leadline.core.observations import Rows
from leadline.core.policy import Limits, Policy
from leadline.evals.suites import SUITES
from leadline.gateway.gateway import Gateway

# A busy machine must not cut a check short.
POLICY, BUDGET = Policy(limits=Limits(timeout_s=600)), CheckBudget(seconds=600)


def warnings(analyst, question):
    with Gateway(analyst.runtime, question.text) as gateway:
        rows = gateway.perform(RunSql(question.gold))
        if not isinstance(rows, Rows):
            return ()
        return run_checks(
            gateway.resolve(rows.query), rows, gateway, budget=BUDGET, question=question.text
        )


def main():
    by_database = attrgetter("database")
    for name in sys.argv[2:] or ("spider", "bird"):
        questions = sorted(SUITES[name].load(Path(sys.argv[1], name), None), key=by_database)
        kinds, warned = Counter(), 0
        for path, group in groupby(questions, by_database):
            with (
                tempfile.TemporaryDirectory() as home,
                Analyst(path, policy=POLICY, home=home) as analyst,
            ):
                for question in group:
                    notes = warnings(analyst, question)
                    kinds.update(note.kind for note in notes)
                    if notes := [note for note in notes if note.kind != "tie"]:
                        warned += 1
                        print(f"{path.stem}: {question.text}\n  {question.gold}")
                        print(*(f"  {n.kind} ({n.weight}): {n.text}" for n in notes), sep="\n")
        share = warned / len(questions)
        print(f"{name}: {warned} of {len(questions):,} ({share:.1%}); {dict(kinds)}", flush=True)


if __name__ == "__main__":
    main()
