"""From `local`, `tiny` or `local:REPO_OR_PATH` to a running model."""

import re
import sys
from pathlib import Path

import psutil

from leadline.core.errors import BadInput, ModelFailed
from leadline.core.model import Model
from leadline.core.progress import Progress
from leadline.models.local import hub
from leadline.models.local.adapter import Adapter, read_adapter
from leadline.models.local.cache import converted
from leadline.models.local.runtime import LocalModel
from leadline.models.settings import ModelSettings

TINY_ADAPTER = Path(__file__).parents[1] / "adapter"
DEFAULT_NAME = "Qwen3-4B-Instruct-2507"
DEFAULT_REPO = f"unsloth/{DEFAULT_NAME}-GGUF:Q4_K_M"
DEFAULT_MEMORY_BYTES = 5 * 10**9

_OTHER_MODELS = (
    "Or choose another with --model: ollama:NAME, openai:NAME, anthropic:NAME, or tiny, which is "
    "far less accurate."
)
_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w./-]+)?")


def open_local(spec: str, settings: ModelSettings, progress: Progress) -> Model:
    if spec != "local":
        return _load(spec, spec, settings, progress)
    try:
        _require_memory()
        return _load(f"local ({DEFAULT_NAME})", spec, settings, progress)
    except ModelFailed as error:
        problem = f"The default model, {DEFAULT_NAME}, cannot be used. {error.problem}"
        if not progress.confirm(f"{problem}\nUse tiny, which is far less accurate, this time?"):
            raise ModelFailed(problem, remedy=f"{error.remedy} {_OTHER_MODELS}") from None
    return _load("tiny", "tiny", settings, progress)


def fetch_local(spec: str, progress: Progress) -> Path:
    """Return the GGUF file that `spec` names, downloaded and converted if need be."""
    adapter = _adapter(spec)
    weights = _locate_base(adapter, progress) if adapter else _locate(_place(spec), progress)
    return converted(weights, adapter, progress) if weights.is_dir() else weights


def _load(name: str, spec: str, settings: ModelSettings, progress: Progress) -> Model:
    adapter = _adapter(spec)
    compact = adapter.compact if adapter else None
    path = fetch_local(spec, progress)
    return LocalModel(name, path, settings=settings, compact=compact, progress=progress)


def _adapter(spec: str) -> Adapter | None:
    return read_adapter(Path(_place(spec)).expanduser())


def _place(spec: str) -> str:
    return {"local": DEFAULT_REPO, "tiny": str(TINY_ADAPTER)}.get(spec, spec.removeprefix("local:"))


def _locate_base(adapter: Adapter, progress: Progress) -> Path:
    remedy = f"Correct base_model_name_or_path in {adapter.weights.parent / 'adapter_config.json'}."
    try:
        base = _locate(adapter.base, progress)
    except BadInput as error:
        raise BadInput(f"The adapter lacks its base. {error.problem}", remedy=remedy) from None
    if not base.is_dir():
        problem = f"The adapter's base model, {adapter.base}, is not in safetensors format."
        raise BadInput(problem, remedy=remedy)
    return base


def _locate(place: str, progress: Progress) -> Path:
    """Return a GGUF file or a folder of safetensors, downloaded if `place` names a repository."""
    path = Path(place).expanduser()
    if path.is_dir():
        chosen = hub.choose_files(hub.files_in(path), None)
        if not chosen:
            raise BadInput(f"{place} holds no whole model.", remedy=f"It needs {hub.WHOLE_MODEL}.")
        return hub.entry_point(path, chosen)
    if path.is_file():
        return path
    repo, _, variant = place.partition(":")
    if not _REPO.fullmatch(place) or repo.endswith(".gguf"):
        raise BadInput(
            f"There is no model at {place}.",
            remedy="Give the path of a file or folder, or a Hugging Face repository as OWNER/NAME.",
        )
    return hub.fetch(repo, variant or None, progress)


def _require_memory() -> None:
    free = min(_available_memory(), _container_memory())
    if free < DEFAULT_MEMORY_BYTES:
        raise ModelFailed(
            f"It needs {DEFAULT_MEMORY_BYTES / 1e9:.0f} GB of memory, "
            f"and {free / 1e9:.1f} GB are free.",
            remedy="Close other programs.",
        )


def _available_memory() -> float:
    memory = psutil.virtual_memory()
    if sys.platform == "darwin":
        # macOS keeps its memory full, and compresses on demand all but the wired part.
        return memory.total - memory.wired
    return memory.available


def _container_memory() -> float:
    try:
        return int(Path("/sys/fs/cgroup/memory.max").read_text())
    except (OSError, ValueError):
        return float("inf")
