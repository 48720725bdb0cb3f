"""BigQuery, on an emulator. What that lacks is scripted from the REST and SQL references."""

import json
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.cloud.bigquery import SchemaField
from google.cloud.bigquery.table import RowIterator

from leadline import Analyst
from leadline.core.deadline import ByteAllowance, Deadline
from leadline.core.errors import BadInput, QueryFailed, QueryTimedOut, Refused, SourceUnavailable
from leadline.core.values import jsonable, rows_of
from leadline.sources.servers.bigquery.settings import read_address, signed_in
from leadline.sources.servers.bigquery.types import exact_batches
from tests.support.bare import PATIENT_S, fetch, new_name, stream, tables_by_name, unchecked
from tests.support.emulators import PROJECT, bigquery_view

SHOP = """
CREATE TABLE customers (id INT64, name STRING, profile STRUCT<city STRING, ssn STRING>);
CREATE TABLE orders (id INT64, customer_id INT64, day DATE);
CREATE VIEW people AS SELECT name FROM customers;
INSERT INTO customers VALUES (1, 'Ada', STRUCT('Oslo' AS city, 'LEAK' AS ssn))
"""


@pytest.fixture(scope="module")
def created(bigquery):
    name = new_name()
    return SimpleNamespace(name=name, url=bigquery.create(name, SHOP))


@pytest.fixture
def server(bigquery):
    with bigquery.scripted():
        yield bigquery


def script_view(server, name, columns, *rows):
    """Give a catalog view these rows, each after the name of its dataset."""
    first, *names = columns.split()
    selects = (
        ", ".join([f"'\\1' AS {first}", *(f"{v} AS {n}" for n, v in zip(names, row, strict=True))])
        for row in ([json.dumps(value) for value in row] for row in rows)
    )
    server.rewrites[bigquery_view(name)] = f"(SELECT {' UNION ALL SELECT '.join(selects)})"


def test_the_catalog(server, created, opened):
    named = "table_schema table_name"
    sizes = "dataset_id table_id row_count last_modified_time"
    script_view(server, "__TABLES__", sizes, ["orders", 12, 1704067200000])
    options = f"{named} option_name option_value"
    script_view(server, "TABLE_OPTIONS", options, ["orders", "description", "'Sales'"])
    paths = f"{named} column_name field_path description"
    script_view(server, "COLUMN_FIELD_PATHS", paths, ["customers", "profile", "profile", "Home"])
    script_view(
        server,
        "KEY_COLUMN_USAGE",
        f"{named} constraint_name ordinal_position column_name position_in_unique_constraint",
        ["customers", "customers.pk$", 1, "id", None],
        ["orders", "orders.fk$1", 1, "customer_id", 1],
    )
    script_view(
        server,
        "CONSTRAINT_COLUMN_USAGE",
        f"{named} table_catalog constraint_schema constraint_name",
        ["customers", PROJECT, created.name, "orders.fk$1"],
    )

    tables = tables_by_name(opened(created.url))

    customers, orders, people = (tables[name] for name in ("customers", "orders", "people"))
    profile = customers.column("profile")
    assert (profile.type, profile.description) == ("STRUCT<city STRING, ssn STRING>", "Home")
    assert (customers.native, customers.primary_key) == (
        (PROJECT, created.name, "customers"),
        ("id",),
    )
    assert (orders.description, orders.row_estimate, orders.updated[:10]) == (
        "Sales",
        12,
        "2024-01-01",
    )
    assert [(key.table, key.references) for key in orders.foreign_keys] == [(customers.id, ("id",))]
    assert people.is_view and people.view_sql.startswith("SELECT")


def test_a_table_partitioned_by_ingestion_time(server, created, opened):
    script_view(
        server,
        "COLUMNS",
        "table_schema table_name ordinal_position column_name data_type is_hidden"
        " is_partitioning_column",
        ["orders", 1, "id", "INT64", "NO", "NO"],
        ["orders", None, "_PARTITIONTIME", "TIMESTAMP", "YES", "YES"],
    )

    # The emulator replaces this name even inside a string.
    server.rewrites['"_PARTITIONTIME"'] = "CONCAT('_PARTITION', 'TIME')"

    orders = tables_by_name(opened(created.url))["orders"]

    assert (orders.column_names, orders.partition_columns) == (("id",), ("_PARTITIONTIME",))


