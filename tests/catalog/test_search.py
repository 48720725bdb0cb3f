from dataclasses import replace

import pytest

from leadline.catalog import rank_texts, relevant_columns
from leadline.core.errors import BadInput
from leadline.core.tables import Column
from tests.support.catalogs import Described, filler, table


def ids(hits):
    return [hit.table.id for hit in hits]


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("Fastest lap times?", table("laptimes")),
        ("How many samples are there?", table("sampledata15")),
        ("Which countries are largest?", table("Country")),
        ("List the postal codes", table("a", "PostalCode")),
        ("What quantity was sold?", table("a", "qty")),
        ("The largest wildfire", table("fires", "wild")),
        ("List each custmer", table("customers")),
        ("invo", table("invoices")),
        ("Sales by cafe", table("a", "Café")),
        ("哪个城市的销售额最高？", table("a", "城市 销售额")),
        ("Какой город?", table("a", "Город")),
        ("Who has churned?", table("t17", description="Accounts that churned.")),
    ],
)
def test_words_are_found_however_the_catalog_spells_them(catalog_of, question, wanted):
    catalog = catalog_of([*filler(8), table("zoo", "data"), wanted])
    first, second = catalog.search(question, k=2)
    assert first.table.id == wanted.id
    assert first.score > second.score


def test_two_tables_are_found_among_many_with_reasons(catalog_of):
    shop = [table("customers", "id name city"), table("orders", "id customer_id total")]
    hits = catalog_of([*filler(400), *shop]).search("Orders of customers in each city")

    reasons = {hit.table.id: " ".join(hit.reasons) for hit in hits[:2]}
    assert "name matches 'orders'" in reasons["orders"]
    assert "columns match 'city': city" in reasons["customers"]
    assert "on customer_id (inferred)" in " ".join(reasons.values())


@pytest.mark.parametrize(
    "question", ["", "?!", "xyzzy", "the", '"a" AND (b:', "\ud800", "a " * 10**5]
)
def test_a_small_catalog_returns_its_tables_whatever_is_asked(catalog_of, question):
    assert ids(catalog_of([table("pens"), table("inks")]).search(question)) == ["inks", "pens"]


def test_a_large_catalog_returns_nothing_when_nothing_matches(catalog_of):
    assert catalog_of(filler(301)).search("xyzzy") == []


@pytest.mark.parametrize(
    ("question", "found"),
    [("xyzzy", 0), ("?!", 0), ("the", 0), ("salary", 0), ("pens", 2), ("latitude", 2), ("colo", 2)],
)
def test_without_guesses_tables_come_only_if_something_matches(catalog_of, question, found):
    catalog = catalog_of([table("pens", "lat salary"), table("inks", "colour")])

    assert len(catalog.search(question, guess=False, visible=hide_pay)) == found


def test_a_words_first_letters_in_one_table_of_very_many_are_no_match(catalog_of):
    catalog = catalog_of([*filler(1600), table("t", "gir")])

    assert catalog.search("giraffe", guess=False) == []
    assert ids(catalog.search("gir", guess=False))[0] == "t"


def test_a_wide_table_with_every_rare_word_is_not_buried_by_narrow_ones(catalog_of):
    words = ["acres", "burned", "county"]
    narrow = [table(f"s{n}.t{n}", words[n % 3]) for n in range(120)]
    wide = table("x.t", " ".join([*words, *(f"c{n}" for n in range(100))]))

    hits = catalog_of([*filler(800), *narrow, wide]).search("acres, county, burned")

    assert "x.t" in ids(hits)


def test_a_long_question_is_about_its_subject_and_not_its_method(catalog_of):
    tables = [table("a", "cumulative median"), table("b", "harvest")]
    question = "Give the harvest. Make it cumulative, and add the median."

    assert ids(catalog_of([*filler(8), *tables]).search(question))[0] == "b"


def test_a_bridge_that_no_word_names_is_brought_in(catalog_of):
    tables = [
        table("students", "id name"),
        table("courses", "id title"),
        table("xref", "a b", keys={"a": "students", "b": "courses"}),
        *(table(f"student_course_survey_{letter}", f"{letter}x") for letter in "bcdefg"),
    ]
    hits = catalog_of(tables).search("Names of students and titles of their courses", k=3)

    assert set(ids(hits)) == {"students", "courses", "xref"}
    assert any("connects" in reason for reason in hits[2].reasons)


def test_the_same_name_in_two_schemas_gives_both(catalog_of):
    catalog = catalog_of([*filler(9), table("eu.orders", "total"), table("us.orders", "total")])

    assert ids(catalog.search("order total", k=2)) == ["eu.orders", "us.orders"]
    assert ids(catalog.search("EU orders", k=1)) == ["eu.orders"]
    assert ids(catalog.search("US orders", k=1)) == ["us.orders"]


