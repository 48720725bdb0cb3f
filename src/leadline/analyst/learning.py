"""Opens the log that `Analyst.learn` is given by name."""

from collections.abc import Iterator
from pathlib import Path

from leadline.analyst.trail_review import Reviewer
from leadline.core.hooks import PastQuery
from leadline.gateway.runtime import FilePath, Runtime
from leadline.knowledge.learning import queries_in, source_history


def past_queries(runtime: Runtime, named: FilePath) -> Iterator[PastQuery]:
    if named == "trails":
        return _answered(runtime)
    if named in ("history", "pg_stat_statements"):
        return source_history(runtime)
    return queries_in(Path(named).expanduser())


def _answered(runtime: Runtime) -> Iterator[PastQuery]:
    """Yield the SQL of the role's own answers from these sources, as today's policy allows."""
    reviewer, sources = Reviewer(runtime), set(runtime.setup.sources)
    for stored in runtime.trails.recent():
        is_own = (stored.role, stored.setup.owner) == (runtime.policy.role, runtime.setup.owner)
        is_answer = stored.outcome.status == "answered" and stored.outcome.sql
        if not (is_own and is_answer and sources.intersection(stored.setup.sources)):
            continue
        if trail := reviewer.allowed(stored):
            question = trail.standalone_question if trail.has_question else ""
            yield PastQuery(trail.outcome.sql or "", question=question)
