"""The opening paragraph of an article, through MediaWiki's search and TextExtracts APIs."""

import json
import os
from http.client import HTTPException
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from leadline.core.errors import LeadlineError
from leadline.core.observations import Passage

_API = "https://en.wikipedia.org/w/api.php"
_LONGEST_TOPIC = 100
_LARGEST_REPLY = 1_000_000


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
    try:
        request = Request(url, headers={"User-Agent": "Leadline/0.1 (a data analysis tool)"})
        with urlopen(request, timeout=timeout_s) as response:
            reply = json.loads(response.read(_LARGEST_REPLY))
        if "error" in reply:
            raise ValueError(reply["error"].get("info"))
    except (OSError, HTTPException, ValueError) as error:
        raise LeadlineError(
            f"Wikipedia did not answer: {error}.", remedy="Go on without it."
        ) from error
    for page in reply.get("query", {}).get("pages", []):
        if paragraph := page.get("extract", "").strip().partition("\n")[0]:
            return Passage(f"Wikipedia: {page['title']}", paragraph)
    return None
