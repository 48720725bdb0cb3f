import json
import lzma

import pytest

from leadline.core.deadline import Deadline
from leadline.core.errors import BadInput
from leadline.core.progress import SILENT
from leadline.evals.catalog import evaluate_catalog, read_questions
from leadline.sources.export import CatalogExport, is_catalog_export


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def described(name, database="shop"):
    return {"database": database, "schema": "main", "name": name, "columns": [{"name": "id"}]}


def test_an_export_is_told_from_data(tmp_path):
    files = {
        "a.jsonl": lines(described("orders")),
        "b.jsonl.xz": lzma.compress(lines(described("orders"))),
        "data.jsonl": lines({"name": "Ann", "columns": 3}),
        "empty.jsonl": b"",
        "broken.jsonl.xz": b"not xz",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert [name for name in files if is_catalog_export(tmp_path / name)] == [
        "a.jsonl",
        "b.jsonl.xz",
    ]


def test_an_export_describes_tables_but_cannot_be_queried(tmp_path):
    (path := tmp_path / "t.jsonl").write_bytes(lines(described("order.items")))
    source = CatalogExport(path, name="t")

    assert [(each.id, each.source) for each in source.tables()] == [("shop.main.order_items", "t")]
    with pytest.raises(BadInput, match="holds no rows"):
        source.run(None, Deadline(1))


@pytest.mark.parametrize("bad", [b"{", b"[]", lines(described(7)), lines(described(""))])
def test_a_bad_line_is_named(tmp_path, bad):
    (path := tmp_path / "t.jsonl").write_bytes(lines(described("orders")) + bad)
    with pytest.raises(BadInput, match="Line 2"):
        list(CatalogExport(path, name="t").tables())


def test_the_evaluation_counts_shards_as_one_and_sets_alike(tmp_path, home):
    def asked(group, question, database, *gold):
        gold = [f"{database}.main.{name}" for name in gold]
        return {"set": group, "question": question, "database": database, "gold_tables": gold}

    tables = [*map(described, ["orders", "pens", "log_2020", "log_2021"]), described("pens", "z")]
    (tmp_path / "tables.jsonl").write_bytes(lines(*tables))
    questions = [
        asked("one", "The log", "shop", "log_2020"),
        asked("one", "Orders", "shop", "orders", "pens"),
        asked("two", "Pens", "z", "pens"),
    ]
    (tmp_path / "questions.jsonl").write_bytes(lines(*questions))
    options = {"k": 1, "embeddings": False, "home": home, "progress": SILENT}

    report = evaluate_catalog(tmp_path, limit=None, **options)

    assert (report["total"], report["correct"]) == (3, 1)
    assert (report["pooled"]["one"]["recall"], report["pooled"]["one"]["complete"]) == (75, 100)
    assert (report["pooled"]["mean"]["recall"], report["scoped"]["mean"]["recall"]) == (37.5, 87.5)
    assert evaluate_catalog(tmp_path, limit=2, **options)["pooled"].keys() == {"one", "two", "mean"}
    with pytest.raises(BadInput):
        evaluate_catalog(tmp_path / "nowhere", limit=None, **options)


@pytest.mark.parametrize(
    ("content", "mistake"),
    [
        (lines(described("a") | {"primary_key": "id"}), 'Line 1 .* expected a list, found "id"'),
        (lines(described("a"), {"name": "b"}), "Line 2 .* the field 'database' is missing"),
    ],
)
def test_an_export_with_a_mistake_is_still_an_export(tmp_path, content, mistake):
    (path := tmp_path / "t.jsonl").write_bytes(content)

    assert is_catalog_export(path)
    with pytest.raises(BadInput, match=mistake):
        list(CatalogExport(path, name="t").tables())


def test_gold_tables_must_be_a_list(tmp_path):
    question = {"set": "a", "question": "Pens?", "database": "z", "gold_tables": "z.main.pens"}
    (tmp_path / "questions.jsonl").write_bytes(lines(question))
    with pytest.raises(BadInput, match="is not a list"):
        read_questions(tmp_path)
