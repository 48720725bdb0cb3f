"""Finds the stored values that a question names, or that a literal evidently means."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from leadline.core.vocabulary import ASKING, EVERYDAY

LONGEST_VALUE = 120
_LONGEST_QUESTION = 2_000
_LONGEST_PHRASE_WORDS = 12
_MOST_CATEGORIES = 30

# Scripts written without spaces count each character as a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+[+#]*")
_ACCENT = re.compile("[\u0300-\u036f]")
_TAG_LIST = re.compile(r"[^\W\d][\w/.-]*(?:,[\w/.-]+)+")
_HUMP = re.compile(r"[A-Z]+[^\WA-Z]*")
_DIGITS = re.compile(r"\d+")
# A minus stands at the edge of a word. Between two, it is a hyphen.
_SIGN = re.compile(r"[<>≤≥=≠+±~%$¢£¥€₹]|(?<!\w)-(?=[\d.])|(?<=\w)-(?!\w)|-$|(?<=\d)[.,](?=\d)")
_DASHES = str.maketrans("−–", "--")
_DIRECTIONS = {"<": "<", "≤": "<", ">": ">", "≥": ">", "+": "+", "-": "-"}
_DOUBLED = re.compile(r"(.)(?=\1)")
_FILLER_WORDS = re.compile(
    "a|about|all|an|and|any|are|as|at|average|be|by|count|did|do|does|each|find|for|from|give|has"
    "|have|how|i|in|is|it|list|many|me|more|most|much|my|name|names|no|none|not|number|of|on|or"
    "|other|our|per|return|s|show|than|that|the|their|there|to|total|us|was|we|were|what|when"
    "|where|which|who|whose|with"
)
_MARK = re.compile(r"((?<=\d)[.,:](?=\d)|\.(?=\d)|!=|[^\w\s?!.,;:'\"’“”。？！，])")


def words(text: str) -> list[str]:
    """Split text into words without case, accents or punctuation."""
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return _WORD.findall(text.casefold())


def tokens(text: str) -> list[str]:
    """Reduce a text to what it says: its words, and marks such as `<`, `-` and `%`."""
    parts = _MARK.split(text)
    return [each for at, part in enumerate(parts) for each in ([part] if at % 2 else words(part))]


def singular(word: str) -> str:
    """Strip an English plural ending, well enough for two forms of a word to compare equal."""
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if len(word) > 4 and word.endswith("ie"):
        return word[:-2] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "tuses")):
        return word[:-2]
    if len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        return word[:-1]
    return word


_ASKING, _EVERYDAY = (frozenset(map(singular, each)) for each in (ASKING, EVERYDAY))


def is_filler(word: str) -> bool:
    """Whether a word belongs to the asking of a question, and not to its subject."""
    return bool(_FILLER_WORDS.fullmatch(word))


def stems(text: str) -> set[str]:
    """Return a text's words in the singular."""
    return set(map(singular, words(text)))


def rare_stems(text: str) -> set[str]:
    """Return the stems of those words that may be a name: no number, and no common word."""
    rare = (word for word in words(text) if not (is_filler(word) or word.isdecimal()))
    return set(map(singular, rare)) - _ASKING - _EVERYDAY


def link_values(
    question: str, values: Sequence[str], limit: int = 3, *, schema: Container[str] = ()
) -> list[str]:
    """Return the stored values that words of the question name, the surest first.

    `schema` holds the stems of the tables' and columns' names, which count as everyday words.
    """
    return _prepared(tuple(values)).link(question, limit, schema)


def snap(literal: str, values: Sequence[str], *, respell: bool = True) -> str | None:
    """Return the one stored value that a literal evidently means, if there is one.

    Without `respell`, only case and padding may differ.
    """
    if literal in values:
        return literal
    plain = " ".join(literal.casefold().split())
    alike = {value for value in values if " ".join(value.casefold().split()) == plain}
    if not alike and respell:
        alike = set(_prepared(tuple(values)).spelt_like(literal))
    return alike.pop() if len(alike) == 1 else None


