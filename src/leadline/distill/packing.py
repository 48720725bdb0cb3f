"""Lays several records behind the opening that they share, so that it is computed once."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import takewhile
from typing import Any

from leadline.distill.records import TrainingRecord


@dataclass(frozen=True, slots=True)
class Example:
    digest: str
    opening: str
    """The first message. Examples with the same one are packed together."""
    prompt: tuple[int, ...]
    reply: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Pack:
    examples: tuple[Example, ...]

    @property
    def shared(self) -> int:
        """How many leading tokens all have in common, leaving each one a token of its own."""
        columns = zip(*(example.prompt[:-1] for example in self.examples), strict=False)
        return len(list(takewhile(lambda tokens: len(set(tokens)) == 1, columns)))


def tokenize(record: TrainingRecord, tokenizer: Any) -> Example:
    """Render a record with the model's own chat template, as it will be in use."""
    *asked, answer = (asdict(message) for message in record.messages)
    render = partial(tokenizer.apply_chat_template, tokenize=False, enable_thinking=False)
    prompt, whole = render(asked, add_generation_prompt=True), render([*asked, answer])
    ending = whole.removeprefix(prompt).rstrip() if whole.startswith(prompt) else ""
    reply = ending or answer["content"] + tokenizer.eos_token
    return Example(
        record.digest,
        asked[0]["content"],
        tuple(tokenizer.encode(prompt, add_special_tokens=False)),
        tuple(tokenizer.encode(reply, add_special_tokens=False)),
    )


def pack(examples: Iterable[Example], size: int, chance: random.Random) -> list[Pack]:
    """Deal examples into shuffled packs of at most `size` that share an opening."""
    groups: dict[str, list[Example]] = {}
    for example in examples:
        groups.setdefault(example.opening, []).append(example)
    packs = [Pack(hand) for group in groups.values() for hand in _deal(group, size, chance)]
    chance.shuffle(packs)
    return packs


def _deal(group: Sequence[Example], size: int, chance: random.Random) -> list[tuple[Example, ...]]:
    shuffled = chance.sample(group, len(group))
    hands = -(-len(group) // size)
    return [tuple(shuffled[start::hands]) for start in range(hands)]
