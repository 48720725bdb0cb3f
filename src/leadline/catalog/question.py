"""Reads a question as the things it mentions, and the terms by which a table may spell each."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise

from leadline.catalog.lexicon import Form, Lexicon, Spelling
from leadline.catalog.words import FILLER, name_terms, stem, words

_MOST_CHARACTERS = 4_000
_MOST_WORDS = 120
_MOST_SPELLINGS = 8
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']{1,80}'|"[^"]{1,80}"|‘[^’]{1,80}’|“[^”]{1,80}”)(?!\w)""")
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-Z][^\W_]+\b")
_ACRONYM = re.compile(r"\b[A-Z]{2}\b")
_IDENTIFIER = re.compile(r"\w+(?:\.\w+)*")
_COMPOUND = re.compile(r"\b(?=\w*(?:_|[a-z][A-Z]))\w+")
_SORTING = re.compile(
    r"\b(?:(?:order|sort|group)ed by|(?:sort|group) by"
    r"|(?:(?:as|des)cending|alphabetic\w*|lexicograph\w*|(?:in|de)creasing|in) order)\b",
    re.IGNORECASE,
)
REQUEST_WORDS = frozenset(
    """
    above according against already alphabetically always amount another appear appears ascending
    associated average based begin belong belonging belongs below best biggest bottom calculate
    calculated called came come comes common compute consider considering contain containing
    contains correspond corresponding count descending determine different display distinct done
    earliest ended ends equal exactly exceed exclude excluding fewer fewest find five following four
    frequent frequently gave get give given go got greater greatest happen happened help higher
    highest identify include included includes including indicate info information involved just
    know known larger largest least less like likely list listed located longest look lower lowest
    made make many max maximum mean mention min minimum named need never no number occur occurred
    often one ones other others out output overall over percent percentage please provide ratio
    related respective respectively result return rounded same see shortest show smaller smallest
    sort sorted specific specifically still sum take taken tell ten three together took top total
    it latest records rows table us twice two under unique use used using want well went whats
    """.split()  # noqa: SIM905
)
_METHOD_WORDS = """
    absolute additionally aggregate analysis analyze apply assume calculation column combine compare
    comparison consecutive convert cumulative data database dataset decimal decrease define derive
    deviation difference divide eight ensure entry field filter finally first focus format given
    grand group ignore increase integer kind last median missing multiple next nine null present
    previous proportion range rank recent regardless relative represent retrieve running second
    separate seven since six starting subtotal summarize tie treat value variance various zero
    """
_METHOD_TERMS = frozenset(map(stem, _METHOD_WORDS.split()))
"""These mostly say how to work a figure out, but unlike request words they often name a column."""
_METHOD_EMPHASIS = 0.4
_EMPHASIS_POWER, _OPENING_WORDS = 0.25, 20


class Role(IntEnum):
    """What a word does in a question, and so how likely it is to name a table or column."""

    TOPIC = 0
    REQUEST = 1
    PROPER = 2
    QUOTED = 3
    NUMBER = 4


_TOPICAL = (Role.TOPIC, Role.PROPER)


@dataclass(frozen=True, slots=True, eq=False)
class Mention:
    word: str
    role: Role
    forms: tuple[Form, ...]
    """The word's own term first, then other terms of the catalog that may stand for it."""
    emphasis: float
    """How likely it is to be what the question is about, beside other words of its role."""


@dataclass(frozen=True, slots=True)
class ParsedQuestion:
    text: str
    mentions: tuple[Mention, ...]
    phrases: tuple[tuple[str, str], ...]
    """The terms that it says side by side, apart from filler."""
    identifiers: frozenset[str]
    """Its dotted or underscored names, in lower case, and their last parts."""
    spellings: tuple[tuple[str, ...], ...]
    """The terms of each name of several words that it writes as one, such as `placedAt`."""
    familiarity: float
    """The share of its topic words that the catalog has in some spelling."""

    @property
    def topic_words(self) -> list[str]:
        return [each.word for each in self.mentions if each.role in _TOPICAL]

    @property
    def capitalised(self) -> frozenset[str]:
        """The words that it writes with a capital in mid-sentence, as German does its nouns."""
        return frozenset(word.lower() for word in _CAPITALISED.findall(self.text))

    def spells_out(self, table_id: str) -> bool:
        """Say whether the question writes a table's name as only a name would be written."""
        dotted = f".{table_id.casefold()}"
        return any(dotted.endswith(f".{name}") for name in self.identifiers)

    def with_synonyms(self, synonyms: Mapping[str, Sequence[Form]]) -> "ParsedQuestion":
        mentions = tuple(
            replace(each, forms=(*each.forms, *synonyms.get(each.word, ())))
            if each.role in _TOPICAL
            else each
            for each in self.mentions
        )
        return replace(self, mentions=mentions)


