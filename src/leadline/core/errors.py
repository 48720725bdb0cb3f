"""Every expected failure states a problem and a remedy, for a person and for the repair loop."""

from collections.abc import Iterator
from contextlib import contextmanager


class LeadlineError(Exception):
    """The base of all failures that Leadline expects."""

    exit_status = 1

    def __init__(self, problem: str, *, remedy: str = "") -> None:
        super().__init__(f"{problem} {remedy}".strip())
        self.problem = problem
        self.remedy = remedy


class BadInput(LeadlineError):
    """A flag, setting, file or source cannot be used as given."""

    exit_status = 2


class NewerFormat(BadInput):
    """A file's format version is one that this release does not know."""

    def __init__(self, file: object) -> None:
        super().__init__(f"{file} is for a newer Leadline.", remedy="Upgrade Leadline.")


class Refused(LeadlineError):
    """The guard or the policy forbids a statement. `rule` is a short slug, as in `read-only`."""

    exit_status = 3

    def __init__(self, problem: str, *, rule: str, remedy: str = "") -> None:
        super().__init__(problem, remedy=remedy)
        self.rule = rule


class InvalidQuery(Refused):
    """The guard cannot parse or resolve a statement: a mistake, not a forbidden act."""


class QueryFailed(LeadlineError):
    """The engine or the sandbox rejected the work. Its `problem` may echo stored values."""


class QueryTimedOut(LeadlineError):
    """The work ran past its deadline and was stopped."""


class SourceUnavailable(LeadlineError):
    """The engine cannot be reached. The query is not at fault and is never sent for repair."""


class StorageFailed(LeadlineError):
    """A result or a trail could not be written or read."""


class ModelFailed(LeadlineError):
    """The model cannot be loaded or reached, or it rejected the request."""


class ModelNotReady(ModelFailed):
    """The model is still being fetched in the background."""


class Cancelled(LeadlineError):
    """The person stopped the work."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wrap the import of an optional dependency, so that its absence names the install command."""
    try:
        yield
    except ImportError as error:
        raise BadInput(
            f"{feature} needs the `{extra}` extra ({error.name} is not installed).",
            remedy=f'Run pip install ".[{extra}]" in Leadline\'s folder.',
        ) from error