def test_ten_thousand_tables_take_no_more_requests_than_three(server, created, opened):
    def requests_for_catalog():
        source, before = opened(created.url), len(server.requests)
        return len(list(source.tables())), len(server.requests) - before

    few = requests_for_catalog()
    server.rewrites[bigquery_view("(?:TABLES|COLUMNS)")] = (
        "(SELECT '\\1' AS table_schema, CONCAT('t', CAST(n AS STRING)) AS table_name,"
        " 'BASE TABLE' AS table_type, 1 AS ordinal_position, 'id' AS column_name,"
        " 'INT64' AS data_type, 'NO' AS is_hidden, 'NO' AS is_partitioning_column"
        " FROM UNNEST(GENERATE_ARRAY(1, 10000)) AS n)"
    )

    assert (few[0], requests_for_catalog()) == (3, (10_000, few[1]))


def test_a_project_leaves_out_a_dataset_that_cannot_be_read(server, created, opened):
    server.create(locked := new_name(), "CREATE TABLE t (a INT64)")
    server.replies[locked] = {"reason": "accessDenied", "message": "Access Denied."}
    source = opened(server.url(""))

    assert f"{PROJECT}.{created.name}.orders" in {table.id for table in source.tables()}
    assert source.notices() == (f"Left out the dataset {locked}: Access Denied.",)
    with pytest.raises(SourceUnavailable):
        list(opened(server.url(locked)).tables())


def test_the_fingerprint_follows_definitions_and_not_rows(server, opened):
    source = opened(server.create(name := new_name(), "CREATE TABLE t (a INT64)"))
    first = source.fingerprint()
    server.execute("INSERT INTO t VALUES (1)", name)
    assert source.fingerprint() == first
    server.execute("CREATE TABLE u (b INT64)", name)
    assert source.fingerprint() != first


@pytest.mark.usefixtures("unchanging_catalogs")
def test_first_rows_are_listed_for_nothing_unless_bigquery_forbids_it(server, created):
    sql = "SELECT name AS who, id FROM customers LIMIT 3"

    with Analyst(created.url) as analyst:
        listed = analyst.sql(sql)
        assert not any("who" in statement for statement in server.statements())
        server.forbids_listing = True
        queried = analyst.sql(sql)

    assert listed.rows == queried.rows == [("Ada", 1)]
    assert listed.columns == queried.columns == ("who", "id")
    assert any(note.text.startswith("Scanned 0 bytes") for note in listed.notes)
    assert any(note.text.startswith("Scanned 1 kB") for note in queried.notes)


def test_the_servers_own_limits_are_set(server, created, opened):
    deadline = Deadline(PATIENT_S)
    deadline.allowance = ByteAllowance(999)

    with pytest.raises(Refused) as raised:
        fetch(opened(created.url), "SELECT 1", deadline)

    assert raised.value.rule == "cost"
    assert 0 < int(server.configurations()[-1]["jobTimeoutMs"]) <= PATIENT_S * 1000 + 250


@pytest.mark.parametrize(
    ("price", "billed"), [(1, 10 * 2**20), (2**30 + 1, 2**30 + 2**20), (None, None)]
)
def test_an_estimate_is_rounded_as_the_bill_is(server, created, opened, price, billed):
    server.price, source = lambda _: price, opened(created.url)

    assert source.estimate_bytes(unchecked(source, "SELECT 1"), Deadline(PATIENT_S)) == billed


def test_a_dry_run_is_a_second_barrier_to_writing(server, created, opened):
    source = opened(created.url)
    erase = unchecked(source, f"DELETE FROM {created.name}.orders WHERE TRUE")

    with pytest.raises(Refused):
        source.estimate_bytes(erase, Deadline(PATIENT_S))


