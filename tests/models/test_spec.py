import subprocess
import sys

import pytest

from leadline.core.errors import BadInput
from leadline.models import check_spec, open_model


@pytest.mark.parametrize(
    ("spec", "remedy"),
    [("", "Use local"), ("gpt-5", "openai:NAME"), ("olama:x", "mean ollama"), ("openai:", "NAME")],
)
def test_a_malformed_spec_is_bad_input(spec, remedy):
    with pytest.raises(BadInput) as raised:
        check_spec(spec)

    assert remedy in raised.value.remedy


def test_checking_a_spec_loads_nothing():
    code = (
        "import sys; from leadline.models import check_spec\n"
        "for spec in 'local tiny local:a/b ollama:q:4b openai:o anthropic:c'.split():\n"
        "    check_spec(spec)\n"
        "print(sys.modules.keys() & {'httpx2', 'xllamacpp', 'numpy'})"
    )

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("setting", [{"timeout_s": 0}, {"context_tokens": -1}])
def test_limits_must_be_positive(setting):
    with pytest.raises(BadInput, match="above 0"):
        open_model("tiny", **setting)
