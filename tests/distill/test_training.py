"""Real training steps on SmolLM2-135M."""

import random
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest
from typer.testing import CliRunner

from leadline.cli.distill import app
from leadline.core.errors import BadInput
from leadline.core.model import Message
from leadline.distill.packing import Pack, pack, tokenize
from leadline.distill.recipe import Recipe
from leadline.distill.records import COMPACT, TrainingRecord, write_records
from leadline.models import open_model
from leadline.models.local.adapter import read_adapter
from tests.support.needs import missing

RECIPE = Recipe(
    "HuggingFaceTB/SmolLM2-135M-Instruct", epochs=10, learning_rate=3e-3, skip_layers=20, threads=1
)
RECORDS = [
    TrainingRecord(
        COMPACT,
        (
            Message("system", "pen(id)\nkeeper(id)"),
            Message("user", f"How many {table}s?"),
            Message("assistant", f"select count(*) from {table}"),
        ),
    )
    for table in ("pen", "keeper")
]


@pytest.fixture(scope="module")
def training():
    if not all(map(find_spec, ("torch", "transformers", "peft"))):
        missing("The train extra")
    from leadline.distill import training

    return training


@pytest.fixture(scope="module")
def trained(training, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapter")
    return folder, training.train(RECORDS, folder, RECIPE)


def test_the_loss_falls(trained):
    _, history = trained

    assert len(history.losses) == RECIPE.epochs
    assert history.losses[-1] < history.losses[0] / 4


def test_the_adapter_loads_as_a_local_model_and_says_what_it_learnt(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path)
    monkeypatch.setenv("LEADLINE_THREADS", "1")
    *prompt, learnt = RECORDS[1].messages

    with closing(open_model(f"local:{trained[0]}")) as model:
        (reply,) = model.sample(prompt, n=1, temperature=0, max_tokens=20).replies

    assert model.profile.compact
    assert reply.text == learnt.content


def test_a_run_resumes_where_it_stopped(training, trained):
    folder, before = trained

    after = training.train(RECORDS, folder, replace(RECIPE, epochs=RECIPE.epochs + 1))

    assert after.losses[:-1] == before.losses
    assert after.losses[-1] < before.losses[0] / 4


def test_records_added_to_a_finished_run_are_learnt(training, tmp_path):
    recipe = replace(RECIPE, epochs=1)
    training.train(RECORDS[:1], tmp_path, recipe)

    assert training.train(RECORDS, tmp_path, recipe).records == 2
    assert training.train(RECORDS, tmp_path, recipe).records == 2


def test_an_adapter_finds_its_base_from_any_folder(training, tmp_path, monkeypatch):
    from huggingface_hub import hf_hub_download

    base = Path(hf_hub_download(RECIPE.base, "model.safetensors")).parent
    monkeypatch.chdir(base.parent)

    training.train(RECORDS, tmp_path, replace(RECIPE, base=base.name, epochs=1))

    assert read_adapter(tmp_path).base == str(base.resolve())


def test_a_run_may_start_from_an_adapter_of_its_shape(training, trained, tmp_path):
    folder, before = trained
    recipe = replace(RECIPE, start=str(folder), epochs=1)

    assert training.train(RECORDS, tmp_path / "on", recipe).losses[0] < before.losses[0] / 2
    with pytest.raises(BadInput, match="another base, rank"):
        training.train(RECORDS, tmp_path / "other", replace(recipe, start="tiny"))


def test_another_run_is_not_overwritten(training, trained):
    with pytest.raises(BadInput, match="another base, rank"):
        training.train(RECORDS, trained[0], replace(RECIPE, rank=4))


def test_packing_and_int8_leave_the_loss_as_the_plain_model_has_it(training):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from leadline.distill import int8, loss

    tokenizer = AutoTokenizer.from_pretrained(RECIPE.base)
    model = AutoModelForCausalLM.from_pretrained(RECIPE.base, dtype=torch.float32)
    model.requires_grad_(False)
    examples = [tokenize(record, tokenizer) for record in RECORDS]
    plain = sum(
        len(each.reply)
        * model(
            torch.tensor([each.prompt + each.reply]),
            labels=torch.tensor([(-100,) * len(each.prompt) + each.reply]),
        ).loss.item()
        for each in examples
    )
    loss.register_packed_attention()
    model.set_attn_implementation(loss.PACKED_ATTENTION)
    (packed,) = pack(examples, 8, random.Random(0))

    assert packed.shared > 10
    assert loss.summed_loss(model, packed).item() == pytest.approx(plain, rel=1e-3)
    if int8.is_supported():
        int8.quantize_frozen_layers(model)
        assert loss.summed_loss(model, Pack(tuple(examples))).item() == pytest.approx(
            plain, rel=0.1
        )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no records"),
        ("{", "Line 1"),
        ('{"messages": [{"role": "user", "content": "?"}]}', "assistant"),
        ('{"version": 2, "messages": []}', "newer Leadline"),
    ],
)
def test_unusable_records_are_explained(tmp_path, text, said):
    (tmp_path / "records.jsonl").write_text(text)

    result = CliRunner().invoke(app, ["train", str(tmp_path / "records.jsonl"), "--out", "unused"])

    assert result.exit_code == 2
    assert said in result.output


def test_two_kinds_of_prompt_are_not_mixed(training, tmp_path):
    records = tmp_path / "records.jsonl"
    write_records([RECORDS[0], replace(RECORDS[1], task="write")], records)

    result = CliRunner().invoke(app, ["train", str(records), "--out", str(tmp_path / "adapter")])

    assert result.exit_code == 2
    assert "mix" in result.output
