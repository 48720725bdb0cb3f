import json
import re
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from leadline import Analyst
from leadline.cli.distill import app
from leadline.core.model import Profile
from leadline.distill.everyday import everyday_records
from leadline.distill.export import from_teacher
from leadline.distill.records import read_records
from leadline.evals.suites import SUITES
from tests.support.scripted import SMALL, ScriptedModel, fenced, likely
from tests.support.zoo import write_zoo

POLAR = "SELECT a.name FROM animal AS a JOIN Pen AS p ON a.PenId = p.id WHERE p.climate = 'polar'"
HEAVY = 'SELECT name FROM animal WHERE "Weight (kg)" > (SELECT AVG("Weight (kg)") FROM animal)'
GOLD = {
    "Which animals live in a polar pen?": POLAR,
    "Name the animals of polar pens.": POLAR,
    "Which animals are heavier than average?": HEAVY,
    "What is each keeper's salary?": "SELECT salary FROM keeper",
}


@pytest.fixture
def spider(tmp_path):
    write_zoo(tmp_path / "database/zoo")
    entries = [{"db_id": "zoo", "question": text, "query": sql} for text, sql in GOLD.items()]
    (tmp_path / "train_spider.json").write_text(json.dumps(entries))
    return tmp_path


def export(folder, *arguments):
    out = folder / "out.jsonl"
    result = CliRunner().invoke(app, ["export", *map(str, arguments), "--out", str(out)])
    assert result.exit_code == 0, result.output
    return read_records([out])


def replies(records, task):
    return [record.messages[-1].content for record in records if record.task == task]


def test_gold_sql_teaches_writing_and_repair_and_a_faulty_query_teaches_nothing(spider):
    records = export(spider, "spider", spider, "--distinct")

    decomposed, simple = sorted(replies(records, "write"))
    assert simple == fenced(POLAR)
    assert decomposed.startswith("1. ") and decomposed.endswith(fenced(HEAVY))
    repairs = [record for record in records if record.task == "repair"]
    assert len(repairs) == 2
    assert any("There is no column" in record.messages[1].content for record in repairs)


def test_simple_questions_and_their_follow_ups_have_replies_that_run(spider):
    records = export(spider, "simple", spider, "--limit", 24)

    model = ScriptedModel(profile=SMALL)
    with Analyst(spider / "database/zoo/zoo.sqlite", model) as analyst:
        asked = [(each.messages[1].content, each.messages[2].content) for each in records]
        for prompt, reply in asked:
            if not prompt.startswith("last: "):
                model.script(likely(reply))
                assert analyst.ask(prompt.splitlines()[0], samples=1).columns, reply
    edits = [prompt for prompt, reply in asked if re.search("from (same|those)", reply)]
    assert edits and all(prompt.startswith("last: select ") for prompt in edits)


def test_a_wide_schema_teaches_selection(spider):
    with closing(sqlite3.connect(spider / "database/zoo/zoo.sqlite")) as connection:
        for table in ("animal", "Pen"):
            for number in range(35):
                connection.execute(f"ALTER TABLE {table} ADD COLUMN spare_{number}")

    choices = map(json.loads, replies(export(spider, "spider", spider), "select"))

    assert {"animal": ["name", "Weight (kg)"]} in list(choices)


def test_a_compact_record_has_the_very_prompt_that_is_sent_in_use(spider):
    question = "Which animals live in a polar pen?"
    records = export(spider, "spider", spider, "--compact")
    (record,) = [each for each in records if question in each.messages[1].content]
    profile = Profile(plans=False, narrates=False, compact=True)
    model = ScriptedModel(record.messages[-1].content, profile=profile)

    with Analyst(spider / "database/zoo/zoo.sqlite", model) as analyst:
        answer = analyst.ask(question)

    assert answer.rows == [("Björn",)]
    assert model.prompts == ["\n".join(message.content for message in record.messages[:-1])]


def test_only_a_teachers_right_replies_are_kept(spider, home):
    def reply(prompt):
        if "heavier" in prompt:
            return fenced("SELECT name FROM animal")
        return (
            "Fixed.\n" + fenced(POLAR) if "Outcome:" in prompt else fenced("SELECT nope FROM Pen")
        )

    suite = SUITES["spider"]
    questions = suite.load(spider, spider / "train_spider.json")[1:3]

    records = list(from_teacher(suite, questions, ScriptedModel(reply), compact=False, home=home))

    assert [record.task for record in records] == ["repair"]
    assert replies(records, "repair") == ["Fixed.\n" + fenced(POLAR)]


def test_only_verified_trails_are_exported(spider):
    model = ScriptedModel("One join.\n" + fenced(POLAR), fenced(HEAVY))
    with Analyst(spider / "database/zoo/zoo.sqlite", model) as analyst:
        analyst.verify(analyst.ask("Which animals live in a polar pen?"))
        analyst.ask("Which animals are heavy?")

    assert replies(export(spider, "trails"), "write") == ["One join.\n" + fenced(POLAR)]
    assert replies(export(spider, "trails", "--compact"), "compact") == [
        "select animal.name from animal join pen where pen.climate = 'polar'"
    ]


def test_everyday_examples_are_seeded_and_cover_daily_needs():
    records = list(everyday_records(160, seed=1))

    written = " ".join(replies(records, "compact"))
    assert records[:10] == list(everyday_records(10, seed=1))
    assert records[:10] != list(everyday_records(10, seed=2))
    for need in ("during(", "month(", "share(", " * ", " join ", " limit ", "from postings"):
        assert need in written


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["trails"], "no verified trail"),
        (["spider"], "folder is not named"),
        (["spider", "nowhere"], "Cannot read"),
        (["everyday", "somewhere"], "takes no folder"),
    ],
)
def test_a_bad_export_is_explained_and_leaves_the_file_alone(tmp_path, arguments, said):
    out = tmp_path / "kept.jsonl"
    out.write_text("kept")

    result = CliRunner().invoke(app, ["export", *arguments, "--out", str(out)])

    assert (result.exit_code, out.read_text()) == (2, "kept")
    assert said in result.output
