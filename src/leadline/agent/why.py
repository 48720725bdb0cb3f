"""The planner's `why` action."""

from leadline.agent.attempts import Attempt, Solution
from leadline.agent.moves import Move
from leadline.core.errors import Cancelled, LeadlineError, SourceUnavailable, StorageFailed
from leadline.core.observations import Failure
from leadline.drivers import WhyQuery, explain, finding
from leadline.gateway.gateway import Gateway


def why(gateway: Gateway, move: Move) -> Solution:
    """The attempt has no code, since the query behind its rows quotes stored values."""
    given = [move.text(name) for name in ("table", "measure", "period", "against", "time", "where")]
    table, measure, period, against, time, where = given
    try:
        query = WhyQuery(table, measure, period, against, time, where, move.items("by"))
        found = explain(gateway, query)
    except (Cancelled, SourceUnavailable, StorageFailed):
        raise
    except LeadlineError as error:
        return Solution(Attempt("", Failure(error, " ".join(given))))
    return Solution(Attempt("", found.rows, (finding(found.sentence),)))
