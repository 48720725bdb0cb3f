import json

import pytest
from typer.testing import CliRunner

from leadline.cli.app import app
from leadline.core.errors import BadInput, ModelFailed
from leadline.core.model import Profile
from leadline.evals.exam import Exam, Method
from leadline.evals.run import evaluate
from leadline.evals.suites import SUITES
from leadline.models import spec as model_spec
from tests.support import benchmarks
from tests.support.benchmarks import QUERIES
from tests.support.model_servers import openai_reply, serving
from tests.support.scripted import ScriptedModel, act, fenced


def gold(prompt):
    return fenced(next(sql for question, sql in QUERIES.items() if question in prompt))


def wrong(prompt):
    return fenced("SELECT max(age) + 0.5 FROM pet")


def exam(name, tmp_path, **drawing):
    folder = tmp_path / name
    if not folder.exists():
        getattr(benchmarks, name)(folder)
    return Exam.load(SUITES[name], folder, **drawing)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("name", ["spider", "bird"])
@pytest.mark.parametrize(("reply", "correct"), [(gold, 5), (wrong, 0), ("No idea.", 0)])
def test_gold_sql_scores_all_and_anything_else_nothing(name, reply, correct, tmp_path):
    model = ScriptedModel(reply)

    figures = evaluate(exam(name, tmp_path), model, Method(), workers=3)

    assert (figures["total"], figures["correct"]) == (5, correct)
    assert figures["cost"]["calls"]["sum"] == len(model.prompts)
    assert ("Ages are in years." in model.prompts[0]) == (name == "bird")


@pytest.mark.parametrize("name", ["wtq", "tatqa", "crt", "mmqa"])
@pytest.mark.parametrize(("function", "correct"), [("sum", 1), ("max", 0)])
def test_an_embedded_table_is_an_ordinary_source(name, function, correct, tmp_path):
    model = ScriptedModel(fenced(f"SELECT {function}(sales) FROM data"))

    assert evaluate(exam(name, tmp_path), model, Method())["correct"] == correct


@pytest.mark.parametrize(("verdict", "correct"), [("supported", 1), ("refuted", 0)])
def test_a_claim_is_scored_by_its_verdict(verdict, correct, tmp_path):
    planner = ScriptedModel(
        act("retrieve", instruction="Total sales"),
        act("finish", answer="Sales came to 1500.", verdict=verdict),
        profile=Profile(narrates=False),
    )
    coder = ScriptedModel(fenced("SELECT sum(sales) FROM data"))

    figures = evaluate(exam("scitab", tmp_path), planner, Method(), coder=coder)

    assert figures["correct"] == correct
    assert figures["metrics"]["macro_f1_2_class"] == correct / 2
    with pytest.raises(BadInput, match="cannot plan"):
        evaluate(exam("scitab", tmp_path), coder, Method())


def test_precision_is_given_by_agreement(tmp_path):
    model = ScriptedModel(gold, gold, gold, wrong, wrong, gold)

    figures = evaluate(exam("spider", tmp_path, limit=2), model, Method(samples=3))

    tallies = figures["by_agreement"]
    assert [(votes, tally["accuracy"]) for votes, tally in tallies.items()] == [
        ("3/3", 1),
        ("2/3", 0),
    ]


def test_selector_recall_is_measured_where_the_selector_runs(tmp_path):
    padding = "".join(f"ALTER TABLE pet ADD note_{n} TEXT;" for n in range(300))
    benchmarks.spider(tmp_path / "spider", benchmarks.PETS + padding)
    asked = exam("spider", tmp_path)

    def reply(prompt):
        return gold(prompt) if "```sql" in prompt else '{"pet": ["name", "kind", "age"]}'

    selected = evaluate(asked, ScriptedModel(reply), Method())["selector"]
    ablated = evaluate(asked, ScriptedModel(gold), Method(without=("selector",)))["selector"]

    assert selected == {"questions": 5, "recall": 0.9, "complete": 0.8}
    assert ablated["questions"] == 0


def test_max_cells_keeps_values_from_the_model(tmp_path):
    shown, withheld = ScriptedModel(gold), ScriptedModel(gold)

    evaluate(exam("spider", tmp_path), shown, Method())
    evaluate(exam("spider", tmp_path), withheld, Method(max_cells=0))

    assert any("Rex" in prompt for prompt in shown.prompts)
    assert not any("Rex" in prompt for prompt in withheld.prompts)


