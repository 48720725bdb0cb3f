import subprocess
import sys

import pyarrow as pa
import pytest

from leadline.core.errors import BadInput
from leadline.sources import open_sources
from leadline.sources.demo import demo_database
from tests.support.databases import duckdb_file, rows, sqlite_file

ONE_TABLE = "CREATE TABLE t (n INTEGER)"


@pytest.fixture
def opened(home):
    return lambda *specs: {source.name: source for source in open_sources(specs, home=home)}


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def test_names_are_unique_and_have_no_dots(opened, data):
    first = sqlite_file(data / "shop.v2.db", ONE_TABLE)
    second = duckdb_file(data / "shop.v2.duckdb", ONE_TABLE)
    sources = opened(first, str(second), f"sqlite:///{first}")
    assert {name: source.dialect for name, source in sources.items()} == {
        "shop_v2": "sqlite",
        "shop_v2_2": "duckdb",
    }


def test_a_ready_source_keeps_its_name(opened):
    ready = opened("demo")["demo"]
    sources = opened("demo", ready)
    assert sources["demo"] is ready
    assert set(sources) == {"demo", "demo_2"}


def test_frames_take_their_names_from_a_mapping(opened):
    frame = pa.table({"name": ["a"], "location": ["b"]})
    assert list(opened(frame, {"sales": frame, "costs": frame})) == ["data", "sales", "costs"]


def test_a_folder_yields_its_databases_and_its_other_files(opened, data):
    sqlite_file(data / "shop.db", ONE_TABLE)
    (data / "Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0" * 100)
    assert list(opened(data)) == ["shop"]
    (data / "birds.csv").write_text("name,id\nDUCK,1\nSWAN,2\nHERON,3\n")
    assert list(opened(data)) == ["data", "shop"]
    assert rows(opened(data / "birds.csv")["birds"], "SELECT 1") == [(1,)]


def test_the_parts_of_a_ledger_are_not_sources_of_their_own(opened, data):
    (data / "main.beancount").write_text('include "2024.beancount"\n')
    (data / "2024.beancount").write_text("2024-01-01 open Assets:Cash\n")
    assert list(opened(data)) == ["main"]


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "empty"), (b"not a database\n" * 99, "damaged")]
)
@pytest.mark.parametrize("name", ["shop.sqlite", "shop.duckdb"])
def test_a_file_that_is_not_what_its_name_says(opened, data, name, content, message):
    (data / name).write_bytes(content)
    with pytest.raises(BadInput, match=message):
        opened(data / name)


def test_a_missing_file_suggests_its_neighbour(opened, data):
    sqlite_file(data / "shop.sqlite", ONE_TABLE)
    with pytest.raises(BadInput, match=r"Did you mean .*shop\.sqlite\?"):
        opened(data / "shop.sqlit")
    assert [path.name for path in data.iterdir()] == ["shop.sqlite"]


@pytest.mark.parametrize(
    "spec", ["", 7, None, "no/such/folder.csv", "x" * 5_000, "a\0b", "~no one/x"]
)
def test_nonsense_is_bad_input(opened, spec):
    with pytest.raises(BadInput):
        opened(spec)


def test_the_demo_is_the_same_everywhere(tmp_path):
    first, second = (demo_database(tmp_path / name) for name in "ab")
    assert first.read_bytes() == second.read_bytes()


def test_the_demo_is_consistent_and_has_lookalikes(opened):
    demo = opened("demo")["demo"]
    tables = {table.name: table for table in demo.tables()}
    assert "Deprecated" in tables["orders_old"].description
    assert tables["stg_customers"].row_estimate == 0
    assert {key.table for key in tables["order_items"].foreign_keys} == {
        "demo.orders",
        "demo.products",
    }
    sound = """
        SELECT count(*) FROM orders JOIN customers ON customers.id = customer_id
        WHERE order_date >= signup_date AND coalesce(shipped_date > order_date, 1) AND total = (
            SELECT round(sum(quantity * unit_price), 2) FROM order_items WHERE order_id = orders.id
        )
    """
    assert rows(demo, sound) == [(tables["orders"].row_estimate,)]


def test_listing_a_sqlite_file_imports_no_engine(home):
    script = (
        "import sys, pathlib; from leadline.sources import open_sources;"
        "list(open_sources(['demo'], home=pathlib.Path(sys.argv[1]))[0].tables());"
        "print(sorted({'duckdb', 'pyarrow', 'numpy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, home], text=True) == "[]\n"
