"""Measures one fresh process, for the benchmarks of whole commands."""

import os
import resource
import subprocess
import sys
import time


def measured(command, cwd=None, **variables):
    """Return its CPU time, its wall time and its peak memory in MB. It must succeed."""
    environment = os.environ | variables
    # An installed program is compiled once, not at every start.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    # Linux counts a parent's memory in its child's peak, so a small process stands between.
    printed = subprocess.check_output(
        [sys.executable, __file__, *command], cwd=cwd, env=environment
    )
    return tuple(map(float, printed.split()))


if __name__ == "__main__":
    started = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss / 1e6 * (1 if sys.platform == "darwin" else 1_024)
    print(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, peak)
    sys.exit(status)
