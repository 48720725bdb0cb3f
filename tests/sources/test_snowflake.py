"""Snowflake, on fakesnow. What that lacks is scripted from the vendor's reference."""

import base64
import json
import subprocess
import sys
from types import SimpleNamespace

import pyarrow as pa
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from leadline import Analyst
from leadline.core.deadline import Deadline
from leadline.core.errors import BadInput, QueryFailed, QueryTimedOut, SourceUnavailable
from leadline.core.hooks import PastQuery
from leadline.core.values import jsonable, rows_of
from leadline.sources.servers.snowflake.settings import connect_arguments, read_address
from tests.support.bare import PATIENT_S, fetch, new_name, stream, tables_by_name
from tests.support.emulators import snowflake_error, snowflake_rows
from tests.support.servers import HOST

SHOP = """
CREATE TABLE customers (id INT PRIMARY KEY, "name" VARCHAR, profile VARIANT) COMMENT = 'Buyers';
CREATE TABLE orders (customer_id INT, total NUMBER(9, 2), placed_at TIMESTAMP_NTZ);
CREATE VIEW large AS SELECT total FROM orders WHERE total > 9;
INSERT INTO orders VALUES (1, 10, NULL), (1, 2, NULL)
"""
KEY_NAMES = " ".join(
    f"{side}_{part}_name"
    for side in ("fk", "pk")
    for part in ("database", "schema", "table", "column")
)


@pytest.fixture(scope="module")
def created(snowflake):
    name = new_name().upper()
    return SimpleNamespace(name=name, url=snowflake.create(name, SHOP))


@pytest.fixture
def server(snowflake):
    with snowflake.scripted():
        yield snowflake


def test_the_catalog(server, created, opened):
    here = [created.name, "PUBLIC"]
    key = [*here, "ORDERS", "CUSTOMER_ID", *here, "CUSTOMERS", "ID", "FK", "1"]
    server.replies["IMPORTED KEYS"] = snowflake_rows(f"{KEY_NAMES} fk_name key_sequence", key)
    server.rewrites[r"\bclustering_key\b"] = "'LINEAR(to_date(placed_at), total)'"

    tables = tables_by_name(opened(created.url))

    customers, orders, large = (tables[name] for name in ("CUSTOMERS", "ORDERS", "LARGE"))
    assert (customers.description, customers.primary_key) == ("Buyers", ("ID",))
    assert customers.column_names == ("ID", "name", "PROFILE")
    assert (orders.native, orders.row_estimate) == ((*here, "ORDERS"), 2)
    assert orders.column("total").type == "NUMBER(9,2)"
    assert orders.partition_columns == ("PLACED_AT", "TOTAL")
    assert [key.table for key in orders.foreign_keys] == [customers.id]
    assert large.is_view and large.view_sql.startswith("SELECT")


def test_a_structured_object_is_spelt_with_its_fields(server, created, opened):
    here = ["PUBLIC", "CUSTOMERS"]
    server.rewrites[r"column_name, data_type,"] = (
        "column_name, REPLACE(data_type, 'VARIANT', 'OBJECT'),"
    )
    server.replies["dtd_identifier IS NOT NULL"] = snowflake_rows(
        "a b c d", [*here, "PROFILE", "0"]
    )
    server.replies["element_types"] = snowflake_rows(
        "a b c d e f g",
        [*here, "0", "ssn", "TEXT", "1", "1"],
        [*here, "0", "tags", "ARRAY", "2", "2"],
        [*here, "2", None, "TEXT", "3", "0"],
    )

    profile = tables_by_name(opened(created.url))["CUSTOMERS"].column("profile")

    assert profile.type == 'OBJECT("ssn" TEXT, "tags" ARRAY(TEXT))'


def test_columns_too_many_for_one_query_are_read_by_schema(server, created, opened):
    refusal = snowflake_error("090030", "22000", "Information schema query returned too much data.")
    server.replies["columns WHERE table_schema <> .* ORDER"] = refusal

    assert len(tables_by_name(opened(created.url))["ORDERS"].columns) == 3


