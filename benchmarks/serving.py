"""The servers under load, on loopback: many askers, a slow query, a kill, and MCP at scale.

    python benchmarks/serving.py [--askers 50] [--rounds 4] [--catalog FOLDER] [--home FOLDER]

The model is scripted, and takes 0.2 s to reply. FOLDER holds tables.jsonl.xz and questions.jsonl;
name a --home that has its index to skip building one. Targets: no error and no one else's answer;
quick questions end while slow queries run; every answer given before a kill is whole after it.
"""

import argparse
import asyncio
import json
import os
import random
import re
import secrets
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack, closing, contextmanager
from pathlib import Path

import httpx2
import psutil

from leadline.core.model import Completion, Model, Profile, Reply, Usage

ROLES = ("east", "west")
ROWS_EACH = 40
SLOW = "SELECT COUNT(*) FROM readings AS a, readings AS b, readings AS c WHERE a.value < c.value"
SLOW_QUERIES = 2
FOUND_QUESTIONS = 20


class Scripted(Model):
    name = "scripted"
    profile = Profile(plans=False, narrates=False)

    def sample(self, messages, *, n, temperature, max_tokens):
        time.sleep(0.2)
        meter = re.findall(r"meter (\d+)", messages[-1].content)[-1]
        reply = Reply(f"SELECT meter, value FROM readings WHERE meter = {meter} ORDER BY value")
        return Completion((reply,) * n, Usage(1))


def readings(meter):
    return [[meter, meter * 1_000 + row] for row in range(ROWS_EACH)]


def prepare(folder, meters):
    with closing(sqlite3.connect(folder / "meters.sqlite")) as connection, connection:
        connection.execute("CREATE TABLE readings (meter INTEGER, value INTEGER)")
        for meter in range(meters):
            connection.executemany("INSERT INTO readings VALUES (?, ?)", readings(meter))
    roles = "".join(f"[roles.{role}]\n" for role in ROLES)
    (folder / "policy.toml").write_text(f"[limits]\ntimeout_s = 300\n{roles}")


def serve(folder):
    """What `leadline serve` does, with the scripted model."""
    from leadline.server.listening import host_of, http_server, listen
    from leadline.server.tenants import Tenants
    from leadline.server.tokens import Token
    from leadline.server.web import web_app

    arguments = {
        "sources": [folder / "meters.sqlite"],
        "model": Scripted(),
        "policy": folder / "policy.toml",
        "home": folder / "home",
    }
    tokens = [Token(os.environ["LEADLINE_TOKEN"] + role, role) for role in ROLES]
    with Tenants(arguments, ROLES) as tenants, listen("127.0.0.1", 0) as listener:
        print(f"http://{host_of(listener)}", flush=True)
        http_server(web_app(tenants, tokens)).run([listener])


@contextmanager
def started(*words):
    """Yield a server's process and URL, and end it with SIGKILL."""
    with subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield psutil.Process(process.pid), process.stdout.readline().split()[-1]
        finally:
            process.kill()


def client(url=""):
    return httpx2.AsyncClient(base_url=url, timeout=300, trust_env=False)


def bearer(meter):
    return {"Authorization": f"Bearer {os.environ['LEADLINE_TOKEN']}{ROLES[meter % 2]}"}


async def ask(http, meter):
    began, question = time.perf_counter(), f"What are the readings of meter {meter}?"
    response = await http.post("/api/ask", json={"question": question}, headers=bearer(meter))
    return meter, response.json(), time.perf_counter() - began


async def crowd(http, askers, rounds, into):
    async def asker(first):
        for meter in range(first * rounds, (first + 1) * rounds):
            into.append(await ask(http, meter))

    await asyncio.gather(*map(asker, range(askers)))
    return into


async def measure(label, server, work):
    began, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
    asked = await work
    wall, cpu = time.perf_counter() - began, sum(server.cpu_times()[:2]) - cpu
    answered = [(meter, each) for meter, each, _ in asked if each.get("status") == "answered"]
    wrong = sum(each["rows"] != readings(meter) for meter, each in answered)
    seconds = sorted(seconds for *_, seconds in asked)
    print(
        f"{label}: {len(asked)} questions, {len(asked) - len(answered)} errors, {wrong} with other "
        f"rows; median {statistics.median(seconds):.2f} s, slowest {seconds[-1]:.2f} s, "
        f"{len(asked) / wall:.1f} a second; server CPU {cpu / len(asked) * 1e3:.0f} ms each"
    )
    return asked


