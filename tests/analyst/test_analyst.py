import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from leadline import Analyst, LeadlineError
from leadline.analyst.replay import replay
from leadline.core.model import Profile
from leadline.core.policy import Access, Limits, Policy
from leadline.gateway.trails import TrailStore
from tests.support.scripted import ScriptedModel
from tests.support.shop import kinds, sqlite_file

COUNT = "SELECT COUNT(*) FROM orders"
FOREVER = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT MAX(i) FROM n"


@pytest.fixture
def shop(tmp_path):
    return sqlite_file(tmp_path / "shop.sqlite")


def change(path, sql):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(sql)


def test_repeated_names_and_big_integers_survive_into_frames(shop):
    with Analyst(shop) as analyst:
        answer = analyst.sql("SELECT 9007199254740993 AS a, 1 AS a UNION ALL SELECT NULL, 2")
    assert answer.to_dict()["columns"] == ["a", "a"]
    assert answer.to_pandas()["a"][0] == answer.to_polars()["a"][0] == 9007199254740993


def test_one_query_joins_a_database_to_a_file(shop, tmp_path):
    targets = tmp_path / "targets.csv"
    targets.write_text("region,target\nnorth,1000\nsouth,900\n")
    sql = "SELECT name, target FROM customers JOIN targets USING (region) ORDER BY name LIMIT 2"
    with Analyst([shop, targets]) as analyst:
        assert analyst.sql(sql).rows == [("Ada Marsh", 1000), ("Ben Osei", 900)]
    with Analyst([shop, targets], policy=Policy(limits=Limits(max_staged_rows=2))) as analyst:
        assert "max_staged_rows" in analyst.sql(sql).text


def test_a_changed_schema_is_noticed(shop):
    with Analyst(shop) as analyst:
        assert analyst.sql("SELECT * FROM returns").status == "refused"
        change(shop, "CREATE TABLE returns (id INT)")
        assert analyst.sql("SELECT * FROM returns").columns == ("id",)


def test_a_timeout_and_a_cancel_stop_the_query(shop):
    with Analyst(shop, policy=Policy(limits=Limits(timeout_s=0.2))) as analyst:
        assert "timeout_s" in analyst.sql(FOREVER).text
    cancel = threading.Event()
    with Analyst(shop) as analyst:
        threading.Timer(0.2, cancel.set).start()
        assert analyst.sql(FOREVER, cancel=cancel).text == "Cancelled."


def test_concurrent_questions_get_their_own_answers(shop):
    model = ScriptedModel(lambda prompt: f"SELECT id FROM orders WHERE id = {prompt.split()[-1]}")
    with Analyst(shop, model) as analyst, ThreadPoolExecutor(8) as pool:
        answers = pool.map(analyst.ask, [f"Order {n % 4 + 1}" for n in range(16)])
        assert [answer.rows for answer in answers] == [[(n % 4 + 1,)] for n in range(16)]


def test_a_follow_up_gets_the_earlier_sql_and_result_but_no_rows(shop):
    first = "SELECT total * 3 AS tripled FROM orders"
    model = ScriptedModel(first, "SELECT MAX(tripled) FROM r1")
    with Analyst(shop, model) as analyst:
        conversation = analyst.conversation()
        conversation.ask("Triple each order")
        answer = conversation.ask("and the largest?")
        replayed = replay(analyst.runtime, answer.trail, answer.trail.setup.earlier)
        assert [step.same for step in replayed] == [True]
    assert answer.rows == [(3600.75,)]
    assert first in model.prompts[1] and "3600.75" not in model.prompts[1]


def test_a_trail_is_stored_whole_and_its_replay_notices_changed_data(shop, home):
    with Analyst(shop, ScriptedModel("SELECT oops FROM orders", COUNT)) as analyst:
        answer = analyst.ask("How many orders?")
        stored = TrailStore(home).load(answer.trail.id[-8:])
        assert [step.summary for step in stored.steps] == [s.summary for s in answer.trail.steps]
        assert [step.same for step in replay(analyst.runtime, stored)] == [True]
        change(shop, "DELETE FROM orders WHERE id = 1")
        assert [step.same for step in replay(analyst.runtime, stored)] == [False]


