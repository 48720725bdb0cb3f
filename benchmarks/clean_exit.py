"""Replay a stored result many times on a busy machine, and count the exit statuses.

    python benchmarks/clean_exit.py [--runs 200] [--at-once 4]

A native thread that still needs Python when the interpreter ends aborts the process (status 134)
after its answer is printed. That takes an unlucky schedule, hence the load. The target is all 0.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

STORE = ("sql", "SELECT * FROM orders", "-s", "demo")
REPLAY = ("trail", "last", "--replay")


def leadline(home, arguments):
    finished = subprocess.run(
        [sys.executable, "-m", "leadline", *arguments],
        env=os.environ | {"LEADLINE_HOME": home},
        capture_output=True,
        text=True,
        check=False,
    )
    return finished.returncode, finished.stderr.strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--at-once", type=int, default=4)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, ThreadPoolExecutor(options.at_once) as pool:
        leadline(home, STORE)
        outcomes = Counter(pool.map(partial(leadline, home), [REPLAY] * options.runs))
    for (status, said), runs in outcomes.most_common():
        print(f"{runs:4} runs exited with {status}  {said}")
    return int(any(status for status, _ in outcomes))


if __name__ == "__main__":
    sys.exit(main())
