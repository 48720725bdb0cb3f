import pytest

from leadline import Analyst
from tests.support.scripted import ScriptedModel
from tests.support.shop import sqlite_file

NAMES = "SELECT name FROM customers"
DENIED = '[access]\ndeny_columns = ["customers.name"]\n'


@pytest.fixture
def policy(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_text("version = 1\n")
    return path


@pytest.fixture
def shop(tmp_path):
    return sqlite_file(tmp_path / "shop.sqlite")


def test_an_edit_binds_the_next_query_and_what_was_read_before(shop, policy):
    model = ScriptedModel("SELECT city FROM customers")
    with Analyst(shop, model, policy=policy) as analyst:
        talk = analyst.conversation()
        assert talk.sql(NAMES).row_count == talk.sql("SELECT * FROM r1").row_count == 3
        talk.ask("Where does Ada Marsh live?")
        policy.write_text(DENIED)
        assert analyst.sql(NAMES).status == talk.sql("SELECT * FROM r1").status == "refused"
        talk.ask("Where do customers live?")
    assert "Ben Osei" in model.prompts[0] and "Ben Osei" not in model.prompts[1]


@pytest.mark.parametrize("damage", ["[access", "", None])
def test_an_unreadable_policy_refuses_everything_until_it_is_mended(shop, policy, damage):
    policy.write_text(DENIED)
    with Analyst(shop, policy=policy) as analyst:
        policy.unlink() if damage is None else policy.write_text(damage)
        assert analyst.sql("SELECT 1").status == "refused"
        policy.write_text(DENIED)
        assert analyst.sql("SELECT 1").status == "answered"
