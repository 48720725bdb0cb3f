import re

import pytest

from leadline.core.errors import LeadlineError
from leadline.gateway.wikipedia import opening_paragraph
from tests.support.model_servers import serving

OSLO = {"query": {"pages": [{"title": "Oslo", "extract": "A city.\nMore."}]}}


@pytest.fixture
def wikipedia(monkeypatch):
    with serving() as server:
        monkeypatch.setenv("LEADLINE_WIKIPEDIA_API", f"{server.url}/w/api.php")
        server.routes["/w/api.php"] = lambda request: (
            OSLO if "@" in request.headers["user-agent"] else (403, {})
        )
        yield server


@pytest.mark.parametrize(
    ("contact", "sent"),
    [
        ("https://example.org/; data@example.org", "https://example.org/; data@example.org"),
        ("å@example.org)\nX: y", "%C3%A5@example.org%29%0AX: y"),
    ],
)
def test_the_user_agent_names_the_contact(wikipedia, monkeypatch, contact, sent):
    monkeypatch.setenv("LEADLINE_CONTACT", contact)

    assert opening_paragraph("Oslo", 5).text == "A city."
    agent = wikipedia.requests[0].headers["user-agent"]
    assert re.fullmatch(rf"Leadline/\d\S+ \({re.escape(sent)}\)", agent)


def test_a_client_that_is_turned_away_is_told_to_name_a_contact(wikipedia):
    with pytest.raises(LeadlineError, match=r"403.*LEADLINE_CONTACT"):
        opening_paragraph("Oslo", 5)
