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
        ("Events in February 2024", "events_20240228"),
        ("Events on the 5th of March, 2024", "events_20240305"),
        ("Events on Sept. 5, 2024", "events_20240905"),
        ("Events on 2024/3/5", "events_20240305"),
        ("2024年3月5日的 events", "events_20240305"),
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


@pytest.mark.parametrize("question", ["Amounts in `orders`", 'Amounts in "orders"'])
def test_a_name_of_one_word_is_asked_for_in_quotes(catalog_of, question):
    catalog = catalog_of([table("orders", COLUMNS), table("orders_v2", COLUMNS)])

    assert catalog.search("Amounts in orders")[0].table.id == "orders_v2"
    assert catalog.search(question)[0].table.id == "orders"


def test_no_bridge_is_built_between_lookalikes(catalog_of):
    orders = [table(name, "id customer_id") for name in ("orders", "orders_v2")]
    hits = catalog_of([*orders, table("customers")]).search("orders")
    assert not [reason for hit in hits for reason in hit.reasons if "connects" in reason]


def test_a_bridge_is_not_an_old_copy(catalog_of):
    links = {"a": "students", "b": "courses"}
    tables = [
        *(table(name, "a b", keys=links) for name in ("old_xref", "xref", "xref_old")),
        table("students", "id name"),
        table("courses", "id title"),
        *(table(f"student_course_survey_{letter}", f"{letter}x") for letter in "bcdefg"),
    ]
    hits = catalog_of(tables).search("Names of students and titles of their courses", k=3)
    assert {hit.table.id for hit in hits} == {"students", "courses", "xref"}


@pytest.mark.parametrize(
    ("periods", "when", "wanted"),
    [
        ("2021 2022 2023", "on 2021-03-04", "2021"),
        ("2021 2022 2023", "in March 2022", "2022"),
        ("2024_01 2024_02 2024_03 2024_04", "on 2024-02-14", "2024_02"),
        ("2024_01 2024_02 2024_03 2024_04", "in Q1 2024", "2024_03"),
        ("2024_01 2024_02 2024_03 2024_04", "in Feb 2024 and March of 2024", "2024_03 2024_02"),
        ("2024q1 2024q2 2024q3", "in May 2024", "2024q2"),
        ("2024q1 2024q2 2024q3", "in 2024 Q1", "2024q1"),
        ("2023q4 2024q1", "in 2023", "2023q4"),
    ],
)
def test_a_date_finds_the_shard_that_holds_it(catalog_of, periods, when, wanted):
    hits = catalog_of([table(f"fees_{each}") for each in periods.split()]).search(f"Fees {when}")
    assert [hit.table.id.removeprefix("fees_") for hit in hits] == wanted.split()


def test_reasons_are_true_of_the_shard_that_is_shown(catalog_of):
    catalog = catalog_of([table("sales_2020", "shop coupon"), table("sales_2021", "shop")])
    (hit,) = catalog.search("Sales by coupon")
    assert hit.reasons == (
        "name matches 'sales'",
        "one of 2 date shards, from sales_2020 to sales_2021",
    )
