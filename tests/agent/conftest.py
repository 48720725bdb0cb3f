import pytest

from leadline import Analyst
from tests.support.scripted import QUIET, ScriptedModel
from tests.support.shop import sqlite_file


@pytest.fixture
def shop(tmp_path):
    return sqlite_file(tmp_path / "shop.sqlite")


@pytest.fixture
def ask(shop):
    """Ask one question of a scripted model. Returns the answer and the prompts that were sent."""

    def ask(question, *replies, sources=shop, profile=QUIET, policy=None, coder=None, **options):
        model = ScriptedModel(*replies, profile=profile)
        with Analyst(sources, model, policy=policy, coder=coder) as analyst:
            return analyst.ask(question, **options), model.prompts

    return ask
