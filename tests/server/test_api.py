import json
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest
import xlsxwriter

from leadline.core.outcome import INTERRUPTED
from leadline.core.policy import Disclosure, Policy
from leadline.server import limits
from leadline.server.web import downloads, views
from tests.support.scripted import ScriptedModel
from tests.support.serving import ENDLESS, FINANCE, SALES, bearer, by_question

BY_STATUS = "SELECT status, COUNT(*) AS n FROM orders GROUP BY 1 ORDER BY 2 DESC"
REPLIES = {"Orders by status?": BY_STATUS, "Only the largest?": "SELECT MAX(n) FROM r1"}
TARGETS = b"region,target\nnorth,10\nsouth,20\n"


@pytest.fixture
def model():
    return ScriptedModel(by_question(REPLIES))


def sql(api, query, token=SALES):
    return api.post("/api/sql", json={"query": query}, headers=bearer(token)).json()


def ask(api, question, **more):
    return api.post("/api/ask", json={"question": question, **more}).json()


def until(found):
    while not (value := found()):
        time.sleep(0.05)
    return value


def test_every_described_route_needs_a_token(api):
    paths = api.get("/openapi.json", headers={"Authorization": ""}).json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if path.startswith("/api")]
    assert len(routes) > 10
    for method, path in routes:
        assert paths[path][method]["security"]
        for wrong in ("", "Bearer not-one-of-the-tokens", f"Basic {SALES}"):
            assert api.request(method, path, headers={"Authorization": wrong}).status_code == 401


def test_other_hosts_and_origins_are_refused(api):
    own = str(api.base_url).rstrip("/")
    assert api.get("/", headers={"Host": "other.example"}).status_code == 421
    for origin in ("https://other.example", "http://127.0.0.1:1", "null"):
        assert api.get("/api/overview", headers={"Origin": origin}).status_code == 403
    assert api.get("/api/overview", headers={"Origin": own}).status_code == 200
    rules = api.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in rules
    assert "unsafe" not in rules


def test_bad_requests_say_what_is_wrong(api):
    body = json.dumps({"query": "x" * limits.REQUEST_BYTES}).encode()
    for content in (body, iter([body])):
        sent = api.post("/api/sql", content=content, headers={"Content-Type": "application/json"})
        assert sent.status_code == 413
    assert "questoin" in api.post("/api/ask", json={"questoin": "?"}).json()["detail"]
    assert api.post("/api/ask", json={"question": "?", "follows": "last"}).status_code == 404
    assert sql(api, "DELETE FROM orders")["status"] == "refused"


def test_steps_stream_before_the_answer(api):
    lines = api.post("/api/ask/stream", json={"question": "Orders by status?"}).text.splitlines()
    *steps, last = map(json.loads, lines)
    assert {each["step"]["kind"] for each in steps} > {"model", "sql"}
    answer = last["answer"]
    assert answer["rows"] == [["paid", 3], ["refunded", 1]]
    described = api.get("/openapi.json").json()["components"]["schemas"]["AnswerView"]
    assert set(answer) == set(described["properties"]) > set(INTERRUPTED.to_dict())
    (asked,) = (step for step in answer["trail"] if step["kind"] == "model")
    assert "Orders by status?" in asked["detail"]["messages"][-1]["content"]
    assert api.get(f"/api/answers/{answer['trail_id']}").json() == answer


def test_a_follow_up_reads_the_named_result_and_can_be_edited(api):
    first = ask(api, "Orders by status?")
    second = ask(api, "Only the largest?", follows=first["trail_id"])
    assert second["rows"] == [[3]]
    edited = {"query": "SELECT MIN(n) FROM r1", "follows": second["trail_id"]}
    assert api.post("/api/sql", json=edited).json()["rows"] == [[1]]


def test_answers_and_uploads_outlast_the_server(start, model):
    with start() as api:
        first = ask(api, "Orders by status?")
        assert api.post(f"/api/answers/{first['trail_id']}/verify").status_code == 204
        api.put("/api/uploads/targets.csv", content=TARGETS)
    with start() as api:
        assert api.get(f"/api/answers/{first['trail_id']}").json() == first | {"verified": True}
        assert sql(api, "SELECT SUM(target) FROM targets")["rows"] == [[30]]
        ask(api, "Only the largest?", follows=first["trail_id"])
        assert f"Answered by: {BY_STATUS}" in model.prompts[-1]


def test_a_follow_up_after_a_restart_shows_the_model_no_corrected_value(start, model, monkeypatch):
    written = "SELECT COUNT(*) FROM orders WHERE status = 'REFUNDED'"
    monkeypatch.setitem(REPLIES, "Orders sent back?", written)
    blind = {"roles": {SALES: None}, "policy": Policy(disclosure=Disclosure(max_cells=0))}
    with start(**blind) as api:
        first = ask(api, "Orders sent back?")
    with start(**blind) as api:
        ask(api, "Orders by status?", follows=first["trail_id"])
    assert "'refunded'" in first["sql"]
    assert "Orders sent back?" in model.prompts[-1] and "refunded" not in model.prompts[-1]


