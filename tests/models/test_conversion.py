"""A converted model must say what transformers says with the same weights."""

import json
from contextlib import closing

import pytest

from leadline.core.model import Message
from leadline.models import open_model
from tests.support.needs import missing
from tests.support.toy_model import WIDTH, byte_alphabet, toy_weights, write_toy_model

LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 100.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
QUESTION = "Whichregionsmissedtheirtargetlastquarter,andbyhowmuch?"


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("llama", {"num_key_value_heads": 2}),
        ("llama", {"rope_parameters": LLAMA_3_ROPE}),
        ("qwen2", {"num_key_value_heads": 2}),
        ("qwen3", {"num_key_value_heads": 2, "head_dim": 20}),
    ],
    ids=["llama", "llama3", "qwen2", "qwen3"],
)
def test_conversion_keeps_the_greedy_reply(kind, settings, tmp_path, monkeypatch):
    try:
        import torch
        import transformers
    except ImportError:
        missing("the train extra")
    monkeypatch.setenv("LEADLINE_THREADS", "1")
    monkeypatch.setattr("leadline.models.local.cache.model_cache", lambda: tmp_path / "cache")
    # No row of this width divides into 8-bit blocks, so the weights stay exact.
    shape = {"hidden_size": WIDTH - 16, "intermediate_size": 48, "num_attention_heads": 4}
    folder = write_toy_model(tmp_path / "toy", **shape, **settings)
    config = json.loads((folder / "config.json").read_text()) | {"model_type": kind}
    torch.manual_seed(0)
    reference = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(**config)
    )
    with torch.no_grad():
        for parameter in reference.parameters():
            parameter.normal_(0, 0.5)
        reference.lm_head.weight.copy_(torch.tensor(toy_weights()["lm_head.weight"][:, :48]))
    reference.save_pretrained(folder)
    alphabet = ["<", ">", *byte_alphabet()]
    written = f"userĊ{QUESTION}", "Ċ", "assistantĊ"
    user, newline, assistant = ([alphabet.index(each, 2) for each in text] for text in written)
    prompt = torch.tensor([[0, *user, 1, *newline, 0, *assistant]])
    expected = reference.generate(prompt, max_new_tokens=12, do_sample=False)[0, -12:]

    with closing(open_model(f"local:{folder}")) as model:
        completion = model.sample([Message("user", QUESTION)], n=1, temperature=0, max_tokens=12)

    assert completion.replies[0].text == "".join(alphabet[token] for token in expected)
