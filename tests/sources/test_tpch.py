"""TPC-H on a Trino cluster of two nodes."""

from pathlib import Path

import pytest

from leadline import Analyst
from leadline.core.policy import Limits, Policy
from tests.support.bare import PATIENT_S
from tests.support.scripted import ScriptedModel, fenced

QUERIES = (Path(__file__).parents[1] / "cases/tpch.sql").read_text().strip(";\n").split(";\n")
POLICY = Policy(limits=Limits(timeout_s=PATIENT_S))


@pytest.fixture(scope="module")
def tiny(trino, tmp_path_factory):
    with Analyst(
        trino.url("tpch/tiny"), policy=POLICY, home=tmp_path_factory.mktemp("tiny")
    ) as one:
        yield one


@pytest.mark.usefixtures("unchanging_trino")
@pytest.mark.parametrize("number", range(1, 23))
def test_each_shape_passes_the_guard_and_gives_trinos_own_rows(trino, tiny, number):
    sql = QUERIES[number - 1]

    answer = tiny.sql(sql)

    assert answer.status == "answered", answer.text
    own = trino.execute(sql, "tiny", "tpch")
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
