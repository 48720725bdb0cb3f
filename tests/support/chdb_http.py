"""ClickHouse's HTTP interface in front of chdb, which is the real engine without its server.

Usage: python chdb_http.py FOLDER PORT TLS_PORT PASSWORD. The user `viewer` has `readonly = 1`.
"""

import base64
import re
import ssl
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain
from urllib.parse import parse_qsl, urlsplit

import chdb

FOLDER, PORT, TLS_PORT, PASSWORD = sys.argv[1:]
NOT_SETTINGS = ("client_protocol_version", "database", "query", "query_id", "wait_end_of_query")
TAG = "abcdefghijklmnop"
DENIED = "Code: 516. DB::Exception: Authentication failed. (AUTHENTICATION_FAILED)"


def connect():
    return chdb.connect(f"{FOLDER}/data?config-file={FOLDER}/config.xml")


def literal(text):
    return "'{}'".format(text.replace("\\", "\\\\").replace("'", "\\'"))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        given = dict(parse_qsl(urlsplit(self.path).query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        with closing(connect()) as engine:
            try:
                chunks = self.run(engine, given.get("query", "") + body, given)
                first = next(chunks, b"")
            except (chdb.ChdbError, PermissionError) as error:
                self.send_response(500)
                self.send_header("X-ClickHouse-Exception-Code", re.search(r"\d+", str(error))[0])
                self.send_header("Content-Length", len(str(error).encode()))
                self.end_headers()
                self.wfile.write(str(error).encode())
            else:
                with closing(chunks):
                    self.stream(chain([first], chunks))

    do_GET = do_POST

    def run(self, engine, sql, given):
        login = base64.b64decode(self.headers.get("Authorization", "Basic ")[6:]).decode()
        if login.partition(":")[2] != PASSWORD:
            raise PermissionError(DENIED)
        if "database" in given:
            engine.query(f"USE `{given['database']}`")
        if login.startswith("viewer:"):
            engine.query("SET readonly = 1")
        settings = [f"{n} = {literal(v)}" for n, v in given.items() if n not in NOT_SETTINGS]
        if settings:
            engine.query(f"SET {', '.join(settings)}")
        # chdb chooses a query's id itself, so the client's id travels in a comment.
        sql = re.sub(r"query_id = '([\w-]+)'", r"startsWith(query, '/* \1 */')", sql)
        sql, _, format = sql.partition("\n FORMAT ")
        marked = f"/* {given.get('query_id')} */ {sql}"
        if not re.match(r"(?i)[(\s]*(SELECT|WITH)", sql):
            yield engine.query(marked, format or "TabSeparated").bytes()
            return
        with closing(engine.send_query(marked, format or "TabSeparated")) as result:
            yield from (chunk.bytes() for chunk in result)

    def stream(self, chunks):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("X-ClickHouse-Exception-Tag", TAG)
        self.end_headers()
        try:
            for chunk in filter(None, chunks):
                self.send_chunk(chunk)
        except chdb.ChdbError as error:
            text = f"{str(error).removeprefix('Streaming query failed: ')}\n"
            mark = "__exception__\r\n"
            self.send_chunk(f"\r\n{mark}{TAG}\r\n{text}{len(text)} {TAG}\r\n{mark}".encode())
            self.close_connection = True
        else:
            self.send_chunk(b"")

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass


with closing(connect()):
    plain, secure = (ThreadingHTTPServer(("127.0.0.1", int(n)), Handler) for n in (PORT, TLS_PORT))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{FOLDER}/server.crt", f"{FOLDER}/server.key")
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    threading.Thread(target=secure.serve_forever, daemon=True).start()
    plain.serve_forever()
