"""Anthropic's Messages API, which takes neither `n` nor a temperature."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import anthropic

from leadline.core.errors import ModelFailed
from leadline.core.model import Message, Profile, Reply, Usage
from leadline.models.hosted import (
    DEFAULT_TIMEOUT_S,
    LOOKUP_TIMEOUT_S,
    RETRIES,
    Endpoint,
    HostedModel,
    Response,
)

_ANTHROPIC_URL = "https://api.anthropic.com"
_USUAL_CONTEXT_TOKENS = 200_000
_CUT_OFF = ("max_tokens", "model_context_window_exceeded")


class AnthropicModel(HostedModel):
    def __init__(self, name: str, timeout_s: float | None, context_tokens: int | None) -> None:
        self.name = f"anthropic:{name}"
        key = os.environ.get("ANTHROPIC_API_KEY", "").strip()
        token = os.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip()
        if not (key or token):
            raise ModelFailed(f"{self.name} needs an API key.", remedy="Set ANTHROPIC_API_KEY.")
        self._id = name
        self._endpoint = Endpoint(
            self.name,
            os.environ.get("ANTHROPIC_BASE_URL") or _ANTHROPIC_URL,
            key or token,
            key_variable="ANTHROPIC_API_KEY" if key else "ANTHROPIC_AUTH_TOKEN",
            timeout_s=timeout_s or DEFAULT_TIMEOUT_S,
            how_to_reach="Check the network, and ANTHROPIC_BASE_URL if it is set.",
            how_to_find_model="Check the model's name.",
        )
        self._client = anthropic.Anthropic(
            base_url=self._endpoint.url,
            api_key=key or None,
            auth_token=None if key else token,
            timeout=self._endpoint.timeout_s,
            max_retries=RETRIES,
            http_client=anthropic.DefaultHttpxClient(trust_env=not self._endpoint.is_local),
        )
        listed_context, self._longest_reply = self._listed_limits()
        self.profile = Profile(context_tokens or listed_context or _USUAL_CONTEXT_TOKENS)

    def close(self) -> None:
        self._client.close()

    def _listed_limits(self) -> tuple[int | None, int | None]:
        """A gateway may serve messages only, so a failed look-up is no error."""
        client = self._client.with_options(timeout=LOOKUP_TIMEOUT_S, max_retries=0)
        try:
            listed = client.models.retrieve(self._id)
            return listed.max_input_tokens, listed.max_tokens
        except (anthropic.AnthropicError, AttributeError, ValueError):
            return None, None

    def _request(
        self, messages: Sequence[Message], n: int, temperature: float, max_tokens: int
    ) -> Response:
        system = "\n\n".join(each.content for each in messages if each.role == "system")
        turns: list[Any] = [asdict(each) for each in messages if each.role != "system"]
        try:
            message = self._client.messages.create(
                model=self._id,
                system=system or anthropic.omit,
                messages=turns,
                max_tokens=min(max_tokens, self._longest_reply or max_tokens),
            )
            if message.stop_reason == "refusal":
                raise self._endpoint.declined()
            return _read(message)
        except anthropic.APITimeoutError:
            raise self._endpoint.timed_out() from None
        except anthropic.APIConnectionError:
            raise self._endpoint.unreachable() from None
        except anthropic.APIStatusError as error:
            raise self._endpoint.rejected(error.status_code, error.body) from None
        except (AttributeError, TypeError, ValueError):
            # The SDK does not validate what a server sends.
            raise self._endpoint.unreadable() from None


def _read(message: anthropic.types.Message) -> Response:
    text = "".join(block.text for block in message.content if block.type == "text")
    counted = message.usage
    cached = (counted.cache_creation_input_tokens or 0) + (counted.cache_read_input_tokens or 0)
    return Response(
        (Reply(text, truncated=message.stop_reason in _CUT_OFF),),
        Usage(1, counted.input_tokens + cached, counted.output_tokens),
        reasoned=any(block.type.endswith("thinking") for block in message.content),
    )