def test_a_version_1_trail_opens_and_a_newer_one_asks_for_an_upgrade(home):
    record = json.loads((Path(__file__).parent / "trail-v1.json").read_text())
    path = home / "trails" / f"{record['id']}.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(record))
    trail = TrailStore(home).load("last")
    assert (trail.question, trail.steps[-1].detail["rows"]) == ("How many orders?", 1)
    path.write_text(json.dumps({**record, "version": 2}))
    with pytest.raises(LeadlineError, match="Upgrade"):
        TrailStore(home).load(record["id"])


def test_only_the_answering_result_is_kept(shop, home):
    wide = "SELECT a.id + {} FROM orders a, orders b, orders c"
    with Analyst(shop, ScriptedModel(wide.format(1), wide.format(2))) as analyst:
        answer = analyst.ask("Everything", samples=3)
    assert list(home.rglob("*.parquet")) == [Path(answer.link)]


def test_the_glossary_and_verified_queries_reach_similar_questions(shop, tmp_path):
    memory = tmp_path / "memory.toml"
    memory.write_text('# Ours\n[[term]]\nname = "churn"\nmeaning = "A refunded order."\n')
    model = ScriptedModel(COUNT)
    with Analyst(shop, model, memory=memory) as analyst:
        good = analyst.ask("How many orders came in?")
        analyst.verify(good)
        analyst.verify(good)
        analyst.ask("How many orders were churned?")
    assert "Domain knowledge:" not in model.prompts[0]
    assert "Domain knowledge: churn: A refunded order." in model.prompts[1]
    assert "Verified by the team: How many orders came in?" in model.prompts[1]
    assert memory.read_text().startswith("# Ours") and memory.read_text().count("[[query]]") == 1


def test_memory_shows_nothing_that_the_role_is_denied(shop, tmp_path):
    memory = tmp_path / "memory.toml"
    memory.write_text(
        '[[term]]\nname = "sales"\nmeaning = "The sum of orders.total"\n'
        '[[query]]\nquestion = "Sales?"\nsql = "SELECT SUM(total) FROM orders"\n'
    )
    model, policy = ScriptedModel(COUNT), Policy(Access(deny_columns=("orders.total",)))
    with Analyst(shop, model, memory=memory, policy=policy) as analyst:
        analyst.ask("How many sales?")
    assert "total" not in model.prompts[0]


@pytest.mark.parametrize("compact", [True, False])
def test_any_model_reuses_a_verified_query(shop, compact):
    profile = Profile(plans=False, narrates=False, compact=compact)
    model = ScriptedModel("select count(*) from orders", "select 1", profile=profile)
    with Analyst(shop, model) as analyst:
        analyst.verify(analyst.ask("How many orders?"))
        assert analyst.ask("how many orders").rows == [(4,)]
    assert len(model.prompts) == 1


@pytest.mark.parametrize(
    ("verified", "asked"),
    [("> 500", "< 500"), ("= 99", "!= 99"), ("> 50", ">= 50"), ("> 5", "> -5"), ("> 1.5", "> 1 5")],
)
def test_a_verified_query_is_not_reused_for_another_comparison(shop, verified, asked):
    small = Profile(plans=False, narrates=False, compact=True)
    model = ScriptedModel(f"select count(*) from orders where total {verified}", profile=small)
    with Analyst(shop, model) as analyst:
        analyst.verify(analyst.ask(f"How many orders have total {verified}?"))
        assert "recall" not in kinds(analyst.ask(f"How many orders have total {asked}?"))


def test_a_mistyped_memory_file_is_named(shop, tmp_path):
    memory = tmp_path / "memory.toml"
    memory.write_text('[[term]]\nname = "churn"\nmeanig = "x"\n')
    with Analyst(shop, ScriptedModel(COUNT), memory=memory) as analyst:
        assert "meanig" in analyst.ask("Churn?").text
