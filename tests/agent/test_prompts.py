"""Snapshots of the rendered prompts. After a change that is meant, set UPDATE_SNAPSHOTS=1."""

import os
import re
from pathlib import Path

import pytest

from leadline import Analyst
from leadline.core.model import Profile
from tests.support.scripted import ScriptedModel, act, fenced
from tests.support.shop import SHOP, sqlite_file

SNAPSHOTS = Path(__file__).parent / "prompts"
TOTAL = "SELECT SUM(total) AS paid FROM orders WHERE status = 'paid'"
SMALL = Profile(plans=False, narrates=False, compact=True)
MEMORY = """
[[term]]
name = "revenue"
meaning = "The sum of orders.total, for paid orders."

[[query]]
question = "What was the revenue by city?"
sql = "SELECT city, SUM(total) FROM orders JOIN customers c ON c.id = customer_id GROUP BY 1"
"""


def assert_snapshot(name, prompts):
    text = "\n\n======== next prompt ========\n".join(prompts) + "\n"
    text = re.sub(r"Today is \w+ [\d-]+", "Today is DAY", text)
    path = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def test_write_repair_and_word(ask):
    replies = ("SELECT nonsense(total) FROM orders", TOTAL, "Answer: It is 1709.5.\nShort: 1709.5")
    _, prompts = ask("What did paid orders in Oslo come to?", *replies, profile=Profile())
    assert_snapshot("write", prompts)


def test_plain(ask):
    assert_snapshot("plain", ask("What was paid?", TOTAL, strategy="plain")[1])


def test_select(ask, tmp_path):
    columns = ", ".join(f"reading_{n} REAL" for n in range(58))
    wide = sqlite_file(tmp_path / "wide.sqlite", f"{SHOP} CREATE TABLE order_readings ({columns})")
    _, prompts = ask("What was paid for orders?", '{"orders": "all"}', TOTAL, sources=wide)
    assert_snapshot("select", prompts)


def test_plan_and_calculate(ask):
    replies = (
        act("distinct", table="orders", column="status"),
        act("retrieve", instruction="The total of each order"),
        "SELECT id, total FROM orders",
        act("calculate", instruction="The spread of the totals in r2"),
        fenced("max(r['total'] for r in r2) - min(r['total'] for r in r2)", "python"),
        act("finish", answer="They span 1164.75."),
    )
    _, prompts = ask("How far apart are orders?", *replies, profile=Profile(), strategy="explore")
    assert_snapshot("plan", prompts)


@pytest.mark.parametrize(("name", "profile"), [("follow_up", None), ("compact", SMALL)])
def test_a_conversation_with_memory(shop, tmp_path, name, profile):
    memory = tmp_path / "memory.toml"
    memory.write_text(MEMORY)
    model = ScriptedModel(TOTAL, **({"profile": profile} if profile else {}))
    with Analyst(shop, model, memory=memory) as analyst:
        talk = analyst.conversation()
        talk.ask("What was the revenue in Oslo?", hint="Totals are in euros.")
        talk.ask("and in Zürich?")
    assert_snapshot(name, dict.fromkeys(model.prompts))
