"""Write a Llama-family safetensors model as GGUF, one tensor at a time and without torch."""

import json
import math
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from leadline.core.errors import BadInput
from leadline.core.progress import Progress
from leadline.models.local.adapter import Adapter
from leadline.models.local.vocabulary import USE_GGUF, add_vocabulary

Weights = NDArray[np.float32]
Kind = gguf.GGMLQuantizationType

_ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
}
_FLOATS = {"BF16": Kind.BF16, "F16": Kind.F16, "F32": Kind.F32}
_ADAPTER_PREFIX = "base_model.model."
_VALUES_AT_ONCE = 2**22


def write_gguf(folder: Path, adapter: Adapter | None, target: Path, progress: Progress) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    architecture = _ARCHITECTURES.get(config.get("model_type"))
    if architecture is None:
        raise BadInput(
            f"Only {', '.join(_ARCHITECTURES)} models are converted, "
            f"and this one is {config.get('model_type')}.",
            remedy=USE_GGUF,
        )
    tensors = _tensors_in(sorted(folder.glob("model*.safetensors")))
    if config.get("quantization_config") or any(t.dtype not in _FLOATS for t in tensors.values()):
        raise BadInput("A model that is already quantised is not converted.", remedy=USE_GGUF)
    updates = _low_rank_updates(adapter, tensors) if adapter else {}
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    with closing(gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])) as writer:
        _add_dimensions(writer, config)
        add_vocabulary(writer, folder, config["vocab_size"])
        for name, tensor in tensors.items():
            _declare(writer, names.get_name(name, (".weight", ".bias")) or name, tensor.shape)
        rope_factors = _rope_factors(config)
        if rope_factors is not None:
            _declare(writer, "rope_freqs.weight", rope_factors.shape)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        total = sum(tensor.data_range.size for tensor in tensors.values())
        with progress.task("Preparing the model", total, in_bytes=True) as advance:
            for name, tensor in tensors.items():
                weights = _read(tensor)
                if name in updates:
                    weights += np.matmul(*updates[name])
                if architecture == gguf.MODEL_ARCH.LLAMA:
                    weights = _interleave_rotary(name, weights, _head_size(config))
                writer.write_tensor_data(_quantise(weights))
                advance(tensor.data_range.size)
        if rope_factors is not None:
            writer.write_tensor_data(rope_factors)


def _tensors_in(files: Iterable[Path]) -> dict[str, LocalTensor]:
    return {
        name: tensor
        for file in files
        for name, tensor in SafetensorsLocal(file).tensors.items()
        if not name.endswith("rotary_emb.inv_freq")
    }


def _read(tensor: LocalTensor) -> Weights:
    raw = np.asarray(tensor.mmap_bytes())
    kind = _FLOATS[tensor.dtype]
    if kind == Kind.BF16:
        widened = raw.view(np.uint16).astype(np.uint32)
        widened <<= 16
        return widened.view(np.float32).reshape(tensor.shape)
    return np.array(gguf.dequantize(raw, kind), np.float32).reshape(tensor.shape)


def _low_rank_updates(
    adapter: Adapter, base: dict[str, LocalTensor]
) -> dict[str, tuple[Weights, Weights]]:
    """Map each tuned tensor to the two matrices whose product is added to it."""
    tuned = _tensors_in([adapter.weights])
    updates = {}
    for name, tensor in tuned.items():
        if ".lora_A." in name:
            up = _read(tuned[name.replace(".lora_A.", ".lora_B.")]) * np.float32(adapter.scale)
            updates[name.removeprefix(_ADAPTER_PREFIX).replace(".lora_A", "")] = up, _read(tensor)
    if 2 * len(updates) != len(tuned) or not updates.keys() <= base.keys():
        raise BadInput(
            f"The adapter holds more than low-rank updates to the layers of {adapter.base}.",
            remedy="Merge it with PEFT's merge_and_unload, and name the merged model's folder.",
        )
    return updates


def _kind(shape: tuple[int, ...]) -> Kind:
    block, _ = gguf.GGML_QUANT_SIZES[Kind.Q8_0]
    return Kind.Q8_0 if len(shape) == 2 and shape[1] % block == 0 else Kind.F32


def _declare(writer: gguf.GGUFWriter, name: str, shape: tuple[int, ...]) -> None:
    size = math.prod(gguf.quant_shape_to_byte_shape(shape, _kind(shape)))
    writer.add_tensor_info(name, shape, np.dtype(np.float32), size, _kind(shape))


def _quantise(weights: Weights) -> NDArray[Any]:
    pieces = np.array_split(weights, weights.size // _VALUES_AT_ONCE + 1)
    return np.concatenate([gguf.quantize(piece, _kind(weights.shape)) for piece in pieces])


def _interleave_rotary(name: str, weights: Weights, head_size: int) -> Weights:
    """Transformers pairs each head's two halves for rotation; llama.cpp pairs neighbours."""
    if ".q_proj." not in name and ".k_proj." not in name:
        return weights
    halves = weights.reshape(-1, 2, head_size // 2, *weights.shape[1:])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def _head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    """Gather the rotary settings, whose place differs between releases of transformers."""
    scaling = config.get("rope_parameters") or config.get("rope_scaling") or {}
    usual = {"rope_theta": config.get("rope_theta", 10_000), "rope_type": scaling.get("type")}
    return usual | dict(scaling)


def _rope_factors(config: dict[str, Any]) -> Weights | None:
    """Llama 3 slows its long wavelengths, by a factor for each frequency."""
    rope = _rope(config)
    if rope["rope_type"] in (None, "default"):
        return None
    if rope["rope_type"] != "llama3":
        raise BadInput(f"{rope['rope_type']} rotary scaling is not converted.", remedy=USE_GGUF)
    size = _head_size(config)
    wavelengths = 2 * np.pi * rope["rope_theta"] ** (np.arange(0, size, 2) / size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    unscaled = np.clip((turns - low) / (high - low), 0, 1)
    return np.asarray(1 / ((1 - unscaled) / rope["factor"] + unscaled), np.float32)


def _add_dimensions(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(_rope(config)["rope_theta"])
