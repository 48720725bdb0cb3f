"""What to expect of a model whose size is known."""

from leadline.core.model import Profile

_SMALL_BELOW_PARAMETERS = 1_400_000_000
_SMALL_MODEL_SAMPLES = 3


def profile_for(
    parameters: int | None, context_tokens: int, *, compact: bool | None = None
) -> Profile:
    """Size decides, unless `compact` says which prompt the model was tuned on."""
    small = parameters is not None and parameters < _SMALL_BELOW_PARAMETERS
    compact = small if compact is None else compact
    if small or compact:
        return Profile(
            context_tokens,
            plans=False,
            narrates=False,
            compact=compact,
            samples=_SMALL_MODEL_SAMPLES,
        )
    return Profile(context_tokens)
