"""URLs, passwords and TLS."""

import sys
import traceback

import pytest

from leadline.core.errors import BadInput, SourceUnavailable
from leadline.sources.servers import open_server, redacted
from leadline.sources.servers.address import parse
from tests.support.bare import fetch
from tests.support.servers import HOST, PASSWORD, certificate_and_key, free_port


def everything_about(failure):
    return "".join(traceback.format_exception(failure.value, limit=0)) + repr(failure.value)


@pytest.mark.parametrize(
    ("rest", "password", "location"),
    [
        ("u:canary@localhost/db", "canary", "u@localhost/db"),
        ("u:can%40ary%2F@localhost:1/db", "can@ary/", "u@localhost:1/db"),
        ("u:c@n/a#r?y:+@localhost/db?x=a@b", "c@n/a#r?y:+", "u@localhost/db?x=a%40b"),
        ("u:123/canary@localhost/db", "123/canary", "u@localhost/db"),
        ("u:123?canary=1@localhost/db", "123?canary=1", "u@localhost/db"),
        ("u@corp:canary@[::1]:1", "canary", "u%40corp@[::1]:1"),
        ("localhost/db?user=u&password=can@ary", "can@ary", "u@localhost/db"),
        ("u@localhost/db?sslpassword=canary&access_token=canary", "", "u@localhost/db"),
        ("/db?host=/run/postgresql", "", "/db?host=/run/postgresql"),
        ("u:canary@a:1,[::1]:2,c/db?x=y", "canary", "u@a:1,[::1]:2,c/db?x=y"),
        ("u:1,canary@a,b", "1,canary", "u@a,b"),
        ("%2Frun%2Fpostgresql/my%20db", "", "%2Frun%2Fpostgresql/my%20db"),
    ],
)
def test_a_location_is_the_url_without_its_secrets(rest, password, location):
    address = parse(f"PostgreSQL+psycopg2://{rest}")

    assert (address.password, address.location) == (password, f"postgresql://{location}")
    assert parse(address.location).location == address.location
    assert "canary" not in repr(address)


