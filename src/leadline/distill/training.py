"""Trains a LoRA adapter. A run that is stopped goes on from its last checkpoint."""

import json
import math
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import peft
import torch
import transformers
from jinja2 import TemplateError
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from leadline.core.errors import BadInput, ModelFailed, StorageFailed
from leadline.core.folders import drafted
from leadline.core.progress import SILENT, Progress
from leadline.distill import int8
from leadline.distill.loss import PACKED_ATTENTION, register_packed_attention, summed_loss
from leadline.distill.packing import Example, Pack, pack, tokenize
from leadline.distill.recipe import Recipe
from leadline.distill.records import COMPACT, TrainingRecord
from leadline.models.local.opener import TINY_ADAPTER

CHECKPOINT = "checkpoint.pt"
CHECKPOINT_VERSION = 1
CHECKPOINT_EVERY_S = 120


@dataclass(slots=True)
class History:
    """How far a run has come."""

    losses: list[float] = field(default_factory=list)
    """For each step, the mean loss of a reply token."""
    seconds: float = 0.0
    records: int = 0
    epoch: int = 0
    seen: list[str] = field(default_factory=list)
    """The digests learnt in this epoch, so that records may be added between sittings."""


def train(
    records: Sequence[TrainingRecord], folder: Path, recipe: Recipe, progress: Progress = SILENT
) -> History:
    """Train on the records, keeping a usable adapter and a checkpoint in `folder`."""
    kinds = {record.task == COMPACT for record in records}
    if len(kinds) > 1:
        raise BadInput(
            "The records mix the compact prompt with the full one.",
            remedy="Export them all with --compact, or all without.",
        )
    run = _Run(folder, recipe, compact=kinds.pop())
    examples = run.examples(records, progress)
    history = run.history
    if run.share_done(examples) >= 1:
        progress.notice("This run is over. To train on, raise --epochs or --minutes.")
    elif history.losses:
        progress.notice(f"Resuming after step {len(history.losses)}.")
    saved_at, saved_steps = history.seconds, len(history.losses)
    with progress.task("Training", total=1.0) as advance:
        advance(done := run.share_done(examples))
        for packs in run.batches(examples):
            if done >= 1:
                break
            run.step(packs, recipe.rate_at(done))
            before, done = done, run.share_done(examples)
            advance(done - before)
            if history.seconds - saved_at >= CHECKPOINT_EVERY_S:
                run.save()
                progress.notice(
                    f"Step {len(history.losses)}, {history.records} records, {done:.0%}: "
                    f"loss {fmean(history.losses[saved_steps:]):.3f}."
                )
                saved_at, saved_steps = history.seconds, len(history.losses)
    run.save()
    return history


