"""The parts of a question about one table: its filters, its figure and its grouping."""

import random

from leadline.distill.everyday.phrases import Part, literal, period, time_unit
from leadline.distill.simple.subjects import Attribute, Subject

FUNCTIONS = {
    "sum": "[total|total|total|total|sum of|sum of the|combined|summed|[overall|grand] total]",
    "avg": "[average|average|average|average|avg|avg|mean|mean|typical]",
    "max": "[maximum|max|highest|largest|greatest|biggest]",
    "min": "[minimum|min|lowest|smallest]",
}
_BOUNDS = (
    *[("[over|over|above|above|[more|greater|higher|larger|bigger] than|exceeding|>] {}", ">")] * 5,
    *[("[under|below|less than|[less|lower|smaller|fewer] than|<] {}", "<")] * 4,
    ("[at least {0}|at least {0}|{0} [or|and] [more|higher|above|over|up|greater]|>= {0}]", ">="),
    ("[[no|not] [less|lower|fewer] than|not [below|under]|greater than or equal to] {}", ">="),
    (
        "[at most {0}|at most {0}|up to {0}|{0} [or|and] [less|lower|below|under|fewer]|<= {0}]",
        "<=",
    ),
    ("[[no|not] [more|higher|greater] than|not [above|over]|less than or equal to] {}", "<="),
    ("[exactly |equal to |||]{}", "="),
)
_COUNTS = ((2, "two"), (3, "three"), (3, "three"), (4, "four"), (5, "five"), (5, "five"))


