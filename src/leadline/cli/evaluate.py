"""eval."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from leadline.cli.command import command
from leadline.cli.options import AsJson, DataOptions, ModelOptions, analyst_arguments
from leadline.cli.present import explained
from leadline.core.errors import BadInput

_HOSTED_WORKERS = 4

Benchmark = StrEnum(
    "Benchmark", "spider bird wtq tatqa crt scitab mmqa spider2 kramabench acme defog catalog"
)
Strategy = StrEnum("Strategy", "auto direct explore")
Mechanism = StrEnum("Mechanism", "selector decomposer refiner vote mend facts checks")


@dataclass(frozen=True)
class ExamOptions:
    limit: Annotated[
        int | None, Option(metavar="N", min=1, help="Ask a seeded sample of N questions.")
    ] = None
    seed: Annotated[int, Option(metavar="N", help="The sample's seed.")] = 0
    skip: Annotated[
        int, Option(metavar="N", min=0, help="Pass over the sample's first N questions.")
    ] = 0
    questions: Annotated[
        Path | None, Option(metavar="FILE", help="Other questions on the same data.")
    ] = None
    ves: Annotated[
        int, Option(metavar="ROUNDS", min=0, help="bird: also time right queries, for VES.")
    ] = 0


@dataclass(frozen=True)
class MethodOptions:
    strategy: Annotated[
        Strategy | None, Option(help="By default direct for spider and bird, else auto.")
    ] = None
    samples: Annotated[
        int | None, Option(metavar="N", min=1, max=32, help="Vote among N candidates.")
    ] = None
    without: Annotated[
        list[Mechanism] | None, Option(help="Switch a mechanism off. Repeatable.")
    ] = None
    plain: Annotated[bool, Option("--plain", help="The baseline: one bare prompt.")] = False
    max_cells: Annotated[
        int | None, Option(metavar="N", min=0, help="How many cells a question may disclose.")
    ] = None
    within: Annotated[
        Path | None,
        Option(metavar="EXPORT", help="Hide the databases among a catalog export's tables."),
    ] = None


@dataclass(frozen=True)
class RunOptions:
    workers: Annotated[
        int | None,
        Option(metavar="N", min=1, max=64, help="Questions at once: 4 if hosted, else 1."),
    ] = None
    records: Annotated[
        Path | None, Option(metavar="FILE", help="Write each answer here, or resume from here.")
    ] = None


@command
def evaluate(
    benchmark: Annotated[Benchmark, Argument(help="The benchmark.")],
    folder: Annotated[Path, Argument(help="Its folder, as downloaded.")],
    exam: ExamOptions,
    models: ModelOptions,
    method: MethodOptions,
    run: RunOptions,
    k: Annotated[int, Option("-k", min=1, metavar="N", help="catalog: tables to find.")] = 7,
    embeddings: Annotated[bool, Option(help="catalog: search with embeddings too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Measure accuracy and cost on a public benchmark."""
    from leadline.cli.terminal import print_json, say

    try:
        if benchmark == "catalog":
            given = {**asdict(exam), **asdict(method), **asdict(run), "limit": None}
            for name in filter(given.get, given):
                flag = f"--{name.replace('_', '-')}"
                say(f"{flag} changes nothing: catalog only searches.", "yellow", stderr=True)
            figures = _search(folder, exam.limit, k, embeddings)
        else:
            figures = _ask(benchmark, folder, exam, models, method, run)
    except (Exception, KeyboardInterrupt) as raised:
        if as_json:
            print_json({"total": 0, "correct": 0, "error": str(explained(raised))})
        raise
    if as_json:
        print_json(figures)
    else:
        say("\n".join(_search_lines(figures) if benchmark == "catalog" else _lines(figures)))


