"""Emulators of Snowflake and BigQuery on loopback, with the members of the servers of `servers.py`.

Both run on DuckDB. Leadline reaches each through a front, which answers what the emulator lacks in
the form that the vendor's reference gives: estimates, limits, cancels and some catalog views.
"""

import gzip
import json
import os
import re
import signal
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

import pytest
import requests

from tests.support.needs import missing
from tests.support.servers import HOST, PASSWORD, Server, free_port

EMULATED = ("snowflake", "bigquery")
PROJECT = "acme-prod"
STAY_LOCAL = {"SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true", "NO_GCE_CHECK": "true"}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        request = Request(self, json.loads(body or "null"))
        self.server.emulator.requests.append(request)
        status, reply = self.server.emulator.answer(request)
        text = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Request:
    def __init__(self, handler, body):
        self.method, self.path, self.body = handler.command, handler.path, body
        self.headers = {"Authorization": handler.headers.get("Authorization")}


class Emulator(Server):
    account = None
    stop_signal = signal.SIGKILL
    lacks = {}  # noqa: RUF012

    def __init__(self):
        self.home = Path(os.environ.get(self.variable) or missing(self.program))
        self.reset()

    def reset(self):
        self.requests = []
        self.price = lambda sql: 1000
        self.rewrites = dict(self.lacks)
        """For each pattern in a statement, what the emulator runs in its place."""
        self.replies = {}
        """For each pattern in a statement, the reply that is given without running it."""
        self.endless = "$^"
        """The pattern of the statements that run until they are cancelled."""
        self.held = {}

    @contextmanager
    def scripted(self):
        self.reset()
        yield self
        self.reset()

    def __enter__(self):
        self.patch = pytest.MonkeyPatch()
        for name, value in STAY_LOCAL.items():
            self.patch.setenv(name, value)
        self.front = ThreadingHTTPServer((HOST, 0), _Handler)
        self.front.emulator = self
        threading.Thread(target=self.front.serve_forever, daemon=True).start()
        return super().__enter__()

    def __exit__(self, *_):
        self.front.shutdown()
        self.front.server_close()
        self.patch.undo()
        super().__exit__()

    def install(self):
        pass

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def running(self):
        return list(self.held.values())

    def forward(self, request, body=None):
        url, body = f"http://{HOST}:{self.port}{request.path}", body or request.body
        reply = requests.request(request.method, url, json=body, headers=request.headers)
        return reply.status_code, reply.json()

    def rewritten(self, sql):
        for pattern, replacement in self.rewrites.items():
            sql = re.sub(pattern, replacement, sql)
        return sql

    def scripted_reply(self, sql):
        return next((reply for text, reply in self.replies.items() if re.search(text, sql)), None)


def snowflake_rows(names, *rows):
    """A reply in JSON, as SHOW and EXPLAIN give."""
    unsized = dict.fromkeys(("length", "precision", "scale"))
    columns = [{"name": n, "type": "text", "nullable": True, **unsized} for n in names.split()]
    data = {"rowtype": columns, "rowset": list(rows), "total": len(rows)}
    return {"success": True, "data": {"queryResultFormat": "json", "queryId": "1", **data}}


def snowflake_error(code, state, message):
    return {"success": False, "code": code, "message": message, "data": {"sqlState": state}}


class Snowflake(Emulator):
    program, variable = "fakesnow", "FAKESNOW_HOME"
    lacks = {  # noqa: RUF012
        r"KEYS IN DATABASE .*": "KEYS IN ACCOUNT",
        # Its tables have no time of their last DDL, so the count of their columns stands in.
        r"last_ddl, comment\)\)\s+FROM (\S+)\.tables": r"column_name)) FROM \1.columns",
    }

    def commands(self):
        program = self.home / "bin" / self.program
        return [["env", "-u", "PYTHONPATH", program, "-s", "--host", HOST, "-p", self.port]]

    def url(self, database):
        login = f"boss:{quote(PASSWORD, safe='')}@{HOST}:{self.front.server_port}"
        return f"snowflake://{login}/{database}?account=dummy&protocol=http"

    def execute(self, sql, database=None):
        import snowflake.connector

        with snowflake.connector.connect(
            user="boss",
            password=PASSWORD,
            account="dummy",
            database=database,
            host=HOST,
            port=self.port,
            protocol="http",
            schema="public",
            disable_ocsp_checks=True,
            network_timeout=120,
            session_parameters={
                "CLIENT_TELEMETRY_ENABLED": False,
                "CLIENT_OUT_OF_BAND_TELEMETRY_ENABLED": False,
            },
        ) as connection:
            for statement in filter(str.strip, sql.split(";\n")):
                rows = connection.cursor().execute(statement).fetchall()
        return rows

    def create(self, database, script="SELECT 1"):
        self.execute(script, database)
        return self.url(database)

    def statements(self):
        return [each.body["sqlText"] for each in self.requests if "query-request" in each.path]

    def answer(self, request):
        if "query-request" not in request.path:
            status, reply = self.forward(request)
            if "login-request" in request.path:
                reply["data"]["sessionId"] = len(self.requests)
            return status, reply
        sql = request.body["sqlText"]
        if reply := self.scripted_reply(sql):
            return 200, reply
        if sql.startswith("EXPLAIN USING JSON "):
            plan = json.dumps({"GlobalStats": {"bytesAssigned": self.price(sql)}})
            return 200, snowflake_rows("content", [plan])
        if sql.startswith("SELECT SYSTEM$CANCEL_ALL_QUERIES"):
            for stopped in list(self.held):
                del self.held[stopped]
                stopped.set()
            return 200, snowflake_rows("status", ["done"])
        if re.search(self.endless, sql):
            self.held[stopped := threading.Event()] = request.body["parameters"]["QUERY_TAG"]
            stopped.wait()
            return 200, snowflake_error("000604", "57014", "SQL execution canceled")
        return self.forward(request, {**request.body, "sqlText": self.rewritten(sql)})