def test_an_unexpected_fault_has_a_detail_too(api, monkeypatch):
    sql(api, BY_STATUS)
    monkeypatch.setattr(views, "listed", lambda trail: 1 / 0)
    failed = api.get("/api/answers")
    assert (failed.status_code, "its log" in failed.json()["detail"]) == (500, True)


def test_rows_are_paged_and_exact(api, home):
    answer = sql(api, "SELECT id + 9007199254740990 AS id, note FROM notes ORDER BY notes.id")
    assert [row[0] for row in answer["rows"][:2]] == [9007199254740991, "9007199254740992"]
    path = f"/api/answers/{answer['trail_id']}"
    page = api.get(f"{path}/rows", params={"offset": 1_199}).json()
    assert page["rows"] == [["9007199254742190", "canary-1200"]]
    page = api.get(f"{path}/rows", params={"sort": 1, "descending": True, "offset": 1}).json()
    assert (page["rows"][0][1], len(page["rows"])) == ("canary-998", 50)
    assert api.get(f"{path}/rows", params={"sort": 2}).status_code == 400
    assert str(home) not in json.dumps(answer)
    for stored in (home / "results").glob("*.parquet"):
        stored.unlink()
    assert "expired" in api.get(path).json()["notices"][-1]


def test_a_download_link_is_signed_and_expires(api, monkeypatch, home):
    mine, other = (sql(api, "SELECT * FROM notes")["trail_id"] for _ in range(2))
    link = api.post(f"/api/answers/{mine}/link").json()
    url, expires = link["url"], link["expires"]
    assert len(api.get(url, headers={"Authorization": ""}).text.splitlines()) == 1_201
    assert api.get(url).content.startswith(b"\xef\xbb\xbfid,"), "Excel needs the byte-order mark"
    for altered in (url.replace(mine, other), url.replace(str(expires), str(expires + 1))):
        assert api.get(altered).status_code == 403
    monkeypatch.setattr(downloads, "time", SimpleNamespace(time=lambda: expires + 1))
    assert api.get(url).status_code == 403
    assert until(lambda: not any((home / "downloads").iterdir()))


def test_one_role_reaches_nothing_of_another(api):
    theirs = sql(api, "SELECT * FROM salaries", FINANCE)
    assert theirs["rows"] == [["Ada", 70000]]
    api.put("/api/uploads/targets.csv", content=TARGETS, headers=bearer(FINANCE))
    path = f"/api/answers/{theirs['trail_id']}"
    attempts = [
        *(api.get(path + part) for part in ("", "/rows", "/chart")),
        *(api.post(path + part) for part in ("/link", "/verify")),
        api.post("/api/ask", json={"question": "And?", "follows": theirs["trail_id"]}),
        api.post("/api/sql", json={"query": "SELECT * FROM r1", "follows": theirs["trail_id"]}),
        api.get("/api/tables/shop.salaries"),
        api.delete("/api/uploads/targets.csv"),
    ]
    assert {attempt.status_code for attempt in attempts} == {404}
    assert api.get("/api/answers").json() == []
    assert not any(word in api.get("/api/tables").text for word in ("salaries", "targets"))
    for table in ("salaries", "targets"):
        assert sql(api, f"SELECT * FROM {table}")["status"] == "refused"


def test_an_answer_given_without_the_policy_is_not_served_under_it(start):
    with start(roles={SALES: None}, policy=None) as api:
        unrestricted = sql(api, "SELECT * FROM salaries")["trail_id"]
    with start(roles={SALES: None}) as api:
        assert api.get(f"/api/answers/{unrestricted}").status_code == 404


def test_lineage_names_only_what_the_role_may_see(api):
    assert "shop.orders" in [table["id"] for table in api.get("/api/tables?q=orders").json()]
    assert api.get("/api/tables/shop.orders").json()["downstream"] == ["shop.paid_orders"]
    assert api.get("/api/tables/shop.paid_orders").json()["upstream"] == ["shop.orders"]


def test_an_upload_joins_the_sources_under_the_policy(api):
    added = api.put("/api/uploads/..%5CQ3 targets.CSV", content=TARGETS).json()
    assert added["name"] == "Q3_targets.csv"
    joined = "SELECT DISTINCT target FROM customers JOIN Q3_targets USING (region)"
    assert sql(api, joined)["rows"] == [[10]]
    api.put("/api/uploads/Q3_targets.csv", content=TARGETS.replace(b"10", b"15"))
    assert sql(api, joined)["rows"] == [[15]]
    api.delete("/api/uploads/Q3_targets.csv")
    assert sql(api, joined)["status"] == "refused"


