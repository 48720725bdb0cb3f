"""From a spec to a model. A backend is imported only once it is named."""

from difflib import get_close_matches
from pathlib import Path

from leadline.core.errors import BadInput
from leadline.core.model import Model
from leadline.core.progress import SILENT, Progress
from leadline.models.settings import ModelSettings

_BUILT_IN = ("local", "tiny")
_PROVIDERS = ("local", "ollama", "anthropic", "openai")
_FORMS = "local, tiny, local:REPO_OR_PATH, ollama:NAME, anthropic:NAME or openai:NAME"


def check_spec(spec: str) -> None:
    """Raise BadInput if `spec` is malformed. Nothing is loaded or contacted."""
    provider, _, name = spec.partition(":")
    if spec in _BUILT_IN or (provider in _PROVIDERS and name.strip()):
        return
    if provider in _PROVIDERS:
        raise BadInput(f"The model {spec!r} lacks a name.", remedy=f"Write {provider}:NAME.")
    nearest = get_close_matches(provider.lower(), (*_BUILT_IN, *_PROVIDERS), n=1)
    guess = f"Did you mean {nearest[0]}? " if nearest else ""
    raise BadInput(f"{spec!r} does not name a model.", remedy=f"{guess}Use {_FORMS}.")


def fetch_model(spec: str, progress: Progress = SILENT) -> Path | None:
    """Download and convert a model without loading it. Return its file, or None if it is hosted."""
    check_spec(spec)
    provider, _, name = spec.partition(":")
    if provider == "ollama":
        raise BadInput("Ollama fetches its own models.", remedy=f"Run `ollama pull {name}`.")
    if provider not in _BUILT_IN:
        return None
    from leadline.models.local import fetch_local

    return fetch_local(spec, progress)


def open_model(
    spec: str,
    *,
    timeout_s: float | None = None,
    context_tokens: int | None = None,
    temperature: float | None = None,
    progress: Progress = SILENT,
) -> Model:
    """Load or connect to a model. Raises BadInput or ModelFailed.

    `timeout_s` limits each request, `context_tokens` overrides the model's context size, and
    `temperature` that of every call.
    """
    check_spec(spec)
    settings = ModelSettings(timeout_s, context_tokens, temperature)
    provider, _, name = spec.partition(":")
    match provider:
        case "openai":
            from leadline.models.openai import OpenAIModel

            return OpenAIModel(name, settings)
        case "anthropic":
            from leadline.models.anthropic import AnthropicModel

            return AnthropicModel(name, settings)
        case "ollama":
            from leadline.models.ollama import OllamaModel

            return OllamaModel(name, settings)
        case _:
            from leadline.models.local import open_local

            return open_local(spec, settings, progress)
