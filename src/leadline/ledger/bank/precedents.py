"""Finds what the ledger did before with a line like one on a statement."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from leadline.core.matching import words
from leadline.ledger.bank.statement import Line
from leadline.ledger.books import Habit

_LEAST_LIKENESS = 0.5


class Precedents:
    def __init__(self, habits: Sequence[Habit], lines: Iterable[Line]) -> None:
        self._payees: defaultdict[str, list[Habit]] = defaultdict(list)
        self._by_word: defaultdict[str, list[Habit]] = defaultdict(list)
        self._of_payee = cache(self._find_payee)
        self._words = {habit: _words(f"{habit.payee} {habit.narration}") for habit in habits}
        for habit, said in self._words.items():
            self._payees[" ".join(words(habit.payee))].append(habit)
            for word in said:
                self._by_word[word].append(habit)
        texts = {*self._words.values(), *(_words(line.text) for line in lines)}
        counts = Counter(word for text in texts for word in text)
        # A word on every line, such as "purchase", says next to nothing.
        self._weights = {word: math.log((len(texts) + 1) / n) for word, n in counts.items()}

    def payee(self, line: Line) -> str:
        """Name the ledger's payee whose whole name is in the line; of several, the longest."""
        return next((habit.payee for habit in self._of_payee(line)), "")

    def of(self, line: Line) -> list[Habit]:
        """List the likest habits: among those with its payee, or else among all."""
        said = _words(line.text)
        of_payee = self._of_payee(line)
        rarest = sorted(said & self._by_word.keys(), key=lambda word: len(self._by_word[word]))
        habits = of_payee or list(dict.fromkeys(h for w in rarest[:3] for h in self._by_word[w]))
        likeness = [self._likeness(said, self._words[habit]) for habit in habits]
        best = max(likeness, default=0)
        if best < _LEAST_LIKENESS:
            return of_payee
        return [habit for habit, each in zip(habits, likeness, strict=True) if each == best]

    def _find_payee(self, line: Line) -> list[Habit]:
        for text in (line.payee, line.description):
            said = words(text)
            for size in range(min(len(said), 8), 0, -1):
                for start in range(len(said) - size + 1):
                    if habits := self._payees.get(" ".join(said[start : start + size])):
                        return habits
        return []

    def _likeness(self, one: frozenset[str], other: frozenset[str]) -> float:
        shared, either = (
            math.fsum(map(self._weights.__getitem__, s)) for s in (one & other, one | other)
        )
        return shared / either if either else 0


def _words(text: str) -> frozenset[str]:
    """Leave out dates and references, which differ each time."""
    return frozenset(word for word in words(text) if word.isalpha())
