"""Real database servers on loopback, each in a folder that is removed when it stops.

Use one as a context manager. `url(database)` is for Leadline; `execute` is the owner's way in.
"""

import datetime
import hashlib
import ipaddress
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import psycopg
import pymysql
import requests
import trino
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.needs import missing

HOST = "127.0.0.1"
PASSWORD = "canary-p@ss/w#rd?"
START_LIMIT_S = 480
# The optimising compiler would take more CPU than it saves. Without it, the cache of compiled code
# defaults to 48 MB, which Trino and Spark outgrow.
JVM_OPTIONS = ("-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=200m")


def free_port():
    with socket.socket() as listener:
        listener.bind((HOST, 0))
        return listener.getsockname()[1]


def find_program(name, *folders):
    path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, folders)])
    return shutil.which(name, path=path) or missing(name)


def certificate_and_key():
    """Return a self-signed certificate for loopback, and its key, as PEM text."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string("CN=leadline-test")
    today, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, today - day, today + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(pem).decode(), private.decode()


class Server:
    stop_signal = signal.SIGTERM
    # PostgreSQL and MySQL refuse to run as root.
    account = "nobody" if os.geteuid() == 0 else None

    def __enter__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="leadline-server-"))
        self.processes = []
        try:
            self._give(self.folder)
            certificate, key = certificate_and_key()
            self.certificate = self.write("server.crt", certificate)
            self.key = self.write("server.key", key)
            self.install()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        log_path = self.folder / "log"
        with log_path.open("a") as log:
            self.processes = [self._spawn(command, log) for command in self.commands()]
        give_up = time.monotonic() + START_LIMIT_S
        while not self.is_ready():
            if time.monotonic() > give_up or any(p.poll() is not None for p in self.processes):
                raise RuntimeError(f"The server did not start:\n{log_path.read_text()[-4000:]}")
            time.sleep(0.25)

    def stop(self):
        for process in self.processes:
            process.send_signal(self.stop_signal)
        for process in self.processes:
            process.wait()

    def restart(self):
        self.stop()
        self.start()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o600)
        self._give(path)
        return path

    def call(self, *command):
        process = self._spawn(command, subprocess.PIPE)
        output, _ = process.communicate()
        assert process.returncode == 0, output.decode()

    def _spawn(self, command, log):
        return subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            user=self.account,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
        )

    def _give(self, path):
        if self.account:
            os.chown(path, pwd.getpwnam(self.account).pw_uid, -1)


class Postgres(Server):
    stop_signal = signal.SIGINT
    user = "boss"

    def __init__(self):
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self.programs = Path(find_program("initdb", *versions)).resolve().parent

    def install(self):
        self.call(
            *(self.programs / "initdb", "-D", "data", "-U", self.user, "-A", "scram-sha-256"),
            *("--pwfile", self.write("password", PASSWORD), "-E", "UTF8", "--locale=C", "-N"),
        )

    def commands(self):
        settings = {
            "port": self.port,
            "listen_addresses": HOST,
            "unix_socket_directories": "",
            "fsync": "off",
            "autovacuum": "off",
            "shared_preload_libraries": "pg_stat_statements",
            "max_locks_per_transaction": 256,
            "ssl": "on",
            "ssl_cert_file": self.certificate,
            "ssl_key_file": self.key,
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        return [[self.programs / "postgres", "-D", "data", *options]]

    def is_ready(self):
        try:
            return self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False

    def url(self, database):
        return f"postgresql://{self.user}:{quote(PASSWORD, safe='')}@{HOST}:{self.port}/{database}"

    def connect(self, database):
        return psycopg.connect(self.url(database), autocommit=True)

    def execute(self, sql, database="postgres"):
        with self.connect(database) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def create(self, database, script=""):
        self.execute(f'CREATE DATABASE "{database}"')
        self.execute(script, database)
        return self.url(database)

    def running(self):
        """Return the statements that other sessions are running."""
        return self.execute(
            "SELECT query FROM pg_stat_activity WHERE state = 'active'"
            " AND backend_type IN ('client backend', 'parallel worker') AND pid <> pg_backend_pid()"
        )


class MySql(Server):
    """MariaDB, or with MYSQLD set to its path, Oracle's MySQL."""

    user = "boss"

    def __init__(self):
        self.is_mariadb = "MYSQLD" not in os.environ
        self.program = os.environ.get("MYSQLD") or find_program("mariadbd", "/usr/sbin")

    def install(self):
        options = ("--no-defaults", f"--datadir={self.folder}/data")
        if self.is_mariadb:
            self.call(find_program("mariadb-install-db"), *options, "--skip-test-db")
        else:
            self.call(self.program, *options, "--initialize-insecure")
        self.write(
            "init.sql",
            f"CREATE USER IF NOT EXISTS {self.user}@'{HOST}' IDENTIFIED BY '{PASSWORD}';\n"
            f"GRANT ALL ON *.* TO {self.user}@'{HOST}' WITH GRANT OPTION;\n",
        )

    def commands(self):
        settings = {
            "datadir": self.folder / "data",
            "socket": self.folder / "socket",
            "init-file": self.folder / "init.sql",
            "bind-address": HOST,
            "port": self.port,
            "character-set-server": "utf8mb4",
            "innodb-flush-log-at-trx-commit": 0,
            "loose-mysqlx": "off",
            "ssl-cert": self.certificate,
            "ssl-key": self.key,
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        return [[self.program, "--no-defaults", *options]]

    def is_ready(self):
        try:
            return self.execute("SELECT 1")
        except pymysql.OperationalError:
            return False

    def url(self, database):
        return f"mysql://{self.user}:{quote(PASSWORD, safe='')}@{HOST}:{self.port}/{database}"

    def execute(self, sql, database=None):
        connection = pymysql.connect(
            host=HOST,
            port=self.port,
            user=self.user,
            password=PASSWORD,
            database=database,
            autocommit=True,
            ssl_disabled=True,  # PyMySQL would load the machine's certificates for each statement.
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
        )
        with connection, connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def create(self, database, script="DO 0"):
        self.execute(f"CREATE DATABASE `{database}`")
        self.execute(script, database)
        return self.url(database)

    def running(self):
        return self.execute(
            "SELECT info FROM information_schema.processlist"
            " WHERE command = 'Query' AND id <> CONNECTION_ID()"
        )


class Trino(Server):
    """A coordinator and one worker, with the catalogs `tpch` and `memory`."""

    stop_signal = signal.SIGKILL
    account = None
    user = "boss"
    zone = "Asia/Tokyo"

    def __init__(self):
        # conda-forge keeps Java in PREFIX/bin and the server in PREFIX/opt/trino-server.
        named = os.environ.get("TRINO_HOME")
        self.home = Path(
            named or Path(find_program("trino-server")).parents[1] / "opt/trino-server"
        )
        self.java = shutil.which("java", path=self.home / "../../bin") or find_program("java")

    def install(self):
        self.tls_port = free_port()
        (self.folder / "plugin").mkdir()
        for plugin in ("tpch", "memory", "password-authenticators"):
            (self.folder / "plugin" / plugin).symlink_to(self.home / "plugin" / plugin)
        for catalog in ("tpch", "memory"):
            self.write(f"etc/catalog/{catalog}.properties", f"connector.name={catalog}\n")
        hashed = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), b"salt", 1000).hex()
        users = self.write("users", f"{self.user}:1000:{b'salt'.hex()}:{hashed}\n")
        self.write(
            "etc/password-authenticator.properties",
            f"password-authenticator.name=file\nfile.password-file={users}\n",
        )
        keystore = self.write("server.pem", self.key.read_text() + self.certificate.read_text())
        self._configure("worker", {"coordinator": "false", "http-server.http.port": free_port()})
        self._configure(
            "coordinator",
            {
                "coordinator": "true",
                "http-server.http.port": self.port,
                "http-server.https.enabled": "true",
                "http-server.https.port": self.tls_port,
                "http-server.https.keystore.path": keystore,
                "http-server.authentication.type": "PASSWORD",
                "http-server.authentication.allow-insecure-over-http": "true",
                "web-ui.enabled": "false",
            },
        )

    def _configure(self, node, own):
        settings = own | {
            "node.environment": "test",
            "node.id": node,
            "node.bind-ip": HOST,
            "node.internal-address": HOST,
            "discovery.uri": f"http://{HOST}:{self.port}",
            "plugin.dir": self.folder / "plugin",
            "http-server.log.enabled": "false",
            "internal-communication.shared-secret": "leadline-test",
            # A node goes over each query and task that it remembers, several times a second.
            "query.min-expire-age": "20s",
            "query.max-history": 20,
            "task.info.max-age": "20s",
            "task.concurrency": 1,
        }
        lines = "".join(f"{name}={value}\n" for name, value in settings.items())
        self.write(f"{node}.properties", lines)

    def commands(self):
        java = [self.java, "-Xmx1G", *JVM_OPTIONS]
        java += [
            "-Djdk.attach.allowAttachSelf=true",
            f"-Duser.timezone={self.zone}",
            "-cp",
            self.home / "lib/*",
        ]
        return [
            [*java, f"-Dconfig={node}.properties", "io.trino.server.TrinoServer"]
            for node in ("coordinator", "worker")
        ]

    def is_ready(self):
        try:
            if requests.get(f"http://{HOST}:{self.port}/v1/info", timeout=30).json()["starting"]:
                return False
        except requests.RequestException:
            return False
        time.sleep(1)
        return len(self.execute("SELECT 1 FROM system.runtime.nodes WHERE state = 'active'")) == 2

    def url(self, path):
        return f"trino://{self.user}@{HOST}:{self.port}/{path}"

    def secure_url(self, path):
        login = f"{self.user}:{quote(PASSWORD, safe='')}"
        return f"trino://{login}@{HOST}:{self.tls_port}/{path}?verify={self.certificate}"

    def execute(self, sql, database=None, catalog="memory"):
        connection = trino.dbapi.connect(
            HOST, self.port, self.user, "owner", catalog, database, timezone=self.zone
        )
        with closing(connection):
            for statement in filter(str.strip, sql.split(";\n")):
                rows = connection.cursor().execute(statement).fetchall()
            return rows

    def create(self, database, script=""):
        self.execute(f'CREATE SCHEMA "{database}";\n{script}', database)
        return self.url(f"memory/{database}")

    def running(self):
        return self.execute(
            "SELECT query FROM system.runtime.queries"
            " WHERE state NOT IN ('FINISHED', 'FAILED') AND source <> 'owner'"
        )
