"""What to expect of a model that the person runs, from its size and its measured pace."""

from collections.abc import Callable
from dataclasses import replace

from leadline.core.measures import keep, kept
from leadline.core.model import Pace, Profile

Speeds = tuple[float, float]
"""Tokens read, and written, in a second."""

_CLEARLY_FASTER = 1.5
_PACE_LIFE_S = 24 * 3600
_SLOW_SCHEMA_CHARACTERS = 6_000
_SMALL_BELOW_PARAMETERS = 1_400_000_000
_SMALL_MODEL_SAMPLES = 5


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


def measured(
    profile: Profile, weights: str, machine: object, timed: Callable[[], Speeds | None]
) -> Profile:
    """Fit a general model's profile to the speeds that `timed` finds, or lately found."""
    if profile.compact:
        return profile
    profile = replace(profile, weights=weights)
    speeds = kept(("pace", weights, machine), timed, _PACE_LIFE_S)
    return _paced(profile, Pace(*speeds)) if speeds else profile


def quickened(profile: Profile, machine: object, speeds: Speeds) -> Profile:
    """Correct a pace that was timed while the machine was busy."""
    if not profile.pace or speeds[0] < _CLEARLY_FASTER * profile.pace.reads:
        return profile
    keep(("pace", profile.weights, machine), speeds)
    return _paced(profile, Pace(*speeds))


def _paced(profile: Profile, pace: Pace) -> Profile:
    characters = _SLOW_SCHEMA_CHARACTERS if pace.is_slow else Profile().schema_characters
    return replace(profile, pace=pace, narrates=not pace.is_slow, schema_characters=characters)