async def beside_slow_queries(http, server):
    slow = [
        asyncio.ensure_future(http.post("/api/sql", json={"query": SLOW}, headers=bearer(number)))
        for number in range(SLOW_QUERIES)
    ]
    await asyncio.sleep(1)
    await measure(f"One asker beside {SLOW_QUERIES} slow queries", server, crowd(http, 1, 10, []))
    print(f"  still running when those had ended: {sum(not each.done() for each in slow)}")
    for each in slow:
        each.cancel()


async def is_whole(http, meter, answer):
    path = f"/api/answers/{answer['trail_id']}"
    again = (await http.get(path, headers=bearer(meter))).json()
    link = (await http.post(f"{path}/link?format=json", headers=bearer(meter))).json()
    rows = [list(row.values()) for row in (await http.get(link["url"])).json()]
    return again == answer and rows == readings(meter)


async def web(folder, askers, rounds):
    words = (__file__, "--serve", str(folder))
    with started(*words) as (server, url):
        async with client(url) as http:
            await ask(http, 0)
            await measure("One asker", server, crowd(http, 1, 10, []))
            await beside_slow_queries(http, server)
            given = await measure(f"{askers} askers", server, crowd(http, askers, rounds, []))
            reached = [
                (await http.get(f"/api/answers/{each['trail_id']}", headers=bearer(meter + 1)))
                for meter, each, _ in given
            ]
            print(f"  reached by the other role: {sum(each.is_success for each in reached)}")
            late = []
            interrupted = asyncio.ensure_future(crowd(http, askers, rounds, late))
            while len(late) < askers // 2:
                await asyncio.sleep(0.01)
            server.kill()
            await asyncio.gather(interrupted, return_exceptions=True)
    with started(*words) as (server, url):
        async with client(url) as http:
            given += late
            whole = sum([await is_whole(http, meter, answer) for meter, answer, _ in given])
    print(f"After SIGKILL under load and a restart: {whole} of {len(given)} answers are whole")


async def tour(label, mcp, questions):
    await mcp.call_tool("find_tables", {"question": "warm up"})
    seconds, complete = [], 0
    for each in questions:
        began = time.perf_counter()
        found = await mcp.call_tool("find_tables", {"question": each["question"]})
        seconds.append(time.perf_counter() - began)
        ids = {table["id"].casefold() for table in found.structured_content["tables"]}
        complete += ids.issuperset(table.casefold() for table in each["gold_tables"])
    probed = await mcp.call_tool("count", {"table": "meters.readings", "where": "meter = 1"})
    query = "SELECT meter, value FROM meters.readings WHERE meter = 1 ORDER BY 2 LIMIT 3"
    queried = await mcp.call_tool("sql", {"query": query})
    write = await mcp.call_tool("sql", {"query": "DELETE FROM meters.readings"})
    print(
        f"MCP over {label}: find_tables median {statistics.median(seconds) * 1e3:.0f} ms, every "
        f"gold table in the top 7 for {complete} of {len(questions)}; "
        f"probe right: {probed.structured_content['rows'] == [[ROWS_EACH]]}; "
        f"query right: {queried.structured_content['rows'] == readings(1)[:3]}; "
        f"write refused: {write.is_error and 'read-only' in write.content[0].text}"
    )


async def agent(folder, catalog):
    from mcp import Client, StdioServerParameters
    from mcp.client.streamable_http import streamable_http_client

    lines = (catalog / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    questions = list(map(json.loads, random.Random(0).sample(lines, FOUND_QUESTIONS)))
    sources = ["-s", str(catalog / "tables.jsonl.xz"), "-s", str(folder / "meters.sqlite")]
    # Indexed beforehand, so that no call waits for it.
    subprocess.run([sys.executable, "-m", "leadline", "index", *sources], check=True)
    words = ["-m", "leadline", "mcp", *sources]
    stdio = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
    async with Client(stdio) as mcp:
        await tour("stdio", mcp, questions)
    async with AsyncExitStack() as stack:
        _, url = stack.enter_context(started(*words, "--port", "0"))
        http = await stack.enter_async_context(client())
        http.headers["Authorization"] = f"Bearer {os.environ['LEADLINE_TOKEN']}"
        mcp = await stack.enter_async_context(Client(streamable_http_client(url, http_client=http)))
        await tour("HTTP", mcp, questions)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--askers", type=int, default=50, help="0 skips the web service")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--catalog", type=Path)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--serve", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.serve)
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["LEADLINE_TOKEN"] = secrets.token_hex(16)
        os.environ["LEADLINE_HOME"] = str(options.home or folder / "home")
        prepare(folder, max(options.askers * options.rounds, 100))
        if options.askers:
            asyncio.run(web(folder, options.askers, options.rounds))
        if options.catalog:
            asyncio.run(agent(folder, options.catalog))


if __name__ == "__main__":
    main()
