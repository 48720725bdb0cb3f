"""Copy a byte-level BPE tokenizer and its chat template into a GGUF file."""

import json
from pathlib import Path
from typing import Any

import gguf

from leadline.core.errors import BadInput

USE_GGUF = "Name a GGUF build of the model instead; llama.cpp's convert_hf_to_gguf.py makes one."

_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp has each way of splitting text built in, under a name.
_SPLITTERS = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    (_WORDS.replace("DIGITS", r"\p{N}{1,3}"), "ByteLevel"): "llama-bpe",
    (_WORDS.replace("DIGITS", r"\p{N}"), "ByteLevel"): "qwen2",
}


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_splitter(tokenizer))
    tokens = [f"[PAD{index}]" for index in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True, n_vocab=size).add_to_gguf(writer, quiet=True)


def _splitter(tokenizer: dict[str, Any]) -> str:
    first = tokenizer.get("pre_tokenizer") or {"type": "none"}
    steps = tuple(
        step.get("pattern", {}).get("Regex", step["type"])
        for step in first.get("pretokenizers", [first])
    )
    if tokenizer["model"]["type"] != "BPE" or steps not in _SPLITTERS:
        raise BadInput(
            "This model's tokenizer is of a kind that is not converted.", remedy=USE_GGUF
        )
    return _SPLITTERS[steps]
