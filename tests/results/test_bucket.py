import http.client
import re
import time
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import obstore
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leadline.core.errors import BadInput, StorageFailed
from leadline.core.policy import Storage
from leadline.results import ResultStore
from tests.support import seaweed


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    with seaweed.seaweed(tmp_path_factory.mktemp("seaweed")) as address:
        yield address


@pytest.fixture
def storage(endpoint, tmp_path, monkeypatch, home):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", seaweed.KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", seaweed.SECRET)
    url = f"s3://{seaweed.BUCKET}/{tmp_path.name}"
    return Storage(url=url, endpoint=endpoint, region=seaweed.REGION)


def save(store, kilobytes=1):
    numbers = np.random.default_rng(1).random(kilobytes * 128)
    return store.save([pa.record_batch({"n": numbers})], inline_rows=20)


def request(url, method="GET"):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    try:
        connection.request(method, f"{parts.path}?{parts.query}")
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def objects(storage):
    prefix = urlsplit(storage.url).path.strip("/")
    listed = obstore.list(seaweed.client(storage.endpoint), prefix).collect()
    return {entry["path"].rpartition("/")[2] for entry in listed}


@pytest.mark.parametrize("kilobytes", [1, 12_000], ids=["one part", "several parts"])
def test_a_link_downloads_the_whole_result(home, storage, kilobytes):
    store = ResultStore(home, storage)
    result = save(store, kilobytes)
    status, body = request(store.link(result))
    assert status == 200
    assert pq.read_table(pa.BufferReader(body)) == store.read(result)
    store.discard(result)
    assert objects(storage) == set()


def test_a_link_gives_one_object_one_way(home, storage):
    store = ResultStore(home, storage)
    result, other = save(store), save(store)
    link = store.link(result)
    store.link(other)
    altered = [
        link.replace(result.id, other.id),
        link.replace("X-Amz-Expires=900", "X-Amz-Expires=9000"),
        re.sub(r"(?<=X-Amz-Signature=)\w+", "0" * 64, link),
        link.partition("?")[0],
    ]
    assert [request(url)[0] for url in altered] == [403] * 4
    assert [request(link, method)[0] for method in ("PUT", "DELETE", "GET")] == [403, 403, 200]


def test_a_link_expires_and_a_new_one_can_be_made(home, storage):
    store = ResultStore(home, replace(storage, link_ttl_s=1))
    result = save(store)
    link = store.link(result)
    time.sleep(2.1)
    assert request(link)[0] == 403
    assert request(ResultStore(home, storage).link(result))[0] == 200


def test_a_failed_upload_leaves_no_object_and_keeps_the_rows(home, storage, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-canary")
    store = ResultStore(home, storage)
    result = save(store)
    with pytest.raises(StorageFailed, match="AWS_SECRET_ACCESS_KEY") as failure:
        store.link(result)
    assert "canary" not in str(failure.value)
    assert objects(storage) == set()
    assert store.load(result.id).row_count == 128


def test_nothing_goes_to_a_host_that_the_policy_does_not_name(home, storage, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT", storage.endpoint)
    store = ResultStore(home, replace(storage, endpoint=""))
    with pytest.raises(StorageFailed, match="not allowed"):
        store.link(save(store))
    assert objects(storage) == set()


def test_the_quota_holds_in_the_bucket_and_spares_other_objects(home, storage, tmp_path):
    obstore.put(seaweed.client(storage.endpoint), f"{tmp_path.name}/theirs.parquet", b"x" * 2**20)
    store = ResultStore(home, replace(storage, quota_mb=1))
    for _ in range(2):
        newest = save(store, 700)
        store.link(newest)
    assert objects(storage) == {"theirs.parquet", newest.path.name}


@pytest.mark.parametrize("change", [{"url": "gs://bucket"}, {"url": "s3://"}, {"link_ttl_s": 0}])
def test_bad_settings_are_named(home, storage, change):
    with pytest.raises(BadInput, match=r"storage\."):
        ResultStore(home, replace(storage, **change))
