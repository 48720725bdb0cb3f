"""What differs between engines is known in one package, to which a plug-in can add."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

from leadline.core.errors import Refused
from leadline.dialects import dialect_named
from tests.support.guarded import case_guard

PAGE = Path(__file__).parents[2] / "docs/dialects.md"


def test_the_documented_plug_in_brings_its_own_rules(tmp_path, monkeypatch, request):
    blocks = dict(re.findall(r"```(python|toml)\n(.*?)```", PAGE.read_text(), re.DOTALL))
    [(group, entries)] = tomllib.loads(blocks["toml"])["project"]["entry-points"].items()
    record = tmp_path / "leadline_exasol-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: leadline-exasol\nVersion: 1\n")
    (record / "entry_points.txt").write_text(f"[{group}]\nexasol = {entries['exasol']}\n")
    (tmp_path / "leadline_exasol.py").write_text(blocks["python"])
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(lambda: sys.modules.pop("leadline_exasol", None))

    guard = case_guard("exasol")

    assert dialect_named("exasol").title == "Exasol"
    assert "ADD_DAYS(" in guard.check("SELECT ADD_DAYS(created_at, 1) FROM orders").sql
    with pytest.raises(Refused, match="engine's own catalog"):
        guard.check("SELECT * FROM exa_all_users")
