"""A model's server: requests to it, how long they may take, and the words for each failure.

The makers' SDKs are not used: importing one takes longer than all of Leadline's work on a question.
"""

import asyncio
import os
import re
import threading
from collections.abc import Awaitable, Mapping
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2
import tenacity

from leadline.core.deadline import POLL_S, Deadline
from leadline.core.errors import BadInput, ModelFailed

T = TypeVar("T")
Json = dict[str, Any]

OVERFLOW = re.compile(r"context.(length|size|window)|prompt is too long", re.IGNORECASE)
_LOOKUP_TIMEOUT_S = 5.0
_RETRIES = 3
_BACKOFF = tenacity.wait_exponential(0.5) + tenacity.wait_random(0, 0.25)
_PASSING = (408, 409, 429)
_LONGEST_DETAIL = 300
_THIS_MACHINE = re.compile(r"localhost|127(\.\d+){3}|0\.0\.0\.0|::1?")
_HEADER = re.compile(r"[!#-'*+.^-z|~0-9A-Z-]+:[ -~]*")
_NO_STATUS = 499
"""Stands for the status of an error that names none. It is not retried."""


class Rejected(ModelFailed):
    """The server answered with an error."""

    status = _NO_STATUS
    body: object = None
    retry_after_s: float | None = None


@dataclass(slots=True, repr=False)
class Endpoint:
    model: str
    url: str
    key: str
    key_variable: str
    timeout_s: float
    how_to_reach: str
    how_to_find_model: str
    headers: Mapping[str, str] = field(default_factory=dict)
    _client: httpx2.AsyncClient = field(init=False)

    def __post_init__(self) -> None:
        if not (self.key.isascii() and self.key.isprintable()):
            raise BadInput(
                f"{self.key_variable} holds characters that no key has.", remedy="Copy it again."
            )
        try:
            address = urlsplit(self.url)
            usable = address.scheme in ("http", "https") and address.port != 0
            usable = usable and bool(httpx2.URL(self.url).host)
        except (ValueError, httpx2.InvalidURL):
            usable = False
        if not usable:
            raise BadInput(
                f"The address of {self.model} is not an http(s) URL.", remedy=self.how_to_reach
            )
        # HTTP_PROXY must not carry plain HTTP that is meant for this machine off it.
        local = address.scheme == "http" and _THIS_MACHINE.fullmatch(address.hostname or "")
        headers = httpx2.Headers({"Accept": "application/json", "User-Agent": "leadline"})
        headers.update({"Authorization": f"Bearer {self.key}"} if self.key else {})
        headers.update(self.headers)
        self._client = httpx2.AsyncClient(
            headers=headers, timeout=None, follow_redirects=True, trust_env=not local
        )

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def post(self, path: str, body: Json, deadline: Deadline | None = None) -> Json:
        """Send a request, again after trouble that may pass. Raises ModelFailed."""
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(1 + _RETRIES)
            | tenacity.stop_before_delay(self.timeout_s),
            wait=_pause_s,
            reraise=True,
        )
        return self._wait_for(retrying(self._exchange, path, body), self.timeout_s, deadline)

    def look_up(self, path: str, body: Json | None = None) -> Json:
        """Ask for something that a server need not offer."""
        with suppress(ModelFailed):
            return self._wait_for(self._exchange(path, body), _LOOKUP_TIMEOUT_S)
        return {}

    def close(self) -> None:
        self._wait_for(self._client.aclose(), self.timeout_s)

    async def _exchange(self, path: str, body: Json | None) -> Json:
        base = urlsplit(self.url)
        url = base._replace(path=f"{base.path.rstrip('/')}/{path}").geturl()
        response = await self._client.request("GET" if body is None else "POST", url, json=body)
        try:
            answer = _unlisted(response.json())
        except ValueError:
            answer = response.text
        if not response.is_success:
            failure = self.rejected(response.status_code, answer)
        elif not isinstance(answer, dict):
            raise self.unreadable()
        elif answer.get("error") or answer.get("object") == "error":
            failure = self.rejected(status_of(answer.get("error") or answer), answer)
        else:
            return answer
        failure.retry_after_s = _retry_after_s(response.headers)
        raise failure

    def _wait_for(
        self, request: Awaitable[T], timeout_s: float, deadline: Deadline | None = None
    ) -> T:
        """Finish a request within the timeout, or hang up and raise ModelFailed.

        A client's own timeout starts again at every byte, so a reply that trickles outlasts it.
        """
        timed = asyncio.wait_for(request, timeout_s)
        running = asyncio.run_coroutine_threadsafe(timed, _loop(os.getpid()))
        try:
            while deadline and wait([running], POLL_S).not_done:
                deadline.check()
            return running.result()
        except TimeoutError:
            raise ModelFailed(
                f"{self.model} did not reply within {timeout_s:g} s.",
                remedy="Try again, or raise --model-timeout.",
            ) from None
        except httpx2.RequestError:
            raise ModelFailed(
                f"Cannot reach {self.model} at {self.host}.", remedy=self.how_to_reach
            ) from None
        finally:
            running.cancel()

    def unreadable(self) -> ModelFailed:
        return ModelFailed(
            f"The answer from {self.host} holds no reply of {self.model}.", remedy=self.how_to_reach
        )

    def declined(self) -> ModelFailed:
        return ModelFailed(
            f"{self.model} refused to reply, or a content filter stopped it.",
            remedy="Reword the question, or choose another model with --model.",
        )

    def rejected(self, status: int, body: object) -> Rejected:
        problem, remedy = self._explain(status, body)
        failure = Rejected(problem, remedy=remedy)
        failure.status, failure.body = status, body
        return failure

    def _explain(self, status: int, body: object) -> tuple[str, str]:
        if status == 401:
            # Servers quote part of a wrong key, so their words are left out.
            return f"{self.host} did not accept the API key.", f"Check {self.key_variable}."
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
        return f"{self.model} failed{how}: {detail}.", remedy


def custom_headers(variable: str, **named_by: str) -> dict[str, str]:
    """Read a variable of `Name: value` lines, and others that each hold one header's value."""
    lines = [(own, f"{name}:{os.environ.get(own, '')}") for own, name in named_by.items()]
    lines += [(variable, line) for line in os.environ.get(variable, "").splitlines()]
    headers = {}
    for origin, line in lines:
        if line.strip() and not _HEADER.fullmatch(line.strip()):
            raise BadInput(
                f"{origin} cannot be sent as a header.",
                remedy=f"Use ASCII, and in {variable} one `Name: value` on each line.",
            )
        name, _, value = line.partition(":")
        if value.strip():
            headers[name.strip()] = value.strip()
    return headers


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


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, Rejected):
        return error.status in _PASSING or error.status >= 500
    return isinstance(error, httpx2.TransportError)


def _pause_s(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after_s if isinstance(error, Rejected) else None
    return _BACKOFF(state) if asked is None else asked


def _retry_after_s(headers: httpx2.Headers) -> float | None:
    for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", given := headers.get(name, "")):
            return float(given) * unit_s
    return None


def _unlisted(body: object) -> object:
    """Gemini puts its error in a list."""
    return body[0] if isinstance(body, list) and body else body


@cache
def _loop(process_id: int) -> asyncio.AbstractEventLoop:
    """Return the loop that all requests run on. A forked process needs one of its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="model requests", daemon=True).start()
    return loop
