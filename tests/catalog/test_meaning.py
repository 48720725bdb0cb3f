"""These use the real model, which is fetched once into the user's cache."""

import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest

from leadline.catalog import TextIndex, embeddings, encoder
from leadline.core.errors import BadInput, ModelFailed
from leadline.core.progress import SILENT, Progress
from tests.support.catalogs import SUBJECTS, Described, table
from tests.support.needs import missing

TABLES = [table(name, "id name city") for name in ["singers", *SUBJECTS[:22]]]


class Listener(Progress):
    def __init__(self, interrupt_at=None):
        self.notices, self.steps, self.interrupt_at = [], {}, interrupt_at

    def notice(self, text):
        self.notices.append(text)

    @contextmanager
    def task(self, label, total=None, *, in_bytes=False):
        def advance(amount):
            self.steps[label] = self.steps.get(label, 0) + amount
            if label == self.interrupt_at:
                raise KeyboardInterrupt

        yield advance


@pytest.fixture
def switched_on(home, monkeypatch):
    monkeypatch.setenv("LEADLINE_EMBEDDINGS", "on")
    if not encoder.enabled():
        missing("the embeddings extra")


@pytest.fixture
def model(switched_on):
    try:
        encoder.fetch(SILENT)
    except ModelFailed:
        missing("the embedding model")


def test_other_languages_find_english_tables_without_an_index_run(catalog_of, model):
    catalog = catalog_of(TABLES)
    cases = {
        "¿Cuántos cantantes hay?": "singers",
        "Wie viele Lieferanten gibt es?": "suppliers",
        "我们有多少客户？": "customers",
        "Muestra los vuelos": "flights",
        "How many vocalists?": "singers",
    }
    assert {question: catalog.search(question)[0].table.id for question in cases} == cases


def test_nonsense_matches_nothing_but_a_synonym_does(catalog_of, model):
    catalog = catalog_of(TABLES)
    catalog.refresh(embed=True)

    for question in ("xyzzy", "asdfgh qwrty", "volcano eruptions"):
        assert catalog.search(question, guess=False) == []
    for question in ("vocalists", "Sänger"):
        assert catalog.search(question, guess=False)[0].table.id == "singers"


def test_texts_are_split_as_the_published_tokenizer_splits_them(model):
    from leadline.catalog.tokens import Tokenizer

    # The ids are those of the model's own tokenizer.json.
    published = {
        "Größte Städte?": [0, 527, 14900, 87517, 13, 104358, 32, 2],
        "哪个城市的销售额最高？": [0, 6, 127803, 89588, 214128, 14812, 32, 2],
        "a\u0301 ﬁx  \U000e0100 ☃": [0, 392, 30022, 6, 3, 6, 245060, 2],
        " net_revenue\tby Region? ": [0, 2043, 454, 107, 68334, 390, 16843, 32, 2],
        "pen " * 200: [0, *[5551] * 126, 2],
        "": [0, 2],
    }
    tokenizer = Tokenizer(encoder.folder() / "sentencepiece")

    assert {text: tokenizer.split(text, 128) for text in published} == published


def test_a_question_in_the_words_of_the_catalog_embeds_nothing(catalog_of, model):
    listener = Listener()
    assert catalog_of(TABLES, progress=listener).search("List singers")[0].table.id == "singers"
    assert list(listener.steps) == ["Indexing shop"]


def test_embedding_resumes_and_then_covers_only_changes(catalog_of, model):
    source = Described(TABLES)
    with pytest.raises(KeyboardInterrupt):
        catalog_of(source, progress=Listener("Embedding tables")).refresh(embed=True)

    assert 0 < catalog_of(source).refresh(embed=True).embedded < len(TABLES)
    assert catalog_of(source).refresh(embed=True).embedded == 0
    source.replace([*TABLES[1:], table("volcanoes")])
    catalog = catalog_of(source)
    assert catalog.refresh(embed=True).embedded == 1
    assert catalog.search("火山")[0].table.id == "volcanoes"


def test_a_denied_column_gives_no_meaning(catalog_of, model):
    def visible(shown):
        return replace(shown, columns=tuple(c for c in shown.columns if c.name != "salary"))

    catalog = catalog_of([*TABLES, table("x9", "id salary")])

    assert catalog.search("salario")[0].table.id == "x9"
    assert catalog.search("salario", visible=visible)[0].table.id != "x9"


def test_a_long_lived_process_embeds_in_the_background(catalog_of, model, monkeypatch):
    monkeypatch.setattr(embeddings, "_BACKGROUND_DELAY_S", 0)
    before = set(threading.enumerate())
    catalog = catalog_of(TABLES)
    catalog.search("List singers")
    for thread in set(threading.enumerate()) - before:
        thread.join()

    assert "close in meaning" in " ".join(catalog.search("List singers")[0].reasons)


def test_a_search_never_downloads_but_says_how_to(catalog_of, switched_on, monkeypatch, tmp_path):
    monkeypatch.setattr(encoder, "model_cache", lambda: tmp_path / "cache")
    listener = Listener()

    assert len(catalog_of(TABLES, progress=listener).search("¿Cuántos cantantes hay?")) == 7
    assert "leadline index" in listener.notices[0]
    assert not (tmp_path / "cache").exists()


def test_texts_are_found_by_words_and_then_by_meaning(model, tmp_path, monkeypatch):
    texts = ["Refunds paid out", "Revenue: money earned from sales", "Head count of staff"]
    index = TextIndex(texts, tmp_path)
    assert index.search("How many employees?")[0][0] == 2
    assert index.search("Wie hoch war der Umsatz?")[0][0] == 1

    monkeypatch.setenv("LEADLINE_EMBEDDINGS", "off")
    assert (index.search("employees"), index.search("a refund")) == ([], [(0, 1)])


def test_the_switch_is_obeyed_and_checked(catalog_of, monkeypatch):
    monkeypatch.setenv("LEADLINE_EMBEDDINGS", "off")
    assert catalog_of(TABLES).refresh(embed=True).embedded == 0
    monkeypatch.setenv("LEADLINE_EMBEDDINGS", "maybe")
    with pytest.raises(BadInput, match="`on` or `off`"):
        catalog_of(TABLES)
