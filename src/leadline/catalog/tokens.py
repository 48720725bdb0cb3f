"""The encoder's tokenizer, which is its published SentencePiece model.

Loading all 250,000 pieces takes most of a second. ASCII text can use only a third of them, so it
is split by a copy of the model without the others.
"""

import shutil
from functools import cached_property
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor

from leadline.core.text import encodable

_START, _END, _UNKNOWN = 0, 2, 3
_WHOLE, _ASCII, _ASCII_IDS = "whole.model", "ascii.model", "ascii_ids.npy"


def arrange(published: Path, folder: Path) -> None:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

    model = ModelProto.FromString(published.read_bytes())
    kept = {at: each for at, each in enumerate(model.pieces) if each.piece.lstrip("▁").isascii()}
    model.ClearField("pieces")
    model.pieces.extend(kept.values())
    folder.mkdir()
    shutil.copyfile(published, folder / _WHOLE)
    (folder / _ASCII).write_bytes(model.SerializeToString())
    np.save(folder / _ASCII_IDS, list(kept))


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ascii = SentencePieceProcessor(model_file=str(folder / _ASCII))
        self._ascii_ids = np.load(folder / _ASCII_IDS)

    @cached_property
    def _whole(self) -> SentencePieceProcessor:
        return SentencePieceProcessor(model_file=str(self._folder / _WHOLE))

    def split(self, text: str, limit: int) -> list[int]:
        """Return at most `limit` token ids."""
        if text.isascii():
            pieces = self._ascii_ids[self._ascii.encode(text)].tolist()
        else:
            pieces = self._whole.encode(encodable(text))
        # The encoder has one special token more than SentencePiece, and numbers them otherwise.
        return [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces[: limit - 2]), _END]