def test_ten_thousand_tables_take_no_more_requests_than_three(server, created, opened):
    def requests_for_catalog():
        source, before = opened(created.url), len(server.requests)
        source.fingerprint()
        return len(list(source.tables())), len(server.requests) - before

    few = requests_for_catalog()
    copies = (
        "(SELECT * REPLACE (table_name || n AS table_name) FROM \\1, numbers"
        " WHERE table_name = 'ORDERS')"
    )
    numbers = "(SELECT SEQ4() AS n FROM TABLE(GENERATOR(ROWCOUNT => 10000)))"
    server.rewrites[r"(\S+\.information_schema\.(tables|columns))"] = copies.replace(
        "numbers", numbers
    )

    assert (few[0], requests_for_catalog()) == (3, (10_000, few[1]))


def test_the_fingerprint_follows_definitions_and_not_rows(server, opened):
    source = opened(server.create(name := new_name(), "CREATE TABLE t (a INT)"))
    first = source.fingerprint()
    server.execute("INSERT INTO t VALUES (1)", name)
    assert source.fingerprint() == first
    server.execute("ALTER TABLE t ADD COLUMN b INT", name)
    assert source.fingerprint() != first


def test_a_url_without_a_database_covers_them_all(server, created, opened):
    server.replies["SHOW DATABASES"] = snowflake_rows("name", [created.name], ["SNOWFLAKE"])

    assert f"{created.name}.PUBLIC.ORDERS" in {
        table.id for table in opened(server.url("")).tables()
    }


def test_the_history_has_what_people_selected(server, created):
    joined = "SELECT c.id FROM orders o JOIN customers c ON c.id = o.total"
    server.replies["account_usage"] = snowflake_error("002003", "02000", "Not authorized.")
    server.rewrites[r"TABLE\(.*query_history.*\)\)"] = (
        f"(SELECT column1 AS query_text, column2 AS query_tag, '{created.name}' AS database_name,"
        " 'PUBLIC' AS schema_name, 'SELECT' AS query_type, 'success' AS execution_status,"
        " CURRENT_TIMESTAMP() AS start_time"
        f" FROM VALUES ('{joined}', ''), ('{joined}', NULL), ('SELECT 1', 'leadline:1'))"
    )

    with Analyst(created.url) as analyst:
        (source,) = analyst.runtime.sources.values()
        (past,) = source.past_queries(Deadline(PATIENT_S))
        learned = analyst.learn("history")

    assert past == PastQuery(joined, 2, f"{created.name}.PUBLIC")
    assert "CUSTOMERS.ID" in str(learned)


def arrow_reply(column, *arrays):
    """One column, as Snowflake sends it: in several batches, each as narrow as its values allow."""
    described = {"name": "V", "nullable": True, "length": None, "precision": 38, **column}
    marks = {
        "logicalType": column["type"].upper(),
        "precision": "38",
        "scale": str(column["scale"]),
    }
    schema, sink = (
        pa.schema([pa.field("V", arrays[0].type, metadata=marks)]),
        pa.BufferOutputStream(),
    )
    with pa.ipc.new_stream(sink, schema) as writer:
        for array in arrays:
            writer.write_batch(pa.record_batch([array], schema=schema))
    data = {"rowtype": [described], "total": sum(map(len, arrays)), "queryId": "1"}
    data |= {
        "queryResultFormat": "arrow",
        "rowsetBase64": base64.b64encode(sink.getvalue()).decode(),
    }
    return {"success": True, "data": data}


def moments(*pairs):
    kind = pa.struct([("epoch", pa.int64()), ("fraction", pa.int32())])
    return [pa.array([pair], kind) for pair in pairs]


@pytest.mark.parametrize(
    ("kind", "scale", "arrays", "expected"),
    [
        ("fixed", 2, [pa.array([2**53 + 1])], ["90071992547409.93"]),
        ("fixed", 0, [pa.array([7], pa.int8())], [7]),
        ("timestamp_ntz", 9, moments((0, 123456789)), ["1970-01-01 00:00:00.123456789"]),
        (
            "timestamp_ntz",
            9,
            moments((0, 1000), (253402214400, 0)),
            ["1970-01-01T00:00:00.000001", "9999-12-31T00:00:00"],
        ),
    ],
)
def test_values_are_exact(server, created, opened, kind, scale, arrays, expected):
    server.replies["SELECT v"] = arrow_reply({"type": kind, "scale": scale}, *arrays)

    assert fetch(opened(created.url), "SELECT v") == [[value] for value in expected]


