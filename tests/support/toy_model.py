"""A real, randomly initialised Llama model, small enough to convert and run in an instant."""

import json
import struct

import numpy as np

WIDTH = 64
SPECIAL = ["<|im_start|>", "<|im_end|>"]
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
TUNED = "model.layers.0.self_attn.q_proj"


def write_safetensors(path, tensors):
    header, data = {}, b""
    for name, tensor in tensors.items():
        raw = tensor.astype("<f4").tobytes()
        span = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": span}
        data += raw
    encoded = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(encoded)) + encoded + data)


def byte_alphabet():
    """Byte-level BPE spells each byte as a printable character."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    return [chr(code) for code in (*printable, *range(256, 512 - len(printable)))]


def toy_weights():
    random = np.random.default_rng(0)
    shapes = {f"self_attn.{part}_proj": (WIDTH, WIDTH) for part in "qkvo"}
    shapes |= {f"mlp.{part}_proj": (WIDTH, WIDTH) for part in ("gate", "up", "down")}
    weights = {f"model.layers.0.{n}.weight": random.normal(0, 0.3, s) for n, s in shapes.items()}
    for norm in ("layers.0.input_layernorm", "layers.0.post_attention_layernorm", "norm"):
        weights[f"model.{norm}.weight"] = np.ones(WIDTH)
    weights["model.embed_tokens.weight"] = random.normal(0, 0.3, (259, WIDTH))
    # It only ever says letters, so that its replies are valid text and never end early.
    head = np.zeros((259, WIDTH))
    head[66:92] = random.normal(0, 0.5, (26, WIDTH))
    head[34:60] = -head[66:92]
    return weights | {"lm_head.weight": head}


def write_toy_model(folder, weights=None, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    tokens = [*SPECIAL, *byte_alphabet(), "zz"]
    config = {
        "model_type": "llama",
        "vocab_size": len(tokens),
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "max_position_embeddings": 1024,
        "rms_norm_eps": 1e-5,
        "bos_token_id": 0,
        "eos_token_id": 1,
    }
    tokenizer = {
        "added_tokens": [{"id": i, "content": t, "special": True} for i, t in enumerate(SPECIAL)],
        "pre_tokenizer": {"type": "ByteLevel"},
        "model": {"type": "BPE", "vocab": {t: i for i, t in enumerate(tokens)}, "merges": ["z z"]},
    }
    (folder / "config.json").write_text(json.dumps(config | settings))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": TEMPLATE}))
    write_safetensors(folder / "model.safetensors", weights or toy_weights())
    return folder


def write_toy_adapter(folder, base, *, seed=1, label=None, **settings):
    """Return the update that the adapter makes to the weights of `TUNED`."""
    folder.mkdir(exist_ok=True)
    down, up = np.random.default_rng(seed).integers(-2, 3, (2, 2, WIDTH)) / 4
    config = {"peft_type": "LORA", "r": 2, "lora_alpha": 4, "base_model_name_or_path": str(base)}
    (folder / "adapter_config.json").write_text(json.dumps(config | settings))
    (folder / "leadline.json").write_text(json.dumps(label or {"version": 1, "compact": True}))
    write_safetensors(
        folder / "adapter_model.safetensors",
        {
            f"base_model.model.{TUNED}.lora_A.weight": down,
            f"base_model.model.{TUNED}.lora_B.weight": up.T,
        },
    )
    return 2 * up.T @ down