def _search(folder: Path, limit: int | None, k: int, embeddings: bool) -> dict[str, Any]:
    from leadline.cli.terminal import TerminalProgress
    from leadline.core.folders import default_home
    from leadline.evals.catalog import evaluate_catalog

    return evaluate_catalog(
        folder,
        limit=limit,
        k=k,
        embeddings=embeddings,
        home=default_home(),
        progress=TerminalProgress(),
    )


def _ask(
    benchmark: str,
    folder: Path,
    chosen: ExamOptions,
    models: ModelOptions,
    options: MethodOptions,
    run: RunOptions,
) -> dict[str, Any]:
    from leadline.evals.exam import Exam, Method
    from leadline.evals.run import evaluate
    from leadline.evals.suites import SUITES, bird
    from leadline.models.lineup import Models

    if chosen.ves and benchmark != "bird":
        raise BadInput(f"{benchmark} has no VES.", remedy="Drop --ves.")
    if options.plain and options.strategy:
        raise BadInput("--plain is a strategy of its own.", remedy="Drop it or --strategy.")
    suite = bird.timed(chosen.ves) if chosen.ves else SUITES[benchmark]
    exam = Exam.load(
        suite, folder, chosen.questions, limit=chosen.limit, seed=chosen.seed, skip=chosen.skip
    )
    method = Method(
        "plain" if options.plain else options.strategy and options.strategy.value,
        options.samples,
        tuple(mechanism.value for mechanism in options.without or ()),
        options.max_cells,
        options.within,
        models.memory,
    )
    given = analyst_arguments(DataOptions(), models)
    hosted = given["model"].startswith(("openai:", "anthropic:"))
    loader = Models(
        given["model"],
        given["coder"],
        timeout_s=given["model_timeout_s"],
        context_tokens=given["context_tokens"],
        temperature=given["temperature"],
        progress=given["progress"],
    )
    with closing(loader):
        model, coder = loader.get()
        return evaluate(
            exam,
            model,
            method,
            coder=coder,
            deadline_s=given["deadline_s"],
            workers=run.workers or (_HOSTED_WORKERS if hosted else 1),
            records=run.records,
            progress=given["progress"],
        )


def _lines(figures: dict[str, Any]) -> Iterator[str]:
    settings, (low, high) = figures["settings"], figures["interval"]
    yield f"{settings['benchmark']} with {settings['model']}: {_share(figures)}"
    if figures["statuses"].get("needs_clarification"):
        yield "That is the accuracy of the best guess, whether it was stated or not."
    yield f"95% interval: {low:.1%} to {high:.1%}"
    yield from (f"{name}: {value:.1%}" for name, value in figures["metrics"].items())
    yield from (f"  {name}: {_share(tally)}" for name, tally in figures["by_group"].items())
    yield ", ".join(f"{count:,} {status}" for status, count in figures["statuses"].items())
    if figures["model_failures"]:
        yield f"The model failed on {figures['model_failures']:,}; resume to ask them again."
    if figures["precision"] is not None:
        stated, right = figures["coverage"], figures["precision"]
        yield f"Stated (coverage): {stated:.1%}; right when stated (precision): {right:.1%}"
    yield from (f"  {votes} agree: {_share(t)}" for votes, t in figures["by_agreement"].items())
    if (selector := figures["selector"])["questions"]:
        yield f"Selector recall: {selector['recall']:.1%} on {selector['questions']:,} questions"
    for name, cost in figures["cost"].items():
        label = name.replace("_", " ").capitalize()
        yield f"{label} a question: mean {cost['mean']:,.1f}, median {cost['median']:,.1f}"
    yield f"Records: {figures['records']}"


def _share(tally: dict[str, Any]) -> str:
    return f"{tally['correct']:,} of {tally['total']:,} right ({tally['accuracy']:.1%})"


def _search_lines(figures: dict[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in figures.items():
        if isinstance(value, dict):
            yield f"{indent}{name}"
            yield from _search_lines(value, f"{indent}  ")
        else:
            yield f"{indent}{name}: {round(value, 3) if isinstance(value, float) else value}"
