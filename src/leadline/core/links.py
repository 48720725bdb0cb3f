"""Which URLs may be shown, and how the rest are made harmless.

A link that a model writes can carry data out the moment something renders or previews it.
"""

import re
from collections.abc import Iterable

_DEFAULT_PORTS = {"http": "80", "https": "443"}
_HOST = r"(?:[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])"
_PORT = r"(?::(?P<port>[0-9]{1,5}))?"
# Stricter than any URL parser, so that no browser can read another host into the same text.
_URL = re.compile(
    rf"(?P<scheme>https?)://(?P<host>{_HOST}){_PORT}(?:[/?#][\w\-.~:/?#@!$&()*+,;=%]*)?",
    re.ASCII | re.IGNORECASE,
)
_ENTRY = re.compile(
    rf"(?:(?P<scheme>https?)://)?(?P<wild>\*\.)?(?P<host>{_HOST}){_PORT}/?", re.ASCII
)

_MARKDOWN_LINK = re.compile(r"!?\[([^\[\]]*+)\]\((?:[^()]|\([^()]*+\))*+\)")
_LINK_TAG = re.compile(r"</?(?:a|img)(?:[\s/][^<>]*+)?>", re.IGNORECASE)
_WORD = re.compile(r"[^\s<>\"]+")
_ADDRESS = re.compile(
    r"(?<!\w)(?:https?|ftp|file|javascript|vbscript|data|mailto|xmpp|tel):(?=[^\s0-9])"
    r"|:[/\\]{2}|(?<![\w/])//\w|\bwww\.|\w\.[^\W\d_]{2,63}(?::\d+)?[/?#][^\s)]"
    r"|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?/\D",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r"(?<!\[)[.:](?=[^\s\]])")
_LEFTOVER_MARKUP = re.compile(
    r"(?<=\])(?=[(:])|(?<=<)(?=[A-Za-z/!?]|[^\s<>]{1,64}@)|(?<=&)(?=#\w|colon;|period;|sol;)"
)


def allowed(url: str, hosts: Iterable[str]) -> bool:
    """Say whether a URL points at a listed host.

    An entry is `host`, `host:port` or `*.domain`, and means HTTPS. Plain HTTP needs an entry
    that says so, such as `http://127.0.0.1:8333`.
    """
    target = _URL.fullmatch(url)
    if target is None:
        return False
    scheme, host = target["scheme"].lower(), target["host"].lower()
    port = target["port"] or _DEFAULT_PORTS[scheme]
    entries = filter(None, (_ENTRY.fullmatch(entry.strip().lower()) for entry in hosts))
    return any(
        scheme == (entry["scheme"] or "https")
        and port == (entry["port"] or _DEFAULT_PORTS[scheme])
        and (host.endswith(f".{entry['host']}") if entry["wild"] else host == entry["host"])
        for entry in entries
    )


def defang(text: str) -> str:
    """Reduce links and images to their words, and disarm each URL."""

    def disarm(word: re.Match[str]) -> str:
        return _SEPARATOR.sub(r"[\g<0>]", word[0]) if _ADDRESS.search(word[0]) else word[0]

    # Twice, for an image inside a link.
    text = _MARKDOWN_LINK.sub(r"\1", _MARKDOWN_LINK.sub(r"\1", text))
    text = _WORD.sub(disarm, _LINK_TAG.sub("", text))
    # Every remaining link, tag or escape needs two characters side by side: part them.
    return _LEFTOVER_MARKUP.sub(" ", text)
