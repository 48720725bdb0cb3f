import json
import signal
import socket
import subprocess
import sys

import httpx
import pytest
from typer.testing import CliRunner

from leadline.cli.app import app
from leadline.server.tokens import Token, load_tokens
from tests.support.serving import TOKEN, bearer

ENTRY = f'[[token]]\nsecret = "{TOKEN}"\n'


def run(*words, status=0):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_serve_prints_a_url_that_works_and_stops_on_ctrl_c(shop):
    command = [sys.executable, "-m", "leadline", "serve", "-s", shop, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url, token = server.stdout.readline().split()[-1].split("#token=")
            answer = httpx.post(
                f"{url}api/sql",
                json={"query": "SELECT COUNT(*) FROM orders"},
                headers=bearer(token),
                timeout=120,
                trust_env=False,
            )
        finally:
            server.send_signal(signal.SIGINT)
    assert url.startswith("http://127.0.0.1:")
    assert (answer.json()["rows"], server.returncode) == ([[4]], 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_mcp_stops_on_ctrl_c_while_stdin_is_open(shop):
    command = [sys.executable, "-m", "leadline", "mcp", "-s", shop]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as server:
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        print(json.dumps(ping), file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["id"] == 1
        server.send_signal(signal.SIGINT)
        assert server.wait(timeout=120) == -signal.SIGINT


def test_a_taken_port_and_a_short_token_are_explained(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "--port" in run("mcp", "-s", shop, "--port", port, status=2).stderr
    assert "16" in run("serve", "-s", shop, "--token", "short", status=2).stderr


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "[[token]]"),
        (f"version = 2\n{ENTRY}", "newer"),
        (f'{ENTRY}rol = "sales"', "misspells"),
        (ENTRY * 2, "same secret"),
        (f'{ENTRY}role = "sale"', "no role 'sale'"),
    ],
)
def test_a_faulty_file_of_tokens_stops_the_server(shop, policy, tmp_path, text, complaint):
    (tmp_path / "tokens.toml").write_text(text)
    words = ("-s", shop, "--policy", policy, "--tokens", tmp_path / "tokens.toml", "--port", 0)
    said = run("serve", *words, status=2).stderr
    assert complaint in said
    assert TOKEN not in said


def test_a_token_without_a_role_takes_the_one_given(tmp_path):
    (tmp_path / "tokens.toml").write_text(f"version = 1\n{ENTRY}")
    assert load_tokens(tmp_path / "tokens.toml", "sales") == [Token(TOKEN, "sales")]


def test_chart_writes_a_file_or_says_why_not(shop, tmp_path):
    path = tmp_path / "chart.svg"
    unsuited = run("sql", "SELECT name FROM customers", "-s", shop, "--chart", path)
    assert "Ada Marsh" in unsuited.stdout
    assert "No chart was written" in unsuited.stderr
    run("probe", "distinct", "orders", "status", "-s", shop, "--chart", path)
    assert "refunded" in path.read_text()
    assert ".png" in run("sql", "SELECT 1", "-s", shop, "--chart", "a.gif", status=2).stderr
