"""Every table that a question needs reaches the prompt, and only joins that the data bears out."""

import json
import re
from dataclasses import replace

import duckdb
import pytest

from leadline import Analyst
from leadline.core.model import Profile
from leadline.core.policy import Access, Disclosure, Policy
from tests.support.scripted import QUIET, ScriptedModel, act
from tests.support.shop import kinds, purposes, sqlite_file

COMPACT = replace(QUIET, compact=True)
ONE = "Clarify: Which? | This | That"
NOTES = "".join(
    f"CREATE TABLE {owner}_{kind} ({owner}_{kind} TEXT);"
    for owner in ("claim", "policy")
    for kind in ("note", "memo", "tag", "letter", "photo")
)
INSURANCE = f"""{NOTES}
    CREATE TABLE claim (claim_id INT, cause TEXT, asset_id INT);
    CREATE TABLE policy (policy_id INT, holder TEXT);
    CREATE TABLE asset (asset_id INT, policy_id INT);
    CREATE TABLE filing (claim_id INT, cover_id INT);
    CREATE TABLE cover (cover_id INT, policy_id INT);
    INSERT INTO claim VALUES (1, 'fire', NULL), (2, 'flood', NULL);
    INSERT INTO policy VALUES (7, 'Ann');
    INSERT INTO asset VALUES (3, 7);
    INSERT INTO filing VALUES (1, 5), (2, 5);
    INSERT INTO cover VALUES (5, 7);"""
CLAIMS = "How many claims has each policy?"


def in_full(prompt):
    return re.findall(r'^Table "(\w+)"', prompt, re.MULTILINE)


def in_outline(prompt):
    return re.findall(r'^"(\w+)"\(', prompt, re.MULTILINE)


@pytest.fixture
def prompt_for(ask, tmp_path):
    def prompt_for(question, script, **options):
        source = sqlite_file(tmp_path / "data.sqlite", script)
        return ask(question, ONE, sources=source, without=["selector"], **options)[1][0]

    return prompt_for


def test_tables_are_linked_but_never_through_a_column_that_is_always_null(prompt_for):
    prompt = prompt_for(CLAIMS, INSURANCE)
    assert {"claim", "filing", "cover", "policy"} <= set(in_full(prompt))
    assert '"filing"."cover_id" = "cover"."cover_id" -- guessed from names; many to one' in prompt
    assert '"claim"."asset_id" =' not in prompt


def test_with_no_time_to_test_joins_an_empty_column_is_still_known(prompt_for, monkeypatch):
    monkeypatch.setattr("leadline.checks.facts.Profiler._match", lambda *_: None)
    prompt = prompt_for(CLAIMS, INSURANCE.removeprefix(NOTES))
    assert '"cover"."cover_id" -- guessed from names; untested' in prompt
    assert '"claim"."asset_id" =' not in prompt


def test_a_small_model_is_not_shown_a_join_that_matches_no_row(prompt_for):
    prompt = prompt_for(CLAIMS, INSURANCE.removeprefix(NOTES), profile=COMPACT)
    assert "cover_id -> cover" in prompt and "-> asset" not in prompt


def test_a_join_to_a_table_that_the_planner_finds_later_is_tested_too(ask, tmp_path):
    source = sqlite_file(tmp_path / "data.sqlite", INSURANCE)
    replies = (act("find", query="asset, filing and claim"), act("finish", answer="None."))
    _, prompts = ask("Claim?", *replies, sources=source, profile=Profile(), strategy="explore")
    assert {"claim", "asset"} <= set(in_full(prompts[1]))
    assert '"claim"."asset_id" =' not in prompts[1] and "untested" not in prompts[1]


@pytest.mark.parametrize(("key", "is_offered"), [("i % 5", True), ("NULL", False), ("9", False)])
def test_a_huge_table_is_tested_on_its_first_keys(ask, tmp_path, monkeypatch, key, is_offered):
    monkeypatch.setattr("leadline.checks.facts._COUNTED_ROWS", 100)
    with duckdb.connect(path := tmp_path / "big.duckdb") as connection:
        connection.sql(f"""CREATE TABLE shops AS SELECT i AS id FROM range(5) t(i);
            CREATE TABLE sales AS SELECT ({key})::INT AS shop_id FROM range(2000) t(i)""")
    answer, (prompt,) = ask("Sales by shop?", ONE, sources=path)
    assert ('"sales"."shop_id" = "shops"."id"' in prompt) == is_offered
    (test,) = (s.detail["sql"] for s in answer.trail.steps if "JOIN" in s.detail.get("sql", ""))
    assert "LIMIT 1000" in test


def trade(key, reference, name="buyer"):
    return f"""CREATE TABLE firms (tag, town TEXT); CREATE TABLE deals (n INT, {name});
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)
        INSERT INTO firms SELECT {key}, 'Ely' FROM n;
        WITH RECURSIVE n(j) AS (SELECT 0 UNION ALL SELECT j + 1 FROM n WHERE j < 99)
        INSERT INTO deals SELECT j, {reference} FROM n"""


@pytest.mark.parametrize(
    ("script", "is_joined"),
    [
        (trade("'F-' || i", "'F-' || (j % 6 + 1)"), True),
        (trade("'F-' || i", "iif(j % 2, NULL, 'F-' || (j % 12 + 1))"), True),
        (trade("i * 97", "(j % 6 + 1) * 97"), True),
        (trade("i + 500000", "j % 6 + 500001"), True),
        (trade("i", "j % 40 + 1"), True),
        (trade("'F-' || i", "'F-' || (j + 20)"), False),
        (trade("i", "j % 25 + 1"), False),
        (trade("'' || i", "'' || (j % 9 + 5)"), False),
        (trade("i", "j % 40 + 1", "quantity"), False),
    ],
    ids="codes nulls sparse high serials few_match small_numbers digits measure".split(),  # noqa: SIM905
)
def test_a_join_is_found_by_values_unless_chance_explains_them(prompt_for, script, is_joined):
    joins = re.findall(r"(\S+ = \S+) -- guessed from values", prompt_for("Deals by town?", script))
    assert joins == ['"deals"."buyer" = "firms"."tag"'] * is_joined


