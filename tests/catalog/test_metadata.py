import json
import lzma
from dataclasses import replace

import pytest

from leadline.core.errors import BadInput
from leadline.core.tables import Column, ForeignKey
from tests.support.catalogs import Described, table


def keys_of(catalog, table_id):
    return [
        (*key.columns, key.table, *key.references) for key in catalog.get(table_id).foreign_keys
    ]


@pytest.mark.parametrize(
    ("column", "target", "key"),
    [
        ("customer_id", "customers", "id"),
        ("CustomerID", "Customer", "CustomerID"),
        ("billing_customer_id", "customers", "id"),
        ("customer_key", "dim_customer", "customer_key"),
        ("categoryid", "categories", "id"),
        ("o_custkey", "customer", "c_custkey"),
        ("term_code", "academic_terms", "term_code"),
    ],
)
def test_keys_are_inferred_from_names(catalog_of, column, target, key):
    catalog = catalog_of([table("sales", f"id {column}"), table(target, f"{key} label")])

    assert catalog.get("sales").foreign_keys == (ForeignKey((column,), target, (key,), True),)
    assert catalog.get(target).foreign_keys == ()


def test_no_key_is_inferred_across_schemas_or_from_a_fraction(catalog_of):
    postings = replace(table("a.postings"), columns=(Column("price_number", "DECIMAL(38,2)"),))
    others = [table("a.prices", "number"), table("a.sales", "user_id"), table("b.users")]
    catalog = catalog_of([postings, *others])
    assert keys_of(catalog, "a.postings") == keys_of(catalog, "a.sales") == []


def test_an_inferred_key_follows_its_target_and_yields_to_a_declared_one(catalog_of):
    sales = table("sales", "user_id shop_id", keys={"shop_id": "outlets"})
    source = Described([sales, table("shops"), table("outlets"), table("users_old")])
    catalog = catalog_of(source)
    assert keys_of(catalog, "sales")[1] == ("user_id", "users_old", "id")

    source.replace([*source.held, table("users")])
    catalog.refresh()

    assert keys_of(catalog, "sales") == [("shop_id", "outlets", "id"), ("user_id", "users", "id")]


def test_a_view_is_traced_to_what_it_reads(catalog_of):
    sql = "WITH users AS (SELECT * FROM orders) SELECT * FROM users, us.refunds, gone.parts"
    tables = [table(id) for id in ("eu.orders", "us.orders", "us.refunds", "eu.users", "eu.parts")]
    views = [table("eu.v", view_sql=sql), table("eu.odd", view_sql="SELECT FROM (((")]
    catalog = catalog_of([*views, *tables])

    assert set(catalog.get("eu.v").upstream) == {"eu.orders", "us.refunds"}
    assert catalog.downstream("eu.orders") == ["eu.v"]
    assert catalog.downstream("us.orders") == []
    assert catalog.get("eu.odd").upstream == ()


def test_description_files_beside_a_database_are_read_and_watched(catalog_of, tmp_path):
    file = tmp_path / "database_description" / "Loan.csv"
    file.parent.mkdir()
    header = "\ufefforiginal_column_name,column_name,column_description,value_description\n"
    file.write_bytes(f"{header}A2 ,district name,District name,\nid,id,\n".encode() + b"\x96")
    catalog = catalog_of(Described([table("loan", "id a2")], location=str(tmp_path / "b.sqlite")))
    assert [each.description for each in catalog.get("loan").columns] == ["", "district name"]

    file.write_text(f"{header}a2,,region,\n")

    assert catalog.refresh().changed == 1
    assert catalog.get("loan").column("a2").description == "region"


def model(name, parents=(), **facts):
    depends_on = {"nodes": list(parents)}
    node = {"resource_type": "model", "database": "dw", "schema": "marts", "name": name}
    return node | {"depends_on": depends_on} | facts


def check(kind, tested, column, *others, **arguments):
    return {
        "resource_type": "test",
        "column_name": column,
        "attached_node": tested,
        "depends_on": {"nodes": [*others, tested]},
        "test_metadata": {"name": kind, "kwargs": arguments},
    }


@pytest.fixture
def project(tmp_path):
    nodes = {
        "m.people": model("people", columns={"pid": {"description": "A person."}}),
        "m.step": model("step", ["m.people"], config={"materialized": "ephemeral"}),
        "m.sales": model("sales", ["m.step"], description="Net of churn."),
        "m.old": model("sales", alias="sales_v2", deprecation_date="2020-01-01"),
        "t.1": check("unique", "m.people", "pid"),
        "t.2": check("not_null", "m.people", "pid"),
        "t.3": check("relationships", "m.sales", "buyer", "m.people", field="pid"),
    }
    built = {"columns": {"BUYER": {"comment": "Who paid."}}, "stats": {"row_count": {"value": 9}}}
    target = tmp_path / "project" / "target"
    target.mkdir(parents=True)
    (target / "manifest.json").write_text(json.dumps({"nodes": nodes}))
    catalog = json.dumps({"nodes": {"m.sales": built}}).encode()
    (target / "shop.catalog.json.xz").write_bytes(lzma.compress(catalog))
    return target.parent


