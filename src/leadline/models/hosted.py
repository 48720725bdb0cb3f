"""What models behind an HTTP API share: top-up, room to reason, and plain failures."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from urllib.parse import urlsplit

from leadline.core.errors import BadInput, ModelFailed
from leadline.core.model import Completion, Message, Model, Reply, Usage

DEFAULT_TIMEOUT_S = 180.0
LOOKUP_TIMEOUT_S = 5.0
RETRIES = 3
REASONING_TOKENS = 16_000
_MOST_REQUESTS_AT_ONCE = 8
_LONGEST_DETAIL = 300
_THIS_MACHINE = re.compile(r"localhost|127(\.\d+){3}|0\.0\.0\.0|::1?")
OVERFLOW = re.compile(r"context.(length|size|window)|prompt is too long", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Response:
    """The outcome of one request, which may hold fewer replies than were asked for."""

    replies: tuple[Reply, ...]
    usage: Usage
    reasoned: bool = False

    @property
    def ran_out_reasoning(self) -> bool:
        return any(
            reply.truncated and (self.reasoned or not reply.text.strip() or "<think>" in reply.text)
            for reply in self.replies
        )


@dataclass(frozen=True, slots=True, repr=False)
class Endpoint:
    """A model's server, and the words for each way in which it fails."""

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
    def is_local(self) -> bool:
        """Whether it is plain HTTP on this machine, which HTTP_PROXY must not carry off it."""
        address = urlsplit(self.url)
        return address.scheme == "http" and bool(_THIS_MACHINE.fullmatch(address.hostname or ""))

    def unreachable(self) -> ModelFailed:
        return ModelFailed(f"Cannot reach {self.model} at {self.host}.", remedy=self.how_to_reach)

    def timed_out(self) -> ModelFailed:
        return ModelFailed(
            f"{self.model} did not reply within {self.timeout_s:g} s.",
            remedy="Try again, or raise --model-timeout.",
        )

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
        return ModelFailed(f"{self.model} failed with HTTP {status}: {detail}.", remedy=remedy)


def explanation(body: object) -> str:
    """Return the sentence in an error's body, however deeply the API nests it."""
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return " ".join(str(body or "no reason given").split())


class HostedModel(Model):
    """Subclasses make one request. This makes as many as `n` whole replies take."""

    _endpoint: Endpoint
    _reasons = False
    """Set once the model is known to spend tokens before it answers."""
    _requests_at_once = _MOST_REQUESTS_AT_ONCE

    @abstractmethod
    def _request(
        self, messages: Sequence[Message], n: int, temperature: float, max_tokens: int
    ) -> Response:
        """Ask for up to `n` replies. Raises ModelFailed."""

    def sample(
        self, messages: Sequence[Message], *, n: int, temperature: float, max_tokens: int
    ) -> Completion:
        def draw(count: int) -> Response:
            return self._draw(messages, count, temperature, max_tokens)

        responses = [draw(n)]
        if (lacking := n - len(responses[0].replies)) > 0:
            # Unlike an executor's, these threads are daemons: Ctrl-C does not wait for them.
            with ThreadPool(min(lacking, self._requests_at_once)) as pool:
                responses += pool.imap(draw, [1] * lacking)
        replies = [reply for response in responses for reply in response.replies]
        return Completion(tuple(replies[:n]), sum((each.usage for each in responses), Usage()))

    def _draw(
        self, messages: Sequence[Message], n: int, temperature: float, max_tokens: int
    ) -> Response:
        had_room = self._reasons
        limit = self._with_room_to_reason(messages, max_tokens) if had_room else max_tokens
        response = self._request(messages, n, temperature, limit)
        if not response.replies:
            raise self._endpoint.unreadable()
        if response.reasoned or response.ran_out_reasoning:
            self._reasons = True
        if had_room or not response.ran_out_reasoning:
            return response
        again = self._draw(messages, n, temperature, max_tokens)
        return Response(again.replies, response.usage + again.usage)

    def _with_room_to_reason(self, messages: Sequence[Message], max_tokens: int) -> int:
        prompt_tokens = sum(self.count_tokens(message.content) for message in messages)
        free = self.profile.context_tokens - prompt_tokens
        return max(max_tokens, min(max_tokens + REASONING_TOKENS, free))
