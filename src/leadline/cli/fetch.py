"""The fetch command."""

from typing import Annotated

from typer import Argument

from leadline.cli.command import command


@command
def fetch(
    spec: Annotated[
        str | None,
        Argument(
            envvar="LEADLINE_MODEL",
            help="local, tiny or local:REPO_OR_PATH. By default, the model that `ask` would use.",
        ),
    ] = None,
) -> None:
    """Download and prepare a model ahead of time, so that no question waits for it."""
    from leadline.cli.settings import load_settings
    from leadline.cli.terminal import TerminalProgress, say
    from leadline.models import fetch_model

    spec = spec or load_settings().get("model", "local")
    path = fetch_model(spec, TerminalProgress())
    say(f"{spec} is ready, in {path}." if path else f"{spec} is hosted: there is nothing to fetch.")
