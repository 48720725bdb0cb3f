"""A real S3 server on loopback."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support.needs import missing

HOST = "127.0.0.1"
KEY, SECRET = "testkey", "testsecret"
BUCKET = "leadline-test"
REGION = "us-east-1"
START_LIMIT_S = 180
PORT_FLAGS = [
    f"{service}.port{kind}"
    for service in ("s3", "master", "volume", "filer")
    for kind in ("", ".grpc")
]


def client(endpoint):
    return S3Store(
        BUCKET,
        endpoint=endpoint,
        region=REGION,
        access_key_id=KEY,
        secret_access_key=SECRET,
        client_options={"allow_http": True},
        retry_config={"max_retries": 0},
    )


@contextmanager
def seaweed(folder):
    """Yield the endpoint of a server that holds one bucket."""
    program = shutil.which("weed") or missing("SeaweedFS (weed)")
    identity = {
        "name": "test",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((HOST, 0))) for _ in PORT_FLAGS]
        ports = [listener.getsockname()[1] for listener in listeners]
    command = [
        *(program, "server", f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=20"),
        *("-s3", "-s3.port.iceberg=0", "-s3.config=s3.json"),
        *(f"-{flag}={port}" for flag, port in zip(PORT_FLAGS, ports, strict=True)),
    ]
    log = folder / "log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        endpoint = f"http://{HOST}:{ports[0]}"
        _wait_for(endpoint, process, log)
        yield endpoint
    finally:
        process.kill()
        process.wait()


def _wait_for(endpoint, process, log):
    give_up = time.monotonic() + START_LIMIT_S
    while process.poll() is None and time.monotonic() < give_up:
        try:
            obstore.put(client(endpoint), "ready", b"The first put creates the bucket.")
            return
        except (BaseError, OSError):
            time.sleep(0.25)
    raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()[-2_000:]}")
