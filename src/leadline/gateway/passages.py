"""Citable passages of the documents that accompany the tables."""

import re
import textwrap
from collections.abc import Iterable

from leadline.catalog import rank_texts
from leadline.core.observations import Passage
from leadline.core.source import Document

_PASSAGE_CHARS = 1_200
_READ_CHARS = 5_000


def relevant_passages(query: str, documents: Iterable[Document]) -> tuple[Passage, ...]:
    """Return the best passages up to a fixed length, or all of them where they fit in it."""
    passages = [
        Passage(f"{document.name} ¶{number}", piece)
        for document in documents
        for number, paragraph in enumerate(_paragraphs(document.text), 1)
        for piece in textwrap.wrap(paragraph, _PASSAGE_CHARS, replace_whitespace=False)
    ]
    if sum(len(passage.text) for passage in passages) <= _READ_CHARS:
        return tuple(passages)
    chosen, room = [], _READ_CHARS
    for index, _ in rank_texts(query, [passage.text for passage in passages], 8):
        room -= len(passages[index].text)
        if room < 0:
            break
        chosen.append(passages[index])
    return tuple(chosen)


def _paragraphs(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"\n\s*\n", text) if part.strip()]
