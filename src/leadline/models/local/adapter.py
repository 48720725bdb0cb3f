"""A LoRA adapter, as PEFT saves it and `leadline distill train` labels it."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from leadline.core.errors import BadInput, NewerFormat

_LABEL_VERSION = 1
_UNSUPPORTED_SETTINGS = ("use_dora", "rank_pattern", "alpha_pattern", "fan_in_fan_out")


@dataclass(frozen=True, slots=True)
class Adapter:
    weights: Path
    base: str
    """The repository or folder of the model that it was trained on."""
    scale: float
    compact: bool | None
    """Whether it was trained on the compact prompt, if it says."""


def read_adapter(folder: Path) -> Adapter | None:
    """Return the adapter in `folder`, or None if that is no adapter's folder."""
    settings_file, label_file = folder / "adapter_config.json", folder / "leadline.json"
    weights = folder / "adapter_model.safetensors"
    if not settings_file.is_file():
        return None
    try:
        settings = json.loads(settings_file.read_bytes())
        label = json.loads(label_file.read_bytes()) if label_file.is_file() else {}
        if label.get("version", _LABEL_VERSION) != _LABEL_VERSION:
            raise NewerFormat(f"The adapter in {folder}")
        if settings["peft_type"] != "LORA" or any(map(settings.get, _UNSUPPORTED_SETTINGS)):
            raise BadInput(
                f"The adapter in {folder} is not plain LoRA.",
                remedy="Merge it with PEFT's merge_and_unload, and name the merged model's folder.",
            )
        weights.stat()
        rank = math.sqrt(settings["r"]) if settings.get("use_rslora") else settings["r"]
        base = str(settings["base_model_name_or_path"])
        return Adapter(weights, base, settings["lora_alpha"] / rank, label.get("compact"))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise BadInput(
            f"The adapter in {folder} is incomplete or damaged ({error}).",
            remedy="Copy or train it again.",
        ) from None
