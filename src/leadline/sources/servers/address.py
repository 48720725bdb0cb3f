"""A server's URL, taken apart so that its secrets stay out of everything that is shown."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import quote, unquote

from leadline.core.errors import BadInput

_SCHEME = re.compile(r"(?:jdbc:)?([a-z][a-z0-9.-]*)(?:\+[\w-]+)?://", re.IGNORECASE)
_HOST = r"(?: \[[0-9a-f:.]+\] | [\w.%-]* )"
# People paste passwords unescaped, so a password runs on until what follows reads as a host.
_AFTER_SCHEME = re.compile(
    rf"""
    (?: (?P<user>[^:/?]*) (?: : (?P<password>.*?) )? @ )??
    (?P<host> {_HOST} ) (?: : (?P<port>[0-9]{{1,5}}) )?
    (?P<standbys> (?: , {_HOST} (?: : [0-9]{{1,5}} )? ){{0,32}} )
    (?: / (?P<path>[^?@]*)
      | (?(password) | (?(port) (?! \? .* @ ) ) )  # In u:12?a=b@host, 12 is no port.
    )
    (?: \? (?P<options> [\w.-]+=.* )? )?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SECRET_OPTION = re.compile(r"(?i)pass(?!file)|pwd|secret|token|scram|credential|api.?key")
# Spark Connect writes its options as `sc://host/;name=value;name=value`.
_SPARK = "sc"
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
    standbys: tuple[tuple[str, int | None], ...] = ()
    """The hosts and ports to try after the first."""

    @property
    def endpoints(self) -> tuple[tuple[str, int | None], ...]:
        return (self.host, self.port), *self.standbys

    @property
    def location(self) -> str:
        """The URL without its secrets."""
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        hosts = ",".join(
            (f"[{host}]" if ":" in host else quote(host, safe="")) + (f":{port}" if port else "")
            for host, port in self.endpoints
        )
        path = "".join(f"/{quote(part, safe='')}" for part in self.path)
        start, separator = ("/;", ";") if self.scheme == _SPARK else ("?", "&")
        options = separator.join(
            f"{name}={quote(value, safe='/,:')}"
            for name, value in sorted(self.options.items())
            if not _SECRET_OPTION.search(name)
        )
        return f"{self.scheme}://{user}{hosts}{path}{options and start}{options}"

    def require(self, *, options: Collection[str], path_parts: int, standbys: bool = False) -> Self:
        """Refuse what a driver would ignore: a misspelt TLS option must not pass for protection.

        Return the address with its options spelt as in `options`: `ssl-mode` is `ssl_mode`.
        """
        known = {_letters(name): name for name in options}
        if not known.keys() >= set(map(_letters, self.options)):
            raise BadInput(
                f"The {self.scheme}:// URL has an option that Leadline does not know.",
                remedy=f"Its options are {', '.join(sorted(options))}.",
            )
        if len(self.path) > path_parts:
            raise BadInput(f"The {self.scheme}:// URL's path is too long.", remedy=_URL_REMEDY)
        if self.standbys and not standbys:
            raise BadInput(f"A {self.scheme}:// URL takes one host.", remedy=_URL_REMEDY)
        return replace(self, options={known[_letters(n)]: v for n, v in self.options.items()})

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
    rest, separator = url.partition("://")[2].strip(), "&"
    if scheme == _SPARK and ";" in rest:
        rest, separator = rest.replace(";", "?", 1), ";"
    found = _AFTER_SCHEME.fullmatch(rest) if readable else None
    written = (found and found["options"]) or ""
    pairs = [pair.partition("=") for pair in written.split(separator) if pair]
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
        standbys=tuple(map(_endpoint, found["standbys"].split(",")[1:])),
    )


def redacted(text: str) -> str:
    """Return a source as it may be shown: a URL without its secrets, or anything else unchanged."""
    if "://" not in text:
        return text
    try:
        return parse(text).location
    except BadInput:
        return f"{text.partition(':')[0]}://***"


def _endpoint(written: str) -> tuple[str, int | None]:
    host, colon, port = written.rpartition(":")
    if not (colon and port.isdigit()):
        host, port = written, ""
    return unquote(host.strip("[]")), int(port) if port else None


def _letters(option: str) -> str:
    return re.sub("[-_]", "", option).lower()
