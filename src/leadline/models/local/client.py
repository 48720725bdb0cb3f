"""Requests to llama.cpp's embedded server.

They go through its loopback port, which a random key closes to everyone else. Unlike a call into
the library, a wait on a socket yields to Ctrl-C and to a deadline, and hanging up cancels.
"""

import json
import socket
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any

from leadline.core.deadline import Deadline
from leadline.core.errors import ModelFailed

Json = dict[str, Any]
_EVENT = b"data: "


@dataclass(slots=True)
class Client:
    model: str
    address: str
    key: str = field(repr=False)
    timeout_s: float
    is_closed: bool = False

    def call(self, route: str, request: Json | None = None) -> Any:
        with self._exchange(route, request, None) as response:
            return json.loads(response.read())

    def stream(self, route: str, request: Json, deadline: Deadline) -> Generator[Json]:
        with self._exchange(route, request | {"stream": True}, deadline) as response:
            for line in response:
                if line.startswith(_EVENT):
                    event = json.loads(line.removeprefix(_EVENT))
                    if "error" in event:
                        raise self._rejected(event)
                    yield event

    @contextmanager
    def _exchange(
        self, route: str, request: Json | None, deadline: Deadline | None
    ) -> Iterator[HTTPResponse]:
        if self.is_closed:
            raise ModelFailed(f"{self.model} has been closed.", remedy="Open it again.")
        body = request and json.dumps(request, ensure_ascii=False).encode(errors="replace")
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        silent = ModelFailed(
            f"{self.model} did not reply within {self.timeout_s:g} s.",
            remedy="Raise --model-timeout, or use a smaller model.",
        )
        limit = (deadline or Deadline(self.timeout_s + 1)).within(self.timeout_s, silent)
        try:
            with closing(HTTPConnection(self.address)) as connection:
                connection.request("POST" if body else "GET", route, body or None, headers)
                line = connection.sock
                with limit.watch(lambda: _hang_up(line)), connection.getresponse() as response:
                    if response.status != 200:
                        raise self._rejected(json.loads(response.read()))
                    yield response
                    if response.chunked:
                        limit.check()  # A stream that was hung up on may just end.
        except (OSError, HTTPException, ValueError) as error:
            limit.check()
            raise ModelFailed(f"{self.model} stopped: {error}.", remedy="Try again.") from None

    def _rejected(self, answer: Json) -> ModelFailed:
        return ModelFailed(
            f"{self.model} failed: {answer['error']['message']}",
            remedy="Check that it is a chat model, or choose another with --model.",
        )


def _hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)
