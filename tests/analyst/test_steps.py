"""An answer that was worked out in steps has SQL that runs by itself."""

import duckdb
import pytest

from leadline import Analyst
from leadline.core.model import Profile
from tests.support.scripted import ScriptedModel, act, fenced
from tests.support.shop import SHOP, sqlite_file

BY_CUSTOMER = "SELECT customer_id, SUM(total) AS t FROM orders GROUP BY 1"


@pytest.fixture(params=["sqlite", "duckdb"])
def shop(request, tmp_path):
    if request.param == "sqlite":
        return sqlite_file(tmp_path / "shop.sqlite")
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute(SHOP.replace("REAL", "DOUBLE"))
    return tmp_path / "shop.duckdb"


def in_steps(sources, *queries):
    with Analyst(sources, ScriptedModel(*queries)) as analyst:
        talk = analyst.conversation()
        answer = [talk.ask("Orders?") for _ in queries][-1]
        return answer, analyst.sql(answer.sql)


@pytest.mark.parametrize(
    "queries",
    [
        (BY_CUSTOMER, "SELECT MAX(t) FROM r1"),
        (BY_CUSTOMER, "SELECT name, t FROM r1 JOIN customers ON id = customer_id ORDER BY t"),
        (BY_CUSTOMER, "SELECT t * 2 AS d FROM r1", "SELECT MIN(d) + MIN(t) FROM r2, r1"),
        (BY_CUSTOMER, "WITH big AS (SELECT * FROM r1 WHERE t > 100) SELECT COUNT(*) FROM big"),
        ("SELECT id, id FROM orders", "SELECT SUM(id) / MAX(id_2) FROM r1"),
        ("WITH o AS (SELECT * FROM orders) SELECT total FROM o", "SELECT AVG(total) FROM r1"),
    ],
)
def test_the_sql_gives_the_same_rows_by_itself(shop, queries):
    answer, again = in_steps(shop, *queries)
    assert (answer.status, again.rows) == ("answered", answer.rows)
    assert answer.verifiable


def test_steps_across_sources(shop, tmp_path):
    targets = tmp_path / "targets.csv"
    targets.write_text("customer_id,target\n1,1000\n2,900\n")
    last = "SELECT customer_id FROM r1 JOIN targets USING (customer_id) WHERE t > target"
    answer, again = in_steps([shop, targets], BY_CUSTOMER, last)
    assert again.rows == answer.rows == [(1,)]


def test_what_the_source_cannot_repeat_is_not_passed_off_as_its_sql(tmp_path):
    shop = sqlite_file(tmp_path / "shop.sqlite")
    answer, _ = in_steps(shop, BY_CUSTOMER, "SELECT MAD(t) FROM r1")
    assert [note.kind for note in answer.notes] == ["steps"]
    assert "FROM orders" in answer.sql and not answer.verifiable


def test_a_step_in_python_is_written_out_as_its_rows(shop):
    model = ScriptedModel(
        act("retrieve", instruction="Totals"),
        BY_CUSTOMER,
        act("calculate", instruction="The least of r1"),
        fenced("[{'least': min(row['t'] for row in r1)}]", "python"),
        act("retrieve", instruction="Orders above r2"),
        "SELECT COUNT(*) AS n FROM orders, r2 WHERE total > least",
        act("finish", answer="There are {r3.n}.", result="r3"),
        profile=Profile(),
    )
    with Analyst(shop, model) as analyst:
        answer = analyst.ask("How many orders exceed the least total?", strategy="explore")
        assert analyst.sql(answer.sql).rows == answer.rows == [(2,)]
    assert not answer.verifiable