@pytest.mark.parametrize("scheme", ["postgresql", "mysql", "trino", "clickhouse", "sc", "oracle"])
@pytest.mark.parametrize(
    "rest",
    [
        "u:canary",
        "u:canary/db",
        "u:canary@localhost:port/db",
        "u:canary@localhost:99999/db",
        "u:canary@[::1/db",
        "u:canary@local host/db",
        "u:canary@localhost/a/b/c",
        "u:canary@localhost/db?canary=1",
        "u:canary@localhost/db?password=a&canary",
        "u:canary%00@localhost/db",
        pytest.param("u:canary" + "@:" * 50_000, id="long"),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(scheme, rest):
    with pytest.raises(BadInput) as failure:
        open_server(f"{scheme}://{rest}")

    assert failure.value.remedy
    assert "canary" not in everything_about(failure)


def test_redacted_hides_secrets_and_leaves_paths_alone():
    assert redacted("mysql://u:canary@localhost/db") == "mysql://u@localhost/db"
    assert redacted("mysql://u:canary") == "mysql://***"
    assert redacted("u:canary@x://y") == "u://***"
    assert redacted("sales@2024.csv") == "sales@2024.csv"


@pytest.mark.parametrize("scheme", ["postgres", "mariadb+pymysql", "trino", "clickhouse+http"])
def test_a_server_that_is_not_there_is_named_without_the_password(opened, scheme):
    source = opened(f"{scheme}://u:canary@{HOST}:{free_port()}/my.db")

    with pytest.raises(SourceUnavailable, match=f"u@{HOST}") as failure:
        source.fingerprint()

    assert source.name == "my_db"
    assert "canary" not in everything_about(failure) + repr(source) + source.location


def test_a_missing_driver_names_its_extra(monkeypatch):
    for module in [name for name in sys.modules if name.startswith("leadline.sources.servers.my")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "pymysql", None)

    with pytest.raises(BadInput, match=r"\[mysql\]"):
        open_server("mysql://localhost/db")


@pytest.fixture(params=["postgres", "mysql", "trino", "clickhouse"])
def login(request):
    """Build URLs that insist on TLS. `variable` names the driver's own place for a password."""
    server = request.getfixturevalue(request.param)
    url, variable = {
        "postgres": ("postgresql://{}/postgres?sslmode=verify-full&sslrootcert=", "PGPASSWORD"),
        "mysql": ("mysql://{}?ssl_ca=", "MYSQL_PWD"),
        "trino": ("trino://{}?verify=", "TRINO_PASSWORD"),
        "clickhouse": ("clickhouse://{}?ca_cert=", "CLICKHOUSE_PASSWORD"),
    }[request.param]
    port = getattr(server, "tls_port", server.port)

    def url_with(password, authority=server.certificate):
        return url.format(f"{server.user}{password and ':'}{password}@{HOST}:{port}") + str(
            authority
        )

    url_with.variable = variable
    return url_with


def test_a_password_may_be_pasted_unescaped(login, opened):
    assert fetch(opened(login(PASSWORD)), "SELECT 1") == [[1]]


def test_a_password_may_come_from_the_environment(login, opened, monkeypatch):
    monkeypatch.setenv(login.variable, PASSWORD)

    assert fetch(opened(login("")), "SELECT 1") == [[1]]


def test_a_wrong_password_is_not_repeated(login, opened):
    with pytest.raises(SourceUnavailable, match=r"(?i)denied|authentication failed") as failure:
        fetch(opened(login("canary-wrong")), "SELECT 1")

    assert "canary" not in everything_about(failure)


def test_an_untrusted_certificate_is_refused(login, opened, tmp_path):
    stranger = tmp_path / "stranger.crt"
    stranger.write_text(certificate_and_key()[0])

    with pytest.raises(SourceUnavailable, match="certificate"):
        fetch(opened(login(PASSWORD, stranger)), "SELECT 1")


@pytest.mark.parametrize(
    "url",
    [
        "trino://u:canary@localhost?http_scheme=http",
        "trino://u@localhost?http_scheme=http&access_token=canary",
        "clickhouse://localhost?secure=false&access_token=canary",
        "clickhouse://localhost?secure=yes%20please",
        "sc://localhost/;use_ssl=on",
        "mysql://localhost?ssl_mode=sometimes",
        "mysql://localhost?ssl_ca=/no/such/file",
    ],
)
def test_tls_settings_that_would_not_protect_are_refused(url):
    with pytest.raises(BadInput):
        open_server(url)


@pytest.mark.parametrize("option", ["ssl-mode=REQUIRED", "sslMode=required", "ssl_mode=Required"])
def test_mysql_options_may_be_spelt_as_its_own_clients_do(mysql, opened, option):
    [[_, cipher]] = fetch(opened(f"{mysql.url('')}?{option}"), "SHOW STATUS LIKE 'Ssl_cipher'")

    assert cipher


def test_postgres_tries_each_host_of_a_url(postgres, opened):
    url = postgres.url("postgres").replace(f"@{HOST}", f"@{HOST}:{free_port()},{HOST}")

    assert fetch(opened(f"{url}?target_session_attrs=any"), "SELECT 1") == [[1]]
    with pytest.raises(BadInput, match="one host"):
        open_server("mysql://a,b/db")


@pytest.mark.parametrize(
    ("url", "engine"),
    [
        ("redshift+psycopg2://u:canary@localhost:5439/dev", "Redshift"),
        ("jdbc:redshift://localhost:5439/dev?password=canary", "Redshift"),
        ("postgresql://u:canary@a.b.eu-west-1.redshift.amazonaws.com.invalid/dev", "Redshift"),
        ("mssql+pyodbc://u:canary@localhost/db?driver=ODBC+Driver+18", "SQL Server"),
        ("jdbc:sqlserver://localhost;user=u;password=canary", "SQL Server"),
    ],
)
def test_an_engine_that_is_not_supported_is_named_before_any_connection(url, engine):
    with pytest.raises(BadInput, match=f"{engine} is not supported") as failure:
        open_server(url)

    assert "canary" not in everything_about(failure) + redacted(url)


def test_redshift_under_another_name_is_known_by_its_version(postgres, opened, monkeypatch):
    [(version,)] = postgres.execute("SHOW server_version_num")
    monkeypatch.setattr("leadline.sources.servers.postgres.session._REDSHIFT_VERSION", int(version))

    with pytest.raises(BadInput, match="Redshift is not supported"):
        opened(postgres.url("postgres")).fingerprint()
