"""Anthropic's Messages API, which takes neither `n` nor a temperature."""

import os
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

from leadline.core.errors import ModelFailed
from leadline.core.model import Profile, Reply, Usage
from leadline.models.endpoint import Endpoint, Json, custom_headers
from leadline.models.hosted import DEFAULT_TIMEOUT_S, HostedModel, Request, Response, token_count
from leadline.models.settings import ModelSettings

_ANTHROPIC_URL = "https://api.anthropic.com"
_API_VERSION = "2026-10-21"
_USUAL_CONTEXT_TOKENS = 200_000
_NORMAL_STOPS = ("end_turn", "stop_sequence")


class AnthropicModel(HostedModel):
    _takes_n = False

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name = f"anthropic:{name}"
        key = os.environ.get("ANTHROPIC_API_KEY", "").strip()
        token = os.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip()
        if not (key or token):
            raise ModelFailed(f"{self.name} needs an API key.", remedy="Set ANTHROPIC_API_KEY.")
        self._id = name
        self._settings = settings
        self._endpoint = Endpoint(
            self.name,
            os.environ.get("ANTHROPIC_BASE_URL") or _ANTHROPIC_URL,
            key or token,
            key_variable="ANTHROPIC_API_KEY" if key else "ANTHROPIC_AUTH_TOKEN",
            timeout_s=settings.timeout_s or DEFAULT_TIMEOUT_S,
            how_to_reach="Check the network, and ANTHROPIC_BASE_URL if it is set.",
            how_to_find_model="Check the model's name.",
            headers={"anthropic-version": _API_VERSION}
            | custom_headers("ANTHROPIC_CUSTOM_HEADERS"),
        )
        # A gateway may serve messages only, so a failed look-up is no error.
        listed = self._endpoint.look_up(f"v1/models/{quote(name, safe='')}")
        self._longest_reply = token_count(listed, "max_tokens")
        self.profile = Profile(
            settings.context_tokens
            or token_count(listed, "max_input_tokens")
            or _USUAL_CONTEXT_TOKENS
        )

    def _send(self, request: Request) -> Response:
        system = "\n\n".join(each.content for each in request.messages if each.role == "system")
        turns: list[Any] = [asdict(each) for each in request.messages if each.role != "system"]
        if request.repeated and turns:
            turns[-1]["content"] = _cached(turns[-1]["content"])
        most = min(request.max_tokens, self._longest_reply or request.max_tokens)
        body: Json = {"model": self._id, "messages": turns, "max_tokens": most}
        if system:
            body["system"] = _cached(system)
        message = self._endpoint.post("v1/messages", body, request.steering.deadline)
        if message.get("stop_reason") == "refusal":
            raise self._endpoint.declined()
        return _read(message)


def _cached(text: str) -> list[Json]:
    """Ask for the prompt to be cached up to the end of this text."""
    return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]


def _read(message: Json) -> Response:
    blocks, ending = message["content"], message.get("stop_reason")
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    fresh, stored, cached, written = (
        token_count(message, "usage", f"{name}_tokens")
        for name in ("input", "cache_creation_input", "cache_read_input", "output")
    )
    return Response(
        (Reply(text, truncated=ending not in _NORMAL_STOPS),),
        Usage(1, fresh + stored + cached, written, cached),
        at_limit=ending == "max_tokens",
        reasoned=any(block["type"].endswith("thinking") for block in blocks),
    )