class Parts:
    """Draws parts, each on a column not used yet. One that the table lacks raises IndexError."""

    def __init__(self, subject: Subject, chance: random.Random) -> None:
        self.subject, self.chance = subject, chance
        self._used: set[str] = set()

    def odds(self, share: float) -> bool:
        return self.chance.random() < share

    def pick(self, among: list[Attribute]) -> Attribute:
        chosen = self.chance.choice([each for each in among if each.name not in self._used])
        self._used.add(chosen.name)
        return chosen

    def value(self, attribute: Attribute) -> Part:
        text = self.chance.choice(attribute.values)
        lower = text.lower() if len(text) > 3 else text
        return Part(f"[{text}|{text}|{text}|{text}|{lower}|'{text}'|\"{text}\"]", literal(text))

    def number(self, attribute: Attribute) -> Part:
        number = self.chance.choice(attribute.values)
        is_year = isinstance(number, int) and 1800 < number < 2100
        if not is_year and self.odds(0.15):
            # Long numbers and decimals are the ones that get miscopied.
            number = self.chance.randrange(10 ** self.chance.randint(3, 8)) / self.chance.choice(
                [1, 1, 10, 100]
            )
        number = (
            number
            if is_year or self.odds(0.5)
            else float(f"{number:.{self.chance.randint(1, 3)}g}")
        )
        number = int(number) if number == int(number) else round(number, 2)
        return Part(str(number) if is_year else f"[{number}|{number}|{number:,}]", str(number))

    def bound(self, attribute: Attribute) -> Part:
        first, second = sorted(
            (self.number(attribute) for _ in range(2)), key=lambda part: float(part.sql)
        )
        if first != second and self.odds(0.08):
            words = f"between {first.words} and {second.words}"
            return Part(words, f"between {first.sql} and {second.sql}")
        words, sign = self.chance.choice(_BOUNDS)
        number = self.chance.choice([first, second])
        return Part(words.format(number.words), f"{sign} {number.sql}")

    def count(self) -> Part:
        count, word = self.chance.choice([*_COUNTS, (10, "ten"), (7, "seven"), (20, "20")])
        return Part(f"[{count}|{count}|{count}|{word}]", str(count))

    def test(self) -> tuple[Attribute, Part]:
        """Draw a condition, worded to follow the name of the rows."""
        subject, draw = self.subject, self.chance.random()
        if subject.dates and self.odds(0.25):
            dated = self.pick(subject.dates)
            span = period(dated.name, self.chance)
            lead = f"[with|with a|where the] {dated.words}" if subject.dates[1:] else ""
            return dated, Part(f"{lead} {span.words}", span.sql)
        if draw < 0.55:
            chosen = self.pick(subject.texts)
            return chosen, self.equality(chosen)
        if draw < 0.96:
            chosen = self.pick(subject.numbers)
            bound, name = self.bound(chosen), chosen.words
            words = (
                f"[[with|with a|having|[that|which] have [a|]] {name} [||of]"
                f"|[where [the|]|where [the|]|whose|whose|when|for which the] {name} is"
                f"|where {name}] {bound.words}"
            )
            if self.odds(0.12):
                words = f"[with|having|that have] {bound.words} {chosen.many}"
            return chosen, Part(words, f"{chosen.name} {bound.sql}")
        chosen = self.pick(subject.everything)
        words, sql = self.chance.choice(
            [
                ("[with no {0}|without a {0}|where {0} is [missing|null|empty]]", "is null"),
                ("where {0} is not [missing|null]", "is not null"),
            ]
        )
        return chosen, Part(words.format(chosen.words), f"{chosen.name} {sql}")

    def predicate(self) -> Part:
        """Draw a condition, worded as a verb phrase."""
        if self.odds(0.3):
            test = self.test()[1]
            return Part(f"[are|were|are ones|] {test.words}", test.sql)
        has = "[have|have|had|also have] [the|a||]"
        if self.odds(0.45):
            bound = self.bound(chosen := self.pick(self.subject.numbers))
            words = f"{has} {chosen.words} [of|||] {bound.words}"
            return Part(words, f"{chosen.name} {bound.sql}")
        value = self.value(chosen := self.pick(self.subject.texts))
        words = f"{has} {chosen.words} [of|equal to|set to|||] {value.words}"
        if self.odds(0.15):
            words = f"have {value.words} as [the|their] {chosen.words}"
        elif self.is_telling(chosen, value) and self.odds(0.6):
            words = f"[are|were] [||in|from] {value.words}"
        return Part(words, f"{chosen.name} = {value.sql}")

    def equality(self, chosen: Attribute) -> Part:
        value, name, draw = self.value(chosen), chosen.words, self.chance.random()
        subject = f"[where|where the|whose] {name}"
        if draw < 0.08:
            words = f"[{subject} [is not|isn't|!=]|with [a|] {name} other than|excluding {name}]"
            return Part(f"{words} {value.words}", f"{chosen.name} != {value.sql}")
        if draw < 0.13 and (other := self.value(chosen)).sql != value.sql:
            words = f"[{subject} is [either|]|with {name}] {value.words} or {other.words}"
            return Part(words, f"({chosen.name} = {value.sql} or {chosen.name} = {other.sql})")
        if draw < 0.17 and (piece := value.sql[1:4]).isalpha():
            verb, pattern = self.chance.choice([("contains", "%{}%"), ("starts with", "{}%")])
            sql = f"{chosen.name} like '{pattern.format(piece)}'"
            return Part(f"{subject} {verb} ['{piece}'|\"{piece}\"]", sql)
        words = (
            f"[{subject} [is|is|is|equals|=|is equal to|is set to] {value.words}"
            f"|{subject} is {value.words}|[with|having] {value.words} as [the|their] {name}"
            f"|[with|with|with the|having|that have|for|in] {name} [|||of|=|equal to] {value.words}"
            f"|[in|for|with|from] the {value.words} {name}"
        )
        if self.is_telling(chosen, value):
            words += f"|[in|from|for] {value.words}"
        return Part(f"{words}]", f"{chosen.name} = {value.sql}")

    def is_telling(self, chosen: Attribute, value: Part) -> bool:
        """Whether a value points at its column by itself."""
        others = (each for each in self.subject.texts if each.name != chosen.name)
        is_shared = any(value.sql in map(literal, each.values) for each in others)
        return len(value.sql) > 5 and value.sql[1].isalpha() and not is_shared

    def filters(self, share: float) -> Part:
        tests = [self.test()[1]] if self.odds(share) else []
        tests += [self.test()[1]] if tests and self.odds(0.18) else []
        sql = " and ".join(test.sql for test in tests)
        return Part(" [and|and|] ".join(test.words for test in tests), sql and f" where {sql}")

    def function(self) -> str:
        return self.chance.choice(["sum", "sum", "sum", "avg", "avg", "avg", "max", "min"])

    def figure(self, function: str = "") -> Part:
        function, measure = function or self.function(), self.pick(self.subject.measures)
        return Part(f"{FUNCTIONS[function]} {measure.words}", f"{function}({measure.name})")

    def group(self) -> tuple[Part, str]:
        """Draw what to group by, and its plural."""
        if len(self.subject.dates) == 1 and self.odds(0.2):
            unit = time_unit(self.pick(self.subject.dates).name, self.chance)
            return unit, f"{unit.words}s"
        chosen = self.pick(self.subject.groups)
        return Part(chosen.words, chosen.name), chosen.many

    def shown_with(self, measure: Attribute) -> str:
        """Name what a ranking of rows shows, where the question does not say."""
        labels = self.subject.labels
        return f"{labels[0].name}, {measure.name}" if labels else "*"
