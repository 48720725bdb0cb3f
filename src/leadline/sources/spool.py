"""Where a result waits when the types of its columns are known only after its last row."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from leadline.core.errors import StorageFailed

_MEMORY_BYTES = 16 * 2**20


@contextmanager
def spool() -> Iterator[IO[bytes]]:
    """Lend a nameless file, which stays in memory while it is small."""
    try:
        with tempfile.SpooledTemporaryFile(_MEMORY_BYTES) as file:
            yield file
    except OSError as error:
        raise StorageFailed(
            f"Cannot hold the result in {tempfile.gettempdir()}: {error.strerror}.",
            remedy="Free some space there, or set TMPDIR to another folder.",
        ) from error
