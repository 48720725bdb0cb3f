"""Models from the Hugging Face hub. A cached one is used without touching the network."""

import errno
import logging
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.utils.tqdm import tqdm

from leadline.core.errors import BadInput, ModelFailed
from leadline.core.progress import Progress

_LOOKUP_TIMEOUT_S = 10
_REQUIRED_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
SETTINGS_FILES = ("chat_template.jinja", "generation_config.json", *_REQUIRED_FILES)
WHOLE_MODEL = f"a GGUF file, or model.safetensors (or its parts) with {', '.join(_REQUIRED_FILES)}"
_PREFERRED_QUANTISATIONS = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")
_SHARD = re.compile(r"-(\d{5})-of-(\d{5})(?=\.\w+$)")


def fetch(repo: str, variant: str | None, progress: Progress) -> Path:
    """Return the repository's GGUF file, or else the folder of its safetensors."""
    with _plain_failures(repo):
        if (folder := _cached_folder(repo)) and (chosen := choose_files(files_in(folder), variant)):
            return entry_point(folder, chosen)
        listing = huggingface_hub.HfApi().model_info(
            repo, files_metadata=True, timeout=_LOOKUP_TIMEOUT_S
        )
        sizes = {file.rfilename: file.size or 0 for file in listing.siblings or ()}
        chosen = choose_files(sizes, variant)
        if not chosen:
            raise _nothing_to_load(repo, variant, sizes)
        total = sum(sizes[name] for name in chosen)
        _require_space(repo, total)
        with progress.task(f"Downloading {repo}", total or None, in_bytes=True) as advance:
            for name in chosen:
                path = huggingface_hub.hf_hub_download(repo, name, tqdm_class=_bar(advance))
    return entry_point(Path(path.removesuffix(str(Path(name)))), chosen)


def files_in(folder: Path) -> list[str]:
    found = (*folder.glob("*"), *folder.glob("*/*.gguf"))
    return [path.relative_to(folder).as_posix() for path in found if path.is_file()]


def choose_files(names: Collection[str], variant: str | None) -> list[str]:
    """Pick the files of one whole model, weights last, so that having them means having all."""
    gguf = [name for name in names if name.endswith(".gguf") and "mmproj" not in name]
    if variant:
        gguf = [name for name in gguf if variant.lower() in name.lower()]
    if gguf:
        return _with_shards(min(gguf, key=_preference), names)
    weights = sorted(name for name in names if re.fullmatch(r"model[-\dof]*\.safetensors", name))
    if variant or not weights or not all(name in names for name in _REQUIRED_FILES):
        return []
    shards = _with_shards(weights[0], names)
    settings = [name for name in SETTINGS_FILES if name in names]
    return [*settings, *shards] if shards else []


def entry_point(folder: Path, chosen: list[str]) -> Path:
    return folder / chosen[0] if chosen[0].endswith(".gguf") else folder


def _nothing_to_load(repo: str, variant: str | None, names: Collection[str]) -> ModelFailed:
    if variant and (offered := sorted(name for name in names if name.endswith(".gguf"))):
        return ModelFailed(
            f"{repo} holds no GGUF file matching {variant}.",
            remedy=f"Name one of {', '.join(offered)}.",
        )
    return ModelFailed(
        f"{repo} holds no {'GGUF file' if variant else 'whole model'}.",
        remedy=f"Name a repository that has {'one' if variant else WHOLE_MODEL}.",
    )


def _preference(name: str) -> tuple[list[bool], int, str]:
    return [each not in name.lower() for each in _PREFERRED_QUANTISATIONS], len(name), name


def _with_shards(name: str, names: Collection[str]) -> list[str]:
    """Return every part of a split file, or nothing if one is missing."""
    if not (shard := _SHARD.search(name)):
        return [name]
    parts = [_SHARD.sub(f"-{n + 1:05}-of-{shard[2]}", name) for n in range(int(shard[2]))]
    return parts if all(part in names for part in parts) else []


def _cached_folder(repo: str) -> Path | None:
    root = Path(constants.HF_HUB_CACHE) / f"models--{repo.replace('/', '--')}"
    reference = root / "refs" / "main"
    return root / "snapshots" / reference.read_text().strip() if reference.is_file() else None


def _require_space(repo: str, size: int) -> None:
    cache = Path(constants.HF_HUB_CACHE)
    cache.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(cache).free < size:
        raise ModelFailed(
            f"{repo} needs {size / 1e9:.1f} GB of disk space in {cache}.",
            remedy="Free some, or point HF_HOME at another disk.",
        )


def _bar(advance: Callable[[float], None]) -> Any:
    """The hub reports only to a tqdm class, and may draw two bars for one file."""
    reported = 0.0

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float = 1) -> None:
            nonlocal reported
            self.n += n
            advance(max(0, self.n - reported))
            reported = max(reported, self.n)

    return Bar


@contextmanager
def _plain_failures(repo: str) -> Iterator[None]:
    """Turn the hub's errors into one sentence, and keep its own log off the terminal."""
    log = logging.getLogger("huggingface_hub")
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        yield
    except errors.HFValidationError:
        raise BadInput(f"{repo} is no repository's name.", remedy="Write OWNER/NAME.") from None
    except (httpx2.HTTPError, OSError, RuntimeError, ValueError) as error:
        reason, remedy = _diagnosis(error)
        raise ModelFailed(f"{repo} could not be downloaded: {reason}.", remedy=remedy) from None
    finally:
        log.setLevel(level)


def _diagnosis(error: BaseException) -> tuple[str, str]:
    """Return why a download failed, and what to do about it."""
    by_hand = "or name a copy with --model local:PATH"
    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        # The hub's client puts most refusals of a file down to the connection.
        error = error.__cause__
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set", f"Unset it for one run, {by_hand}."
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        reason = f"the Hugging Face hub answered HTTP {status}"
        if status == 429 or status >= 500:
            return reason, f"Try again later, {by_hand}."
        return reason, "Check the name, and set HF_TOKEN if the repository is gated or private."
    if isinstance(error, OSError) and (error.filename or error.errno == errno.ENOSPC):
        reason = f"{constants.HF_HUB_CACHE} cannot hold it ({error.strerror})"
        return reason, "Point HF_HOME at a writable folder with room."
    if isinstance(error, JSONDecodeError):
        return "the answer is not the hub's", f"Check HF_ENDPOINT and any proxy, {by_hand}."
    reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
    return reason, f"Check the network and try again, {by_hand}."
