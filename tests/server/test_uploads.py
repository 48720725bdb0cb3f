import json
import mimetypes

import pytest
import xlsxwriter

from tests.server.test_api import TARGETS, sql


def put(api, name, content=TARGETS, **headers):
    return api.put(f"/api/uploads/{name}", content=content, headers=headers)


def overview(api):
    return api.get("/api/overview").json()


def total(api, table="targets"):
    return sql(api, f"SELECT SUM(target) FROM {table}")["rows"]


def test_only_the_same_name_replaces_an_upload(api, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["target", 1, 2])
    long = "x" * 50
    sent = [f"{long} east.csv", f"{long} west.csv", "budget.csv", "a b.csv", "a-b.csv"]
    put(api, "budget.xlsx", (tmp_path / "book.xlsx").read_bytes())
    names = [put(api, name).json()["name"] for name in sent]
    assert names == [f"{long}.csv", f"{long}_2.csv", "budget_2.csv", "a_b.csv", "a_b_2.csv"]
    assert (total(api, "budget"), overview(api)["removed"]) == ([[3]], [])
    put(api, sent[1], b"target\n7\n")
    assert (total(api, long), total(api, f"{long}_2")) == ([[30]], [[7]])
    api.delete("/api/uploads/budget.csv")
    assert {"budget.xlsx", "budget_2.csv"}.intersection(overview(api)["uploads"]) == {"budget.xlsx"}


@pytest.mark.parametrize("name", ["targets.html", "targets.HTM"])
def test_the_table_of_a_page_is_uploaded(api, name):
    rows = "<tr><td>north<td>10<tr><td>south<td>20"
    put(api, name, f"<h1>Plan</h1><table><tr><th>region<th>target{rows}</table>".encode())
    assert total(api) == [[30]]


def test_a_replacement_needs_rows_and_consent_and_can_be_undone(api):
    put(api, "targets.csv")
    assert "no rows" in put(api, "targets.csv", b"region,target\n").json()["detail"]
    assert put(api, "targets.csv", b"target\n7\n", **{"If-None-Match": "*"}).status_code == 412
    assert (total(api), overview(api)["removed"]) == ([[30]], [])
    put(api, "targets.csv", b"target\n7\n")
    for expected in (30, 7):
        (removed,) = overview(api)["removed"]
        api.post(f"/api/removed/{removed['id']}/restore")
        assert total(api) == [[expected]]


def test_a_removal_is_undone_after_a_restart_or_made_final(start, home):
    with start() as api:
        put(api, "targets.csv")
        assert [api.delete("/api/uploads/targets.csv").status_code for _ in "12"] == [204, 404]
    with start() as api:
        path = f"/api/removed/{overview(api)['removed'][0]['id']}"
        api.post(f"{path}/restore")
        assert (total(api), api.delete(path).status_code) == ([[30]], 404)
        api.delete("/api/uploads/targets.csv")
        api.delete(path)
    assert [path.name for path in (home / "uploads").glob("*/*")] == ["uploads.json"]


def test_a_guess_is_shown_and_settled(api):
    (table,) = put(api, "targets.csv", b"region,target\nnorth,1.200\n").json()["tables"]
    (guess,) = table["guesses"]
    assert "1.200" in guess["text"] and "--read" not in guess["text"]
    assert guess["choices"] == ["decimal=point", "decimal=comma"]
    assert api.patch("/api/uploads/targets.csv", json={"read": {"decimal": "x"}}).status_code == 400
    api.patch("/api/uploads/targets.csv", json={"read": {"decimal": "comma"}})
    (table,) = api.get("/api/uploads/targets.csv").json()["tables"]
    assert (table["rows"], table["guesses"], total(api)) == ([["north", 1200]], [], [[1200]])


def test_first_release_uploads_and_history_outlast_an_added_source(start, shop, sheets, home):
    with start() as api:
        put(api, "Q3 targets.csv")
        first = sql(api, "SELECT SUM(target) FROM Q3_targets")
    (manifest,) = home.glob("uploads/*/uploads.json")
    files = json.loads(manifest.read_bytes())["files"]
    manifest.write_text(json.dumps({"version": 1, "files": files}))
    with start(sources=[sheets, shop]) as api:
        assert [each["trail_id"] for each in api.get("/api/answers").json()] == [first["trail_id"]]
        assert total(api, "Q3_targets") == [[30]]
        put(api, "Q3 targets.csv", b"target\n7\n")
        assert total(api, "Q3_targets") == [[7]]
    with start(sources=[shop.rename(shop.with_stem("other"))]) as api:
        assert (api.get("/api/answers").json(), overview(api)["uploads"]) == ([], [])


@pytest.mark.parametrize(("name", "kind"), [("page.js", "javascript"), ("layout.css", "css")])
def test_the_pages_files_have_their_types_whatever_the_system_says(api, monkeypatch, name, kind):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, name[name.index(".") :], "text/plain")
    assert api.get(f"/static/{name}").headers["content-type"].startswith(f"text/{kind}")
