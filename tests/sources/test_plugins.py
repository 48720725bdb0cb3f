"""The plug-in of docs/extending.md, installed as that page says."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

from leadline import Analyst
from leadline.core.errors import BadInput
from leadline.core.policy import Access, Limits, Policy
from leadline.sources.servers import open_server

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/extending.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture
def module_file(tmp_path, monkeypatch):
    [(group, entries)] = tomllib.loads(block("toml"))["project"]["entry-points"].items()
    record = tmp_path / "leadline_dump-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: leadline-dump\nVersion: 1\n")
    (record / "entry_points.txt").write_text(f"[{group}]\ndump = {entries['dump']}\n")
    (tmp_path / "leadline_dump.py").write_text(block("python"))
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "leadline_dump.py"
    sys.modules.pop("leadline_dump", None)


def test_the_documented_plugin_works_behind_the_guard(module_file):
    policy = Policy(Access(deny_tables=("salaries",)), limits=Limits(timeout_s=3))
    endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT max(n) FROM r"

    with Analyst(f"dump://{ROOT}/tests/cases/guard-schema.sql", policy=policy) as analyst:
        assert analyst.sql("SELECT name FROM customers WHERE id = 1").rows == [("Ada Marsh",)]
        assert analyst.sql("SELECT name FROM customers WHERE id = 0").columns == ("name",)
        assert analyst.sql("SELECT amount FROM salaries").status == "refused"
        assert "limit of 3 s" in analyst.sql(endless).text


def test_an_unknown_scheme_lists_the_installed_ones(module_file):
    with pytest.raises(BadInput, match=r"dump://.*postgresql://"):
        open_server("oracle://localhost/db")


def test_a_broken_plugin_is_named(module_file):
    module_file.write_text("import a_driver_that_is_absent")

    with pytest.raises(BadInput, match="a_driver_that_is_absent"):
        open_server("dump:///shop.sql")
