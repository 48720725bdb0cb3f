"""The encoder's tokenizer, arranged to start at once.

Loading all 250,000 word pieces takes a second. They are kept in a sorted, memory-mapped array
instead, and each batch of texts is split with just the pieces that occur in it.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer
from tokenizers.models import Unigram

from leadline.core.text import encodable

_START, _END, _UNKNOWN = 0, 2, 3
_LONGEST_PIECE = 16
_CACHED_WORDS = 20_000
_PIECE = np.dtype(f"S{4 * _LONGEST_PIECE}")


def arrange(published: Path, folder: Path) -> None:
    """Split a published tokenizer.json into its rules and its pieces."""
    rules = json.loads(published.read_bytes())
    vocabulary = rules["model"]["vocab"]
    texts = np.array([piece.encode() for piece, _ in vocabulary], _PIECE)
    order = np.argsort(texts)
    np.save(folder / "pieces.npy", texts[order])
    np.save(folder / "piece_facts.npy", [(number, vocabulary[number][1]) for number in order])
    rules["model"]["vocab"], rules["added_tokens"] = vocabulary[: _UNKNOWN + 1], []
    (folder / "rules.json").write_text(json.dumps(rules))


class Splitter:
    def __init__(self, folder: Path) -> None:
        self._rules = Tokenizer.from_file(str(folder / "rules.json"))
        self._pieces = np.load(folder / "pieces.npy", "r")
        self._ids_and_scores = np.load(folder / "piece_facts.npy", "r")
        self._known: dict[str, list[int]] = {}

    def split(self, texts: Sequence[str], limit: int) -> list[list[int]]:
        """Return at most `limit` token ids for each text."""
        spoken = [self._words(text)[:limit] for text in texts]
        if len(self._known) > _CACHED_WORDS:
            self._known = {}
        known = self._known
        if new := {word for words in spoken for word in words if word not in known}:
            model, ids = self._model_for(new)
            known.update({word: [ids[t.id] for t in model.tokenize(word)] for word in new})
        inner = ([token for word in words for token in known[word]] for words in spoken)
        return [[_START, *tokens[: limit - 2], _END] for tokens in inner]

    def _words(self, text: str) -> list[str]:
        normal = self._rules.normalizer.normalize_str(encodable(text))
        return [word for word, _ in self._rules.pre_tokenizer.pre_tokenize_str(normal)]

    def _model_for(self, words: set[str]) -> tuple[Unigram, list[int]]:
        """Build a model of the pieces in these words, and give each piece's id in the whole."""
        parts = {
            word[start:end].encode()
            for word in words
            for start in range(len(word))
            for end in range(start + 1, min(start + _LONGEST_PIECE, len(word)) + 1)
        }
        wanted = np.array(sorted(parts), _PIECE)
        at = np.minimum(np.searchsorted(self._pieces, wanted), len(self._pieces) - 1)
        found = at[self._pieces[at] == wanted]
        ids, scores = self._ids_and_scores[found].T.tolist()
        pieces = zip(map(bytes.decode, self._pieces[found].tolist()), scores, strict=True)
        return Unigram([("<unk>", 0.0), *pieces], 0, False), [_UNKNOWN, *map(int, ids)]