class _Run:
    def __init__(self, folder: Path, recipe: Recipe, *, compact: bool) -> None:
        self._folder, self._recipe, self._compact = folder, recipe, compact
        self._shape = [recipe.base, recipe.rank, recipe.skip_layers]
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            problem = f"Cannot create {folder}: {error.strerror}."
            raise BadInput(problem, remedy="Name another folder with --out.") from error
        checkpoint = self._read_checkpoint()
        self._tokenizer, self._model = _load(recipe)
        self._weights = [weight for weight in self._model.parameters() if weight.requires_grad]
        self._optimizer = torch.optim.AdamW(
            self._weights, betas=(0.9, 0.98), weight_decay=0.0, fused=True
        )
        self.history = History(**checkpoint["history"]) if checkpoint else History()
        if checkpoint:
            peft.set_peft_model_state_dict(self._model, checkpoint["adapter"])
            self._optimizer.load_state_dict(checkpoint["optimizer"])
        elif recipe.start:
            self._start_from(recipe.start)
        if recipe.int8:
            int8.quantize_frozen_layers(self._model)

    def _start_from(self, adapter: str) -> None:
        folder = TINY_ADAPTER if adapter == "tiny" else Path(adapter).expanduser()
        try:
            weights = load_file(folder / "adapter_model.safetensors")
        except (OSError, SafetensorError) as error:
            remedy = "Give --start a folder that `leadline distill train` wrote, or tiny."
            raise BadInput(f"{folder} holds no adapter.", remedy=remedy) from error
        fresh = peft.get_peft_model_state_dict(self._model, save_embedding_layers=False)
        if {k: v.shape for k, v in weights.items()} != {k: v.shape for k, v in fresh.items()}:
            raise BadInput(
                f"The adapter {adapter} has another base, rank or --skip-layers.",
                remedy="Repeat its settings. Those of tiny are the defaults and --skip-layers 8.",
            )
        peft.set_peft_model_state_dict(self._model, weights)

    def _read_checkpoint(self) -> Any:
        path = self._folder / CHECKPOINT
        if not path.exists():
            return None
        remedy = "Repeat that run's settings, or name another folder with --out."
        try:
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:  # Torch has no one type for a damaged file.
            raise BadInput(f"{path} is damaged.", remedy="Delete it to start again.") from error
        if checkpoint["version"] != CHECKPOINT_VERSION or checkpoint["shape"] != self._shape:
            problem = f"{self._folder} holds a run with another base, rank or --skip-layers."
            raise BadInput(problem, remedy=remedy)
        return checkpoint

    def examples(self, records: Sequence[TrainingRecord], progress: Progress) -> list[Example]:
        limit = self._recipe.max_tokens
        try:
            every = [tokenize(record, self._tokenizer) for record in records]
        except TemplateError as error:
            raise BadInput(
                f"The chat template of {self._recipe.base} refuses a record: {error}.",
                remedy="Name a --base that takes a system message.",
            ) from error
        kept = [example for example in every if len(example.prompt + example.reply) <= limit]
        if not kept:
            raise BadInput(f"Every record is over {limit} tokens.", remedy="Raise --max-tokens.")
        if len(kept) < len(records):
            progress.notice(f"Left out {len(records) - len(kept)} records over {limit} tokens.")
        return kept

    def share_done(self, examples: Sequence[Example]) -> float:
        history, recipe = self.history, self._recipe
        digests = {example.digest for example in examples}
        this_epoch = len(digests.intersection(history.seen)) / len(digests)
        by_records = (history.epoch + this_epoch) / recipe.epochs
        by_time = history.seconds / 60 / recipe.minutes if recipe.minutes else 0.0
        return min(1.0, max(by_records, by_time))

    def batches(self, examples: Sequence[Example]) -> Iterator[list[Pack]]:
        history, size = self.history, self._recipe.batch
        while history.epoch < self._recipe.epochs:
            seen = set(history.seen)
            chance = random.Random(f"{self._recipe.seed}/{history.epoch}")
            batch: list[Pack] = []
            for dealt in pack((one for one in examples if one.digest not in seen), size, chance):
                batch.append(dealt)
                if sum(len(member.examples) for member in batch) > size / 2:
                    yield batch
                    batch = []
            if batch:
                yield batch
            if history.epoch + 1 == self._recipe.epochs:
                # The last epoch stays open, for records that are added later.
                return
            history.epoch, history.seen = history.epoch + 1, []

    def step(self, packs: Sequence[Pack], rate: float) -> None:
        started = time.monotonic()
        examples = [example for member in packs for example in member.examples]
        tokens = sum(len(example.reply) for example in examples)
        total, device = 0.0, self._model.device.type
        is_halved = self._model.dtype == torch.bfloat16
        try:
            for member in packs:
                with torch.autocast(device, torch.bfloat16, enabled=is_halved):
                    loss = summed_loss(self._model, member) / tokens
                loss.backward()
                total += loss.item()
        except torch.OutOfMemoryError as error:
            remedy = "Lower --batch or --max-tokens, or raise --skip-layers."
            raise ModelFailed("Training ran out of memory.", remedy=remedy) from error
        if not math.isfinite(total):
            remedy = "Start again in another folder, with a lower --learning-rate."
            raise ModelFailed("The loss is no longer a number.", remedy=remedy)
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0)
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()
        self._optimizer.zero_grad()
        self.history.losses.append(total)
        self.history.records += len(examples)
        self.history.seen += [example.digest for example in examples]
        self.history.seconds += time.monotonic() - started

    def save(self) -> None:
        try:
            self._write()
        except (OSError, RuntimeError, SafetensorError) as error:
            raise StorageFailed(
                f"Cannot save the run in {self._folder}: {error}.",
                remedy="Check that the folder is writable with room, and run the command again.",
            ) from error

    def _write(self) -> None:
        adapter = peft.get_peft_model_state_dict(self._model, save_embedding_layers=False)
        checkpoint = {
            "version": CHECKPOINT_VERSION,
            "shape": self._shape,
            "history": asdict(self.history),
            "adapter": adapter,
            "optimizer": self._optimizer.state_dict(),
        }
        with drafted(self._folder / CHECKPOINT) as draft:
            torch.save(checkpoint, draft)
        with drafted(self._folder / "adapter_model.safetensors") as draft:
            save_file({name: weight.half().cpu() for name, weight in adapter.items()}, draft)
        settings = {
            "adapter_config.json": self._model.peft_config["default"].to_dict(),
            "leadline.json": {"version": 1, "compact": self._compact},
        }
        for name, fields in settings.items():
            with drafted(self._folder / name) as draft:
                draft.write_text(json.dumps(fields, indent=2, default=sorted) + "\n")


