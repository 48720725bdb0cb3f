"""A GGUF model on llama.cpp's embedded server."""

import re
import secrets
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from urllib.parse import urlsplit

from leadline.core.deadline import POLL_S, Deadline
from leadline.core.errors import ModelFailed
from leadline.core.model import Completion, Message, Reply, Steerable, Steering, Usage
from leadline.core.progress import SILENT, Progress
from leadline.models.local.client import Client, Json
from leadline.models.local.prefixes import SavedStates, Slots, state_folder
from leadline.models.local.server import KEPT_SLOTS, SLOTS, start_server, thread_count
from leadline.models.profiles import Speeds, measured, profile_for, quickened
from leadline.models.settings import ModelSettings

_SEED = 1
_DEFAULT_TIMEOUT_S = 900.0
_DEFAULT_DEADLINE_S = 150.0
_SMALL_FILE_BYTES = 10**9
_SMALL_CONTEXT_TOKENS = 8_192
_LARGE_CONTEXT_TOKENS = 12_288
_TIMED_READ, _TIMED_WRITTEN = 64, 5
_FEWEST_SHOWN_TOKENS = 64
# Otherwise JSON may hold any amount of white space, and a weak model can get lost in it.
_ON_ONE_LINE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class LocalModel(Steerable):
    def __init__(
        self,
        name: str,
        path: Path,
        *,
        settings: ModelSettings,
        compact: bool | None = None,
        progress: Progress = SILENT,
    ) -> None:
        status = path.stat()
        small = status.st_size < _SMALL_FILE_BYTES
        usual = _SMALL_CONTEXT_TOKENS if small else _LARGE_CONTEXT_TOKENS
        allotted = settings.context_tokens or usual
        self.name = name
        self._temperature = settings.temperature
        self._one_prompt_at_a_time = threading.Lock()
        folder, key = state_folder(), secrets.token_urlsafe(32)
        running = [start_server(path, allotted, key, folder)]
        address = urlsplit(running[0].listening_address).netloc
        self._client = Client(name, address, key, settings.timeout_s or _DEFAULT_TIMEOUT_S)
        # The server stops with its last reference, which must go before the interpreter does.
        self._stop = weakref.finalize(self, running.clear)
        # Stopping it before its task loop has begun would hang. This request passes through that.
        self._client.call("/lora-adapters")
        facts = self._client.call("/v1/models")["data"][0]["meta"]
        profile = profile_for(
            facts["n_params"], min(allotted, facts["n_ctx_train"]), compact=compact
        )
        profile = replace(profile, deadline_s=_DEFAULT_DEADLINE_S)
        weights = repr((str(path.resolve()), status.st_size, status.st_mtime_ns))
        self.profile = measured(profile, weights, thread_count(), partial(self._timed, progress))
        self._slots = Slots()
        # A compact prompt's system message describes a person's tables, so it stays off the disk.
        folder = None if self.profile.compact else folder
        self._saved = SavedStates(folder, weights, self._client.call) if folder else None

    def steered(
        self,
        messages: Sequence[Message],
        steering: Steering,
        *,
        n: int,
        temperature: float,
        max_tokens: int,
    ) -> Completion:
        temperature = temperature if self._temperature is None else self._temperature
        prompt, form = self._prompt(messages), steering.form
        free = self.profile.context_tokens - len(prompt)
        if free <= 1:
            raise ModelFailed(
                f"The prompt has {len(prompt):,} tokens, and {self.name} takes "
                f"{self.profile.context_tokens:,}.",
                remedy="Shorten the question or the hint, or use a model with a larger context.",
            )
        max_tokens = min(max_tokens, free)
        request: Json = {
            "prompt": prompt,
            "n_predict": max_tokens,
            "temperature": temperature,
            "top_k": 40,
            "top_p": 0.95,
            "min_p": 0.0,
            "n_probs": 1,
            "stop": form.stop,
        }
        if form.grammar:
            request["grammar"] = form.grammar
        elif form.schema:
            request["json_schema"] = {**form.schema, "x-guidance": _ON_ONE_LINE}
        # Samples share the prompt's cells of the KV cache, and each needs room for its own reply.
        at_once = min(SLOTS, free // max_tokens)
        drawn = n if temperature > 0 else 1
        outputs: list[list[Json]] = []
        with self._turn(steering.deadline):
            request["id_slot"], just_read = self._slot_for(messages, prompt, steering)
            while len(outputs) < drawn:
                batch = {"n_cmpl": min(at_once, drawn - len(outputs)), "seed": _SEED + len(outputs)}
                outputs += self._complete(request | batch, steering, "Reading the prompt")
        written = sum(events[-1]["tokens_predicted"] for events in outputs)
        timings = outputs[0][-1]["timings"]
        cached = max(0, timings["cache_n"] - just_read)
        if timings["prompt_n"] >= _TIMED_READ and timings["predicted_n"] >= _TIMED_WRITTEN:
            self.profile = quickened(self.profile, thread_count(), _speeds(timings))
        replies = tuple(map(_reply, outputs))
        return Completion(replies * (n // drawn), Usage(1, len(prompt), written, cached))

    def count_tokens(self, text: str) -> int:
        return len(self._tokens(text, controls=False))

    def close(self) -> None:
        self._client.is_closed = True
        self._stop()

    @contextmanager
    def _turn(self, deadline: Deadline) -> Iterator[None]:
        while not self._one_prompt_at_a_time.acquire(timeout=POLL_S):
            deadline.check()
        try:
            yield
        finally:
            self._one_prompt_at_a_time.release()

    def _timed(self, progress: Progress) -> Speeds:
        """Time a short prompt and reply, after a token that brings the weights into memory."""
        tokens = self._tokens("1 2 3 4 5 6 7 8 9 " * _TIMED_READ, controls=False)
        request: Json = {"ignore_eos": True, "cache_prompt": False, "id_slot": KEPT_SLOTS[0]}
        with progress.task("Timing the model"):
            for read, written in ((1, 1), (_TIMED_READ, _TIMED_WRITTEN)):
                request |= {"prompt": tokens[:read], "n_predict": written}
                timings = self._client.call("/completion", request)["timings"]
        return _speeds(timings)

    def _slot_for(
        self, messages: Sequence[Message], prompt: list[int], steering: Steering
    ) -> tuple[int, int]:
        """Return the slot that knows most of the prompt, and how many tokens it has just read."""
        system = messages[0].content if messages[0].role == "system" else ""
        known = system in self._slots
        slot = self._slots.assign(system)
        if known or not system or self._saved is None:
            return slot, 0
        bare = self._prompt([messages[0], Message("user", "")])
        alike = takewhile(lambda pair: pair[0] == pair[1], zip(prompt, bare, strict=False))
        prefix = [token for token, _ in alike]

        def read() -> int:
            request = {"prompt": prefix, "n_predict": 0, "id_slot": slot}
            (events,) = self._complete(request, steering, "Reading the instructions, this once")
            return int(events[-1]["timings"]["prompt_n"])

        return slot, self._saved.prepare(slot, prefix, read)

    def _complete(self, request: Json, steering: Steering, label: str) -> list[list[Json]]:
        """Return each reply's events, showing how far a long prompt and a slow reply have got."""
        fields = ["index", "content", "stop_type", "tokens_predicted", "timings"]
        request = request | {"return_progress": True, "response_fields": fields}
        replies: list[list[Json]] = [[] for _ in range(request.get("n_cmpl", 1))]
        events = self._client.stream("/completion", request, steering.deadline)
        with closing(events), closing(_Shown(steering.progress)) as shown:
            for event in events:
                if state := event.get("prompt_progress"):
                    if (unread := state["total"] - state["cache"]) >= _FEWEST_SHOWN_TOKENS:
                        shown.reach(label, state["processed"] - state["cache"], unread)
                    continue
                replies[event["index"]].append(event)
                if self.profile.is_slow and request["n_predict"]:
                    shown.reach("Writing a reply", len(replies[0]))
        if not all(each and "stop_type" in each[-1] for each in replies):
            raise ModelFailed(f"{self.name} stopped in mid-reply.", remedy="Try again.")
        return replies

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
        return str(self._client.call("/apply-template", chat)["prompt"])

    def _tokens(self, text: str, *, controls: bool, is_start: bool = False) -> list[int]:
        request = {"content": text, "add_special": is_start, "parse_special": controls}
        return list(self._client.call("/tokenize", request)["tokens"])


class _Shown:
    """Shows one task at a time."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._open = progress, ExitStack()
        self._label, self._done = "", 0
        self._advance: Callable[[float], None] = lambda amount: None

    def reach(self, label: str, done: int, total: int | None = None) -> None:
        if label != self._label:
            self.close()
            self._advance = self._open.enter_context(self._progress.task(label, total))
            self._label, self._done = label, 0
        self._advance(max(0, done - self._done))
        self._done = max(done, self._done)

    def close(self) -> None:
        self._open.close()


def _speeds(timings: Json) -> Speeds:
    return timings["prompt_per_second"], timings["predicted_per_second"]


def _reply(events: Sequence[Json]) -> Reply:
    tokens = [token for event in events for token in event.get("completion_probabilities", ())]
    return Reply(
        "".join(event["content"] for event in events),
        truncated=events[-1]["stop_type"] not in ("eos", "word"),
        logprobs=tuple(token["logprob"] for token in tokens),
        tokens=tuple(token["token"] for token in tokens),
    )
