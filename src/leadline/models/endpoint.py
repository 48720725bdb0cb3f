"""A model's server: how long a request to it may take, and the words for each way it fails."""

import asyncio
import os
import re
import threading
from collections.abc import Awaitable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

from leadline.core.errors import BadInput, ModelFailed

T = TypeVar("T")

OVERFLOW = re.compile(r"context.(length|size|window)|prompt is too long", re.IGNORECASE)
_LONGEST_DETAIL = 300
_THIS_MACHINE = re.compile(r"localhost|127(\.\d+){3}|0\.0\.0\.0|::1?")
_NO_STATUS = 499
"""Stands for the status of an error that names none. No SDK retries it."""


@dataclass(frozen=True, slots=True, repr=False)
class Endpoint:
    model: str
    url: str
    key: str
    key_variable: str
    timeout_s: float
    how_to_reach: str
    how_to_find_model: str

    def __post_init__(self) -> None:
        if not (self.key.isascii() and self.key.isprintable()):
            raise BadInput(
                f"{self.key_variable} holds characters that no key has.", remedy="Copy it again."
            )
        try:
            address = urlsplit(self.url)
            usable = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise BadInput(
                f"The address of {self.model} is not an http(s) URL.", remedy=self.how_to_reach
            )

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def client_options(self) -> dict[str, Any]:
        """The arguments for an SDK's asynchronous HTTP client."""
        address = urlsplit(self.url)
        # HTTP_PROXY must not carry plain HTTP that is meant for this machine off it.
        local = address.scheme == "http" and _THIS_MACHINE.fullmatch(address.hostname or "")
        return {"trust_env": not local, "event_hooks": {"response": [_expose_error]}}

    def wait_for(self, request: Awaitable[T], timeout_s: float | None = None) -> T:
        """Finish a request within the timeout, or hang up and raise ModelFailed.

        A client's own timeout starts again at every byte, so a reply that trickles outlasts it.
        """
        timeout_s = timeout_s or self.timeout_s
        timed = asyncio.wait_for(request, timeout_s)
        running = asyncio.run_coroutine_threadsafe(timed, _loop(os.getpid()))
        try:
            return running.result()
        except TimeoutError:
            raise ModelFailed(
                f"{self.model} did not reply within {timeout_s:g} s.",
                remedy="Try again, or raise --model-timeout.",
            ) from None
        finally:
            running.cancel()

    def unreachable(self) -> ModelFailed:
        return ModelFailed(f"Cannot reach {self.model} at {self.host}.", remedy=self.how_to_reach)

    def unreadable(self) -> ModelFailed:
        return ModelFailed(
            f"The answer from {self.host} holds no reply of {self.model}.", remedy=self.how_to_reach
        )

    def declined(self) -> ModelFailed:
        return ModelFailed(
            f"{self.model} refused to reply, or a content filter stopped it.",
            remedy="Reword the question, or choose another model with --model.",
        )

    def rejected(self, status: int, body: object) -> ModelFailed:
        if status == 401:
            # Servers quote part of a wrong key, so their words are left out.
            return ModelFailed(
                f"{self.host} did not accept the API key.", remedy=f"Check {self.key_variable}."
            )
        detail = explanation(body)
        if self.key:
            detail = re.sub(rf"(?<!\w){re.escape(self.key)}(?!\w)", "***", detail)
        if status == 403:
            remedy = f"Check that {self.key_variable} may use this model."
        elif status == 404:
            remedy = self.how_to_find_model
        elif status == 429:
            remedy = "Wait a while, or check the account's quota."
        elif status >= 500:
            remedy = "Try again later."
        elif status == 413 or OVERFLOW.search(detail):
            remedy = "Give the model's context size with --context-tokens."
        else:
            remedy = "Check the model's name and the account, or choose another with --model."
        detail = detail[:_LONGEST_DETAIL].rstrip(".")
        how = "" if status == _NO_STATUS else f" with HTTP {status}"
        return ModelFailed(f"{self.model} failed{how}: {detail}.", remedy=remedy)


def explanation(body: object) -> str:
    """Return the sentence in an error's body, however deeply the API nests it."""
    body = _unlisted(body)
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return " ".join(str(body or "no reason given").split())


def status_of(error: object) -> int:
    """Return the HTTP status that an error gives as its code, as a gateway's errors do."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if re.fullmatch(r"[45]\d\d", code) else _NO_STATUS


async def _expose_error(response: Any) -> None:
    """Give an error that came with a 200 its own status, so that the SDK treats it as one."""
    if not response.is_success:
        return
    await response.aread()
    try:
        body = _unlisted(response.json())
    except ValueError:
        return
    if isinstance(body, dict) and (body.get("error") or body.get("object") == "error"):
        response.status_code = status_of(body.get("error") or body)


def _unlisted(body: object) -> object:
    """Gemini puts its error in a list."""
    return body[0] if isinstance(body, list) and body else body


@cache
def _loop(process_id: int) -> asyncio.AbstractEventLoop:
    """Return the loop that all requests run on. A forked process needs one of its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="model requests", daemon=True).start()
    return loop