def no_rows(**columns):
    typed = (f"CAST(NULL AS {kind}) AS {name}" for name, kind in columns.items())
    return f"(SELECT {', '.join(typed)} FROM (SELECT 1) WHERE FALSE)"


def bigquery_view(name):
    return rf"`[\w-]+`\.`(\w+)`\.(?:INFORMATION_SCHEMA\.)?{name}\b"


_NAMED = {"table_schema": "STRING", "table_name": "STRING", "column_name": "STRING"}


class BigQuery(Emulator):
    program, variable = "bqemulator", "BQEMULATOR_HOME"
    lacks = {  # noqa: RUF012
        bigquery_view("__TABLES__"): no_rows(
            dataset_id="STRING", table_id="STRING", row_count="INT64", last_modified_time="INT64"
        ),
        bigquery_view("COLUMN_FIELD_PATHS"): no_rows(
            **_NAMED, field_path="STRING", description="STRING"
        ),
        bigquery_view("KEY_COLUMN_USAGE"): no_rows(
            **_NAMED,
            constraint_name="STRING",
            ordinal_position="INT64",
            position_in_unique_constraint="INT64",
        ),
        bigquery_view("CONSTRAINT_COLUMN_USAGE"): no_rows(
            **_NAMED, table_catalog="STRING", constraint_schema="STRING", constraint_name="STRING"
        ),
    }

    def reset(self):
        super().reset()
        self.jobs = {}
        self.forbids_listing = False
        self.past_jobs = []
        """The account's own. It may not list everyone's."""

    def commands(self):
        # DuckDB finds its spatial extension under HOME, and so downloads nothing.
        settings = (f"HOME={self.home}", "BQEMU_ENABLE_FORMAT_EXTENSIONS=false")
        return [
            [
                *("env", "-u", "PYTHONPATH", *settings, self.home / "bin" / self.program),
                *("start", "--ephemeral", "--rest-host", HOST, "--rest-port", self.port),
                *("--grpc-host", HOST, "--grpc-port", free_port()),
            ]
        ]

    def url(self, dataset):
        return f"bigquery://{PROJECT}/{dataset}?endpoint=http://{HOST}:{self.front.server_port}"

    def post(self, path, body):
        root = f"http://{HOST}:{self.port}/bigquery/v2/projects/{PROJECT}"
        reply = requests.post(f"{root}/{path}", json=body)
        assert reply.ok and "errors" not in reply.json(), reply.text
        return reply.json()

    def execute(self, sql, dataset):
        for statement in filter(str.strip, sql.split(";\n")):
            named = re.sub(r"\b(TABLE|VIEW|INTO|FROM|JOIN) (?=[a-z])", rf"\1 {dataset}.", statement)
            self.post("queries", {"query": named, "useLegacySql": False})

    def create(self, dataset, script="SELECT 1"):
        self.post("datasets", {"datasetReference": {"projectId": PROJECT, "datasetId": dataset}})
        self.execute(script, dataset)
        return self.url(dataset)

    def configurations(self):
        """Those of the jobs that ran, which leaves out dry runs."""
        sent = (each.body["configuration"] for each in self.requests if _inserts_job(each))
        return [each for each in sent if not each.get("dryRun")]

    def statements(self):
        return [each["query"]["query"] for each in self.configurations()]

    def answer(self, request):
        if _inserts_job(request):
            return self._insert(request)
        is_listing = re.search(r"/tables/\w+/data", request.path)
        if (self.forbids_listing and is_listing) or "allUsers=True" in request.path:
            return 403, {"error": {"code": 403, "errors": [{"reason": "accessDenied"}]}}
        if "/jobs?" in request.path:
            return 200, {"jobs": self.past_jobs}
        found = re.search(r"/jobs/(\w+)(/cancel)?", request.path)
        if not (job := found and self.jobs.get(found[1])):
            return self.forward(request)
        if found[2]:
            self.held.pop(found[1], None)
            return 200, {"job": job}
        return 200, job

    def _insert(self, request):
        job, name = request.body, request.body["jobReference"]["jobId"]
        config, query = job["configuration"], job["configuration"]["query"]
        sql, price = query["query"], self.price(query["query"])
        failure = self.scripted_reply(sql)
        if int(query.get("maximumBytesBilled", price or 0)) < (price or 0):
            failure = {"reason": "bytesBilledLimitExceeded", "message": "Query exceeded limit."}
        if failure:
            return 200, {**job, "status": {"state": "DONE", "errorResult": failure}}
        if re.search(self.endless, sql) and not config.get("dryRun"):
            self.held[name] = f"leadline:{config['labels']['leadline']}"
            self.jobs[name] = {**job, "status": {"state": "RUNNING"}}
            return 200, self.jobs[name]
        runnable = {**config, "query": {**query, "query": self.rewritten(sql)}}
        status, reply = self.forward(request, {**job, "configuration": runnable})
        if status == 200:
            figures = reply.setdefault("statistics", {}).setdefault("query", {})
            figures["totalBytesProcessed"] = figures["totalBytesBilled"] = price and str(price)
            self.jobs[name] = reply
        return status, reply


def _inserts_job(request):
    return request.method == "POST" and request.path.partition("?")[0].endswith("/jobs")
