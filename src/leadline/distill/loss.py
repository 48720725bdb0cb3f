"""The loss of a pack, in one pass in which no example sees another."""

from typing import Any

import torch
from torch.nn import functional
from transformers import AttentionInterface

from leadline.distill.packing import Pack

PACKED_ATTENTION = "leadline_packed"


def register_packed_attention() -> None:
    AttentionInterface.register(PACKED_ATTENTION, _attend)


def summed_loss(model: Any, pack: Pack) -> Any:
    """Return the cross-entropy of the pack's reply tokens, summed."""
    shared = pack.shared
    tokens = list(pack.examples[0].prompt[:shared])
    positions = list(range(shared))
    lengths = [shared]
    predicting: list[int] = []
    for example in pack.examples:
        own = [*example.prompt[shared:], *example.reply[:-1]]
        tokens += own
        positions += range(shared, shared + len(own))
        lengths.append(len(own))
        predicting += range(len(tokens) - len(example.reply), len(tokens))
    wanted = [token for example in pack.examples for token in example.reply]
    logits = model(
        input_ids=torch.tensor([tokens], device=model.device),
        position_ids=torch.tensor([positions], device=model.device),
        logits_to_keep=torch.tensor(predicting, device=model.device),
        use_cache=False,
        pack_lengths=lengths,
    ).logits[0]
    labels = torch.tensor(wanted, device=model.device)
    return functional.cross_entropy(logits.float(), labels, reduction="sum")


@torch.autocast("cpu", enabled=False)  # type: ignore[untyped-decorator]
def _attend(
    module: Any,
    query: Any,
    key: Any,
    value: Any,
    attention_mask: Any,
    *,
    pack_lengths: list[int],
    scaling: float | None = None,
    **options: Any,
) -> tuple[Any, None]:
    """Let each example attend to the opening and to itself, without scoring the masked pairs."""
    window = options.get("sliding_window")
    # On a CPU, attention's backward pass is several times slower in 16 bits.
    kind = torch.float32 if query.is_cpu else value.dtype
    queries, keys, values = (part.to(kind).split(pack_lengths, 2) for part in (query, key, value))
    outputs = []
    for number, length in enumerate(pack_lengths):
        if not length:
            continue
        before = pack_lengths[0] if number else 0
        sees = torch.ones(length, before + length, dtype=torch.bool, device=query.device)
        output = functional.scaled_dot_product_attention(
            queries[number],
            torch.cat([keys[0], keys[number]], dim=2) if number else keys[0],
            torch.cat([values[0], values[number]], dim=2) if number else values[0],
            attn_mask=sees.tril(before).triu(before - (window or before + length) + 1),
            scale=scaling,
            enable_gqa=True,
        )
        outputs.append(output.transpose(1, 2))
    return torch.cat(outputs, dim=1).to(value.dtype), None
