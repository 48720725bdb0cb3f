"""distill export and distill train."""

import random
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from enum import StrEnum
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from leadline.cli.command import command
from leadline.cli.options import MemoryFile
from leadline.core.errors import BadInput, LeadlineError, needs_extra
from leadline.distill.recipe import Recipe

if TYPE_CHECKING:
    from leadline.distill.records import TrainingRecord

app = Typer(help="Tune a small model on work that is known to be right.", no_args_is_help=True)

Origin = StrEnum("Origin", "trails spider bird everyday simple")
_EVERYDAY_RECORDS = 1_100
_SIMPLE_RECORDS = 3_000
_USUAL = Recipe()


@dataclass(frozen=True)
class QuestionOptions:
    questions: Annotated[
        Path | None,
        Option(metavar="FILE", help="Questions with gold SQL. By default, the training split."),
    ] = None
    teacher: Annotated[
        str | None, Option(metavar="SPEC", help="Learn from this model's right answers.")
    ] = None
    distinct: Annotated[
        bool, Option("--distinct", help="Keep one question for each gold query.")
    ] = False
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Take N questions.")] = None
    seed: Annotated[int, Option(metavar="N", help="The seed that chooses them.")] = 0


@app.command()
@command
def export(
    origin: Annotated[
        Origin, Argument(help="Verified trails, a benchmark, or generated examples.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The JSONL file to write.")],
    chosen: QuestionOptions,
    folder: Annotated[Path | None, Argument(help="The benchmark's folder.")] = None,
    compact: Annotated[
        bool, Option("--compact", help="Use the compact prompt, for a small model.")
    ] = False,
    memory: MemoryFile = None,
) -> None:
    """Write training records. Only those whose SQL gives the right result are kept."""
    from leadline.cli.terminal import say
    from leadline.distill.records import write_records

    if origin in ("spider", "bird", "simple"):
        records = _benchmark(origin, folder, chosen, compact)
    elif folder or chosen.questions or chosen.teacher:
        raise BadInput(f"{origin} takes no folder, questions or teacher.", remedy="Leave them out.")
    elif origin == "trails":
        records = _trails(memory, chosen, compact)
    else:
        from leadline.distill.everyday import everyday_records

        records = everyday_records(chosen.limit or _EVERYDAY_RECORDS, chosen.seed)
    if (first := next(records, None)) is None:
        raise LeadlineError(
            "Nothing gave the right result, so nothing was written.",
            remedy="Check that the sources open, and that the SQL runs with `leadline sql`.",
        )
    counts = write_records(chain([first], records), out)
    say(f"Wrote {', '.join(f'{n:,} {task}' for task, n in counts.items())} records to {out}.")


def _trails(
    memory: Path | None, chosen: QuestionOptions, compact: bool
) -> Iterator["TrainingRecord"]:
    from leadline.cli.settings import load_settings
    from leadline.cli.terminal import TerminalProgress
    from leadline.core.folders import default_home
    from leadline.distill.export import from_trails
    from leadline.knowledge.memory import Memory

    home, settings = default_home(), load_settings()
    saved = Memory(memory or settings.get("memory"), home=home, role=settings.get("role"))
    if not (ids := saved.verified_trails()):
        raise BadInput(
            f"{saved.path} holds no verified trail.",
            remedy="After a good answer, run `leadline verify`.",
        )
    if chosen.limit and chosen.limit < len(ids):
        ids = random.Random(chosen.seed).sample(ids, chosen.limit)
    return from_trails(ids, compact=compact, home=home, progress=TerminalProgress())


def _benchmark(
    name: str, folder: Path | None, chosen: QuestionOptions, compact: bool
) -> Iterator["TrainingRecord"]:
    from leadline.cli.terminal import TerminalProgress
    from leadline.core.folders import default_home, private_folder
    from leadline.distill.export import from_gold, from_teacher, one_wording_each
    from leadline.distill.simple import simple_records
    from leadline.evals.questions import draw
    from leadline.evals.suites import SUITES
    from leadline.models import open_model

    if folder is None:
        raise BadInput("The benchmark's folder is not named.", remedy=f"Put it after `{name}`.")
    suite, progress = SUITES["bird" if name == "bird" else "spider"], TerminalProgress()
    training_split = folder / ("train.json" if name == "bird" else "train_spider.json")
    questions = draw(suite.load(folder, chosen.questions or training_split), seed=chosen.seed)
    home = private_folder(default_home() / "evals")
    if name == "simple":
        databases = sorted({question.database for question in questions})
        total = chosen.limit or _SIMPLE_RECORDS
        yield from simple_records(databases, total, home=home, seed=chosen.seed)
        return
    questions = (one_wording_each(questions) if chosen.distinct else questions)[: chosen.limit]
    if chosen.teacher is None:
        yield from from_gold(questions, compact=compact, home=home, progress=progress)
        return
    with closing(open_model(chosen.teacher, progress=progress)) as teacher:
        yield from from_teacher(
            suite, questions, teacher, compact=compact, home=home, progress=progress
        )


@dataclass(frozen=True)
class RecipeOptions:
    base: Annotated[
        str, Option(metavar="REPO_OR_PATH", help="A Hugging Face causal language model.")
    ] = _USUAL.base
    start: Annotated[
        str, Option(metavar="ADAPTER", help="Begin with this adapter: a folder, or tiny.")
    ] = ""
    epochs: Annotated[int, Option(metavar="N", min=1, help="Passes over the records.")] = 1
    minutes: Annotated[
        float | None, Option(metavar="N", min=0.01, help="A time budget, over all sittings.")
    ] = None
    rank: Annotated[int, Option(metavar="N", min=1, max=256, help="The LoRA rank.")] = _USUAL.rank
    learning_rate: Annotated[float, Option(metavar="RATE", min=0, max=1, help="At its peak.")] = (
        _USUAL.learning_rate
    )
    batch: Annotated[int, Option(metavar="N", min=1, help="Records to a step.")] = _USUAL.batch
    skip_layers: Annotated[
        int, Option(metavar="N", min=0, help="Leave the lowest N layers alone, for speed.")
    ] = 0
    max_tokens: Annotated[int, Option(metavar="N", min=1, help="Leave out longer records.")] = (
        _USUAL.max_tokens
    )
    int8: Annotated[bool, Option("--int8", help="Faster on an x86 CPU.")] = False
    threads: Annotated[int | None, Option(metavar="N", min=1, help="CPU threads.")] = None
    seed: Annotated[int, Option(metavar="N", help="The seed of the weights and the order.")] = 0


@app.command()
@command
def train(
    files: Annotated[list[Path], Argument(help="JSONL files of records.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="Write the adapter here, or resume.")],
    recipe: RecipeOptions,
) -> None:
    """Train a LoRA adapter, which --model local:FOLDER then loads."""
    from leadline.cli.terminal import TerminalProgress, say
    from leadline.distill.records import read_records

    records = read_records(files)
    with needs_extra("train", "Training"):
        from leadline.distill import training
    history = training.train(records, out, Recipe(**asdict(recipe)), TerminalProgress())
    tenth = max(1, len(history.losses) // 10)
    say(
        f"Trained on {history.records:,} records in {history.seconds / 60:.1f} minutes. The loss "
        f"went from {fmean(history.losses[:tenth]):.3f} to {fmean(history.losses[-tenth:]):.3f}."
    )
    say(f"Use it with --model local:{out}")