def read_question(text: str, lexicon: Lexicon) -> ParsedQuestion:
    text = text[:_MOST_CHARACTERS]
    spoken = words(_SORTING.sub(" ", text))
    joined: dict[str, list[Form]] = {}
    for pair in pairwise(word for word in spoken if word not in ("of", "the")):
        term = stem("".join(pair))
        if not FILLER.issuperset(pair) and not term.isdecimal() and lexicon.names(term):
            for word in pair:
                joined.setdefault(stem(word), []).append(Form(term, Spelling.JOINED))
    mentions, emphasis = [], _emphasis(spoken)
    # A question without words still has one mention, which matches nothing.
    for word, role in (_roles(text, spoken) or {"": Role.REQUEST}).items():
        forms = [Form(stem(word), Spelling.SAME), *joined.get(stem(word), ())]
        forms += lexicon.spellings(word) if role is Role.TOPIC else lexicon.contractions(word)
        distinct = tuple(dict.fromkeys(forms))
        mentions.append(Mention(word, role, distinct, emphasis.get(stem(word), 1)))
    written = _IDENTIFIER.findall(text.casefold())
    names = {*written, *(name.rpartition(".")[2] for name in written)}
    identifiers = frozenset(name for name in names if "_" in name or "." in name)
    terms = {each.forms[0].term for each in mentions}
    said = pairwise(stem(word) for word in spoken if word not in FILLER)
    phrases = tuple(dict.fromkeys(pair for pair in said if terms.issuperset(pair)))
    compounds = dict.fromkeys(map(name_terms, _COMPOUND.findall(text)))
    spellings = tuple(each for each in compounds if len(each) > 1)[:_MOST_SPELLINGS]
    familiarity = _familiarity(mentions, lexicon)
    return ParsedQuestion(text, tuple(mentions), phrases, identifiers, spellings, familiarity)


def _emphasis(spoken: Sequence[str]) -> dict[str, float]:
    """A long question names its subject early and often, and then turns to method and layout."""
    terms = list(map(stem, spoken))
    return {
        term: (times / (1 + terms.index(term) / _OPENING_WORDS)) ** _EMPHASIS_POWER
        * (_METHOD_EMPHASIS if term in _METHOD_TERMS else 1)
        for term, times in Counter(terms).items()
    }


def _familiarity(mentions: Sequence[Mention], lexicon: Lexicon) -> float:
    topics = [each for each in mentions if each.role is Role.TOPIC]
    known = [
        any(
            any(lexicon.frequency(form.term))
            for form in each.forms
            if form.spelling is not Spelling.CLIPPED
        )
        for each in topics
    ]
    return sum(known) / len(known) if known else 1.0


def _roles(text: str, spoken: list[str]) -> dict[str, Role]:
    """Give one word for each distinct term, with its role."""
    quoted = set(words(" ".join(_QUOTED.findall(text))))
    proper = set(words(" ".join(_CAPITALISED.findall(text))))
    plain = set(words(_CAPITALISED.sub(" ", _QUOTED.sub(" ", text))))
    acronyms = set(words(" ".join(_ACRONYM.findall(text))))
    first_of_term: dict[str, str] = {}
    for word in [word for word in spoken if word not in FILLER] or spoken:
        first_of_term.setdefault(stem(word), word)
    roles = {}
    for word in list(first_of_term.values())[:_MOST_WORDS]:
        if word.isdecimal():
            roles[word] = Role.NUMBER
        elif word in REQUEST_WORDS and word not in acronyms:
            roles[word] = Role.REQUEST
        elif word in plain:
            roles[word] = Role.TOPIC
        else:
            roles[word] = Role.QUOTED if word in quoted or word not in proper else Role.PROPER
    return roles
