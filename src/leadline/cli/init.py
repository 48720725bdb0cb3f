"""The init command: try the sources and the model, then add them to leadline.toml."""

import os
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import typer

from leadline.cli.command import command
from leadline.cli.options import DataOptions, ModelOptions, analyst_arguments
from leadline.core.errors import BadInput, LeadlineError

_SOURCES = "demo, a file, a folder, or a URL such as postgresql://reader@host/shop"
_MODELS = """\
  tiny            runs here, for simple questions; downloads 0.7 GB
  local           runs here, and needs 5 GB of memory; downloads 2.5 GB
  ollama:NAME     a model that Ollama serves
  openai:NAME     needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own
  anthropic:NAME  needs ANTHROPIC_API_KEY"""
_SECRET_VARIABLES = {
    "postgres": "PGPASSWORD",
    "mysql": "MYSQL_PWD",
    "mariadb": "MYSQL_PWD",
    "trino": "TRINO_PASSWORD",
    "clickhouse": "CLICKHOUSE_PASSWORD",
    "snowflake": "SNOWFLAKE_PASSWORD or SNOWFLAKE_TOKEN",
    "bigquery": "GOOGLE_APPLICATION_CREDENTIALS",
    "sc://": "SPARK_CONNECT_AUTHENTICATE_TOKEN or DATABRICKS_TOKEN",
}


@command
def init(data: DataOptions, models: ModelOptions) -> None:
    """Try a source and a model, and save them in leadline.toml.

    A terminal asks for whichever is not named. An existing file is only added to, and no
    password or key is written.
    """
    from leadline.cli.settings import FORMAT_VERSION, load_settings, settings_path
    from leadline.cli.settings_editing import with_settings
    from leadline.cli.terminal import say
    from leadline.core.folders import rewritten

    path = settings_path()
    saved = load_settings() if path.exists() else {}
    before = path.read_text("utf-8-sig") if saved else f"version = {FORMAT_VERSION}\n"
    # What cannot be saved is reported before anything is downloaded.
    with_settings(before, path, _wanted(data, models, saved))
    needs_source = not (data.source or saved.get("sources"))
    needs_model = not (models.model or saved.get("model"))
    if needs_source and not _at_terminal():
        raise BadInput("No source is named.", remedy=f"Add -s with {_SOURCES}.")
    if needs_model and not _at_terminal():
        raise BadInput("No model is named.", remedy=f"Add --model with one of:\n{_MODELS}")

    if needs_source:
        say(f"A source is {_SOURCES}.", stderr=True)
        source = _ask("Source", "demo", lambda it: _try_data(replace(data, source=[it]), saved))
        data = replace(data, source=[source])
    else:
        _try_data(data, saved)
    if needs_model:
        say(f"The models:\n{_MODELS}", stderr=True)
        model = _ask("Model", "tiny", lambda it: _try_models(replace(models, model=it), saved))
        models = replace(models, model=model)
    else:
        _try_models(models, saved)

    wanted = _wanted(data, models, saved)
    if with_settings(before, path, wanted) == before:
        say(f"{path.name} needs no change.")
    else:
        rewritten(path, lambda text: with_settings(text or before, path, wanted))
        say(f"{'Added to' if saved else 'Wrote'} {path.name}.")
    for source in filter(_holds_secret, data.source or []):
        say(f"The URL's secret was not saved. {_where_secrets_go(source)}", "yellow", stderr=True)
    say('Next: leadline tables, or leadline ask "QUESTION".', "dim")


def _at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _ask(what: str, default: str, attempt: Callable[[str], None]) -> str:
    """Ask until an answer works."""
    from leadline.cli.terminal import say

    while True:
        # A terminal puts quotes around a file that is dropped on it.
        answer = str(typer.prompt(what, default, err=True)).strip().strip("'\"")
        try:
            attempt(answer)
        except LeadlineError as error:
            say(str(error), "red", stderr=True)
        else:
            return answer


def _wanted(data: DataOptions, models: ModelOptions, saved: dict[str, Any]) -> dict[str, Any]:
    """Return the options as settings. A variable of the environment only fills a gap."""
    from leadline.cli.options import read_pair

    given = {**asdict(data), **asdict(models), "read": dict(map(read_pair, data.read or []))}
    given = {"sources": given.pop("source"), **given}
    return {
        key: value
        for key, value in given.items()
        if value not in (None, [], {})
        and not (key in saved and os.environ.get(f"LEADLINE_{key.upper()}") == str(value))
    }


def _try_data(data: DataOptions, saved: dict[str, Any]) -> None:
    from leadline.analyst import Analyst
    from leadline.cli.terminal import say
    from leadline.core.errors import SourceUnavailable
    from leadline.core.wording import counted
    from leadline.sources.servers import redacted

    # A URL that is given again with its password stands in for the saved one.
    sources = {redacted(it): it for it in (*saved.get("sources", []), *(data.source or []))}
    dbt = [*map(Path, saved.get("dbt", [])), *(data.dbt or [])]
    data = replace(data, source=list(sources.values()), dbt=dbt)
    try:
        with Analyst(**analyst_arguments(data, settings=saved)) as analyst:
            tables = Counter(table.source for table in analyst.tables())
            for name, source in analyst.runtime.sources.items():
                if not (tables[name] or source.documents()):
                    raise BadInput(
                        f"{source.location} has no table that can be read.",
                        remedy="Check the name, the account's privileges and the policy.",
                    )
                say(f"Opened {name}: {counted(tables[name], 'table')}.")
    except SourceUnavailable as error:
        bare = (it for it in sources.values() if "://" in it and not _holds_secret(it))
        remedy = " ".join([error.remedy, *dict.fromkeys(map(_where_secrets_go, bare))])
        raise SourceUnavailable(error.problem, remedy=remedy) from None


def _try_models(models: ModelOptions, saved: dict[str, Any]) -> None:
    """Have each model reply once, to a prompt that holds none of the data."""
    from leadline.cli.terminal import TerminalProgress, say
    from leadline.core.model import Message
    from leadline.models import spec

    class NoStandIn(TerminalProgress):
        def confirm(self, question: str) -> bool:
            return False

    arguments = analyst_arguments(DataOptions(), models, saved)
    for name in filter(None, dict.fromkeys([arguments["model"], arguments["coder"]])):
        model = spec.open_model(name, timeout_s=arguments["model_timeout_s"], progress=NoStandIn())
        with closing(model):
            model.sample([Message("user", "Reply with OK.")], n=1, temperature=0, max_tokens=16)
        say(f"The model {name} replies.")


def _holds_secret(source: str) -> bool:
    from leadline.sources.servers.address import parse

    if "://" not in source or source.startswith(("sqlite:", "duckdb:")):
        return False
    address = parse(source)
    return address != parse(address.location)


def _where_secrets_go(url: str) -> str:
    named = (name for start, name in _SECRET_VARIABLES.items() if url.lower().startswith(start))
    return f"Leadline reads credentials from {next(named, 'the environment of the driver')}."