def other_spellings(question: str, name: str) -> list[str]:
    """Return the names in a question that `name` is only near to, as William is to Williams."""
    found = list(_WORD.finditer(question[:_LONGEST_QUESTION]))
    runs = zip(found, found[len(words(name)) - 1 :], strict=False)
    written = (question[first.start() : last.end()] for first, last in runs)
    capitalised = (text for text in written if text[:1].isupper() and name[:1].isupper())
    return [text for text in capitalised if words(text) != words(name) and snap(text, [name])]


def _key(text: str) -> str:
    return " ".join(map(singular, words(text)))


def _signs(text: str) -> list[str]:
    """List the marks that words leave out, and that tell BBB- from BBB, or <50K from >50K."""
    return _SIGN.findall(text.strip().translate(_DASHES))


def _has_other_sign(value: str, question: str) -> bool:
    """Whether the question writes a code only with a sign that points another way."""

    def direction(text: str) -> set[str]:
        return {_DIRECTIONS[sign] for sign in _signs(text) if sign in _DIRECTIONS}

    if not value.isupper():
        return False
    written = [direction(token) for token in question.split() if _key(token) == _key(value)]
    return bool(written) and all(written) and direction(value) not in written


class _Values:
    """A column's values, keyed once for any number of questions."""

    def __init__(self, values: Iterable[str]) -> None:
        self._whole: dict[str, list[str]] = {}
        self._branches: dict[str, dict[str, None]] = {}
        for value in values:
            if len(value) <= LONGEST_VALUE and (key := _key(value)):
                self._whole.setdefault(key, []).append(value)
                self._add_branches(value)
        self._by_initial: dict[str, list[str]] = {}
        for key in self._whole:
            self._by_initial.setdefault(key[0], []).append(key)

    def _add_branches(self, value: str) -> None:
        """Let `food` name the branch `Expenses:Food` of an account, or one of the tags `a,food`."""
        if _TAG_LIST.fullmatch(value):
            for tag in value.split(","):
                self._branches.setdefault(_key(tag), {})[tag] = None
        parts = value.split(":")
        if len(parts) < 2 or not all(part[:1].isupper() and " " not in part for part in parts):
            return
        for depth, part in enumerate(parts, 1):
            humps = _HUMP.findall(part)
            for name in {part, " ".join(humps), *(hump for hump in humps if len(hump) > 3)}:
                self._branches.setdefault(_key(name), {})[":".join(parts[:depth])] = None

    def link(self, question: str, limit: int, schema: Container[str]) -> list[str]:
        question = question[:_LONGEST_QUESTION]
        found: list[str] = []
        taken: set[int] = set()
        for span, phrase, only_filler in _phrases(question):
            if taken.issuperset(span):
                continue
            named = self._whole.get(phrase) or list(self._branches.get(phrase, ()))
            is_common = phrase in _ASKING or phrase in _EVERYDAY or phrase in schema
            if named:
                named = [value for value in named if _is_telling(value, question, only_filler)]
                if is_common and not self._is_category(phrase):
                    named = [value for value in named if _is_written_as_name(value, question)]
            elif not (only_filler or is_common) and len(span) <= 4:
                named = self._misspelt(phrase) or self._homeland(phrase)
            if named := [value for value in named if not _has_other_sign(value, question)]:
                taken.update(span)
                found += sorted(named, key=lambda value: (value not in question, len(value)))
        return list(dict.fromkeys(found))[:limit]

    def spelt_like(self, literal: str) -> list[str]:
        key = _key(literal)
        if len(key) < 3 or not any(character.isalpha() for character in key):
            return []
        near = self._whole.get(key) or self._misspelt(key)
        return [value for value in near if _signs(value) == _signs(literal)]

    def _is_category(self, word: str) -> bool:
        """Whether a common word may well mean its value, as `won` does among a deal's stages."""
        is_few = len(self._whole) <= _MOST_CATEGORIES
        return word not in _ASKING and (is_few or word not in self._whole)

    def _homeland(self, phrase: str) -> list[str]:
        """Let `European` name Europe, and `Canadian` Canada."""
        root = re.fullmatch(r"(\w{3,}?)(?:ian|an|ese)", phrase)
        spellings = [root[1] + end for end in ("", "a", "e", "ia", "o", "y", "any")] if root else []
        return [value for key in spellings if len(key) > 3 for value in self._whole.get(key, ())]

    def _misspelt(self, phrase: str) -> list[str]:
        if len(phrase) < 6:
            return []
        near = process.extract(
            phrase,
            self._by_initial.get(phrase[0], ()),
            scorer=OSA.distance,
            score_cutoff=1 if len(phrase) < 14 else 2,
        )
        return [value for key, _, _ in near if _is_slip(phrase, key) for value in self._whole[key]]


