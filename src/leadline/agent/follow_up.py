"""Reads a follow-up such as "and 2025?", or a correction, as the question that it stands for."""

import re
from dataclasses import dataclass

from leadline.core.months import MONTH

_LEAD_IN = re.compile(r"(?:(?:and|but|now|then|ok|same)\b[ ,]*|(?:what|how) about\b *)+", re.I)
_FRAGMENT = re.compile(r"(?:in|for|by|per|from|since|only|just|without|excluding)\b", re.I)
_WHOLE_QUESTION = re.compile(r"(?:what|which|who|how|when|where|list|show)\b", re.I)
_THOSE = re.compile(r"\b(?:(?:of|among) (?:those|these|them)|those|these|them)\b(?: ones)?", re.I)
_POINTS_BACK = re.compile(rf"{_THOSE.pattern}|\binstead\b", re.I)
# In "group the orders by status and count them", "them" are those orders.
_WITHIN = re.compile(r"(?<=\w),? (?:and|then) \w+ them\b", re.I)
_THEIR = re.compile(r"(?!.*\w,? (?:and|with|by) their\b).*\b(?:their|they)\b", re.I)
_NARROWING = re.compile(
    r"\b(?:only|just|also|further|narrow|filter|restrict|limit|keep|exclud\w+|without|except"
    r"|ignore|leave out|(?:of|among) (?:those|these|them))\b",
    re.I,
)
_EDITS_IT = re.compile(
    r"\b(?:do|break|split|sort|group|limit|restrict|change|make) (?:that|it)\b|^(?:by|per) [^,:]*$"
    r"|^(?:and|(?:and )?(?:what|how) about) the (?:total|sum|average|avg|mean|m(?:ax|in)(?:imum)?"
    r"|highest|lowest)(?: (?!overall)\w+)?\W*$",
    re.I,
)
_LINK = re.compile(
    rf"{_POINTS_BACK.pattern}|^(?:exclud\w+|without|except|ignore|leave out|breakdown|split)\b"
    r"|\b(?:only|just|also|further|narrow|filter|their|they|ones?|same|too|again|rather|as well)\b"
    rf"|{_EDITS_IT.pattern}|\b(?:of (?:that|it)|I meant)\b",
    re.I,
)
_COMPLAINT = re.compile(
    r"(?:(?:no|nope|wrong|incorrect|actually)\b *(?:[,.:;!—-]+|$) *"
    r"|(?:that|this|it)(?: \w+)?(?: is|['’]s| was| looks| seems| can['’]?t be| cannot be)"
    r"(?:n['’]t| not| too)? (?:wrong|incorrect|right|correct|off|high|low)\b[ ,.:;!—-]*"
    r"|(?=(?:please )?(?:always|never|from now on|you (?:forgot|missed|should|must|need))\b))+",
    re.I,
)
_EXCHANGEABLE = (
    re.compile(r"\b(?:19|20)\d\d\b|\b(?:last|this|next) (?:week|month|quarter|year)\b", re.I),
    re.compile(rf"\b(?:Q[1-4]|{MONTH})\b", re.I),
    re.compile(r"\b(?:by|per) \w+", re.I),
    re.compile(r"(?<= )[A-Z][^\W\d]+(?: [A-Z][^\W\d]+)*"),
)


@dataclass(frozen=True, slots=True)
class Cues:
    """What a follow-up's own words say of how it builds on the last query."""

    narrows: bool
    """Its filter comes on top of the last one's."""
    replaces: bool
    """Its filter takes the place of any on the same column."""
    keeps_rows: bool
    """It is about the very rows that the last query chose."""
    counts_rows: bool
    """It asks how many of those rows there are."""
    adds: bool
    """What it names may be meant beside what the last one chose."""
    edits: bool
    """It cannot stand alone."""


def cues(question: str) -> Cues:
    def has(words: str) -> bool:
        return bool(re.search(rf"\b(?:{words})\b", question, re.I))

    swaps = has("instead|rather")
    narrows = bool(_NARROWING.search(question)) and not swaps
    replaces = swaps or (has("(?:what|how) about") and not narrows)
    is_about_rows = has("sort|their|they|them|(?:those|these)(?! (?:with|having|that have) the)")
    return Cues(
        narrows=narrows,
        replaces=replaces,
        keeps_rows=is_about_rows and not replaces,
        counts_rows=has("many of (?:those|these|them)"),
        adds=has("also|too|as well|plus|include|including"),
        edits=bool(_EDITS_IT.search(question.strip())),
    )


def is_correction(question: str) -> bool:
    """Whether it says that the last answer was wrong, and so asks the same question again."""
    complaint = _COMPLAINT.match(question.strip())
    return bool(complaint and not _WHOLE_QUESTION.match(question.strip()[complaint.end() :]))


def completed(question: str, previous: str) -> str:
    """Return the question as it would be asked alone, of a model that reads no conversation."""
    if is_correction(question):
        return f"{previous.rstrip(' ?.')}, {_COMPLAINT.sub('', question.strip(), 1).strip(' ?.')}?"
    lead_in = _LEAD_IN.match(question.strip())
    fragment = question.strip()[lead_in.end() if lead_in else 0 :].strip(" ?.")
    # "For each country, how many suppliers are there?" opens as a fragment does.
    is_whole = any(_WHOLE_QUESTION.match(each.strip()) for each in fragment.split(","))
    if is_whole or not (lead_in or _FRAGMENT.match(fragment)):
        return question
    whole, exchanged = previous.rstrip(" ?."), False
    for kind in _EXCHANGEABLE:
        new, old = kind.search(f" {fragment}"), list(kind.finditer(whole))
        if new and old:
            whole = whole[: old[-1].start()] + new[0] + whole[old[-1].end() :]
            fragment, exchanged = fragment.replace(new[0], ""), True
    return f"{whole}?" if exchanged else f"{whole} {fragment}?"


def is_bare_complaint(question: str) -> bool:
    return is_correction(question) and not _COMPLAINT.sub("", question.strip(), 1).strip(" ?.")


def before_pronoun(question: str) -> str | None:
    """Return the words before a "those" or "them" that may mean the last question's rows."""
    pronoun = _THOSE.search(_WITHIN.sub("", question))
    return pronoun.string[: pronoun.start()] if pronoun and not is_correction(question) else None


def says_their(question: str) -> bool:
    """Whether "their" or "they" may point back, unlike in "cities and their sizes"."""
    return bool(_THEIR.match(question))


def may_follow(question: str) -> bool:
    """Whether any of its words could tie it to the last question."""
    text = question.strip()
    is_fragment = _FRAGMENT.match(text) and not re.search(r"(?i)[,:]|\b(?:how|what|which)\b", text)
    return bool(is_fragment or _LEAD_IN.match(text) or _LINK.search(text) or is_correction(text))


def standalone(question: str, previous: str) -> str:
    """Word the question that a follow-up's SQL answers. `previous` is itself standalone."""
    if is_correction(question):
        return previous
    points_back = _POINTS_BACK.search(question)
    return f"{previous} {question}" if points_back else completed(question, previous)