@pytest.mark.parametrize("schema", ["marts", "dbt_dev"])
def test_dbt_adds_descriptions_keys_lineage_and_deprecation(catalog_of, project, schema):
    columns = {"people": "PID", "sales": "buyer", "sales_v2": "buyer"}
    catalog = catalog_of([table(f"{schema}.{n}", c) for n, c in columns.items()], dbt=[project])
    people, sales, old = catalog.tables()

    assert (people.primary_key, people.columns[0].description) == (("PID",), "A person.")
    assert (sales.columns[0].description, sales.row_estimate) == ("Who paid.", 9)
    assert sales.upstream == (people.id,)
    assert sales.foreign_keys == (ForeignKey(("buyer",), people.id, ("PID",)),)
    assert catalog.remarks(old) == (f"deprecated; prefer {sales.id}",)
    assert catalog.search("churn")[0].table == sales


def test_dbt_leaves_a_mere_namesake_alone(catalog_of, project):
    assert catalog_of([table("hr.sales", "quota")], dbt=[project]).get("hr.sales").description == ""


@pytest.mark.parametrize("content", [None, "{", "[]", '{"nodes": {"a": 1}}'])
def test_a_bad_dbt_folder_is_a_plain_error(catalog_of, tmp_path, content):
    if content is not None:
        (tmp_path / "manifest.json").write_text(content)
    with pytest.raises(BadInput, match="dbt docs generate"):
        catalog_of([table("sales")], dbt=[tmp_path]).refresh()


@pytest.mark.parametrize(
    ("column", "columns", "key"),
    [
        ("customer_key", "customer_key customer_id", "customer_key"),
        ("customer_id", "customer_id customer_key", "customer_id"),
        ("billing_customer_sk", "customer_sk customer_id", "customer_sk"),
        ("customer_uuid", "id uuid", "uuid"),
        ("customer_id", "id customer_uuid", "id"),
        ("customer_key", "id region_key", "id"),
    ],
)
def test_of_several_keys_the_one_that_ends_alike_is_meant(catalog_of, column, columns, key):
    catalog = catalog_of([table("sales", column), table("dim_customer", columns)])
    assert keys_of(catalog, "sales") == [(column, "dim_customer", key)]


@pytest.fixture
def described_by(catalog_of, tmp_path, notices):
    def description(content):
        (tmp_path / "database_description").mkdir()
        (tmp_path / "database_description" / "loan.v1.CSV").write_bytes(content)
        source = Described([table("loan_v1", "a2")], location=str(tmp_path / "b.sqlite"))
        return catalog_of(source, progress=notices).get("loan_v1").columns[0].description

    return description


@pytest.mark.parametrize(
    "text",
    [
        "original_column_name;column_description\r\nA2;City, or town\r\n",
        "sep=;\noriginal_column_name;column_description\nA2;City, or town",
        "original_column_name\tcolumn_description\nA2\tCity, or town",
        'Loans\n\nOriginal Column Name, COLUMN_DESCRIPTION \nA2, "City, or town"\n,\n',
    ],
)
def test_description_files_are_read_as_spreadsheets_save_them(described_by, notices, text):
    assert (described_by(text.encode()), notices) == ("City, or town", [])


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16"])
def test_description_files_are_decoded(described_by, encoding):
    meaning = "Město, v němž klient žije, případně nejbližší větší obec"
    text = f"original_column_name;column_description\nA2;{meaning}\n"
    assert described_by(text.encode(encoding)) == meaning


def test_a_description_file_that_says_nothing_is_named(described_by, notices):
    assert described_by(b"column,meaning\nA2,City") == ""
    assert "loan.v1.CSV describes no column" in notices[0]


def manifest(folder, nodes):
    (folder / "manifest.json").write_text(json.dumps({"nodes": nodes}))
    return folder / "manifest.json"


def test_dbt_is_read_with_quoted_columns_partial_tests_and_configured_meta(catalog_of, tmp_path):
    nodes = {
        "people": model("people", config={"meta": {"deprecated": True}}),
        "sales": model("sales", columns={'"Buyer"': {"description": "Who paid."}}),
        "1": check("unique", "people", "pid") | {"config": {"where": "is_current"}},
        "2": check("not_null", "people", "pid"),
        "3": check("relationships", "sales", '"Buyer"', "people", field='"pid"'),
    }
    tables = [table("marts.people", "pid"), table("marts.sales", "Buyer")]
    people, sales = catalog_of(tables, dbt=[manifest(tmp_path, nodes)]).tables()

    assert (people.description, people.primary_key) == ("Deprecated.", ())
    assert sales.columns[0].description == "Who paid."
    assert sales.foreign_keys == (ForeignKey(("Buyer",), people.id, ("pid",)),)


def test_dbt_tells_namesakes_apart_by_their_database(catalog_of, tmp_path):
    nodes = {each: model("sales", database=each, description=each) for each in ("eu", "us")}
    catalog = catalog_of([table("us.marts.sales")], dbt=[manifest(tmp_path, nodes)])
    assert catalog.get("us.marts.sales").description == "us"


def test_a_dbt_project_that_fits_no_table_is_said_to(catalog_of, project, notices):
    catalog_of([table("pens")], dbt=[project], progress=notices).refresh()
    assert "describes no table of shop" in notices[0]


def test_a_dbt_model_is_in_use_until_its_deprecation_date(catalog_of, tmp_path):
    nodes = {"m.sales": model("sales", deprecation_date="2999-01-01T00:00:00+00:00")}
    (tmp_path / "manifest.json").write_text(json.dumps({"nodes": nodes}))
    catalog = catalog_of([table("marts.sales")], dbt=[tmp_path])
    (sales,) = catalog.tables()

    assert (sales.description, catalog.remarks(sales)) == ("Due to be withdrawn on 2999-01-01.", ())
