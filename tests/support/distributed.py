"""ClickHouse and Spark on loopback, with the same members as the servers of `servers.py`."""

import importlib.util
import os
import signal
import socket
import sys
import time
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import clickhouse_connect
import requests
from clickhouse_connect.driver.exceptions import OperationalError

from tests.support.needs import missing
from tests.support.servers import HOST, JVM_OPTIONS, PASSWORD, Server, free_port

TOKEN = "canary-token"
JDBC = "org.apache.spark.sql.execution.datasources.v2.jdbc"


class ClickHouse(Server):
    """The real engine, embedded, behind the HTTP front of `chdb_http.py`."""

    stop_signal = signal.SIGKILL
    account = None
    user = "boss"

    def __init__(self):
        if not importlib.util.find_spec("chdb"):
            missing("chdb")

    def install(self):
        self.tls_port = free_port()
        log = "<query_log><database>system</database><table>query_log</table></query_log>"
        self.write("config.xml", f"<clickhouse>{log}</clickhouse>")

    def commands(self):
        front = Path(__file__).with_name("chdb_http.py")
        return [[sys.executable, "-P", front, self.folder, self.port, self.tls_port, PASSWORD]]

    def is_ready(self):
        try:
            return self.execute("SELECT 1")
        except OperationalError:
            return False

    def url(self, database, user=user):
        return f"clickhouse://{user}:{quote(PASSWORD, safe='')}@{HOST}:{self.port}/{database}"

    @cached_property
    def client(self):
        return clickhouse_connect.get_client(
            host=HOST,
            port=self.port,
            username=self.user,
            password=PASSWORD,
            autogenerate_session_id=False,
        )

    def execute(self, sql, database="default", **settings):
        for statement in filter(str.strip, sql.split(";\n")):
            result = self.client.query(statement, settings={"database": database, **settings})
        return result.result_rows

    def create(self, database, script="SELECT 1"):
        self.execute(f"CREATE DATABASE `{database}`")
        self.execute(script, database)
        return self.url(database)

    def running(self):
        return self.execute(
            "SELECT query, Settings['log_comment'] FROM system.processes"
            " WHERE query LIKE '/* leadline%'"
        )


class Spark(Server):
    """A Spark Connect server. The catalog `derby` is one of the plug-in kind, as Iceberg's is."""

    account = None

    def __init__(self, master="local[2]", **settings):
        self.master = master
        self.settings = settings
        self.home = Path(os.environ.get("SPARK_HOME") or missing("Spark"))
        self.java_home = os.environ.get("SPARK_JAVA_HOME") or os.environ.get("JAVA_HOME", "")

    def install(self):
        self.ui_port = free_port()

    def commands(self):
        settings = {
            "spark.connect.grpc.binding.address": HOST,
            "spark.connect.grpc.binding.port": self.port,
            "spark.connect.authenticate.token": TOKEN,
            "spark.ui.port": self.ui_port,
            "spark.log.level": "WARN",
            "spark.sql.shuffle.partitions": 2,
            # Or else each new session compiles all of its code again.
            "spark.sql.artifact.isolation.enabled": "false",
            "spark.sql.adaptive.enabled": "false",
            # Row by row, a task notices at once that it has been cancelled.
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.parquet.enableVectorizedReader": "false",
            "spark.sql.catalog.derby": f"{JDBC}.JDBCTableCatalog",
            "spark.sql.catalog.derby.url": "jdbc:derby:memory:test;create=true",
            **self.settings,
        }
        environment = {
            "JAVA_HOME": self.java_home,
            "SPARK_HOME": self.home,
            "SPARK_LOCAL_IP": HOST,
            "SPARK_LOCAL_DIRS": self.folder,
            "SPARK_WORKER_DIR": self.folder / "work",
            "SPARK_SCALA_VERSION": "2.13",
            "JAVA_TOOL_OPTIONS": " ".join(JVM_OPTIONS),
        }
        return [
            [
                *("env", *(f"{name}={value}" for name, value in environment.items())),
                *(self.home / "bin/spark-submit", "--master", self.master),
                *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
                *(f"--conf={name}={value}" for name, value in settings.items()),
                "spark-internal",
            ]
        ]

    def stop(self):
        if session := vars(self).pop("session", None):
            session.stop()
        super().stop()

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def url(self, schema):
        """The client sends a token without TLS only to `localhost`."""
        return f"sc://localhost:{self.port}/{schema and 'spark_catalog/'}{schema};token={TOKEN}"

    @cached_property
    def session(self):
        from pyspark.sql.connect.session import SparkSession

        return SparkSession(self.url(""))

    def execute(self, sql, database="default"):
        self.session.sql(f"USE `{database}`")
        for statement in filter(str.strip, sql.split(";\n")):
            result = self.session.sql(statement)
        return [tuple(row) for row in result.collect()]

    def create(self, database, script="SELECT 1"):
        self.execute(f"CREATE SCHEMA `{database}`")
        self.execute(script, database)
        return self.url(database)

    def status(self, path):
        root = f"http://{HOST}:{self.ui_port}/api/v1/applications"
        [application] = requests.get(root, timeout=60).json()
        return requests.get(f"{root}/{application['id']}/{path}", timeout=60).json()

    def running(self):
        """Name the jobs in progress. A cancelled task takes a moment to notice."""
        while True:
            jobs = self.status("jobs?status=running")
            if jobs or not any(each["activeTasks"] > 0 for each in self.status("executors")):
                return [(job["description"], job["jobTags"]) for job in jobs]
            time.sleep(0.1)
