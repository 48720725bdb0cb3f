"""Who may call a server, and in which role of the policy."""

import hmac
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from leadline.core.errors import BadInput, NewerFormat

FORMAT_VERSION = 1
_SECRET = re.compile(r"[A-Za-z0-9._~+/=-]{16,512}")


@dataclass(frozen=True, slots=True)
class Token:
    secret: str = field(repr=False)
    role: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.secret, str) or not _SECRET.fullmatch(self.secret):
            raise BadInput(
                "A token must be 16 to 512 letters, digits or signs among . _ ~ + / = -",
                remedy="Make one with `openssl rand -hex 24`.",
            )


def load_tokens(path: Path, default_role: str | None) -> list[Token]:
    """Read a file of `[[token]]` entries strictly, so that a typo never widens access."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if document.pop("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise NewerFormat(path)
        entries = document.pop("token", [])
        if document or not entries or not isinstance(entries, list):
            raise ValueError("it must hold [[token]] entries and nothing else")
        for number, entry in enumerate(entries, 1):
            if not isinstance(entry, dict) or set(entry) - {"role"} != {"secret"}:
                raise ValueError(f"token {number} lacks or misspells a key")
            if not all(isinstance(value, str) for value in entry.values()):
                raise ValueError(f"token {number} has a value that is not text")
        if len({entry["secret"] for entry in entries}) < len(entries):
            raise ValueError("two tokens have the same secret")
    except (OSError, ValueError) as error:
        raise BadInput(
            f"The tokens in {path} cannot be read: {error}.",
            remedy="Give each [[token]] a secret and, if it has one, a role; see docs/serving.md.",
        ) from error
    return [Token(entry["secret"], entry.get("role", default_role)) for entry in entries]


def recognise(authorization: str, tokens: Sequence[Token]) -> Token | None:
    """Find the token that an Authorization header bears."""
    scheme, _, secret = authorization.partition(" ")
    offered = secret.strip().encode()
    found = [token for token in tokens if hmac.compare_digest(token.secret.encode(), offered)]
    return found[0] if found and scheme.lower() == "bearer" else None
