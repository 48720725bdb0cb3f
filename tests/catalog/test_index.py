import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from leadline.catalog import Catalog, IndexReport
from leadline.catalog.snapshot import FORMAT
from leadline.core.errors import BadInput, SourceUnavailable, StorageFailed
from leadline.core.policy import Access, Policy
from leadline.core.tables import Column, ForeignKey, Table
from leadline.gateway.runtime import Runtime, Settings
from tests.support.catalogs import Described, filler, table

SHOP = [table("customers", "id name"), table("orders", "id total"), table("notes", "body")]


def test_a_table_comes_back_as_it_was_described(catalog_of):
    described = Table(
        id="db.s.城市_x",
        columns=(Column("a b", "DECIMAL(9,2)", 'Said "so"\n\ud800'), Column("c")),
        source="shop",
        native=("s", "城市.x"),
        description="Cities.",
        primary_key=("a b",),
        foreign_keys=(ForeignKey(("c",), "db.s.other", ("id",)),),
        upstream=("db.s.other",),
        is_view=True,
        row_estimate=0,
        updated="2024-05-01T00:00:00",
    )
    catalog = catalog_of([described])

    assert catalog.get("db.s.城市_x") == described
    assert catalog.named("城市_X") == catalog.named("城市.x") == [described]
    assert catalog.get("db.s.nothing") is None


def test_tables_keep_the_order_of_their_source(catalog_of):
    assert [each.id for each in catalog_of(SHOP).tables()] == ["customers", "orders", "notes"]


def test_a_misspelt_name_finds_the_nearest_first(catalog_of):
    assert catalog_of(SHOP).similar("Custmers")[0].id == "customers"


def test_an_unchanged_source_is_not_read_again_by_another_catalog(catalog_of):
    source = Described(SHOP)
    assert catalog_of(source).refresh() == IndexReport(tables=3, added=3)
    assert catalog_of(source).refresh() == IndexReport(tables=3)
    assert source.reads == 1


def test_a_refresh_writes_only_what_changed(catalog_of):
    source = Described(SHOP)
    catalog = catalog_of(source)
    assert catalog.named("notes")

    source.replace([SHOP[0], table("orders", "id total coupon"), table("refunds")])

    assert catalog.refresh() == IndexReport(tables=3, added=1, changed=1, removed=1)
    assert catalog.named("notes") == []
    assert catalog.search("coupon")[0].table.column_names == ("id", "total", "coupon")


def test_a_failed_refresh_leaves_the_old_index_whole(catalog_of):
    class Failing(Described):
        def tables(self):
            yield table("half_way")
            raise SourceUnavailable("Gone.")

    catalog_of(SHOP).refresh()
    failing = Failing(SHOP)
    failing.version = 2
    with pytest.raises(SourceUnavailable):
        catalog_of(failing).refresh()

    source = Described(SHOP)
    assert [each.id for each in catalog_of(source).tables()] == ["customers", "orders", "notes"]
    assert source.reads == 0


def test_a_source_without_a_location_leaves_nothing_on_disk(catalog_of, home):
    assert catalog_of(Described(SHOP, location="")).search("orders")[0].table.id == "orders"
    assert not home.exists()


@pytest.mark.parametrize("pattern", ["meta.json", "*.store", "*.term"])
def test_a_damaged_index_is_built_again(catalog_of, home, pattern):
    first = catalog_of(SHOP)
    first.refresh()
    first.close()
    for path in list(home.rglob(pattern)):
        path.unlink()
        path.write_bytes(b"damaged")

    assert catalog_of(SHOP).refresh() == IndexReport(tables=3, added=3)


def test_an_unwritable_home_is_a_plain_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StorageFailed, match="LEADLINE_HOME"):
        Catalog([Described(SHOP)], home=tmp_path / "file").count()


def test_no_tables_and_no_sources_find_nothing(catalog_of):
    assert catalog_of([]).search("orders") == catalog_of().search("orders") == []


def test_searches_go_on_while_another_thread_refreshes(catalog_of):
    source = Described(SHOP)
    catalog = catalog_of(source)

    def work(number):
        if number % 8 == 0:
            source.replace([*SHOP, replace(table("extra"), description=str(number))])
            catalog.refresh()
        return catalog.search("orders")[0].table.id

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(32))) == {"orders"}


def test_of_several_processes_only_one_builds(tmp_path, home):
    export = tmp_path / "tables.jsonl"
    lines = [{"database": "d", "schema": "s", "name": t.id, "columns": []} for t in filler(300)]
    export.write_text("\n".join(map(json.dumps, lines)))
    script = (
        "import sys, pathlib; from leadline.catalog import Catalog;"
        "from leadline.sources.export import CatalogExport;"
        "export, home = map(pathlib.Path, sys.argv[1:]);"
        "report = Catalog([CatalogExport(export, name='x')], home=home).refresh();"
        "print(report.tables, report.added)"
    )
    command = [sys.executable, "-c", script, export, home]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]

    assert sorted(run.communicate()[0].strip() for run in runs) == ["300 0", "300 0", "300 300"]


@pytest.mark.parametrize("pattern", ["*.store", "*.idx"])
@pytest.mark.parametrize("reopened", [False, True])
def test_damage_inside_a_file_is_reported_once_and_mended(catalog_of, home, pattern, reopened):
    tables = filler(300)
    catalog_of(tables).refresh()
    for path in list(home.rglob(pattern)):
        content = bytearray(path.read_bytes())
        content[len(content) // 8 : len(content) // 2] = bytes(
            len(content) // 2 - len(content) // 8
        )
        path.unlink()
        path.write_bytes(content)
    catalog = catalog_of(tables)

    with pytest.raises(StorageFailed, match="damaged"):
        catalog.search("sensor reading unit", k=300)

    catalog = catalog_of(tables) if reopened else catalog
    catalog.refresh()
    assert len(catalog.search("sensor reading unit", k=300)) == 300


def test_the_folder_may_be_deleted_under_a_running_process(catalog_of, home):
    source = Described(SHOP)
    catalog = catalog_of(source)
    catalog.refresh()
    shutil.rmtree(home)
    source.replace([*SHOP, table("pens")])

    assert catalog.refresh().tables == 4


def test_a_new_index_clears_away_older_formats_only(catalog_of, home):
    for number in (FORMAT - 1, FORMAT + 1):
        (home / "catalog" / f"v{number}" / "index").mkdir(parents=True)

    catalog_of(SHOP).refresh()

    assert {each.name for each in (home / "catalog").iterdir()} == {f"v{FORMAT}", f"v{FORMAT + 1}"}


def test_tables_of_one_id_are_not_dropped_in_silence(catalog_of, notices):
    assert catalog_of([*SHOP, table("orders", "other")], progress=notices).count() == 3
    assert "Left out 1 of the tables of shop" in notices[0]


def test_the_revision_follows_the_tables_and_not_their_rows(catalog_of):
    source = Described(SHOP)
    catalog = catalog_of(source)
    before = catalog.revision
    source.replace(SHOP)
    catalog.refresh()
    assert catalog.revision == before

    source.replace(SHOP[:1])
    catalog.refresh()
    assert catalog.revision != before


def test_the_policy_is_checked_again_when_another_process_indexed_the_change(catalog_of, home):
    source = Described([table("staff", "id ssn")])
    policy = Policy(Access(deny_columns=("staff.ssn",)))
    with Runtime.open(source, Settings(policy, home=home)) as runtime:
        runtime.prepare()
        source.replace([table("staff", "id tax_number")])
        catalog_of(source).refresh()

        with pytest.raises(BadInput, match="matches no column"):
            runtime.rank("staff", 7, None)
