from dataclasses import replace

import pytest

from tests.support.catalogs import filler, lookalike_warehouse, table

COLUMNS = "order_id amount region"
ORDERS = [
    table("stg_fct_orders", f"{COLUMNS} loader"),
    table("fct_orders", COLUMNS),
    table("fct_orders_v2", COLUMNS, upstream=("stg_fct_orders",)),
    table("fct_orders_deprecated", COLUMNS),
    table("board", "figure", upstream=("fct_orders_v2",)),
]
SHARDS = [table(f"events_2024{m:02}{d:02}", "kind") for m in range(1, 13) for d in range(1, 29)]


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("Order amount by region", "fct_orders_v2"),
        ("Orders at each stage", "fct_orders_v2"),
        ("How many rows are in fct_orders?", "fct_orders"),
        ("Count fct_orders_deprecated", "fct_orders_deprecated"),
        ("Amounts in the legacy orders table", "fct_orders_deprecated"),
        ("How many orders are in staging?", "stg_fct_orders"),
        ("Orders by loader", "stg_fct_orders"),
    ],
)
def test_the_table_in_use_is_first_unless_the_question_needs_another(catalog_of, question, first):
    assert catalog_of([*ORDERS, *filler(5)]).search(question)[0].table.id == first


def test_the_choice_is_explained(catalog_of):
    catalog = catalog_of(ORDERS)
    remarks = {each.id: catalog.remarks(each) for each in catalog.tables()}

    assert remarks == {
        "stg_fct_orders": ("staging layer; prefer fct_orders_v2",),
        "fct_orders": ("nothing is built on it; prefer fct_orders_v2",),
        "fct_orders_v2": (),
        "fct_orders_deprecated": ("deprecated; prefer fct_orders_v2",),
        "board": (),
    }
    assert any("preferred to" in each for each in catalog.search("orders")[0].reasons)


def test_a_staging_model_is_preferred_to_the_raw_table_that_it_tidies(catalog_of):
    catalog = catalog_of(
        [
            table("loaded.ticket_export", "id"),
            table("dw.stg_help__ticket_tmp", "id", upstream=("loaded.ticket_export",)),
            table("dw.stg_help__ticket", "ticket_id", upstream=("dw.stg_help__ticket_tmp",)),
        ]
    )
    assert catalog.search("How many tickets?")[0].table.id == "dw.stg_help__ticket"


def test_a_denied_lookalike_is_never_named(catalog_of):
    def visible(shown):
        return None if shown.id == "fct_orders_v2" else shown

    hits = catalog_of(ORDERS).search("orders", visible=visible)

    assert hits[0].table.id == "fct_orders"
    assert "v2" not in " ".join(reason for hit in hits for reason in hit.reasons)


def test_ordinary_names_are_not_taken_for_copies(catalog_of):
    catalog = catalog_of(
        [
            table("test_results", "patient assay"),
            table("results", "race driver"),
            table("raw_materials", "grade"),
            table("features", "id", description="Lists which features are deprecated."),
        ]
    )
    assert [catalog.remarks(each) for each in catalog.tables()] == [()] * 4


@pytest.mark.parametrize("seed", range(3))
def test_the_table_in_use_is_first_in_a_generated_warehouse(catalog_of, seed):
    tables, cases = lookalike_warehouse(seed)
    catalog = catalog_of(tables)
    assert [(question, catalog.search(question, k=1)[0].table.id) for question, _ in cases] == cases


@pytest.mark.parametrize(
    ("question", "shard"),
    [
        ("Events by kind", "events_20241228"),
        ("Events on 2024-03-05", "events_20240305"),
        ("Events in 2024-03", "events_20240328"),
    ],
)
def test_date_shards_are_one_entry(catalog_of, question, shard):
    hits = catalog_of([*SHARDS, table("event_kinds", "label")]).search(question)

    found = {hit.table.id: hit.reasons for hit in hits}
    assert found.keys() == {shard, "event_kinds"}
    assert "one of 336 date shards, from events_20240101 to events_20241228" in found[shard]


def test_a_question_that_compares_two_shards_gets_both(catalog_of):
    catalog = catalog_of([table(f"Sales {year}", "amount") for year in range(2020, 2025)])
    hits = catalog.search("Did sales grow from 2021 to 2023?")
    assert {hit.table.id for hit in hits} == {"Sales 2021", "Sales 2023"}


def test_an_empty_table_is_said_to_be_so(catalog_of):
    catalog = catalog_of([replace(table("orders"), row_estimate=0)])
    assert catalog.remarks(catalog.get("orders")) == ("empty",)
