"""What models behind an HTTP API share: top-up, room to reason, and counting tokens."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from multiprocessing.pool import ThreadPool
from operator import getitem
from typing import Any

from leadline.core.model import Completion, Message, Reply, Steerable, Steering, Usage
from leadline.models.endpoint import Endpoint
from leadline.models.settings import ModelSettings

DEFAULT_TIMEOUT_S = 180.0
REASONING_TOKENS = 16_000
_MOST_REQUESTS_AT_ONCE = 8
_HEAD_START_S = 2.0
_THOUGHT = re.compile(r"</?(?:think|thinking|thought|reasoning)>")


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Message]
    n: int
    temperature: float | None
    """None leaves it to the model."""
    max_tokens: int
    repeated: bool
    """Whether other requests may send the same messages, for the other samples."""
    steering: Steering


@dataclass(frozen=True, slots=True)
class Response:
    """The outcome of one request, which may hold fewer replies than were asked for."""

    replies: tuple[Reply, ...]
    usage: Usage
    at_limit: bool = False
    """Whether the token limit cut a reply off."""
    reasoned: bool = False


def token_count(counts: Any, *path: str) -> int:
    """Read one of a server's counts, or 0. It may be missing, or be text."""
    try:
        return max(0, int(float(reduce(getitem, path, counts))))
    except (LookupError, TypeError, ValueError, OverflowError):
        return 0


class HostedModel(Steerable):
    """Subclasses make one request. This makes as many as `n` whole replies take."""

    _endpoint: Endpoint
    _settings: ModelSettings
    _reasons = False
    """Set once the model is known to spend tokens before it answers."""
    _takes_n = True
    """Whether one request may give several replies."""
    _requests_at_once = _MOST_REQUESTS_AT_ONCE

    @abstractmethod
    def _send(self, request: Request) -> Response:
        """Ask for up to `request.n` replies. Raises ModelFailed."""

    def steered(
        self,
        messages: Sequence[Message],
        steering: Steering,
        *,
        n: int,
        temperature: float,
        max_tokens: int,
    ) -> Completion:
        request = Request(messages, n, temperature, max_tokens, repeated=n > 1, steering=steering)
        responses = [self._draw(request)] if n == 1 else self._draw_several(request)
        replies = [reply for response in responses for reply in response.replies]
        return Completion(tuple(replies[:n]), sum((each.usage for each in responses), Usage()))

    def close(self) -> None:
        self._endpoint.close()

    def _draw_several(self, request: Request) -> list[Response]:
        single = replace(request, n=1)
        # Unlike an executor's, these threads are daemons: Ctrl-C does not wait for them.
        with ThreadPool(min(request.n, self._requests_at_once)) as pool:
            first = pool.apply_async(self._draw, [request])
            # The first has a start, since a prompt is cached only once it has been read.
            first.wait(None if self._takes_n else _HEAD_START_S)
            given = len(first.get().replies) if first.ready() else 1
            others = pool.imap(self._draw, [single] * (request.n - given))
            self._takes_n = len(first.get().replies) > 1
            return [first.get(), *others]

    def _draw(self, request: Request) -> Response:
        had_room = self._reasons
        sent = self._for_reasoning(request) if had_room else request
        if self._settings.temperature is not None:
            sent = replace(sent, temperature=self._settings.temperature)
        try:
            response = self._send(sent)
        except (AttributeError, LookupError, TypeError, ValueError):
            # The answer was JSON, but not in the shape of a reply.
            raise self._endpoint.unreadable() from None
        if {type(reply.text) for reply in response.replies} != {str}:
            raise self._endpoint.unreadable()
        reasoned = self._shows_reasoning(response, sent.max_tokens)
        self._reasons |= reasoned
        if had_room or not (reasoned and response.at_limit):
            return response
        again = self._draw(request)
        return replace(again, usage=response.usage + again.usage)

    def _shows_reasoning(self, response: Response, max_tokens: int) -> bool:
        if response.reasoned or any(_THOUGHT.search(each.text) for each in response.replies):
            return True
        # A reply that met the limit, yet is far shorter, spent the rest out of sight.
        cut = [self.count_tokens(each.text) for each in response.replies if each.truncated]
        return response.at_limit and min(cut, default=0) < max_tokens / 2

    def _for_reasoning(self, request: Request) -> Request:
        """Add room to think, and drop the temperature: at a low one, thoughts go in circles."""
        free = self.profile.context_tokens - self._prompt_tokens(request)
        room = max(request.max_tokens, min(request.max_tokens + REASONING_TOKENS, free))
        return replace(request, max_tokens=room, temperature=None)

    def _prompt_tokens(self, request: Request) -> int:
        return sum(self.count_tokens(message.content) for message in request.messages)