def _is_slip(typed: str, stored: str) -> bool:
    """Tell a typing slip from another name, such as Iceland, Daniela, Plan B or Room 102."""

    def exact_parts(text: str) -> list[str]:
        return [*_DIGITS.findall(text), *(word[-1] if word[2:] else word for word in text.split())]

    if typed.replace(" ", "") == stored.replace(" ", ""):
        return _DIGITS.findall(typed) == _DIGITS.findall(stored)
    if len(stored) < 6 and _DOUBLED.sub("", typed) != _DOUBLED.sub("", stored):
        return False  # Many words are a short name and one more letter, as Marina is of Maria.
    swaps_a_letter = len(typed) == len(stored) and sorted(typed) != sorted(stored)
    return exact_parts(typed) == exact_parts(stored) and not (swaps_a_letter and len(typed) < 10)


@lru_cache(maxsize=256)
def _prepared(values: tuple[str, ...]) -> _Values:
    return _Values(values)


@lru_cache(maxsize=8)
def _phrases(question: str) -> list[tuple[range, str, bool]]:
    """List each run of words, longest first, with whether it holds only filler."""

    def runs(asked: list[str]) -> Iterator[tuple[range, str, bool]]:
        for length in range(min(_LONGEST_PHRASE_WORDS, len(asked)), 0, -1):
            for start in range(len(asked) - length + 1):
                run = asked[start : start + length]
                only_filler = all(map(is_filler, run))
                yield range(start, start + length), " ".join(map(singular, run)), only_filler

    return list(runs(words(question)))


def _is_quoted(value: str, question: str) -> bool:
    return bool(re.search(rf"""["'‘“]{re.escape(value)}["'’”]""", question, re.IGNORECASE))


def _is_written_as_name(value: str, question: str) -> bool:
    """Whether it is quoted, stands alone, or has a capital that no sentence's start explains."""
    bare = value.strip()
    name = f"(?:{re.escape(bare.title())}|{re.escape(bare.upper())})"
    return (
        _is_quoted(bare, question)
        or words(bare) == words(question)
        or bool(re.search(rf"(?<=[^.?!\s] ){name}s?\b(?!\()|\b{name}['’]s\b", question))
    )


def _is_telling(value: str, question: str, only_filler: bool) -> bool:
    """A filler word, a short code or a number names a value only when written just like it."""
    bare = value.strip()
    is_number = not any(character.isalpha() for character in bare)
    if not only_filler and not is_number and (len(bare) > 3 or not bare.isupper()):
        return len(bare) > 1 or not bare.isascii()
    if _is_quoted(bare, question):
        return True
    if is_number:
        return len(bare) > 4 and bool(re.search(rf"(?<![\w-]){re.escape(bare)}(?![\w-])", question))
    if len(bare) == 3 and not only_filler and bare.lower() in words(question):
        return True
    return bare.isupper() and bool(re.search(rf"(?<=\s){re.escape(bare)}\b", question))
