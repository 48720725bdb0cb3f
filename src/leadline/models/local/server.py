"""Start llama.cpp's embedded server: silent, locked, and a good neighbour on a busy machine."""

import math
import os
from pathlib import Path
from typing import Any

import psutil

from leadline.core.errors import BadInput, ModelFailed

SLOTS = 8
"""How many replies are decoded side by side."""
KEPT_SLOTS = range(SLOTS - 1, SLOTS + 3)
"""The slots that prompts are read in. A prompt's further samples take the lowest idle ones."""
_MOST_DEFAULT_THREADS = 8


def start_server(path: Path, context_tokens: int, key: str, states: Path | None) -> Any:
    xllamacpp = _library()
    settings = xllamacpp.CommonParams()
    settings.model.path = str(path)
    settings.n_ctx = context_tokens
    settings.n_parallel = KEPT_SLOTS.stop
    settings.kv_unified = True
    settings.n_batch = settings.n_ubatch = (
        128  # Progress and cancelling wait for the batch in hand.
    )
    settings.cache_ram_mib = 0
    settings.cache_idle_slots = False
    settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = thread_count()
    settings.cpuparams.poll = settings.cpuparams_batch.poll = 0
    settings.fit_params = settings.warmup = False
    settings.hostnames = ["127.0.0.1"]
    settings.api_keys = [key]
    settings.ui = settings.endpoint_slots = False
    settings.slot_save_path = f"{states}{os.sep}" if states else ""
    settings.verbosity = -1
    try:
        return xllamacpp.Server(settings)
    except RuntimeError:
        raise ModelFailed(
            f"llama.cpp could not load {path}.",
            remedy="Check that it is a whole GGUF file of a language model, and that it fits in "
            "memory. A damaged download or conversion is made again once it is deleted.",
        ) from None


def _library() -> Any:
    # Threads meet hundreds of times for each token. By default OpenMP spins for milliseconds at
    # each meeting, which all but stops the model once another program takes one of the cores.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    try:
        import xllamacpp
    except ImportError as error:
        raise ModelFailed(
            f"llama.cpp cannot be loaded: {error}.",
            remedy="On Linux it needs OpenMP: install libgomp1 (Debian, Ubuntu) or libgomp.",
        ) from None
    return xllamacpp


def thread_count() -> int:
    named = os.environ.get("LEADLINE_THREADS")
    if not named:
        return min(_usable_cores(), _MOST_DEFAULT_THREADS)
    if not named.isdecimal() or int(named) < 1:
        raise BadInput(f"LEADLINE_THREADS is {named!r}.", remedy="Set it to a number from 1 up.")
    return min(int(named), os.cpu_count() or 1)


def _usable_cores() -> int:
    """Threads beyond the cores at hand only wait for each other."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        limits.append(math.ceil(int(quota) / int(period)))
    except (OSError, ValueError):
        pass  # No container, or one without a quota.
    return min(limits)
