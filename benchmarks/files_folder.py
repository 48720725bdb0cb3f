"""Time `leadline tables` on a folder: at first, unchanged, and after one file has changed.

python benchmarks/files_folder.py [--files 300 3000] [--rounds 5]
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROWS = 200


def write_file(folder, number, seed):
    draw = random.Random(f"{number} {seed}")
    lines = (
        f"{n},2024-{draw.randint(1, 12):02}-15,shop {n % 50},{draw.random() * 999:.2f}\n"
        for n in range(ROWS)
    )
    (folder / f"sales_{number:04}.csv").write_text("id,day,shop,amount\n" + "".join(lines))


def run(folder):
    """Return the wall and CPU time of a fresh process."""
    command = [sys.executable, "-m", "leadline", "tables", "--json", "-s", str(folder)]
    environment = {**os.environ, "LEADLINE_HOME": str(folder.parent / "home")}
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, sum(after[:2]) - sum(before[:2])


def measure(folder, files, rounds):
    for number in range(files):
        write_file(folder, number, 0)
    times = {"first": [run(folder)], "unchanged": [], "one changed": []}
    for seed in range(1, rounds + 1):
        times["unchanged"].append(run(folder))
        write_file(folder, seed * 37 % files, seed)
        times["one changed"].append(run(folder))
    medians = {name: list(map(median, zip(*each, strict=True))) for name, each in times.items()}
    print(f"{files:,} files of {ROWS} rows (target for one changed: 1.3 times)")
    for name, (wall, cpu) in medians.items():
        base_wall, base_cpu = medians["unchanged"]
        print(
            f"{name:12}{wall:7.2f} s wall ({wall / base_wall:.2f} times)"
            f"{cpu:7.2f} s CPU ({cpu / base_cpu:.2f} times)"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[300, 3000])
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    for files in arguments.files:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "shop")
            folder.mkdir()
            measure(folder, files, arguments.rounds)


if __name__ == "__main__":
    main()
