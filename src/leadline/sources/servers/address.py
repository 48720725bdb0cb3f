"""A server's URL, taken apart so that its secrets stay out of everything that is shown."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from leadline.core.errors import BadInput

_SCHEME = re.compile(r"([a-z][a-z0-9.-]*)(?:\+[\w-]+)?://", re.IGNORECASE)
# People paste passwords unescaped, so a password runs on until what follows reads as a host.
_AFTER_SCHEME = re.compile(
    r"""
    (?: (?P<user>[^:/?]*) (?: : (?P<password>.*?) )? @ )??
    (?P<host> \[[0-9a-f:.]+\] | [\w.%-]* ) (?: : (?P<port>[0-9]{1,5}) )?
    (?: / (?P<path>[^?@]*)
      | (?(password) | (?(port) (?! \? .* @ ) ) )  # In u:12?a=b@host, 12 is no port.
    )
    (?: \? (?P<options> \w+=.* )? )?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SECRET_OPTION = re.compile(r"pass(?!file)|pwd|secret|token|scram|credential", re.IGNORECASE)
_LONGEST_URL = 16_384
_URL_REMEDY = (
    "Write it as scheme://user:password@host:port/database?option=value, "
    "with special characters percent-encoded."
)


@dataclass(frozen=True, slots=True)
class Address:
    scheme: str
    host: str
    port: int | None
    user: str
    path: tuple[str, ...]
    password: str = field(repr=False)
    options: Mapping[str, str] = field(repr=False)

    @property
    def location(self) -> str:
        """The URL without its secrets."""
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        host = f"[{self.host}]" if ":" in self.host else quote(self.host, safe="")
        port = "" if self.port is None else f":{self.port}"
        path = "".join(f"/{quote(part, safe='')}" for part in self.path)
        options = "&".join(
            f"{name}={quote(value, safe='/,:')}"
            for name, value in sorted(self.options.items())
            if not _SECRET_OPTION.search(name)
        )
        return f"{self.scheme}://{user}{host}{port}{path}{options and '?'}{options}"

    def require(self, *, options: Collection[str], path_parts: int) -> None:
        """Refuse what a driver would ignore: a misspelt TLS option must not pass for protection."""
        if not self.options.keys() <= set(options):
            raise BadInput(
                f"The {self.scheme}:// URL has an option that Leadline does not know.",
                remedy=f"Its options are {', '.join(sorted(options))}.",
            )
        if len(self.path) > path_parts:
            raise BadInput(f"The {self.scheme}:// URL's path is too long.", remedy=_URL_REMEDY)

    def scrub(self, message: object) -> str:
        """Return a driver's message on one line, without this address's secrets."""
        text = str(message)
        secrets = [value for name, value in self.options.items() if _SECRET_OPTION.search(name)]
        for secret in filter(None, [self.password, *secrets]):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
        return " ".join(text.split())


def scheme_of(url: str) -> str:
    """Return a URL's scheme, without any `+driver` suffix."""
    found = _SCHEME.match(url)
    if not found:
        raise BadInput("A server's URL must start with its scheme.", remedy=_URL_REMEDY)
    return found[1].lower()


def parse(url: str) -> Address:
    """Read a URL. An error repeats no part of it, since any part may be a stray password."""
    scheme = scheme_of(url)
    readable = len(url) <= _LONGEST_URL and "\0" not in unquote(url)
    found = _AFTER_SCHEME.fullmatch(url.partition("://")[2].strip()) if readable else None
    pairs = [
        pair.partition("=") for pair in ((found and found["options"]) or "").split("&") if pair
    ]
    if not found or int(found["port"] or 0) > 65_535 or not all(sign for _, sign, _ in pairs):
        raise BadInput(f"The {scheme}:// URL cannot be read.", remedy=_URL_REMEDY)
    options = {name: unquote(value) for name, _, value in pairs}
    return Address(
        scheme=scheme,
        host=unquote(found["host"].strip("[]")),
        port=int(found["port"]) if found["port"] else None,
        user=options.pop("user", unquote(found["user"] or "")),
        path=tuple(unquote(part) for part in (found["path"] or "").split("/") if part),
        password=options.pop("password", unquote(found["password"] or "")),
        options=options,
    )


def redacted(text: str) -> str:
    """Return a source as it may be shown: a URL without its secrets, or anything else unchanged."""
    if "://" not in text:
        return text
    try:
        return parse(text).location
    except BadInput:
        return f"{text.partition(':')[0]}://***"
