"""What a person may set for any model."""

import math
from dataclasses import dataclass

from leadline.core.errors import BadInput


@dataclass(frozen=True, slots=True)
class ModelSettings:
    """Each is None where the model's own default holds."""

    timeout_s: float | None = None
    context_tokens: int | None = None
    temperature: float | None = None

    def __post_init__(self) -> None:
        if self.timeout_s is not None and not self.timeout_s > 0:
            raise BadInput("The model's timeout must be above 0.", remedy="Give it in seconds.")
        if self.context_tokens is not None and self.context_tokens <= 0:
            raise BadInput("The model's context size must be above 0.", remedy="Give it in tokens.")
        if self.temperature is not None and not 0 <= self.temperature < math.inf:
            raise BadInput(
                "The temperature must be a number from 0 up.", remedy="Most models take 0 to 2."
            )
