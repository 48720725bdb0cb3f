"""Turns identifiers and prose, in any script, into the terms that searches compare."""

import re
import unicodedata
from functools import lru_cache

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from leadline.core.text import encodable

# Scripts that are written without spaces, or that attach particles to their words.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"
)
_INNER_BOUNDARY = re.compile(
    r"(?<=[a-zß-öø-ÿа-я])(?=[A-ZÀ-ÖА-Я])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
    r"|(?<=[A-Za-z])(?=\d)|(?<=\d)(?=[A-Za-z])"
)
_LONGEST_WORD_BYTES = 80

FILLER = frozenset(
    """
    a about across after all along also am among an and any are as at be been before being between
    both but by can could did do does during each either ever every for from had has have having he
    her here him his how i if in into is its me more most much my nor not of on once only or our
    per s she should so some such t than that the their them then there these they this those
    through to too until up very was we were what when where whether which while who whom whose
    why will with within without would you your
    """.split()  # noqa: SIM905
)
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman"}

_splitter = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(_LONGEST_WORD_BYTES))
    .filter(Filter.lowercase())
    .build()
)
_stemmer = (
    TextAnalyzerBuilder(Tokenizer.raw())
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)


def words(text: str) -> list[str]:
    """Split text into lower-case words: `lapTimes_v2` gives lap, times, v and 2."""
    if not text.isascii():
        text = _UNSPACED.sub(_characters_and_pairs, unicodedata.normalize("NFKC", encodable(text)))
    return _splitter.analyze(_INNER_BOUNDARY.sub(" ", text))


@lru_cache(maxsize=1 << 12)
def name_words(name: str) -> tuple[str, ...]:
    """Split an identifier. Indexing asks several things of each name in quick succession."""
    return tuple(words(name))


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """Reduce a lower-case word to its term, without accents or an English ending."""
    return "".join(_stemmer.analyze(_IRREGULAR.get(word, word)))


@lru_cache(maxsize=1 << 15)
def name_terms(name: str) -> tuple[str, ...]:
    """Return an identifier's terms. Filler counts only where the name is nothing else."""
    parts = name_words(name)
    return tuple(map(stem, [word for word in parts if word not in FILLER] or parts))


def prose_terms(text: str) -> list[str]:
    """Return the terms of running text, without filler."""
    return [stem(word) for word in words(text) if word not in FILLER]


def _characters_and_pairs(run: re.Match[str]) -> str:
    text = run.group()
    pairs = [text[start : start + 2] for start in range(len(text) - 1)]
    return f" {' '.join([*text, *pairs])} "