@pytest.mark.parametrize(("prefix", "is_joined"), [("'F-' ||", True), ("", False)])
def test_of_a_table_sampled_in_part_codes_are_joined_but_not_serial_numbers(
    prompt_for, monkeypatch, prefix, is_joined
):
    monkeypatch.setattr("leadline.gateway.linking.SAMPLE_ROWS", 100)
    script = trade(f"{prefix} (i * 37 % 1009)", f"{prefix} ((j % 50 + 1) * 37 % 1009)")
    prompt = prompt_for("Deals by town?", script.replace("i < 40", "i < 1009"))
    assert ("guessed from values" in prompt) == is_joined


@pytest.mark.parametrize(
    "policy",
    [Policy(Access(deny_columns=("firms.tag",))), Policy(disclosure=Disclosure(max_cells=0))],
)
def test_values_that_the_policy_keeps_back_suggest_no_join(prompt_for, policy):
    script = trade("'F-' || i", "'F-' || (j % 6 + 1)")
    assert "Joins:" not in prompt_for("Deals by town?", script, policy=policy)


def test_values_join_two_sources_and_are_read_once(tmp_path):
    script = "CREATE TABLE deals (buyer TEXT); INSERT INTO deals VALUES ('ax'), ('by'), ('cz')"
    (firms := tmp_path / "firms.csv").write_text("tag,town\nax,Ely\nby,Ely\ncz,Rye\ndw,Rye\n")
    model = ScriptedModel(ONE)
    with Analyst([sqlite_file(tmp_path / "data.sqlite", script), firms], model) as analyst:
        analyst.ask("Deals by town?")
        again = analyst.ask("Deals by town?")
    assert all('"deals"."buyer" = "firms"."tag"' in prompt for prompt in model.prompts)
    assert not {"sample", "profile"} & set(kinds(again))


CHILDREN = "berths calls crews drills fines fuels leaks loads ports refits tolls wrecks"
HUB = "CREATE TABLE ships (id INTEGER PRIMARY KEY, name TEXT);" + "".join(
    f"CREATE TABLE {name} ({name}_at TEXT, vessel INT REFERENCES ships (id));"
    for name in CHILDREN.split()
)


def test_neighbours_that_are_not_shown_are_named(prompt_for):
    prompt = prompt_for("Ships?", HUB)
    named = re.findall(r"\w+", prompt.partition("are not shown:")[2].partition("\n")[0])
    assert named
    assert sorted(named + in_full(prompt) + in_outline(prompt)) == sorted(
        re.findall(r"TABLE (\w+)", HUB)
    )


def test_what_the_policy_denies_is_neither_outlined_nor_named(prompt_for):
    policy = Policy(Access(deny_tables=("wrecks",), deny_columns=("tolls.tolls_at",)))
    prompt = prompt_for("Ships, with their name?", HUB, policy=policy)
    assert "tolls" in prompt and "wrecks" not in prompt and "tolls_at" not in prompt


BROAD = "Compare rain wind snow hail frost fog sun cloud tide wave heat dust smoke pollen ozone ice"
TOPICS = BROAD.split()[1:]
WEATHER = "".join(
    f"CREATE TABLE t{n} (day TEXT, site TEXT, {', '.join(f'{t} REAL' for t in TOPICS[n:][:3])});"
    for n in range(16)
) + "".join(f"CREATE TABLE other{n} (x{n} INT);" for n in range(30))


def test_the_number_of_tables_follows_the_question_and_outlines_are_not_read(ask, tmp_path):
    options = {"sources": sqlite_file(tmp_path / "sky.sqlite", WEATHER), "without": ["selector"]}
    _, (narrow,) = ask("How much rain?", ONE, **options)
    answer, (broad,) = ask(BROAD, ONE, **options)
    assert len(in_outline(narrow)) <= 2 < 8 <= len(in_outline(broad))
    assert kinds(answer).count("sample") == len(in_full(broad))


def test_a_profile_lowers_the_budget_and_the_best_tables_stay_in_outline(prompt_for):
    prompt = prompt_for(BROAD, WEATHER, profile=replace(QUIET, schema_characters=600))
    assert 1 <= len(in_full(prompt)) < 7 <= len(in_full(prompt) + in_outline(prompt)) < 10


def test_an_outline_does_not_repeat_the_columns_of_a_lookalike(prompt_for):
    script = """CREATE TABLE rooms (a INT, b INT, c INT, d INT);
        CREATE TABLE leases (a INT, b INT, c INT, d INT, e INT)"""
    prompt = prompt_for("Rooms?", script, profile=replace(QUIET, schema_characters=50))
    assert '"leases"(all columns of "rooms", "e")' in prompt


def test_where_the_ranking_is_unsure_the_selector_chooses_among_outlines(ask, tmp_path):
    def last(prompt):
        return json.dumps({in_outline(prompt)[-1]: "all"})

    source = sqlite_file(tmp_path / "sky.sqlite", WEATHER)
    answer, (offer, prompt) = ask(BROAD, last, ONE, sources=source)
    assert purposes(answer) == ["select", "write SQL"]
    assert (in_full(offer), len(in_outline(offer))) == ([], 40)
    assert in_full(prompt) == in_outline(offer)[-1:]
    assert in_outline(offer)[0] in in_outline(prompt)
    assert purposes(ask("How much rain?", ONE, sources=source)[0]) == ["write SQL"]
