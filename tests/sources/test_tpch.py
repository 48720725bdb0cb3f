"""TPC-H on a Trino cluster of two nodes, and on ClickHouse. Spark's run is a benchmark."""

from functools import partial

import pytest

from leadline import Analyst
from leadline.core.policy import Limits, Policy
from tests.support.bare import PATIENT_S
from tests.support.scripted import ScriptedModel, fenced
from tests.support.tpch import QUERIES, load_tpch

POLICY = Policy(limits=Limits(timeout_s=PATIENT_S))
# Without join_use_nulls, ClickHouse's own answer to query 13 counts orders that do not exist.
OWN_SETTINGS = {"trino": {"catalog": "tpch"}, "clickhouse": {"join_use_nulls": 1}}


@pytest.fixture(scope="module", params=OWN_SETTINGS)
def tiny(request, tmp_path_factory):
    """Leadline on the database, and the engine's own client."""
    server = request.getfixturevalue(request.param)
    url = server.url("tpch/tiny") if request.param == "trino" else load_tpch(server)
    with Analyst(url, policy=POLICY, home=tmp_path_factory.mktemp("tiny")) as analyst:
        yield analyst, partial(server.execute, database="tiny", **OWN_SETTINGS[request.param])


@pytest.mark.usefixtures("unchanging_catalogs")
@pytest.mark.parametrize("number", range(1, 23))
def test_each_shape_passes_the_guard_and_gives_the_engines_own_rows(tiny, number):
    (analyst, execute), sql = tiny, QUERIES[number - 1]

    answer = analyst.sql(sql)

    assert answer.status == "answered", answer.text
    own = execute(sql)
    assert own
    # The nodes add up floats in no fixed order.
    assert answer.rows == [pytest.approx(tuple(row)) for row in own]


def test_both_nodes_work_on_a_question(trino):
    sql = "SELECT mktsegment, count(*) AS buyers FROM tpch.sf1.customer GROUP BY 1 ORDER BY 2 DESC"
    model = ScriptedModel(fenced(sql))

    with Analyst(trino.url("tpch/sf1"), model, policy=POLICY) as analyst:
        answer = analyst.ask("How many customers has each segment?", strategy="direct", samples=1)

    assert (answer.row_count, sum(count for _, count in answer.rows)) == (5, 150_000)
    assert "mktsegment" in model.prompts[-1]
    scanned = trino.execute(
        f"""SELECT node_id, sum(raw_input_rows) FROM system.runtime.tasks
           WHERE query_id = (SELECT max(query_id) FROM system.runtime.queries
                             WHERE query LIKE '/* leadline:{answer.trail.id} */ SELECT%buyers%')
           GROUP BY 1"""
    )
    assert {node for node, rows in scanned if rows > 10_000} == {"coordinator", "worker"}