def test_a_run_resumes_past_a_torn_line_but_never_under_other_settings(tmp_path):
    records = tmp_path / "records.jsonl"
    evaluate(exam("spider", tmp_path, limit=3), ScriptedModel(gold), Method(), records=records)
    records.write_bytes(records.read_bytes()[:-40])

    figures = evaluate(exam("spider", tmp_path), ScriptedModel(wrong), Method(), records=records)

    assert (figures["total"], figures["correct"]) == (5, 2)
    assert sorted(line["id"] for line in lines(records)) == list("01234")
    with pytest.raises(BadInput, match="samples = None, not 3"):
        evaluate(exam("spider", tmp_path), ScriptedModel(gold), Method(samples=3), records=records)


def test_a_file_that_holds_no_records_is_left_alone(tmp_path):
    notes = benchmarks.write(tmp_path / "notes.txt", "my notes")

    with pytest.raises(BadInput, match="more than records"):
        evaluate(exam("spider", tmp_path), ScriptedModel(gold), Method(), records=notes)

    assert notes.read_text() == "my notes"


def test_a_model_that_goes_down_stops_the_run_and_is_not_held_against_it(tmp_path):
    def down(prompt):
        raise ModelFailed("Cannot reach it.")

    asked, records = exam("spider", tmp_path), tmp_path / "records.jsonl"
    with pytest.raises(ModelFailed):
        evaluate(asked, ScriptedModel(gold, down), Method(), records=records)

    assert evaluate(asked, ScriptedModel(gold), Method(), records=records)["correct"] == 5


def test_a_database_stands_in_for_its_copy_in_a_catalog(tmp_path, home):
    def table(database, name, column):
        columns = [{"name": column, "type": "text"}]
        return json.dumps(
            {"database": database, "schema": "main", "name": name, "columns": columns}
        )

    entries = [table("pets", "pet", "stale_copy"), table("shop", "pet_food", "brand")]
    entries += [table("erp", f"ledger_{n}", "amount") for n in range(50)]
    method = Method(within=benchmarks.write(tmp_path / "tables.jsonl", "\n".join(entries)))
    model = ScriptedModel(lambda prompt: gold(prompt).replace('"', "'"))

    assert evaluate(exam("spider", tmp_path, limit=2), model, method)["correct"] == 2
    assert evaluate(exam("spider", tmp_path), model, method)["correct"] == 5

    assert any("pet_food" in prompt for prompt in model.prompts)
    assert not any("stale_copy" in prompt for prompt in model.prompts)
    assert len(list((home / "evals" / "exports").iterdir())) == 1


@pytest.fixture
def leadline(monkeypatch):
    with serving() as server:
        server.routes["/v1/chat/completions"] = lambda request: openai_reply(
            gold(" ".join(message["content"] for message in request.body["messages"]))
        )
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        yield lambda *words: CliRunner().invoke(app, ["eval", *map(str, words), "--model=openai:m"])


def test_the_command_prints_one_object_or_a_summary(leadline, tmp_path):
    folder = benchmarks.bird(tmp_path / "bird")
    other = [{"db_id": "pets", "question": "Which pets are dogs?", "SQL": "SELECT 'Tom'"}]

    figures = json.loads(leadline("bird", folder, "--limit=3", "--ves=3", "--json").stdout)
    summary = leadline("bird", folder, "--plain", "--without=vote").stdout
    swapped = leadline("bird", folder, "--questions", benchmarks.write(tmp_path / "q.json", other))

    assert (figures["total"], figures["correct"]) == (3, 3)
    assert figures["metrics"]["ves"] > 0
    assert "5 of 5 right (100.0%)\n95% interval: 56.6% to 100.0%" in summary
    assert "0 of 1 right" in swapped.stdout


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["wtq"], "Cannot read"),
        (["bird"], "not laid out as bird"),
        (["spider", "--skip=5"], "only 5 questions"),
        (["spider", "--within=absent.jsonl"], "catalog export"),
    ],
)
def test_bad_input_exits_with_2(leadline, tmp_path, words, problem):
    result = leadline(words[0], benchmarks.spider(tmp_path / "spider"), *words[1:])

    assert result.exit_code == 2
    assert problem in result.stderr


def test_a_mistyped_memory_file_stops_the_run_before_it_is_scored(leadline, tmp_path):
    memory = benchmarks.write(tmp_path / "memory.toml", "[[term]]\nnmae = 'pet'")

    result = leadline("spider", benchmarks.spider(tmp_path / "spider"), "--memory", memory)

    assert (result.exit_code, "nmae" in result.stderr) == (2, True)


def test_an_interrupted_run_prints_one_object_too(tmp_path, monkeypatch):
    def interrupt(prompt):
        raise KeyboardInterrupt

    monkeypatch.setattr(model_spec, "open_model", lambda spec, **_: ScriptedModel(interrupt))
    folder = benchmarks.spider(tmp_path / "spider")

    result = CliRunner().invoke(app, ["eval", "spider", str(folder), "--json"])

    assert (result.exit_code, json.loads(result.stdout)["error"]) == (130, "Cancelled.")