def _load(recipe: Recipe) -> tuple[Any, Any]:
    """Return the base's tokenizer, and the base with a fresh adapter on the best device."""
    torch.manual_seed(recipe.seed)
    if recipe.threads:
        torch.set_num_threads(recipe.threads)
    device = torch.accelerator.current_accelerator(check_available=True)
    if recipe.int8 and (device or not int8.is_supported()):
        raise BadInput("--int8 is for training on an x86 CPU.", remedy="Leave it out.")
    on_gpu = torch.cuda.is_available() and torch.cuda.is_bf16_supported()
    on_cpu = not (device or recipe.int8) and torch.cpu.get_capabilities().get("avx512_bf16")
    register_packed_attention()
    transformers.logging.disable_progress_bar()
    # The adapter records this name, and is used from other folders.
    folder = Path(recipe.base).expanduser()
    place = str(folder.resolve()) if folder.is_dir() else recipe.base
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(place)
        base = transformers.AutoModelForCausalLM.from_pretrained(
            place,
            dtype=torch.bfloat16 if on_gpu or on_cpu else torch.float32,
            attn_implementation=PACKED_ATTENTION,
        )
    except (OSError, ValueError) as error:
        raise ModelFailed(
            f"Cannot load {recipe.base}: {str(error).splitlines()[0]}",
            remedy="Name a Hugging Face causal language model, or its folder, with --base.",
        ) from error
    if not tokenizer.chat_template:
        raise BadInput(f"{recipe.base} has no chat template.", remedy="Use its instruct version.")
    layers = base.config.get_text_config().num_hidden_layers
    if recipe.skip_layers >= layers:
        raise BadInput(f"{recipe.base} has only {layers} layers.", remedy="Lower --skip-layers.")
    config = peft.LoraConfig(
        task_type="CAUSAL_LM",
        r=recipe.rank,
        lora_alpha=2 * recipe.rank,
        target_modules=_projections(base),
        layers_to_transform=list(range(recipe.skip_layers, layers)),
    )
    return tokenizer, peft.get_peft_model(base.to(device or "cpu"), config).train()


def _projections(base: Any) -> list[str]:
    return sorted(
        {
            name.rpartition(".")[2]
            for name, layer in base.named_modules()
            if isinstance(layer, torch.nn.Linear) and layer is not base.get_output_embeddings()
        }
    )