def test_an_upload_cannot_take_the_name_of_a_table(api, tmp_path):
    added = api.put("/api/uploads/customers.csv", content=TARGETS).json()
    assert added["name"] == "customers_upload.csv"
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        for sheet in map(book.add_worksheet, ("customers", "other")):
            sheet.write_column(0, 0, ["amount", 1, 2])
    refused = api.put("/api/uploads/book.xlsx", content=(tmp_path / "book.xlsx").read_bytes())
    assert "Rename" in refused.json()["detail"]
    assert sql(api, "SELECT COUNT(*) FROM customers")["rows"] == [[2]]


def test_a_bad_upload_changes_nothing(api, home, monkeypatch):
    api.put("/api/uploads/targets.csv", content=TARGETS)
    for name, content in {"targets.xlsx": b"PK\3\4", "targets.csv": b"", "a.py": TARGETS}.items():
        refused = api.put(f"/api/uploads/{name}", content=content)
        assert (refused.status_code, str(home) in refused.text) == (400, False)
    monkeypatch.setattr(limits, "UPLOADS_PER_ROLE", 1)
    assert api.put("/api/uploads/more.csv", content=TARGETS).status_code == 400
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 10)
    assert api.put("/api/uploads/targets.csv", content=iter([TARGETS])).status_code == 413
    assert sql(api, "SELECT SUM(target) FROM targets")["rows"] == [[30]]
    assert len(list((home / "uploads").glob("*/*/"))) == 1


def test_a_change_to_the_schema_is_noticed(api, shop):
    with closing(sqlite3.connect(shop)) as connection:
        connection.execute("CREATE TABLE returns (reason TEXT)")
    assert api.get("/api/tables/shop.returns").json()["columns"][0]["name"] == "reason"


@pytest.mark.parametrize("route", ["sql", "ask/stream"])
def test_hanging_up_cancels_a_query_that_blocked_nobody(api, route, monkeypatch):
    monkeypatch.setitem(REPLIES, "Count orders for ever?", ENDLESS)
    asked = {"query": ENDLESS} if route == "sql" else {"question": "Count orders for ever?"}
    body = json.dumps(asked)
    with closing(HTTPConnection(api.base_url.host, api.base_url.port)) as slow:
        headers = {**bearer(FINANCE), "Content-Type": "application/json"}
        slow.request("POST", f"/api/{route}", body, headers)
        assert sql(api, "SELECT COUNT(*) FROM orders")["rows"] == [[4]]
        assert api.get("/api/answers", headers=bearer(FINANCE)).json() == []
    (past,) = until(lambda: api.get("/api/answers", headers=bearer(FINANCE)).json())
    answer = api.get(f"/api/answers/{past['trail_id']}", headers=bearer(FINANCE)).json()
    assert answer["text"] == "Cancelled."


def test_work_past_the_limit_is_turned_away(start, monkeypatch):
    entered, released = threading.Event(), threading.Event()

    def held():
        entered.set()
        released.wait()
        return BY_STATUS

    monkeypatch.setitem(REPLIES, "Slow orders?", held)
    monkeypatch.setattr(limits, "RUNNING_AT_ONCE", 1)
    with start() as api, ThreadPoolExecutor() as pool:
        first = pool.submit(ask, api, "Slow orders?")
        entered.wait()
        turned_away = api.post("/api/sql", json={"query": BY_STATUS})
        released.set()
        assert (turned_away.status_code, first.result()["status"]) == (429, "answered")
        assert sql(api, BY_STATUS)["status"] == "answered"


def test_each_result_of_an_answer_has_its_own_rows(start, model, monkeypatch):
    from tests.agent.test_investigating import ABLE, QUERIES, REVIEW

    monkeypatch.setattr(model, "profile", ABLE)
    monkeypatch.setattr(model, "_replies", list(REVIEW))
    with start() as api:
        given = ask(api, "Review the shop")
        assert [each["sql"] for each in given["results"]] == QUERIES
        assert api.get(f"/api/answers/{given['trail_id']}").json() == given
        last = given["results"][-1]["trail_id"]
        assert api.get(f"/api/answers/{last}/rows").json()["rows"] == [[1200.25]]
        assert len(api.get("/api/answers").json()) == 1


def test_a_role_keeps_edits_and_withdraws_only_its_own_definitions(api):
    def listed(token=SALES, q=""):
        return api.get("/api/definitions", params={"q": q}, headers=bearer(token)).json()

    rule = {"kind": "rule", "table": "orders", "text": "No refunds.", "filter": "status = 'paid'"}
    path = f"/api/definitions/{api.post('/api/definitions', json=rule).json()['id']}"
    assert (listed(FINANCE), listed(q="tax"), listed(q="REFUNDS")[0]["role"]) == ([], [], "sales")
    assert api.delete(path, headers=bearer(FINANCE)).is_client_error
    for wrong in ({"table": "salaries"}, {"role": "finance"}, {"text": " "}, {"name": "x"}):
        assert api.patch(path, json=wrong).is_client_error
    assert "filter" not in api.patch(path, json={"filter": ""}).json()
    assert (api.delete(path).json()["text"], listed()) == ("No refunds.", [])
