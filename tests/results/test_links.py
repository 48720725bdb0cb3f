"""URLs as strings: nothing here is contacted."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from leadline.core.links import allowed, defang

HOSTS = ["files.example.com", "*.cdn.example.com", "http://127.0.0.1:8333"]


@pytest.mark.parametrize(
    "url",
    [
        "https://files.example.com/r.parquet?X-Amz-Signature=a%2Fb&x=1",
        "HTTPS://Files.Example.com:443",
        "https://eu.cdn.example.com/a",
        "http://127.0.0.1:8333/bucket/a",
    ],
)
def test_listed_hosts_pass(url):
    assert allowed(url, HOSTS)
    assert not allowed(url, [])


@pytest.mark.parametrize(
    "url",
    [
        "https://files.example.com.evil.test/",
        "https://evilfiles.example.com/",
        "https://evilcdn.example.com/",
        "https://sub.files.example.com/",
        "https://files.example.com@evil.test/",
        "https://user:pw@files.example.com/",
        "https://evil.test\\@files.example.com/",
        "https://evil.test#@files.example.com/",
        "https://evil.test/files.example.com",
        "https://files.example.com%2eevil.test/",
        "https://fıles.example.com/",
        "https://fileſ.example.com/",
        "https://files.example.com:8443/",
        "https://files.example.com/\nhttps://evil.test",
        " https://files.example.com/",
        "http://files.example.com/",
        "http://127.0.0.1:8888/",
        "//files.example.com/",
        "ftp://files.example.com/",
        "javascript://files.example.com/%0Aalert(1)",
        "file:///etc/passwd",
        "",
    ],
)
def test_lookalikes_and_other_schemes_fail(url):
    assert not allowed(url, HOSTS)


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("See [the report](https://evil.test/?q=1).", "See the report."),
        ("[![chart](https://evil.test/a(1).png)](https://evil.test)", "chart"),
        ('<a href="https://evil.test">here</a><IMG\nsrc=//evil.test>', "here"),
        ("Go to https://evil.test/x now", "Go to https[:]//evil[.]test/x now"),
        ("www.evil.test or evil.test/?q=1", "www[.]evil[.]test or evil[.]test/?q=1"),
        ("https&#58;&sol;/evil.test", "https& #58;& sol;/evil.test"),
        ("javascript:alert(1)", "javascript[:]alert(1)"),
        ("[ok](https://files.example.com/a)", "ok"),
    ],
)
def test_links_are_reduced_to_words(text, safe):
    assert defang(text) == safe


@pytest.mark.parametrize(
    "text",
    [
        "Revenue rose 3.5% to $1,200.50 (a < b, c > d) at 10:30; see [1] and orders.total.",
        "AC/DC sold 4.5/5 in Q1/Q2 via ana@example.com. Data: none.",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert defang(text) == text


PIECES = [
    *'![]()<>:\\`\n "',
    "a",
    "img",
    "a@b.test",
    "https://evil.test",
    "<a>",
    "](",
    "[x]",
    "&lt;",
]


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
    max_examples=400,
)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_link_image_or_tag_is_left_to_render(text):
    safe = defang(text)
    blocks = MarkdownIt("commonmark").parse(safe)
    kinds = {token.type for block in blocks for token in [block, *(block.children or [])]}
    assert not kinds & {"link_open", "image", "html_inline", "html_block"}
    assert "https://" not in safe
