"""Break right queries on generated data, and report the share of each kind that is caught.

    python -m benchmarks.checks_mutations [SEEDS]

A seed picks the data, SQLite or DuckDB, a style of names and each query's spelling.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.checks.mutations import trials


def main():
    by_kind = defaultdict(list)
    for seed in range(100, 100 + int(sys.argv[1] if sys.argv[1:] else 20)):
        with tempfile.TemporaryDirectory() as folder:
            for trial in trials(seed, Path(folder)):
                by_kind[trial.kind].append(trial)
                if not trial.is_repaired or trial.is_false_alarm:
                    print(f"Seed {seed}: {trial}", flush=True)
    by_kind["all"] = [trial for found in by_kind.values() for trial in found]
    print(f"{'kind':20} broken caught repaired false alarms")
    for kind, found in by_kind.items():
        caught, repaired, alarms = (
            sum(getattr(trial, name) for trial in found)
            for name in ("is_caught", "is_repaired", "is_false_alarm")
        )
        print(f"{kind:20} {len(found):6} {caught:6} {repaired:8} {alarms:12}")


if __name__ == "__main__":
    main()
