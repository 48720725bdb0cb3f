"""What models behind an HTTP API share: top-up, room to reason, and counting tokens."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from multiprocessing.pool import ThreadPool

from leadline.core.model import Completion, Message, Model, Reply, Usage
from leadline.models.endpoint import Endpoint
from leadline.models.settings import ModelSettings

DEFAULT_TIMEOUT_S = 180.0
LOOKUP_TIMEOUT_S = 5.0
RETRIES = 3
REASONING_TOKENS = 16_000
_MOST_REQUESTS_AT_ONCE = 8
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


@dataclass(frozen=True, slots=True)
class Response:
    """The outcome of one request, which may hold fewer replies than were asked for."""

    replies: tuple[Reply, ...]
    usage: Usage
    at_limit: bool = False
    """Whether the token limit cut a reply off."""
    reasoned: bool = False


def token_count(counts: object, name: str) -> int:
    """Read one of a server's counts, or 0. It may be missing, or be text."""
    try:
        return max(0, int(float(getattr(counts, name, 0))))
    except (TypeError, ValueError, OverflowError):
        return 0


class HostedModel(Model):
    """Subclasses make one request. This makes as many as `n` whole replies take."""

    _endpoint: Endpoint
    _settings: ModelSettings
    _reasons = False
    """Set once the model is known to spend tokens before it answers."""
    _requests_at_once = _MOST_REQUESTS_AT_ONCE

    @abstractmethod
    def _send(self, request: Request) -> Response:
        """Ask for up to `request.n` replies. Raises ModelFailed."""

    def sample(
        self, messages: Sequence[Message], *, n: int, temperature: float, max_tokens: int
    ) -> Completion:
        request = Request(messages, n, temperature, max_tokens, repeated=n > 1)
        # The first goes alone, since a prompt is cached only once it has been read.
        responses = [self._draw(request)]
        if (lacking := n - len(responses[0].replies)) > 0:
            # Unlike an executor's, these threads are daemons: Ctrl-C does not wait for them.
            with ThreadPool(min(lacking, self._requests_at_once)) as pool:
                responses += pool.imap(self._draw, [replace(request, n=1)] * lacking)
        replies = [reply for response in responses for reply in response.replies]
        return Completion(tuple(replies[:n]), sum((each.usage for each in responses), Usage()))

    def _draw(self, request: Request) -> Response:
        had_room = self._reasons
        sent = self._for_reasoning(request) if had_room else request
        if self._settings.temperature is not None:
            sent = replace(sent, temperature=self._settings.temperature)
        response = self._send(sent)
        if not response.replies:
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
