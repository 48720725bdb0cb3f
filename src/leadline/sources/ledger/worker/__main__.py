"""Answers the calls of `process.Worker` until its input closes."""

import gc
import os
import pickle
import pkgutil
import sys
from contextlib import suppress

from leadline.core.errors import BadInput, LeadlineError
from leadline.sources.ledger.messages import PLUGINS_VARIABLE, Version
from leadline.sources.ledger.worker.loading import load

# By name, since most workers do one job, and Arrow and beanquery are slow to import.
_JOBS = {
    "tabulate": "tables:tabulate",
    "prepare": "bql:prepare",
    "query": "bql:query",
    "rehearse": "rehearsal:rehearse",
}
# A ledger is millions of lasting objects, which the collector would otherwise scan again and again.
_ALLOCATIONS_PER_COLLECTION = 1_000_000


class _NoPandas:
    """Arrow imports pandas if it can, which takes longer than loading most ledgers."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas" and not os.environ.get(PLUGINS_VARIABLE):
            raise ModuleNotFoundError(name=name)


def _reply(job: str, version: Version, *arguments: object) -> tuple[type | None, object]:
    try:
        ledger = load(version)
        perform = pkgutil.resolve_name(f"{__package__}.{_JOBS[job]}")
        return None, perform(ledger, *arguments)
    except LeadlineError as error:
        return type(error), vars(error)
    except (Exception, SystemExit) as error:
        problem = f"Beancount failed on {version.main}: {error!r}."
        return BadInput, {"problem": problem, "remedy": "Run bean-check on it to see where."}


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    sys.meta_path.insert(0, _NoPandas())
    with os.fdopen(os.dup(1), "wb") as replies, suppress(EOFError):
        os.dup2(2, 1)  # Whatever a plugin prints must stay out of the replies.
        while True:
            job, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(_reply(job, *arguments), replies)
            replies.flush()


if __name__ == "__main__":
    main()
