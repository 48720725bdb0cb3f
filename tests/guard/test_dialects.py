"""What differs between engines is known in one package, to which a plug-in can add."""

import ast
import re
import sys
import tomllib
from pathlib import Path

import pytest

import leadline
from leadline.core.errors import Refused
from leadline.dialects import BUILT_IN, dialect_named
from tests.support.guarded import case_guard

SOURCE = Path(leadline.__file__).parent
PAGE = Path(__file__).parents[2] / "docs/extending.md"


def names_a_dialect(node):
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return any(map(names_a_dialect, node.elts))
    if isinstance(node, ast.Name):
        return node.id.endswith("DIALECT")
    return isinstance(node, ast.Constant) and node.value in BUILT_IN


def tells_dialects_apart(node):
    if isinstance(node, ast.Compare):
        return any(map(names_a_dialect, (node.left, *node.comparators)))
    if isinstance(node, ast.Dict):
        # A table of URL schemes has other keys too.
        return bool(node.keys) and all(map(names_a_dialect, node.keys))
    return isinstance(node, ast.MatchValue) and names_a_dialect(node.value)


def test_no_other_code_compares_a_dialects_name():
    found = [
        f"{path.relative_to(SOURCE)}:{node.lineno}"
        for path in SOURCE.rglob("*.py")
        if path.parent != SOURCE / "dialects"
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if tells_dialects_apart(node)
    ]

    assert found == []


def test_the_documented_plug_in_brings_its_own_rules(tmp_path, monkeypatch, request):
    section = PAGE.read_text().partition("## Adding a dialect")[2]
    blocks = dict(re.findall(r"```(python|toml)\n(.*?)```", section, re.DOTALL))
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
