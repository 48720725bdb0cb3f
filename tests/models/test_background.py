import threading
import time
from contextlib import closing, suppress

import pytest
from mcp import Client

from leadline.core.errors import Cancelled, ModelFailed, ModelNotReady
from leadline.core.progress import SILENT
from leadline.models import background
from leadline.models.background import BackgroundLoad
from leadline.server.mcp import stdio_server
from leadline.server.tenants import Tenants
from tests.support.scripted import ScriptedModel
from tests.support.shop import SHOP, sqlite_file


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.mark.anyio
async def test_mcp_says_at_once_that_the_model_is_being_fetched(tmp_path, monkeypatch):
    arrived = threading.Event()

    def download(spec, *, progress, **_):
        with progress.task("Downloading acme/large", 2.5e9, in_bytes=True) as advance:
            advance(1e9)
            arrived.wait(60)
        return ScriptedModel("SELECT COUNT(*) FROM orders")

    monkeypatch.setattr("leadline.models.spec.open_model", download)
    shop = sqlite_file(tmp_path / "shop.sqlite", SHOP)
    question = {"question": "How many orders are there?"}
    with Tenants({"sources": [shop]}, [None]) as tenants:
        async with Client(stdio_server(tenants.by_role[None], renew_s=0)) as client:
            await client.call_tool("ask", question)
            meanwhile = await client.call_tool("sql", {"query": "SELECT 1"})
            early = await client.call_tool("ask", question)
            arrived.set()
            eventually(tenants.by_role[None].runtime.models)
            late = await client.call_tool("ask", question)

    assert "not ready yet. Downloading acme/large: 40% of 2.5 GB" in early.content[0].text
    assert not meanwhile.is_error
    assert late.structured_content["status"] == "answered"


def eventually(load):
    for _ in range(600):
        with suppress(ModelNotReady):
            return load.get()
        time.sleep(0.05)
    raise TimeoutError


def test_a_conversion_is_waited_for_but_not_for_long(monkeypatch):
    model, converted = ScriptedModel(), threading.Event()

    def convert(progress):
        with progress.task("Preparing the model", 4):
            converted.wait(60)
        return model

    with closing(BackgroundLoad(convert, SILENT)) as load:
        with monkeypatch.context() as patch, pytest.raises(ModelNotReady, match="Preparing"):
            patch.setattr(background, "_LONGEST_WAIT_S", 1)
            load.get()
        threading.Timer(0.1, converted.set).start()

        assert load.get() is model


def test_a_failure_is_reported_once_and_then_tried_again():
    model, failures = ScriptedModel(), [ModelFailed("No network.")]

    def flaky(progress):
        if failures:
            raise failures.pop()
        return model

    with closing(BackgroundLoad(flaky, SILENT)) as load:
        with pytest.raises(ModelFailed, match="No network"):
            load.get()

        assert load.get() is load.get() is model


def test_closing_stops_a_download():
    stopped = threading.Event()

    def endless(progress):
        try:
            with progress.task("Downloading", in_bytes=True) as advance:
                while True:
                    advance(1)
                    time.sleep(0.01)
        except Cancelled:
            stopped.set()
            raise

    load = BackgroundLoad(endless, SILENT)
    with pytest.raises(ModelNotReady):
        load.get()
    load.close()

    assert stopped.is_set()
