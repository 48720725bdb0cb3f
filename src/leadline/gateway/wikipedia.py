"""The opening paragraph of an article, through MediaWiki's search and TextExtracts APIs."""

import json
import os
from http.client import HTTPException
from importlib.metadata import version
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

from leadline.core.errors import LeadlineError
from leadline.core.observations import Passage

_API = "https://en.wikipedia.org/w/api.php"
_LONGEST_TOPIC = 100
_LARGEST_REPLY = 1_000_000
_NAME_A_CONTACT = (
    "Wikimedia limits clients that name no contact: set LEADLINE_CONTACT to an email address or "
    "a URL of yours."
)


def opening_paragraph(topic: str, timeout_s: float) -> Passage | None:
    query = {
        "action": "query",
        "format": "json",
        "formatversion": 2,
        "generator": "search",
        "gsrsearch": topic[:_LONGEST_TOPIC],
        "gsrlimit": 1,
        "prop": "extracts",
        "exintro": 1,
        "explaintext": 1,
    }
    url = f"{os.environ.get('LEADLINE_WIKIPEDIA_API', _API)}?{urlencode(query)}"
    contact = os.environ.get("LEADLINE_CONTACT", "").strip()
    try:
        request = Request(url, headers={"User-Agent": _user_agent(contact)})
        with urlopen(request, timeout=timeout_s) as response:
            reply = json.loads(response.read(_LARGEST_REPLY))
        if "error" in reply:
            raise ValueError(reply["error"].get("info"))
    except (OSError, HTTPException, ValueError) as error:
        turned_away = not contact and getattr(error, "code", None) in (403, 429)
        remedy = _NAME_A_CONTACT if turned_away else "Go on without it."
        raise LeadlineError(f"Wikipedia did not answer: {error}.", remedy=remedy) from error
    for page in reply.get("query", {}).get("pages", []):
        if paragraph := page.get("extract", "").strip().partition("\n")[0]:
            return Passage(f"Wikipedia: {page['title']}", paragraph)
    return None


def _user_agent(contact: str) -> str:
    """Follow Wikimedia's format. The contact is whoever runs the client, so none is built in."""
    comment = quote(contact, safe=" @:;/?=&+#%,")
    return f"Leadline/{version('leadline')} ({comment or 'a data analysis tool'})"
