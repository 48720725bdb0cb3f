"""The options that open an analyst. A flag beats the environment, which beats leadline.toml."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from leadline.core.errors import BadInput

if TYPE_CHECKING:
    from leadline.analyst import Analyst
    from leadline.gateway.runtime import Runtime

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
MemoryFile = Annotated[
    Path | None,
    Option(metavar="FILE", envvar="LEADLINE_MEMORY", help="The glossary and verified queries."),
]


@dataclass(frozen=True)
class DataOptions:
    source: Annotated[
        list[str] | None,
        Option(
            "--source", "-s", metavar="SOURCE", help="demo, a file, a folder or a URL. Repeatable."
        ),
    ] = None
    policy: Annotated[
        Path | None, Option(metavar="FILE", envvar="LEADLINE_POLICY", help="A policy file.")
    ] = None
    role: Annotated[
        str | None, Option(metavar="NAME", envvar="LEADLINE_ROLE", help="A role of that policy.")
    ] = None
    read: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="How to read files, such as dates=dmy. Repeatable."),
    ] = None
    dbt: Annotated[
        list[Path] | None,
        Option(metavar="FOLDER", help="A dbt project, or YAML that defines metrics."),
    ] = None


@dataclass(frozen=True)
class ModelOptions:
    model: Annotated[
        str | None,
        Option(
            metavar="SPEC",
            envvar="LEADLINE_MODEL",
            help="local (the default), tiny, local:REPO_OR_PATH, ollama:NAME, openai:NAME or "
            "anthropic:NAME.",
        ),
    ] = None
    coder: Annotated[
        str | None,
        Option(metavar="SPEC", envvar="LEADLINE_CODER", help="Another model to write the code."),
    ] = None
    deadline: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            envvar="LEADLINE_DEADLINE",
            min=0.001,
            help="How long a question may take: 150 in this process, else 600.",
        ),
    ] = None
    model_timeout: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            envvar="LEADLINE_MODEL_TIMEOUT",
            min=0.001,
            help="How long to wait for one reply.",
        ),
    ] = None
    context_tokens: Annotated[
        int | None,
        Option(
            metavar="N", envvar="LEADLINE_CONTEXT_TOKENS", min=256, help="The model's context size."
        ),
    ] = None
    temperature: Annotated[
        float | None,
        Option(
            metavar="T",
            envvar="LEADLINE_TEMPERATURE",
            min=0,
            help="One temperature for every call, in place of Leadline's choice.",
        ),
    ] = None
    memory: MemoryFile = None


def analyst_arguments(
    data: DataOptions, models: ModelOptions | None = None, settings: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Merge flags, environment and settings into the arguments of `Analyst`."""
    from leadline.cli.settings import load_settings

    settings, models = load_settings() if settings is None else settings, models or ModelOptions()
    return {
        **_data_arguments(data, settings),
        "model": models.model or settings.get("model", "local"),
        "coder": models.coder or settings.get("coder"),
        "memory": models.memory or settings.get("memory"),
        "deadline_s": models.deadline or settings.get("deadline"),
        "model_timeout_s": models.model_timeout or settings.get("model_timeout"),
        "context_tokens": models.context_tokens or settings.get("context_tokens"),
        "temperature": settings.get("temperature")
        if models.temperature is None
        else models.temperature,
    }


def open_analyst(data: DataOptions, models: ModelOptions | None = None) -> "Analyst":
    from leadline.analyst import Analyst

    return Analyst(**analyst_arguments(data, models))


def open_runtime(data: DataOptions) -> "Runtime":
    """Open the sources alone, which imports no engine or parser."""
    from leadline.cli.settings import load_settings
    from leadline.gateway.runtime import Runtime, Settings

    arguments = _data_arguments(data, load_settings())
    return Runtime.open(arguments.pop("sources"), Settings(**arguments))


def _data_arguments(data: DataOptions, settings: dict[str, Any]) -> dict[str, Any]:
    from leadline.cli.terminal import TerminalProgress

    return {
        "sources": data.source or _sources_from_environment() or settings.get("sources", []),
        "policy": data.policy or settings.get("policy"),
        "role": data.role or settings.get("role"),
        "dbt": data.dbt or settings.get("dbt", []),
        "read_options": {**settings.get("read", {}), **dict(map(read_pair, data.read or []))},
        "progress": TerminalProgress(),
    }


def _sources_from_environment() -> list[str]:
    named = os.environ.get("LEADLINE_SOURCES", "")
    try:
        return [named] if os.path.exists(named) else shlex.split(named)  # noqa: PTH110
    except ValueError as error:
        raise BadInput(
            f"LEADLINE_SOURCES cannot be read: {error}.",
            remedy="Separate sources with spaces, and quote any that holds one.",
        ) from error


def read_pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise BadInput(f"--read {text} has no value.", remedy="Write KEY=VALUE, as in dates=dmy.")
    return key.strip(), value
