"""The sentence encoder: where it is kept, how it is fetched, and how it is run."""

import os
import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from leadline.core.errors import BadInput, ModelFailed, needs_extra
from leadline.core.folders import drafted, model_cache
from leadline.core.progress import Progress

REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NAME = "multilingual-minilm-v1"
"""Names the converted model and the vectors made with it. Change it with either format."""
DIMENSIONS = 384

_MOST_TOKENS = 128
_TOKENS_PER_BATCH = 512
_PACKAGES = ("onnxruntime", "sentencepiece")
_GRAPH, _PIECES = "model.onnx", "sentencepiece"
_loading = threading.Lock()

Vectors = NDArray[np.float32]


def enabled() -> bool:
    """Say whether embeddings are installed, and not turned off."""
    setting = os.environ.get("LEADLINE_EMBEDDINGS", "").lower() or "on"
    if setting not in ("on", "off"):
        raise BadInput(f"LEADLINE_EMBEDDINGS is {setting!r}.", remedy="Set it to `on` or `off`.")
    return setting == "on" and all(map(find_spec, _PACKAGES))


def folder() -> Path:
    return model_cache() / NAME


def is_fetched() -> bool:
    return all((folder() / part).exists() for part in (_GRAPH, _PIECES))


def fetch(progress: Progress) -> None:
    """Download and convert the model, unless that has been done."""
    if is_fetched():
        return
    with needs_extra("embeddings", "Searching by meaning"):
        from leadline.catalog.conversion import convert
        from leadline.catalog.tokens import arrange
    progress.notice(f"Downloading {REPOSITORY} (480 MB, once) to search by meaning.")
    try:
        folder().mkdir(parents=True, exist_ok=True)
        with FileLock(model_cache() / f"{NAME}.lock"):
            if not (folder() / _GRAPH).exists():
                weights, config = _download("model.safetensors"), _download("config.json")
                with progress.task("Converting the model"), drafted(folder() / _GRAPH) as draft:
                    convert(weights, config, draft)
            if not (folder() / _PIECES).exists():
                with drafted(folder() / _PIECES) as draft:
                    arrange(_download("sentencepiece.bpe.model"), draft)
    except Exception as error:  # The hub's client passes on its HTTP library's own errors.
        raise ModelFailed(
            f"{REPOSITORY} cannot be fetched: {error}",
            remedy="Try again, or set LEADLINE_EMBEDDINGS=off to search by words alone.",
        ) from error


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(REPOSITORY, name))


def load() -> "Encoder":
    with _loading:
        return _load(folder())


@lru_cache(maxsize=16)
def vector_of(question: str) -> Vectors:
    """Encode a question once, though several indexes are searched with it."""
    vector: Vectors = load().encode([question])[0]
    return vector


@cache
def _load(model: Path) -> "Encoder":
    try:
        return Encoder(model)
    except Exception as error:  # Neither library has a base class for its errors.
        raise ModelFailed(
            f"The embedding model cannot be loaded: {error}",
            remedy=f"Remove {model} and run `leadline index`, or set LEADLINE_EMBEDDINGS=off.",
        ) from error


class Encoder:
    """Turns texts in some fifty languages into unit vectors, on one thread."""

    def __init__(self, model: Path) -> None:
        import onnxruntime

        from leadline.catalog.tokens import Tokenizer

        self._tokenizer = Tokenizer(model / _PIECES)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # The graph is written already fused.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(
            str(model / _GRAPH), options, providers=["CPUExecutionProvider"]
        )

    def encode(self, texts: Sequence[str]) -> Vectors:
        tokens = [self._tokenizer.split(text, _MOST_TOKENS) for text in texts]
        vectors = np.empty((len(texts), DIMENSIONS), np.float32)
        # Texts of like length go together, so that little work is spent on padding.
        waiting = sorted(range(len(texts)), key=lambda at: -len(tokens[at]))
        while waiting:
            size = max(1, _TOKENS_PER_BATCH // len(tokens[waiting[0]]))
            batch, waiting = waiting[:size], waiting[size:]
            vectors[batch] = self._run([tokens[at] for at in batch])
        return vectors

    def _run(self, tokens: list[list[int]]) -> Vectors:
        lengths = np.array([len(each) for each in tokens], np.int32)
        real = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(real.shape, np.int64)
        ids[real] = np.concatenate(tokens)
        (states,) = self._session.run(None, {"ids": ids, "lengths": lengths})
        sums: Vectors = (states * real[:, :, None]).sum(axis=1)
        sums /= np.linalg.norm(sums, axis=1, keepdims=True)
        return sums
