"""OpenAI's chat completions API, and any server that speaks it."""

import os
import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from leadline.core.errors import ModelFailed
from leadline.core.model import Message, Profile, Reply, Usage
from leadline.models.hosted import (
    DEFAULT_TIMEOUT_S,
    LOOKUP_TIMEOUT_S,
    OVERFLOW,
    RETRIES,
    Endpoint,
    HostedModel,
    Response,
    explanation,
)

_OPENAI_URL = "https://api.openai.com/v1"
_OPENAI_CONTEXT_TOKENS = 128_000
_CONTEXT_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")


class OpenAIModel(HostedModel):
    def __init__(self, name: str, timeout_s: float | None, context_tokens: int | None) -> None:
        url = os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        official = url.rstrip("/") == _OPENAI_URL
        self.name = f"openai:{name}"
        if official and not key:
            raise ModelFailed(
                f"{self.name} needs an API key.",
                remedy="Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.",
            )
        self._id = name
        self._endpoint = Endpoint(
            self.name,
            url,
            key,
            key_variable="OPENAI_API_KEY",
            timeout_s=timeout_s or DEFAULT_TIMEOUT_S,
            how_to_reach="Check the network and OPENAI_BASE_URL, which usually ends in /v1.",
            how_to_find_model="Check the model's name, and OPENAI_BASE_URL if it is set.",
        )
        self._client = openai.OpenAI(
            base_url=url,
            api_key=key or "unused",
            timeout=self._endpoint.timeout_s,
            max_retries=RETRIES,
            http_client=openai.DefaultHttpxClient(trust_env=not self._endpoint.is_local),
        )
        # OpenAI's newer models refuse the older name, and many other servers ignore the newer.
        self._rejected = {"max_tokens"} if official else set()
        self.profile = Profile(
            context_tokens or (_OPENAI_CONTEXT_TOKENS if official else self._listed_context())
        )

    def close(self) -> None:
        self._client.close()

    def _listed_context(self) -> int:
        """Many servers add the context size to their list of models; none has to."""
        client = self._client.with_options(timeout=LOOKUP_TIMEOUT_S, max_retries=0)
        try:
            entries = client.get("/models", cast_to=object)["data"]  # type: ignore[index]
            entry = next(entry for entry in entries if entry["id"] == self._id)
            return next(int(entry[field]) for field in _CONTEXT_FIELDS if entry.get(field))
        except (openai.OpenAIError, LookupError, TypeError, ValueError, StopIteration):
            return Profile().context_tokens

    def _request(
        self, messages: Sequence[Message], n: int, temperature: float, max_tokens: int
    ) -> Response:
        turns: list[Any] = [asdict(message) for message in messages]
        while True:
            options = self._options(n, temperature, max_tokens)
            try:
                completion = self._client.chat.completions.create(
                    model=self._id, messages=turns, **options
                )
                return self._read(completion, messages)
            except openai.APITimeoutError:
                raise self._endpoint.timed_out() from None
            except openai.APIConnectionError:
                raise self._endpoint.unreachable() from None
            except openai.APIStatusError as error:
                if (option := _blamed_option(error, options)) is None:
                    raise self._endpoint.rejected(error.status_code, error.body) from None
                self._rejected.add(option)
            except (AttributeError, TypeError, ValueError):
                # The SDK does not validate what a server sends.
                raise self._endpoint.unreadable() from None

    def _options(self, n: int, temperature: float, max_tokens: int) -> dict[str, Any]:
        limit = "max_completion_tokens" if "max_tokens" in self._rejected else "max_tokens"
        options = {"temperature": temperature, limit: max_tokens} | ({"n": n} if n > 1 else {})
        return {name: value for name, value in options.items() if name not in self._rejected}

    def _read(self, completion: ChatCompletion, messages: Sequence[Message]) -> Response:
        # What a filter lets through may be a query that lacks its last clauses, and still runs.
        replies = tuple(
            Reply(_text(choice.message.content), truncated=choice.finish_reason == "length")
            for choice in completion.choices
            if choice.finish_reason != "content_filter" and not choice.message.refusal
        )
        if completion.choices and not replies:
            raise self._endpoint.declined()
        reasoned = any(
            getattr(choice.message, field, None)
            for choice in completion.choices
            for field in ("reasoning", "reasoning_content")
        )
        if (counted := completion.usage) is None:
            read = sum(self.count_tokens(message.content) for message in messages)
            written = sum(self.count_tokens(reply.text) for reply in replies)
            return Response(replies, Usage(1, read, written), reasoned)
        details = counted.completion_tokens_details
        return Response(
            replies,
            Usage(1, counted.prompt_tokens or 0, counted.completion_tokens or 0),
            reasoned or bool(details and details.reasoning_tokens),
        )


def _text(content: str | list[dict[str, str]] | None) -> str:
    """Some servers send a list of parts, with the reasoning among them."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""


def _blamed_option(error: openai.APIStatusError, options: dict[str, Any]) -> str | None:
    """Return the option that the server refuses, if the request can do without it."""
    reason = explanation(error.body)
    if error.status_code not in (400, 422) or OVERFLOW.search(reason):
        return None
    if error.param in options:
        return error.param
    return next((name for name in options if re.search(rf"(?<!\\)\b{name}\b", reason)), None)
