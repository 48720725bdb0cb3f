"""What every command shares: groups of options, and one clear message for any failure."""

import dataclasses
import functools
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

import typer

from leadline.core.errors import Cancelled, LeadlineError

_INTERRUPTED = 130


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass parameter into its options, and turn failures into exit statuses."""
    own = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation for each in own if dataclasses.is_dataclass(each.annotation)
    }
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for each in own
        for parameter in (_options(each.annotation) if each.name in groups else [each])
    ]

    @functools.wraps(function)
    def run(**given: Any) -> None:
        try:
            for name, group in groups.items():
                given[name] = group(**{each.name: given.pop(each.name) for each in _options(group)})
            function(**given)
        except (typer.Exit, typer.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            _fail(str(Cancelled()), _INTERRUPTED)
        except LeadlineError as error:
            _fail(str(error), error.exit_status)
        except Exception as error:
            if os.environ.get("LEADLINE_DEBUG"):
                raise
            _fail(str(unexpected(error)), 1)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def unexpected(error: Exception) -> LeadlineError:
    if isinstance(error, OSError):
        return LeadlineError(f"{error}.", remedy="Check the path, its permissions and the disk.")
    return LeadlineError(
        f"Leadline hit a fault of its own ({type(error).__name__}: {error}).",
        remedy="Run again with LEADLINE_DEBUG=1, and report the traceback.",
    )


def _options(group: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(group).parameters.values())


def _fail(message: str, status: int) -> None:
    from leadline.cli.terminal import printable

    print(printable(message), file=sys.stderr)
    raise typer.Exit(status)
