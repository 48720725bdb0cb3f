"""A GGUF model on llama.cpp's embedded server.

Requests go through its loopback port, which a random key closes to everyone else. Unlike a call
into the library, a wait on a socket yields to Ctrl-C and to a timeout, and hanging up cancels.
"""

import json
import re
import secrets
import threading
import weakref
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, replace
from http.client import HTTPConnection, HTTPException
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from leadline.core.errors import ModelFailed
from leadline.core.model import Completion, Message, Model, Reply, Usage
from leadline.models.local.prefixes import SavedStates, Slots, state_folder
from leadline.models.local.server import SLOTS, start_server
from leadline.models.profiles import profile_for
from leadline.models.settings import ModelSettings

_SEED = 1
_DEFAULT_TIMEOUT_S = 900.0
_SMALL_FILE_BYTES = 10**9
_SMALL_CONTEXT_TOKENS = 8_192
_LARGE_CONTEXT_TOKENS = 12_288


class LocalModel(Model):
    def __init__(
        self,
        name: str,
        path: Path,
        *,
        settings: ModelSettings,
        compact: bool | None = None,
    ) -> None:
        small = path.stat().st_size < _SMALL_FILE_BYTES
        usual = _SMALL_CONTEXT_TOKENS if small else _LARGE_CONTEXT_TOKENS
        allotted = settings.context_tokens or usual
        self.name = name
        self._timeout_s = settings.timeout_s or _DEFAULT_TIMEOUT_S
        self._temperature = settings.temperature
        self._key = secrets.token_urlsafe(32)
        self._one_prompt_at_a_time = threading.Lock()
        folder = state_folder()
        running = [start_server(path, allotted, self._key, folder)]
        self._address = urlsplit(running[0].listening_address).netloc
        # The server stops with its last reference, which must go before the interpreter does.
        self._stop = weakref.finalize(self, running.clear)
        # Stopping it before its task loop has begun would hang. This request passes through that.
        self._call("/lora-adapters")
        facts = self._call("/v1/models")["data"][0]["meta"]
        context = min(allotted, facts["n_ctx_train"])
        self.profile = profile_for(facts["n_params"], context, compact=compact)
        self._slots = Slots()
        # A compact prompt's system message describes a person's tables, so it stays off the disk.
        folder = None if self.profile.compact else folder
        self._saved = SavedStates(folder, path, self._call) if folder else None

    def sample(
        self, messages: Sequence[Message], *, n: int, temperature: float, max_tokens: int
    ) -> Completion:
        temperature = temperature if self._temperature is None else self._temperature
        prompt = self._prompt(messages)
        free = self.profile.context_tokens - len(prompt)
        if free <= 1:
            raise ModelFailed(
                f"The prompt has {len(prompt):,} tokens, and {self.name} takes "
                f"{self.profile.context_tokens:,}.",
                remedy="Shorten the question or the hint, or use a model with a larger context.",
            )
        max_tokens = min(max_tokens, free)
        # Samples share the prompt's cells of the KV cache, and each needs room for its own reply.
        at_once = min(SLOTS, free // max_tokens)
        drawn = n if temperature > 0 else 1
        outputs: list[dict[str, Any]] = []
        with self._one_prompt_at_a_time:
            slot, just_read = self._slot_for(messages, prompt)
            while len(outputs) < drawn:
                count = min(at_once, drawn - len(outputs))
                seed = _SEED + len(outputs)
                outputs += self._complete(slot, prompt, count, temperature, max_tokens, seed)
        replies = tuple(Reply(each["content"], each["stop_type"] != "eos") for each in outputs)
        written = sum(each["tokens_predicted"] for each in outputs)
        cached = max(0, outputs[0]["timings"]["cache_n"] - just_read)
        return Completion(replies * (n // drawn), Usage(1, len(prompt), written, cached))

    def count_tokens(self, text: str) -> int:
        return len(self._tokens(text, controls=False))

    def close(self) -> None:
        self._stop()

    def _slot_for(self, messages: Sequence[Message], prompt: list[int]) -> tuple[int, int]:
        """Return the slot that knows most of the prompt, and how many tokens it has just read."""
        system = messages[0].content if messages[0].role == "system" else ""
        known = system in self._slots
        slot = self._slots.assign(system)
        if known or not system or self._saved is None:
            return slot, 0
        bare = self._prompt([messages[0], Message("user", "")])
        alike = takewhile(lambda pair: pair[0] == pair[1], zip(prompt, bare, strict=False))
        return slot, self._saved.prepare(slot, [token for token, _ in alike])

    def _complete(
        self, slot: int, prompt: list[int], n: int, temperature: float, max_tokens: int, seed: int
    ) -> list[dict[str, Any]]:
        request = {
            "prompt": prompt,
            "n_cmpl": n,
            "n_predict": max_tokens,
            "temperature": temperature,
            "top_k": 40,
            "top_p": 0.95,
            "min_p": 0.0,
            "seed": seed,
            "id_slot": slot,
            "response_fields": ["content", "stop_type", "tokens_predicted", "timings"],
        }
        outputs = self._call("/completion", request)
        return outputs if isinstance(outputs, list) else [outputs]

    def _prompt(self, messages: Sequence[Message]) -> list[int]:
        """Only the chat template may write a control token. In a message, it is text."""
        said = "\n".join(message.content for message in messages)
        if self._tokens(said, controls=True) == self._tokens(said, controls=False):
            # Whole, it is cut into the very tokens that the model was trained on.
            return self._tokens(self._chat(messages), controls=True, is_start=True)
        slots = [replace(message, content=f"[[{n}]]") for n, message in enumerate(messages)]
        opening, *rest = re.split(r"\[\[(\d+)\]\]", self._chat(slots))
        tokens = self._tokens(opening, controls=True, is_start=True)
        for number, frame in zip(rest[::2], rest[1::2], strict=True):
            tokens += self._tokens(messages[int(number)].content, controls=False)
            tokens += self._tokens(frame, controls=True)
        return tokens

    def _chat(self, messages: Sequence[Message]) -> str:
        chat = {
            "messages": [asdict(message) for message in messages],
            "chat_template_kwargs": {"enable_thinking": False},
        }
        return str(self._call("/apply-template", chat)["prompt"])

    def _tokens(self, text: str, *, controls: bool, is_start: bool = False) -> list[int]:
        request = {"content": text, "add_special": is_start, "parse_special": controls}
        return list(self._call("/tokenize", request)["tokens"])

    def _call(self, route: str, request: dict[str, Any] | None = None) -> Any:
        if not self._stop.alive:
            raise ModelFailed(f"{self.name} has been closed.", remedy="Open it again.")
        body = request and json.dumps(request, ensure_ascii=False).encode(errors="replace")
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        try:
            with closing(HTTPConnection(self._address, timeout=self._timeout_s)) as connection:
                connection.request("POST" if body else "GET", route, body or None, headers)
                response = connection.getresponse()
                answer = json.loads(response.read())
        except TimeoutError:
            raise ModelFailed(
                f"{self.name} did not reply within {self._timeout_s:g} s.",
                remedy="Raise --model-timeout, or use a smaller model.",
            ) from None
        except (OSError, HTTPException) as error:
            raise ModelFailed(f"{self.name} stopped: {error}.", remedy="Try again.") from None
        if response.status != 200:
            raise ModelFailed(
                f"{self.name} failed: {answer['error']['message']}",
                remedy="Check that it is a chat model, or choose another with --model.",
            )
        return answer
