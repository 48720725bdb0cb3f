from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True, slots=True)
class Period:
    phrase: str
    start: date
    end: date


def periods(question: str, today: date) -> list[Period]:
    return []
