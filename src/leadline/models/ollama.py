"""A model served by Ollama."""

import os
import re
import secrets
from contextlib import nullcontext
from dataclasses import asdict
from typing import Any

from leadline.core.errors import ModelFailed
from leadline.core.model import FREE, Reply, Usage
from leadline.models.endpoint import Endpoint, Json
from leadline.models.hosted import HostedModel, Request, Response, token_count
from leadline.models.profiles import Speeds, measured, profile_for
from leadline.models.settings import ModelSettings

_DEFAULT_TIMEOUT_S = 600.0
# Ollama allocates the whole context at once, and models advertise far more than fits in memory.
_LARGEST_DEFAULT_CONTEXT = 16_384


class OllamaModel(HostedModel):
    _requests_at_once = 1  # The server would queue the rest, against their timeouts.

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name = f"ollama:{name}"
        self._id = name
        self._settings = settings
        key = os.environ.get("OLLAMA_API_KEY", "").strip()
        self._endpoint = Endpoint(
            self.name,
            _address(os.environ.get("OLLAMA_HOST", "").strip()),
            key,
            key_variable="OLLAMA_API_KEY",
            timeout_s=settings.timeout_s or _DEFAULT_TIMEOUT_S,
            how_to_reach="Start it with `ollama serve`, or check OLLAMA_HOST.",
            how_to_find_model=f"Run `ollama pull {name}`.",
        )
        shown = self._endpoint.post("api/show", {"model": name})
        facts = shown["model_info"] if isinstance(shown.get("model_info"), dict) else {}
        trained = token_count(facts, f"{facts.get('general.architecture')}.context_length")
        self._reasons = "thinking" in str(shown.get("capabilities"))
        self.profile = profile_for(
            token_count(facts, "general.parameter_count") or None,
            settings.context_tokens
            or min(trained or _LARGEST_DEFAULT_CONTEXT, _LARGEST_DEFAULT_CONTEXT),
        )
        weights = repr((self.name, shown.get("modified_at"), shown.get("details")))
        self.profile = measured(self.profile, weights, self._endpoint.host, self._timed)

    def _timed(self) -> Speeds | None:
        """Time a text that no cache holds, after one that warms up. Its cloud gives no times."""
        options = {"num_predict": 6, "num_ctx": self.profile.context_tokens}
        try:
            for text in ("Hello.", f"Repeat this: {secrets.token_hex(40)}"):
                body = {"model": self._id, "prompt": text, "stream": False, "options": options}
                answer = self._endpoint.post("api/generate", body)
            reads, writes = (
                1e9 * token_count(answer, f"{part}_count") / token_count(answer, f"{part}_duration")
                for part in ("prompt_eval", "eval")
            )
        except (ModelFailed, ZeroDivisionError):
            return None
        return (reads, writes) if reads and writes else None

    def _send(self, request: Request) -> Response:
        # A stop or a schema would cut into the thoughts of a model that reasons.
        form = FREE if self._reasons else request.steering.form
        options: dict[str, Any] = {
            "num_predict": request.max_tokens,
            # Without it, Ollama silently cuts the prompt to its own small default.
            "num_ctx": self.profile.context_tokens,
        } | ({} if request.temperature is None else {"temperature": request.temperature})
        turns = [asdict(message) for message in request.messages]
        body: Json = {"model": self._id, "messages": turns, "options": options}
        body |= {"stream": False, "logprobs": True}
        if form.schema:
            body["format"] = dict(form.schema)
        elif form.stop:
            options["stop"] = list(form.stop)
        # Ollama does not say how far it has read.
        waiting = request.steering.progress.task(f"Waiting for {self.name}")
        with waiting if self.profile.is_slow else nullcontext():
            answer = self._endpoint.post("api/chat", body, request.steering.deadline)
        message, ending = answer["message"], answer.get("done_reason")
        scored = answer.get("logprobs") or ()
        logprobs, tokens = (tuple(each[key] for each in scored) for key in ("logprob", "token"))
        whole = answer.get("done") and ending in ("stop", None)
        return Response(
            (Reply(message.get("content") or "", not whole, logprobs, tokens),),
            Usage(1, token_count(answer, "prompt_eval_count"), token_count(answer, "eval_count")),
            at_limit=ending == "length",
            reasoned=bool(message.get("thinking")),
        )


def _address(host: str) -> str:
    """Without a scheme, OLLAMA_HOST may leave out the host, the port or both."""
    if "://" in host:
        return host
    place, slash, path = host.partition("/")
    machine = "127.0.0.1" if place[:1] in ("", ":") else ""
    port = "" if re.search(r":\d+$", place) else ":11434"
    return f"http://{machine}{place}{port}{slash}{path}"
