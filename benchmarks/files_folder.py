"""Time `leadline tables` on a folder: at first, unchanged, and after one file has changed.

python benchmarks/files_folder.py [--files 30 300] [--rounds 5]
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path
from statistics import median

from processes import measured

ROWS = 200


def write_file(folder, number, seed):
    draw = random.Random(f"{number} {seed}")
    lines = (
        f"{n},2024-{draw.randint(1, 12):02}-15,shop {n % 50},{draw.random() * 999:.2f}\n"
        for n in range(ROWS)
    )
    (folder / f"sales_{number:04}.csv").write_text("id,day,shop,amount\n" + "".join(lines))


def run(folder):
    command = [sys.executable, "-m", "leadline", "tables", "--json", "-s", str(folder)]
    return measured(command, LEADLINE_HOME=str(folder.parent / "home"))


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
    for name, (cpu, wall, peak) in medians.items():
        base_cpu, base_wall, _ = medians["unchanged"]
        print(
            f"{name:12}{wall:7.2f} s wall ({wall / base_wall:.2f} times)"
            f"{cpu:7.2f} s CPU ({cpu / base_cpu:.2f} times){peak:6.0f} MB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[30, 300])
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    for files in arguments.files:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "shop")
            folder.mkdir()
            measure(folder, files, arguments.rounds)


if __name__ == "__main__":
    main()
