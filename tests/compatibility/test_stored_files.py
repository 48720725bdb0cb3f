"""Files from earlier releases open whole, and files from later ones are refused with a remedy.

`v1` holds what the first release wrote or, where people write the format, accepted. Never edit
those files: a new format version gets a new folder.
"""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from leadline import Analyst
from leadline.analyst.replay import replay
from leadline.cli.settings import load_settings
from leadline.core.errors import BadInput, StorageFailed
from leadline.core.policy import Access, Disclosure, Limits, Policy, Storage
from leadline.core.policy_file import load_policy
from leadline.core.values import rows_of
from leadline.distill.records import read_records
from leadline.evals.records import RecordFile
from leadline.gateway.trails import TrailStore
from leadline.knowledge.memory import Memory
from leadline.results import ResultStore
from leadline.server.tokens import Token, load_tokens
from leadline.server.uploads import Uploads
from tests.support.guarded import SCHEMA

RESULT_ID = "0" * 32


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A fresh copy, since a result expires by its file's age and some readers also write."""
    stored = Path(__file__).parent / "v1"
    copy = shutil.copytree(stored, tmp_path / "v1", copy_function=shutil.copyfile)
    monkeypatch.chdir(copy)
    return copy


@pytest.fixture
def result_file(folder, home):
    (home / "results").mkdir(parents=True)
    return (folder / "result.parquet").rename(home / "results" / f"{RESULT_ID}.parquet")


def test_a_result_keeps_its_names_values_and_summary(result_file, home):
    result = ResultStore(home, Storage()).load(RESULT_ID)
    noon = datetime(2024, 2, 29, 12, tzinfo=UTC)
    assert rows_of(result.head) == [
        (9007199254740993, Decimal("0.10"), "台北", noon, (14, 2, 0), ["a"], 1),
        (-7, None, "", None, None, [], "1"),
    ]
    assert [
        (c.name, c.type, c.null_rate, c.distinct, c.minimum, c.maximum) for c in result.columns
    ] == [
        ("id", "BIGINT", 0, 2, -7, 9007199254740993),
        ("id", "DECIMAL(10,2)", 0.5, 1, Decimal("0.10"), Decimal("0.10")),
        ("city", "VARCHAR", 0, 2, "", "台北"),
        ("at", "TIMESTAMPTZ", 0.5, 1, noon, noon),
        ("term", "INTERVAL", 0.5, 1, None, None),
        ("tags", "VARCHAR[]", 0, 2, None, None),
        ("any", "VARCHAR", 0, 2, None, None),
    ]


def test_the_same_rows_still_have_the_same_digest(result_file, home):
    store = ResultStore(home, Storage())
    then = store.load(RESULT_ID)
    assert store.save(store.batches(then), inline_rows=20).digest == then.digest


def test_a_later_result_is_refused(result_file, home):
    table = pq.read_table(result_file)
    footer = json.loads(pq.read_metadata(result_file).metadata[b"leadline.result"])
    later = {"leadline.result": json.dumps({**footer, "format": 2})}
    pq.write_table(table.replace_schema_metadata(later), result_file)
    with pytest.raises(StorageFailed, match="Upgrade Leadline"):
        ResultStore(home, Storage()).load(RESULT_ID)


def test_a_trail_replays_to_the_same_rows(folder, home):
    trail_id = json.loads((folder / "trail.json").read_bytes())["id"]
    (home / "trails").mkdir(parents=True)
    (folder / "trail.json").rename(home / "trails" / f"{trail_id}.json")
    with closing(sqlite3.connect(folder / "shop.sqlite")) as connection:
        connection.executescript(SCHEMA)
    with Analyst(folder / "shop.sqlite") as analyst:
        [step] = replay(analyst.runtime, TrailStore(home).load(trail_id))
    assert (step.same, step.rows_now) == (True, 5)


