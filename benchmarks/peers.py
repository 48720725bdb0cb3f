"""Leadline beside LangChain's SQL toolkit, LlamaIndex and Vanna, on their default settings.

    python -m venv peers && peers/bin/pip install -r benchmarks/peers.txt
    python benchmarks/peers.py peers/bin/python [--tables 12 1000 10000] [--rows 100000]

Each tool runs in a fresh process against a scratch SQLite file and the same scripted model, served
on loopback through OpenAI's protocol. The model plays each tool's own game in the fewest calls.
Leadline also runs as its command. Times are of the whole process, with bytecode already compiled.
"""

import argparse
import json
import re
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from overhead import QUESTION, SQL, build_catalog
from processes import measured

TOOLS = ("leadline", "leadline-command", "vanna", "langchain", "llamaindex", "llamaindex-retriever")
REPEATED = ("leadline", "leadline-command", "vanna")
"""The rest are too far behind for noise to matter, and take minutes."""


class ScriptedServer(ThreadingHTTPServer):
    sql, sent = "", 0

    def reply(self, request):
        messages = request["messages"]
        self.sent += len(json.dumps([messages, request.get("tools", [])], ensure_ascii=False))
        offered = {tool["function"]["name"] for tool in request.get("tools", [])}
        if not offered:
            asks_for_prose = re.search("synthesize a response|You tell a person", str(messages))
            return {"content": "Here it is." if asks_for_prose else self.sql}
        moves = [
            ("sql_db_list_tables", {"tool_input": ""}),
            ("sql_db_schema", {"table_names": "customers, orders"}),
            ("sql_db_query", {"query": self.sql}),
            ("run_sql", {"sql": self.sql}),
        ]
        made = sum(message["role"] == "tool" for message in messages)
        for name, arguments in [move for move in moves if move[0] in offered][made:]:
            call = {"name": name, "arguments": json.dumps(arguments)}
            return {"tool_calls": [{"id": f"call{made}", "type": "function", "function": call}]}
        return {"content": "Here it is."}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            self.send_error(404)
            return
        message = {"role": "assistant", "content": None, **self.server.reply(request)}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
        body = {"id": "x", "object": "chat.completion", "created": 0, "model": "scripted"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({**body, "choices": [choice], "usage": usage}).encode())

    def log_message(self, *_):
        pass


def run(server, python, tool, database, question, sql):
    """Return the characters sent, the CPU time and the peak memory in MB."""
    server.sql, server.sent = sql, 0
    driver = Path(__file__).with_name("peers_driver.py").absolute()
    command = [sys.executable if tool == "leadline" else python, driver, tool, database, question]
    if tool == "leadline-command":
        command = [sys.executable, "-m", "leadline", "ask", question, "-s", database]
        command += ["--model", "openai:gpt-4o"]
    cpu, _, peak = measured(
        command,
        cwd=database.parent,
        OPENAI_BASE_URL=f"http://127.0.0.1:{server.server_port}/v1",
        OPENAI_API_KEY="dummy",
        LEADLINE_HOME=str(database.parent / "home"),
        LEADLINE_EMBEDDINGS="off",
    )
    return server.sent, cpu, peak


def show(label, runs):
    sent, cpu, peak = map(median, zip(*runs, strict=True))
    print(f"{label}: {sent:,.0f} characters, {cpu:.2f} CPU s, {peak:.0f} MB", flush=True)


def by_catalog(ask, database, count, tools, rounds):
    if "leadline" in tools:  # It alone keeps an index between runs.
        show(f"{count:,} tables, leadline, first start", [ask("leadline", database, QUESTION, SQL)])
    runs = {tool: [] for tool in tools}
    for turn in range(rounds):
        for tool in tools:
            if tool in REPEATED or not turn:
                runs[tool].append(ask(tool, database, QUESTION, SQL))
    for tool in tools:
        show(f"{count:,} tables, {tool}", runs[tool])


def by_rows(ask, path, rows, tool):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(
            "WITH RECURSIVE n(i) AS (VALUES (1000) UNION SELECT i + 1 FROM n WHERE i < ?) "
            "INSERT INTO orders SELECT i, i % 97, '2024-06-01', i % 100 FROM n",
            (rows - 1,),
        )
        sent, *_ = ask(tool, path, "All orders?", "SELECT * FROM orders")
        with suppress(subprocess.CalledProcessError):
            ask(tool, path, "Tidy the orders", "DELETE FROM orders")
        (left,) = database.execute("SELECT COUNT(*) FROM orders").fetchone()
    print(f"{rows:,} rows, {tool}: {sent:,} characters; {left:,} left after DELETE", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=lambda text: Path(text).absolute())
    parser.add_argument("--tables", type=int, nargs="*", default=[12, 1_000, 10_000])
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--tools", nargs="*", default=TOOLS)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        ScriptedServer(("127.0.0.1", 0), Handler) as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        ask = partial(run, server, options.python)
        # This comes first, since it also compiles each tool's bytecode.
        for tool in options.tools:
            by_rows(ask, build_catalog(Path(scratch, f"{tool}.sqlite"), 12), options.rows, tool)
        for count in options.tables:
            database = build_catalog(Path(scratch, f"catalog{count}.sqlite"), count)
            by_catalog(ask, database, count, options.tools, options.rounds)
        server.shutdown()


if __name__ == "__main__":
    main()
