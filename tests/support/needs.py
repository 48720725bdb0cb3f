import os

import pytest


def missing(what):
    """Skip a test whose server or program is absent. CI installs them all, so there it fails."""
    if os.environ.get("REQUIRE_ALL_TESTS"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")
