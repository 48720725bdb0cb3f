"""Anthropic's Messages API, which takes neither `n` nor a temperature."""

import os
from dataclasses import asdict
from typing import Any

import anthropic

from leadline.core.errors import ModelFailed
from leadline.core.model import Profile, Reply, Usage
from leadline.models.endpoint import Endpoint
from leadline.models.hosted import (
    DEFAULT_TIMEOUT_S,
    LOOKUP_TIMEOUT_S,
    RETRIES,
    HostedModel,
    Request,
    Response,
    token_count,
)
from leadline.models.settings import ModelSettings

_ANTHROPIC_URL = "https://api.anthropic.com"
_USUAL_CONTEXT_TOKENS = 200_000
_NORMAL_STOPS = ("end_turn", "stop_sequence")


class AnthropicModel(HostedModel):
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
        )
        self._client = anthropic.AsyncAnthropic(
            base_url=self._endpoint.url,
            api_key=key or None,
            auth_token=None if key else token,
            timeout=None,
            max_retries=RETRIES,
            http_client=anthropic.DefaultAsyncHttpxClient(**self._endpoint.client_options),
        )
        listed_context, self._longest_reply = self._listed_limits()
        self.profile = Profile(settings.context_tokens or listed_context or _USUAL_CONTEXT_TOKENS)

    def close(self) -> None:
        self._endpoint.wait_for(self._client.close())

    def _listed_limits(self) -> tuple[int, int]:
        """A gateway may serve messages only, so a failed look-up is no error."""
        models = self._client.with_options(max_retries=0).models
        try:
            listed = self._endpoint.wait_for(models.retrieve(self._id), LOOKUP_TIMEOUT_S)
        except (anthropic.AnthropicError, ModelFailed, ValueError):
            return 0, 0
        return token_count(listed, "max_input_tokens"), token_count(listed, "max_tokens")

    def _send(self, request: Request) -> Response:
        system = "\n\n".join(each.content for each in request.messages if each.role == "system")
        turns: list[Any] = [asdict(each) for each in request.messages if each.role != "system"]
        if request.repeated and turns:
            turns[-1]["content"] = _cached(turns[-1]["content"])
        try:
            message = self._endpoint.wait_for(
                self._client.messages.create(
                    model=self._id,
                    system=_cached(system) if system else anthropic.omit,
                    messages=turns,
                    max_tokens=min(request.max_tokens, self._longest_reply or request.max_tokens),
                )
            )
            if message.stop_reason == "refusal":
                raise self._endpoint.declined()
            return _read(message)
        except anthropic.APIConnectionError:
            raise self._endpoint.unreachable() from None
        except anthropic.APIStatusError as error:
            raise self._endpoint.rejected(error.status_code, error.body) from None
        except (AttributeError, TypeError, ValueError):
            # The SDK does not validate what a server sends.
            raise self._endpoint.unreadable() from None


def _cached(text: str) -> list[anthropic.types.TextBlockParam]:
    """Ask for the prompt to be cached up to the end of this text."""
    return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]


def _read(message: anthropic.types.Message) -> Response:
    text = "".join(block.text for block in message.content if block.type == "text")
    fresh, stored, cached, written = (
        token_count(message.usage, f"{name}_tokens")
        for name in ("input", "cache_creation_input", "cache_read_input", "output")
    )
    return Response(
        (Reply(text, truncated=message.stop_reason not in _NORMAL_STOPS),),
        Usage(1, fresh + stored + cached, written, cached),
        at_limit=message.stop_reason == "max_tokens",
        reasoned=any(block.type.endswith("thinking") for block in message.content),
    )