def test_a_search_can_keep_to_one_database_or_source(catalog_of):
    catalog = catalog_of(
        [table("crm.s.orders"), table("erp.s.orders"), table("erp.s.parts")],
        Described([table("orders")], name="sheet", location=""),
    )
    assert ids(catalog.search("orders", database="ERP")) == ["erp.s.orders", "erp.s.parts"]
    assert ids(catalog.search("orders", database="sheet")) == ["orders"]
    with pytest.raises(BadInput, match=r"no database named 'erpp'\. Try one of: erp"):
        catalog.search("orders", database="erpp")


def test_at_least_one_table_must_be_asked_for(catalog_of):
    with pytest.raises(BadInput):
        catalog_of(filler(1)).search("sensor", k=0)


def hide_pay(shown):
    if shown.id.startswith("hr."):
        return None
    return replace(shown, columns=tuple(c for c in shown.columns if c.name != "salary"))


def test_denied_tables_neither_show_nor_crowd_out_the_rest(catalog_of):
    denied = [table(f"hr.staff_{n}_x", "staff_id") for n in range(600)]
    catalog = catalog_of([*denied, table("ops.rota", "staff_id shift day week")])

    assert ids(catalog.search("staff", visible=hide_pay)) == ["ops.rota"]
    with pytest.raises(BadInput) as error:
        catalog.search("staff", database="h", visible=hide_pay)
    assert "hr" not in error.value.remedy
    with pytest.raises(BadInput, match="no database named 'hr'"):
        catalog.search("staff", database="hr", visible=hide_pay)


def test_a_denied_column_is_not_what_makes_a_table_match(catalog_of):
    catalog = catalog_of([*filler(301), table("staff", "region salary")])

    assert ids(catalog.search("salary"))[0] == "staff"
    assert catalog.search("salary", visible=hide_pay) == []
    first = catalog.search("staff salary by region", visible=hide_pay)[0]
    assert first.table.column_names == ("region",)
    assert "salary" not in " ".join(first.reasons)


def test_a_wide_table_keeps_its_keys_and_the_columns_asked_for(catalog_of):
    wide = table(
        "wide",
        " ".join(["pk", *(f"metric_{n}" for n in range(2000)), "churnRisk", "owner"]),
        primary_key=("pk",),
        keys={"owner": "users"},
    )
    wide = replace(wide, columns=(*wide.columns, Column("c9", description="Refunds paid")))

    kept = relevant_columns("Churn risk and refunds", wide, 6)

    assert [each.name for each in kept] == [
        "pk",
        "metric_0",
        "metric_1",
        "churnRisk",
        "owner",
        "c9",
    ]
    assert relevant_columns("anything", table("narrow", "a b"), 6) == table("narrow", "a b").columns


def test_texts_are_ranked_in_any_script_and_only_when_they_match():
    texts = ["Revenue is net of refunds.", "台北的销售额", "Nothing here.", "Refunds and refunded."]

    assert [at for at, _ in rank_texts("What was refunded?", texts, 5)] == [3, 0]
    assert [at for at, _ in rank_texts("销售额是多少", texts, 1)] == [1]
    assert rank_texts("the", texts, 5) == rank_texts("refund", [], 5) == []


@pytest.mark.parametrize("written", ["promo_total_id", "promoTotalId", "p.PROMO_TOTAL_ID"])
def test_a_column_that_the_question_spells_out_finds_its_table(catalog_of, written):
    decoys = [table(f"s{n}.promo_totals", f"id total_{n} promo") for n in range(120)]
    wanted = table("x.t9", "key cost begins ends promo_total_id")

    best = catalog_of([*decoys, wanted]).search(f"Where is {written} kept?")[0]

    assert (best.table.id, best.reasons[0]) == ("x.t9", "has the column promo_total_id")


def test_words_side_by_side_beat_the_same_words_apart(catalog_of):
    tables = [table("a", "price_net weight_gross"), table("b", "net_weight gross_price")]

    assert ids(catalog_of([*filler(8), *tables]).search("the net weight"))[0] == "b"


def test_a_short_description_stands_in_for_a_name_that_is_a_code(catalog_of):
    titles = {
        "T156": "Movement type, as used in a sales document header, a delivery or an invoice list",
        "VBAK": "Sales document: header data",
        "VBAP": "Sales document: item data",
    }
    tables = [table(name, f"mandt k{name}", description=text) for name, text in titles.items()]

    assert ids(catalog_of([*filler(8), *tables]).search("sales document headers"))[0] == "VBAK"


def test_each_tenants_copy_of_one_table_does_not_crowd_out_the_others(catalog_of):
    columns = {"orders": "id total placed_on", "returns": "id reason"}
    tables = [table(f"dw.t{n}.{name}", columns[name]) for n in range(12) for name in columns]

    hits = catalog_of(tables).search("Total of orders placed, and any reason", k=4)

    assert {hit.table.name for hit in hits} == {"orders", "returns"}


def test_any_number_of_tables_may_be_asked_for(catalog_of):
    assert len(catalog_of(filler(3)).search("sensor", k=10**12)) == 3
