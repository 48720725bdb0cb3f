"""The settings of a training run."""

from dataclasses import dataclass

DEFAULT_BASE = "HuggingFaceTB/SmolLM2-360M-Instruct"
WARM_UP = 0.02


@dataclass(frozen=True, slots=True)
class Recipe:
    base: str = DEFAULT_BASE
    start: str = ""
    """The adapter whose weights a new run begins with: a folder, or `tiny`."""
    epochs: int = 1
    minutes: float | None = None
    """A time budget over all sittings. The learning rate reaches zero when it is spent."""
    rank: int = 16
    learning_rate: float = 8e-4
    batch: int = 8
    """Records to a step."""
    skip_layers: int = 0
    """How many of the lowest layers get no adapter, and so need no backward pass."""
    max_tokens: int = 4096
    int8: bool = False
    threads: int | None = None
    seed: int = 0

    def rate_at(self, done: float) -> float:
        """Warm up, then fall in a straight line. `done` is the share of the run behind us."""
        return self.learning_rate * max(0.0, min(0.1 + done / WARM_UP, 1.0, (1 - done) / 0.8))
