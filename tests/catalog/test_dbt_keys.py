"""Keys, from a manifest that dbt built of the project in `dbt/`."""

import json
from pathlib import Path

import pytest

from tests.support.catalogs import table

PROJECT = Path(__file__).with_name("dbt")
COMPILED = '"dw"."marts"."visits"'
TABLES = {
    "raw.people": "pid name",
    "raw.carts": "cart owner cashier merged_into",
    "marts.stg_people": "pid name",
    "marts.people": "pid name",
    "marts.visits": "pid day",
    "marts.clerks": "badge",
    "marts.tills": "till",
    "marts.sales": "buyer seller till basket visitor day",
}


@pytest.fixture
def catalog(catalog_of):
    return catalog_of([table(*each) for each in TABLES.items()], dbt=[PROJECT])


def joins(table):
    return {(" ".join(k.columns), k.table, " ".join(k.references)) for k in table.foreign_keys}


def test_relationships_of_a_source_point_away_from_it(catalog):
    assert joins(catalog.get("raw.carts")) == {
        ("owner", "raw.people", "pid"),
        ("cashier", "marts.clerks", "badge"),
        ("merged_into", "raw.carts", "cart"),
    }
    assert joins(catalog.get("marts.clerks")) == set()


def test_primary_keys_come_from_tests_and_constraints(catalog):
    assert {each.name: each.primary_key for each in catalog.tables() if each.primary_key} == {
        "stg_people": ("pid",),
        "people": ("pid",),
        "visits": ("pid", "day"),
        "clerks": ("badge",),
        "tills": ("till",),
    }


@pytest.mark.parametrize("compiled", [False, True])
def test_foreign_keys_come_from_tests_and_constraints(catalog_of, tmp_path, compiled):
    text = (PROJECT / "manifest.json").read_text()
    if compiled:
        text = text.replace('"to": "ref(\'visits\')"', f'"to": {json.dumps(COMPILED)}')
    (tmp_path / "manifest.json").write_text(text)
    sales = catalog_of([table(*each) for each in TABLES.items()], dbt=[tmp_path]).get("marts.sales")

    assert joins(sales) == {
        ("buyer", "marts.stg_people", "pid"),
        ("buyer", "marts.people", "pid"),
        ("seller", "marts.clerks", "badge"),
        ("till", "marts.tills", "till"),
        ("basket", "raw.carts", "cart"),
        ("visitor day", "marts.visits", "pid day"),
    }
    assert sales.upstream == ()


def test_a_search_follows_a_key_into_another_schema(catalog_of):
    # Among this many, a table that shares no word with the question is found only by a join.
    others = [table(f"misc.t{n}") for n in range(300)]
    catalog = catalog_of([*(table(*each) for each in TABLES.items()), *others], dbt=[PROJECT])
    assert "raw.carts" in [hit.table.id for hit in catalog.search("sales", k=20)]