def test_instants_are_shown_in_the_sessions_zone(server, created, opened):
    server.replies["SHOW PARAMETERS"] = snowflake_rows("key value", ["TIMEZONE", "Asia/Kolkata"])

    (batch,) = stream(opened(created.url), "SELECT '2024-01-01 20:00:00+00:00'::TIMESTAMP_TZ")

    assert jsonable(rows_of(batch)) == [["2024-01-02T01:30:00+05:30"]]


def test_an_empty_result_keeps_its_columns(server, created, opened):
    (batch,) = stream(
        opened(created.url), f"SELECT total FROM {created.name}.public.orders LIMIT 0"
    )

    assert batch.schema == pa.schema([("TOTAL", pa.decimal128(38, 2))])


@pytest.mark.parametrize(
    ("code", "state", "error"),
    [
        ("000904", "42000", QueryFailed),
        ("000630", "57014", QueryTimedOut),
        ("000606", "57P03", SourceUnavailable),
        ("390114", "08001", SourceUnavailable),
    ],
)
def test_only_a_querys_own_fault_is_sent_for_repair(server, created, opened, code, state, error):
    server.replies["SELECT 7"] = snowflake_error(code, state, "It failed.")

    with pytest.raises(error):
        fetch(opened(created.url), "SELECT 7")


def login_of(server):
    return next(each.body["data"] for each in server.requests if "login-request" in each.path)


def test_each_statement_has_the_servers_own_time_limit_and_telemetry_is_off(server, created):
    with Analyst(created.url) as analyst:
        analyst.sql("SELECT 7 AS seven")

    ran = [each.body for each in server.requests if "seven" in str(each.body).lower()][-1]
    assert 0 < int(ran["parameters"]["STATEMENT_TIMEOUT_IN_SECONDS"]) <= 31
    assert login_of(server)["SESSION_PARAMETERS"]["CLIENT_TELEMETRY_ENABLED"] is False


def without_password(server, options):
    return (
        f"snowflake://boss@{HOST}:{server.front.server_port}/?account=dummy&protocol=http&{options}"
    )


def test_signing_in_with_a_key_pair(server, opened, tmp_path, monkeypatch):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"canary"),
    )
    (tmp_path / "key.p8").write_bytes(key)
    url = without_password(server, f"private_key_file={tmp_path}/key.p8")
    with pytest.raises(SourceUnavailable):
        opened(url).time_zone()
    monkeypatch.setenv("PRIVATE_KEY_PASSPHRASE", "canary")

    assert opened(url).time_zone() == "Etc/UTC"
    assert login_of(server)["AUTHENTICATOR"] == "SNOWFLAKE_JWT"


def test_signing_in_with_a_token(server, opened):
    source = opened(without_password(server, "token=canary"))
    source.time_zone()

    login = login_of(server)
    assert (login["AUTHENTICATOR"], login["TOKEN"]) == ("PROGRAMMATIC_ACCESS_TOKEN", "canary")
    assert "canary" not in source.location


def test_signing_in_by_the_vendors_own_file(server, created, tmp_path, monkeypatch):
    settings = {"account": "dummy", "user": "filed", "password": "canary", "protocol": "http"}
    settings |= {"host": HOST, "port": server.front.server_port, "disable_ocsp_checks": True}
    lines = [f"{name} = {json.dumps(value)}" for name, value in settings.items()]
    (tmp_path / "connections.toml").write_text("\n".join(["[work]", *lines]))
    (tmp_path / "connections.toml").chmod(0o600)
    # The driver reads this when it is imported.
    monkeypatch.setenv("SNOWFLAKE_HOME", str(tmp_path))
    url = f"snowflake:///{created.name}?connection_name=work"
    code = f"from leadline.sources.servers import open_server; open_server({url!r}).time_zone()"

    subprocess.run([sys.executable, "-c", code], check=True)

    assert login_of(server)["LOGIN_NAME"] == "filed"


@pytest.mark.parametrize("host", ["org-acct", "org-acct.snowflakecomputing.com"])
def test_single_sign_on_is_left_to_the_driver(host):
    arguments = connect_arguments(
        read_address(f"snowflake://ada@{host}/db?authenticator=externalbrowser")
    )

    assert (arguments["account"], arguments["authenticator"]) == ("org-acct", "externalbrowser")


@pytest.mark.parametrize("url", ["snowflake:///db", "snowflake://u:p@acct/db?protocol=http"])
def test_a_url_that_cannot_be_used(url):
    with pytest.raises(BadInput):
        read_address(url)
