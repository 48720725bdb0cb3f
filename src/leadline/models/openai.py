"""OpenAI's chat completions API, and any server that speaks it."""

import hashlib
import os
import re
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from leadline.core.errors import ModelFailed
from leadline.core.model import Profile, Reply, Usage
from leadline.models.endpoint import (
    OVERFLOW,
    Endpoint,
    Json,
    Rejected,
    custom_headers,
    explanation,
    status_of,
)
from leadline.models.hosted import DEFAULT_TIMEOUT_S, HostedModel, Request, Response, token_count
from leadline.models.settings import ModelSettings

_OPENAI_URL = "https://api.openai.com/v1"
_OPENAI_CONTEXT_TOKENS = 128_000
_CONTEXT_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")
_OLLAMA_CONTEXT_TOKENS = 4_096
_OLLAMA_CONTEXT = re.compile(r"^num_ctx\s+(\d+)", re.MULTILINE)
_NORMAL_STOPS = ("stop", "eos", "eos_token", "end", "end_turn", "stop_sequence")
_LIMIT_SPENT = re.compile(r"output limit was reached")
_CACHE_OPTIONS = ("prompt_cache_breakpoint", "prompt_cache_key")
_DISPENSABLE = (*_CACHE_OPTIONS, "n")


class OpenAIModel(HostedModel):
    def __init__(self, name: str, settings: ModelSettings) -> None:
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
        self._settings = settings
        self._endpoint = Endpoint(
            self.name,
            url,
            key,
            key_variable="OPENAI_API_KEY",
            timeout_s=settings.timeout_s or DEFAULT_TIMEOUT_S,
            how_to_reach="Check the network and OPENAI_BASE_URL, which usually ends in /v1.",
            how_to_find_model="Check the model's name, and OPENAI_BASE_URL if it is set.",
            headers=custom_headers(
                "OPENAI_CUSTOM_HEADERS",
                OPENAI_ORG_ID="OpenAI-Organization",
                OPENAI_PROJECT_ID="OpenAI-Project",
            ),
        )
        # OpenAI's newer models refuse the older name, and many other servers ignore the newer.
        # Those that cache prompts do so unasked.
        self._rejected = {"max_tokens"} if official else set(_CACHE_OPTIONS)
        self.profile = Profile(
            settings.context_tokens
            or (_OPENAI_CONTEXT_TOKENS if official else self._served_context())
        )

    def _served_context(self) -> int:
        """Many servers add the context size to their list of models; none has to."""
        listed = self._endpoint.look_up("models").get("data")
        entries = [e for e in listed if isinstance(e, dict)] if isinstance(listed, list) else []
        sizes = (
            str(entry.get(field))
            for entry in entries
            for field in _CONTEXT_FIELDS
            if entry.get("id") == self._id
        )
        if size := next(filter(str.isdecimal, sizes), None):
            return int(size)
        return self._ollama_context(entries) or Profile().context_tokens

    def _ollama_context(self, entries: list[dict[str, Any]]) -> int | None:
        """Ollama's /v1 cannot be told a size, and silently cuts a prompt that exceeds its own."""
        url = self._endpoint.url.rstrip("/")
        if url == "https://ollama.com/v1":  # Its cloud gives each model all of its context.
            return None
        up = "../" if url.endswith("/v1") else ""
        shown = self._endpoint.look_up(f"{up}api/show", {"model": self._id})
        if named := _OLLAMA_CONTEXT.search(str(shown.get("parameters"))):
            return int(named[1])
        # A proxy may pass on /v1 alone, where the owner of Ollama's own models gives it away.
        if "model_info" in shown or any(each.get("owned_by") == "library" for each in entries):
            return _OLLAMA_CONTEXT_TOKENS
        return None

    def _send(self, request: Request) -> Response:
        rejected = set(self._rejected)
        while True:
            options = _options(request, rejected)
            try:
                response = self._complete(request, options)
            except Rejected as error:
                if _LIMIT_SPENT.search(explanation(error.body)):
                    spent = Usage(1, self._prompt_tokens(request), request.max_tokens)
                    return Response((Reply("", truncated=True),), spent, at_limit=True)
                if (option := _blamed_option(error, options)) is None:
                    raise
                rejected.add(option)
            else:
                # Only a reply shows that the blame was right.
                self._rejected = self._rejected | rejected
                return response

    def _complete(self, request: Request, options: dict[str, Any]) -> Response:
        options = dict(options)
        turns: list[Any] = [asdict(message) for message in request.messages]
        if mark := options.pop("prompt_cache_breakpoint", None):
            part = {"type": "text", "text": turns[0]["content"], "prompt_cache_breakpoint": mark}
            turns[0]["content"] = [part]
        body = {"model": self._id, "messages": turns, **options}
        completion = self._endpoint.post("chat/completions", body, request.steering.deadline)
        return self._read(completion, request)

    def _read(self, completion: Json, request: Request) -> Response:
        choices = [each for each in completion["choices"] if not self._failure(each)]
        if not choices:
            failures = filter(None, map(self._failure, completion["choices"]))
            raise next(failures, self._endpoint.unreadable())
        replies = tuple(
            Reply(_text(each["message"].get("content")), _ending(each) not in _NORMAL_STOPS)
            for each in choices
        )
        counts = completion.get("usage")
        read, written = (
            token_count(counts, "prompt_tokens"),
            token_count(counts, "completion_tokens"),
        )
        # Gemini counts its thoughts in the total alone.
        hidden = max(0, token_count(counts, "total_tokens") - read - written) if read else 0
        thoughts = token_count(counts, "completion_tokens_details", "reasoning_tokens")
        usage = Usage(
            1,
            read or self._prompt_tokens(request),
            written + hidden or sum(self.count_tokens(reply.text) for reply in replies),
            token_count(counts, "prompt_tokens_details", "cached_tokens"),
        )
        return Response(
            replies,
            usage,
            at_limit=any(_ending(each) == "length" for each in choices),
            reasoned=bool(hidden or thoughts) or any(map(_holds_reasoning, choices)),
        )

    def _failure(self, choice: Json) -> ModelFailed | None:
        if error := choice.get("error"):
            return self._endpoint.rejected(status_of(error), error)
        if _ending(choice).startswith("content_filter") or choice["message"].get("refusal"):
            return self._endpoint.declined()
        return None


