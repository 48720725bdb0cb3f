"""Completes a follow-up such as "and 2025?" for a model that cannot read a conversation."""

import re
from collections.abc import Sequence

from leadline.core.months import MONTH

_LEAD_IN = re.compile(r"(?:(?:and|but|now|then|ok|same)\b[ ,]*|(?:what|how) about\b *)+", re.I)
_FRAGMENT = re.compile(r"(?:in|for|by|per|from|since|only|just|without|excluding)\b", re.I)
_WHOLE_QUESTION = re.compile(r"(?:what|which|who|how|when|where|list|show)\b", re.I)
_POINTS_BACK = re.compile(r"\b(?:those|these|of them|instead)\b", re.I)
_EXCHANGEABLE = (
    re.compile(r"\b(?:19|20)\d\d\b|\b(?:last|this|next) (?:week|month|quarter|year)\b", re.I),
    re.compile(rf"\b(?:Q[1-4]|{MONTH})\b", re.I),
    re.compile(r"\b(?:by|per) \w+", re.I),
    re.compile(r"(?<= )[A-Z][^\W\d]+(?: [A-Z][^\W\d]+)*"),
)


def completed(question: str, previous: str) -> str:
    """Return the question as it would be asked alone."""
    lead_in = _LEAD_IN.match(question.strip())
    fragment = question.strip()[lead_in.end() if lead_in else 0 :].strip(" ?.")
    if not (lead_in or _FRAGMENT.match(fragment)) or _WHOLE_QUESTION.match(fragment):
        return question
    whole, exchanged = previous.rstrip(" ?."), False
    for kind in _EXCHANGEABLE:
        new, old = kind.search(f" {fragment}"), list(kind.finditer(whole))
        if new and old:
            whole = whole[: old[-1].start()] + new[0] + whole[old[-1].end() :]
            fragment, exchanged = fragment.replace(new[0], ""), True
    return f"{whole}?" if exchanged else f"{whole} {fragment}?"


def standalone(questions: Sequence[str]) -> str:
    """Word a conversation's last question so that it says all that its SQL answers."""
    whole = questions[0]
    for question in questions[1:]:
        points_back = _POINTS_BACK.search(question)
        whole = f"{whole} {question}" if points_back else completed(question, whole)
    return whole
