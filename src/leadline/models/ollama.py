"""A model served by Ollama."""

import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import TypeVar

import httpx
import ollama

from leadline.core.model import Reply, Usage
from leadline.models.endpoint import Endpoint
from leadline.models.hosted import RETRIES, HostedModel, Request, Response
from leadline.models.profiles import profile_for
from leadline.models.settings import ModelSettings

T = TypeVar("T")

_DEFAULT_TIMEOUT_S = 600.0
_FIRST_RETRY_S = 0.5
# Ollama allocates the whole context at once, and models advertise far more than fits in memory.
_LARGEST_DEFAULT_CONTEXT = 16_384


class OllamaModel(HostedModel):
    _requests_at_once = 1  # The server would queue the rest, against their timeouts.

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name = f"ollama:{name}"
        self._id = name
        self._settings = settings
        host = os.environ.get("OLLAMA_HOST", "").strip() or ":11434"
        if host.startswith(":"):
            host = f"127.0.0.1{host}"
        key = os.environ.get("OLLAMA_API_KEY", "").strip()
        self._endpoint = Endpoint(
            self.name,
            host if "://" in host else f"http://{host}",
            key,
            key_variable="OLLAMA_API_KEY",
            timeout_s=settings.timeout_s or _DEFAULT_TIMEOUT_S,
            how_to_reach="Start it with `ollama serve`, or check OLLAMA_HOST.",
            how_to_find_model=f"Run `ollama pull {name}`.",
        )
        self._client = ollama.AsyncClient(
            host,
            headers={"Authorization": f"Bearer {key}"} if key else None,
            **self._endpoint.client_options,
        )
        shown = self._call(lambda: self._client.show(name))
        facts = shown.modelinfo or {}
        trained = facts.get(f"{facts.get('general.architecture')}.context_length")
        self._reasons = "thinking" in (shown.capabilities or ())
        self.profile = profile_for(
            facts.get("general.parameter_count"),
            settings.context_tokens
            or min(trained or _LARGEST_DEFAULT_CONTEXT, _LARGEST_DEFAULT_CONTEXT),
        )

    def close(self) -> None:
        self._endpoint.wait_for(self._client.close())  # type: ignore[no-untyped-call]

    def _send(self, request: Request) -> Response:
        options = {
            "num_predict": request.max_tokens,
            # Without it, Ollama silently cuts the prompt to its own small default.
            "num_ctx": self.profile.context_tokens,
        } | ({} if request.temperature is None else {"temperature": request.temperature})
        turns = [asdict(message) for message in request.messages]
        answer = self._call(lambda: self._client.chat(self._id, turns, options=options))
        whole = answer.done and answer.done_reason in ("stop", None)
        return Response(
            (Reply(answer.message.content or "", truncated=not whole),),
            Usage(1, answer.prompt_eval_count or 0, answer.eval_count or 0),
            at_limit=answer.done_reason == "length",
            reasoned=bool(answer.message.thinking),
        )

    def _call(self, request: Callable[[], Awaitable[T]], attempt: int = 0) -> T:
        """Ollama's SDK has no retries of its own."""
        try:
            return self._endpoint.wait_for(request())
        except ConnectionError:
            raise self._endpoint.unreachable() from None
        except (AttributeError, TypeError, ValueError):
            # The SDK takes every JSON body, an error's too, for an object.
            raise self._endpoint.unreadable() from None
        except httpx.RequestError:
            failure = self._endpoint.unreachable()
        except ollama.ResponseError as error:
            failure = self._endpoint.rejected(error.status_code, error.error)
            if error.status_code < 500 and error.status_code != 429:
                raise failure from None
        if attempt == RETRIES:
            raise failure
        time.sleep(_FIRST_RETRY_S * 2**attempt)
        return self._call(request, attempt + 1)
