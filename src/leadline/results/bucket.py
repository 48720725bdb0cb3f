"""Results in S3-compatible storage, shared through short-lived links."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from leadline.core.errors import BadInput, StorageFailed, needs_extra
from leadline.core.links import allowed
from leadline.core.policy import Storage
from leadline.results.retention import RESULT_FILE, Stored, surplus

with needs_extra("s3", "Storing results in S3"):
    import obstore
    from obstore.exceptions import BaseError
    from obstore.store import S3Store

_LONGEST_LINK_S = 7 * 86_400
_UPLOADS_AT_ONCE = 4


class Bucket:
    def __init__(self, storage: Storage) -> None:
        url = urlsplit(storage.url)
        if url.scheme != "s3" or not url.hostname or url.netloc.lower() != url.hostname:
            raise BadInput("storage.url is not usable.", remedy="Write it as s3://bucket/prefix.")
        if not 0 < storage.link_ttl_s <= _LONGEST_LINK_S:
            raise BadInput(
                f"storage.link_ttl_s cannot be {storage.link_ttl_s}.",
                remedy=f"Choose between 1 and {_LONGEST_LINK_S} seconds.",
            )
        self._storage = storage
        settings = {"endpoint": storage.endpoint.rstrip("/"), "region": storage.region}
        with self._reporting("use"):
            self._store = S3Store(
                url.netloc,
                prefix=url.path.strip("/") or None,
                client_options={"allow_http": storage.endpoint.startswith("http://")},
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=30)},
                **{key: value for key, value in settings.items() if value},  # type: ignore[arg-type]
            )
        self._hosts = (*self._own_hosts(url.netloc), *storage.allow_hosts)

    def share(self, path: Path) -> str:
        """Upload the file unless it is there already, and return a link that can only GET it."""
        with self._reporting("sign a link to"):
            life = timedelta(seconds=self._storage.link_ttl_s)
            # Checked before the upload too, so that no data goes to a host that is not allowed.
            self._checked(obstore.sign(self._store, "GET", path.name, life))
        with self._reporting("upload the result to"):
            stored = list(self._list())
            if all(one.name != path.name for one in stored):
                obstore.put(self._store, path.name, path, max_concurrency=_UPLOADS_AT_ONCE)
                stored.append(Stored(path.stat().st_mtime, path.stat().st_size, path.name))
            for one in surplus(stored, self._storage, spare=path.name):
                self.remove(one.name)
            return self._checked(obstore.sign(self._store, "GET", path.name, life))

    def remove(self, name: str) -> None:
        with self._reporting("delete a result from"), suppress(FileNotFoundError):
            obstore.delete(self._store, name)

    def _list(self) -> Iterator[Stored]:
        """List our own results. Other objects under the prefix are never counted or deleted."""
        with suppress(FileNotFoundError):
            for entry in obstore.list_with_delimiter(self._store)["objects"]:
                if RESULT_FILE.fullmatch(entry["path"]):
                    yield Stored(entry["last_modified"].timestamp(), entry["size"], entry["path"])

    def _own_hosts(self, bucket: str) -> list[str]:
        if self._storage.endpoint:
            endpoint = urlsplit(self._storage.endpoint)
            return [f"{endpoint.scheme}://{endpoint.netloc}"]
        region = (
            self._storage.region
            or os.environ.get("AWS_REGION")
            or os.environ.get("AWS_DEFAULT_REGION", "us-east-1")
        )
        return [f"s3.{region}.amazonaws.com", f"{bucket}.s3.{region}.amazonaws.com"]

    def _checked(self, url: str) -> str:
        if not allowed(url, self._hosts):
            raise StorageFailed(
                f"The result's link would point at {urlsplit(url).hostname}, which is not allowed.",
                remedy="Name that host in storage.endpoint or storage.allow_hosts in the policy.",
            )
        return url

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            reason = re.sub(r" ?\w+://\S+", "", str(error).partition("\n")[0])
            raise StorageFailed(
                f"Cannot {action} {self._storage.url}: {reason}",
                remedy="Check storage.endpoint, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
            ) from error
