"""What can be asked of a real table: its labels, categories, measures and dates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from leadline.agent.compact.names import plain_name, spelt_out
from leadline.core.matching import singular
from leadline.core.tables import Table
from leadline.distill.everyday.world import plural

_CODE = re.compile(r"(?:^|_)(?:\w?id|code|no|number|num|zip|phone|ssn|key|year|yr|rank)$|^year")
_ISO_DATE = re.compile(r"(?:19|20)\d\d-\d\d-\d\d")
_SAYABLE = re.compile(r"\w[\w .&'/-]{0,28}(?<! )")


@dataclass(frozen=True, slots=True, eq=False)
class Attribute:
    name: str
    """As the shorthand has it."""
    words: str
    """A choice of what people call it."""
    many: str
    values: Sequence[Any]


@dataclass(slots=True)
class Subject:
    name: str
    noun: str
    nouns: str
    labels: list[Attribute] = field(default_factory=list)
    texts: list[Attribute] = field(default_factory=list)
    groups: list[Attribute] = field(default_factory=list)
    """The columns whose values repeat."""
    measures: list[Attribute] = field(default_factory=list)
    numbers: list[Attribute] = field(default_factory=list)
    """Measures, and numbers that nobody adds up."""
    dates: list[Attribute] = field(default_factory=list)
    everything: list[Attribute] = field(default_factory=list)
    parents: list["Subject"] = field(default_factory=list)


def subject_of(table: Table, rows: Sequence[Sequence[Any]]) -> Subject:
    *first, last = plain_name(table.name).strip("_").split("_")
    noun, name = " ".join([*first, singular(last)]), plain_name(table.name)
    nouns = noun if last in ("people", "staff", "data") else plural(noun)
    subject = Subject(name, noun, nouns)
    for column, cells in zip(table.columns, zip(*rows, strict=True), strict=False):
        values = [cell for cell in cells if cell not in (None, "")]
        if values:
            attribute = _attribute(column.name, noun, values)
            _file(attribute, subject, is_key=column.name in table.key_columns)
    return subject


def _attribute(name: str, noun: str, values: Sequence[Any]) -> Attribute:
    plain = plain_name(name)
    parts = plain.strip("_").split("_")
    short = [part for part in parts if singular(part) not in noun.split()] or parts
    said = [
        *[" ".join(parts)] * 4,
        *[" ".join(short)] * 2,
        *[spelt_out(name)] * 2,
    ]
    spelt = re.sub(r"[\[\]|]", "", name)
    many = (each if each.endswith("s") else plural(each) for each in said)
    return Attribute(plain, f"[{'|'.join([*said, spelt])}]", f"[{'|'.join(many)}]", values)


def _file(attribute: Attribute, subject: Subject, *, is_key: bool) -> None:
    name, values = attribute.name, attribute.values
    subject.everything.append(attribute)
    repeats = len(set(values)) < len(values)
    if all(_ISO_DATE.match(str(value)) for value in values):
        subject.dates.append(attribute)
    elif all(isinstance(value, int | float) for value in values):
        is_code = is_key or _CODE.search(name)
        subject.numbers += [attribute] * (not is_key)
        subject.measures += [attribute] * (not is_code)
        subject.groups += [attribute] * (repeats and bool(is_code or len(set(values)) < 6))
    elif all(isinstance(value, str) for value in values):
        is_label = name.removeprefix(f"{subject.noun.replace(' ', '_')}_") in ("name", "title")
        subject.labels += [attribute] * is_label
        if sayable := [value for value in values if _SAYABLE.fullmatch(value)]:
            kept = Attribute(name, attribute.words, attribute.many, sayable)
            subject.texts += [kept] * (1 + 2 * repeats)
            subject.groups += [kept] * (3 * repeats * (not is_label))