def test_a_policy_keeps_every_key(folder):
    rest = (("customers.ssn",), {"customers": "region = 'north'"}, ("reports.margin",))
    assert load_policy(folder / "policy.toml", None) == Policy(
        Access(("salaries", "hr.*", "crm.leads"), *rest, ("crm.leads",)),
        Disclosure(500, 3, allow_search=True),
        Limits(2.5, 4, 50_000, 1_000_000, 10_000),
        Storage(retention_days=7, quota_mb=100),
    )
    finance = load_policy(folder / "policy.toml", "finance")
    assert finance.access == Access((), *rest, ("crm.leads",))
    bucket = ("s3://reports/leadline", "http://127.0.0.1:8333", "eu-west-1")
    assert finance.storage == Storage(*bucket, 60, 7, 100, ("files.example.com",))


def test_settings_keep_every_key(folder):
    expected = {
        "sources": [str(folder / "shop.sqlite"), "demo"],
        "model": "ollama:qwen3",
        "coder": "tiny",
        "policy": str(folder / "policy.toml"),
        "role": "finance",
        "memory": str(folder / "memory.toml"),
        "dbt": [str(folder / "target")],
        "model_timeout": 90,
        "context_tokens": 8192,
        "read": {"delimiter": ";"},
    }
    settings = load_settings()
    assert {key: settings[key] for key in expected} == expected


def test_memory_keeps_its_terms_and_verified_queries(folder, home):
    def glossary(role):
        terms = Memory(folder / "memory.toml", home=home, role=role).index().of_kind("term")
        return sorted(f"{term['name']}: {term['meaning']}" for term in terms)

    assert glossary(None) == ["churn: A refunded order."]
    assert glossary("finance") == ["churn: A refunded order.", "margin: Total less cost."]
    memory = Memory(folder / "memory.toml", home=home, role=None)
    [example] = memory.index().of_kind("query")
    assert example["sql"] == "SELECT id, total\nFROM orders\nWHERE status = 'paid'"
    assert memory.verified_trails() == ["20261226-090044-ff25e59fc0a4"]


def test_tokens_keep_their_roles(folder):
    assert load_tokens(folder / "tokens.toml", "guest") == [
        Token("example-token-for-finance", "finance"),
        Token("example-token-for-others", "guest"),
    ]


def test_uploads_are_still_listed(folder):
    uploaded = folder / "b942d7eaad4678c5" / "targets.csv"
    uploaded.parent.mkdir()
    uploaded.touch()
    assert [each.path for each in Uploads(folder).in_use()] == [uploaded]


def test_training_records_keep_their_messages(folder):
    [record] = read_records([folder / "training.jsonl"])
    assert record.task == "write"
    assert [(message.role, message.content) for message in record.messages] == [
        ("user", "How many orders?"),
        ("assistant", "SELECT COUNT(*) FROM orders"),
    ]


def test_an_evaluation_resumes_with_every_field(folder):
    written = json.loads((folder / "run.jsonl").read_bytes())
    record = RecordFile(folder / "run.jsonl", written.pop("settings")).resume()["1"]
    del written["version"]
    assert {key: getattr(record, key) for key in written} == written


READERS = {
    "policy.toml": lambda path: load_policy(path, None),
    "leadline.toml": lambda path: load_settings(),
    "memory.toml": lambda path: Memory(path, home=path.parent, role=None).verified_trails(),
    "tokens.toml": lambda path: load_tokens(path, None),
    "uploads.json": lambda path: Uploads(path.parent).all(),
    "training.jsonl": lambda path: read_records([path]),
    "run.jsonl": lambda path: RecordFile(path, {}).resume(),
}


@pytest.mark.parametrize("name", READERS)
def test_a_later_version_is_refused_as_such(folder, name):
    path = folder / name
    text = path.read_text(encoding="utf-8")
    text = text.replace("version = 1", "new_key = true\nversion = 2")
    text = text.replace('"version": 1', '"version": 2, "new_key": true')
    path.write_text(text, encoding="utf-8")
    with pytest.raises(BadInput) as raised:
        READERS[name](path)
    assert re.search("newer Leadline|reads version 1", raised.value.problem)
    assert "Upgrade" in raised.value.remedy
    assert path.read_text(encoding="utf-8") == text