def _options(request: Request, rejected: Collection[str]) -> dict[str, Any]:
    limit = "max_completion_tokens" if "max_tokens" in rejected else "max_tokens"
    options: dict[str, Any] = {limit: request.max_tokens}
    if request.temperature is not None:
        options["temperature"] = request.temperature
    if request.n > 1:
        options["n"] = request.n
    if (first := request.messages[0]).role == "system":
        # The key sends like prompts to one cache; the breakpoint says where they stop being alike.
        options["prompt_cache_key"] = hashlib.sha256(ascii(first).encode()).hexdigest()[:32]
        options["prompt_cache_breakpoint"] = {"mode": "explicit"}
    return {name: value for name, value in options.items() if name not in rejected}


def _ending(choice: Json) -> str:
    """A server that has no such field cannot say. One that sends null has not finished."""
    return str(choice.get("finish_reason", "stop")).lower()


def _holds_reasoning(choice: Json) -> bool:
    return any(map(choice["message"].get, ("reasoning", "reasoning_content")))


def _text(content: str | list[dict[str, str]] | None) -> str:
    """Some servers send a list of parts, with the reasoning among them."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""


def _blamed_option(error: Rejected, options: dict[str, Any]) -> str | None:
    """Return the option that the server may be refusing, if the request can do without it."""
    reason = explanation(error.body)
    if error.status not in (400, 422) or OVERFLOW.search(reason):
        return None
    said = error.body.get("error", error.body) if isinstance(error.body, dict) else None
    named = [str(said.get("param"))] if isinstance(said, dict) else []
    named += [name for name in options if re.search(rf"(?<!\\)\b{name}\b", reason)]
    # Servers have words of their own for these: Gemini refuses `n` as "multiple candidates".
    return next((name for name in (*named, *_DISPENSABLE) if name in options), None)
