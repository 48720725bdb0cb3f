"""Answers the calls of `process.Worker` until its input closes."""

import gc
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress

from leadline.core.errors import BadInput, LeadlineError
from leadline.sources.ledger.messages import Version
from leadline.sources.ledger.worker.loading import Ledger, load
from leadline.sources.ledger.worker.rehearsal import rehearse
from leadline.sources.ledger.worker.tables import tabulate


def _query(ledger: Ledger, text: str) -> object:
    # beanquery's parser is slow to import, and the other jobs do without it.
    from leadline.sources.ledger.worker.bql import query

    return query(ledger, text)


_JOBS: dict[str, Callable[..., object]] = {
    "load": lambda ledger: None,
    "tabulate": tabulate,
    "query": _query,
    "rehearse": rehearse,
}
# A ledger is millions of lasting objects, which the collector would otherwise scan again and again.
_ALLOCATIONS_PER_COLLECTION = 1_000_000


def _reply(job: str, version: Version, *arguments: object) -> tuple[type | None, object]:
    try:
        return None, _JOBS[job](load(version), *arguments)
    except LeadlineError as error:
        return type(error), vars(error)
    except (Exception, SystemExit) as error:
        problem = f"Beancount failed on {version.main}: {error!r}."
        return BadInput, {"problem": problem, "remedy": "Run bean-check on it to see where."}


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    with os.fdopen(os.dup(1), "wb") as replies, suppress(EOFError):
        os.dup2(2, 1)  # Whatever a plugin prints must stay out of the replies.
        while True:
            job, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(_reply(job, *arguments), replies)
            replies.flush()


if __name__ == "__main__":
    main()
