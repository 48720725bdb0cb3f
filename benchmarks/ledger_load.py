"""Time loading a large ledger, beside Beancount's own loader, and then opening it unchanged.

Each is a new process, timed from start to exit, with the CPU time of its children included.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support import ledgers

_POSTINGS_PER_BUSYNESS = 1_500
_BEANCOUNT = "import sys; from beancount import loader; loader.load_file(sys.argv[1])"
_LEADLINE = """
import sys
from pathlib import Path
from leadline.sources.ledger import LedgerSource
source = LedgerSource(Path(sys.argv[1]), name="main", home=Path(sys.argv[2]))
print(next(source.tables()).row_estimate)
"""


def timed(code, *arguments):
    def cpu():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    environment = {**os.environ, "BEANCOUNT_DISABLE_LOAD_CACHE": "1"}
    started, used = time.perf_counter(), cpu()
    output = subprocess.check_output([sys.executable, "-c", code, *arguments], env=environment)
    return time.perf_counter() - started, cpu() - used, output.decode().strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postings", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3, help="the fastest is reported")
    options = parser.parse_args()
    own, first, again = [], [], []
    with tempfile.TemporaryDirectory() as scratch:
        busyness = -(-options.postings // _POSTINGS_PER_BUSYNESS)
        path = ledgers.generate(Path(scratch), busyness=busyness)
        for number in range(options.rounds):
            home = Path(scratch, f"home{number}")
            own.append(timed(_BEANCOUNT, path))
            first.append(timed(_LEADLINE, path, home))
            again.append(timed(_LEADLINE, path, home))
    print(f"{int(first[0][2]):,} postings")
    own_wall, own_cpu, _ = min(own)
    for label, runs in (("Beancount", own), ("first load", first), ("unchanged", again)):
        wall, cpu, _ = min(runs)
        print(
            f"{label:11}{wall:6.2f} s ({wall / own_wall:.2f}x),"
            f"{cpu:6.2f} s of CPU ({cpu / own_cpu:.2f}x)"
        )


if __name__ == "__main__":
    main()