@pytest.mark.parametrize(
    ("reason", "error"),
    [
        ("invalidQuery", QueryFailed),
        ("timeout", QueryTimedOut),
        ("quotaExceeded", SourceUnavailable),
    ],
)
def test_only_a_querys_own_fault_is_sent_for_repair(server, created, opened, reason, error):
    server.replies["SELECT 7"] = {"reason": reason, "message": "No snn; Did you mean ssn? at [1:8]"}

    with pytest.raises(error) as raised:
        fetch(opened(created.url), "SELECT 7")

    assert "ssn" not in str(raised.value)


def test_the_history_has_what_people_selected(server, created):
    def job(sql, kind="SELECT", **configuration):
        default = {"projectId": PROJECT, "datasetId": created.name}
        return {
            "jobReference": {"projectId": PROJECT, "jobId": "past"},
            "configuration": {"query": {"query": sql, "defaultDataset": default}, **configuration},
            "statistics": {"query": {"statementType": kind}},
        }

    joined = job("SELECT c.name FROM orders o JOIN customers c ON c.id = o.id")
    own = job("SELECT id FROM orders", labels={"leadline": ""})
    server.past_jobs = [joined, joined, own, job("DELETE FROM orders WHERE TRUE", "DELETE")]

    with Analyst(created.url) as analyst:
        (source,) = analyst.runtime.sources.values()
        (past,) = source.past_queries(Deadline(PATIENT_S))
        learned = analyst.learn("history")

    assert (past.runs, past.database) == (2, f"{PROJECT}.{created.name}")
    assert "customers.id" in str(learned)


def test_an_empty_result_keeps_its_columns(server, created, opened):
    (batch,) = stream(opened(created.url), f"SELECT day FROM {created.name}.orders")

    assert (batch.schema.names, batch.num_rows) == (["day"], 0)


@pytest.mark.parametrize(
    ("kind", "sent", "expected"),
    [
        ("NUMERIC", ["12345678901234567890.1", "100"], ["12345678901234567890.1", "100.0"]),
        ("BIGNUMERIC", ["0.25", "0"], ["0.25", "0.00"]),
        ("BIGNUMERIC", [f"{10**30}.{10**30 + 1}"], [f"{10**30}.{10**30 + 1}"]),
        ("JSON", ['{"a":0.10}'], ['{"a":0.10}']),
        ("INTERVAL", [None, "1-2 10 4:5:6.7"], [None, "P14M10DT4H5M6.7S"]),
        ("DATETIME", ["9999-12-31T23:59:59.999999"], ["9999-12-31T23:59:59.999999"]),
    ],
)
def test_values_are_exact(kind, sent, expected):
    pages = [{"rows": [{"f": [{"v": value}]}], "pageToken": "next"} for value in sent]
    replies = iter([*pages, {}])
    rows = RowIterator(None, lambda **_: next(replies), "/rows", [SchemaField("v", kind)])

    batches = list(exact_batches(rows.to_arrow_iterable(), rows.schema))

    assert [jsonable(row[0]) for batch in batches for row in rows_of(batch)] == expected
    assert len({batch.schema for batch in batches}) == 1


def test_the_ways_to_sign_in(tmp_path, monkeypatch):
    """Credentials are only loaded here. Using them would call Google."""
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "client_email": "robot@dummy", "project_id": "dummy"}
    account |= {"private_key": key.decode(), "token_uri": "https://127.0.0.1/token"}
    (file := tmp_path / "key.json").write_text(json.dumps(account))
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(file))
    url = "bigquery://dummy?endpoint=https://127.0.0.1"

    by_default, by_key = (signed_in(read_address(url + more)) for more in ("", f"&key_file={file}"))
    with_token = read_address(f"{url}&access_token=canary")

    assert by_default.service_account_email == by_key.service_account_email == "robot@dummy"
    assert signed_in(with_token).token == "canary"
    assert "canary" not in with_token.location
    file.write_text('{"private_key": "canary"}')
    with pytest.raises(SourceUnavailable) as raised:
        signed_in(read_address(f"{url}&key_file={file}"))
    assert "canary" not in str(raised.value)


@pytest.mark.parametrize(
    "url", ["bigquery://", "bigquery://p?endpoint=http://127.0.0.1&access_token=t"]
)
def test_a_url_that_cannot_be_used(url):
    with pytest.raises(BadInput):
        read_address(url)
