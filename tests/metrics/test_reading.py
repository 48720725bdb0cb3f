import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from leadline import Analyst
from tests.support import tea_shop

BUILT = Path(__file__).with_name("built")
SMALL = """\
semantic_models:
  - name: orders
    model: ref('orders')
    dimensions:
      - name: status
        type: categorical
    measures:
      - name: subtotal
        agg: sum
metrics:
  - name: revenue
    type: simple
    type_params:
      measure: subtotal
    filter: |
      {{ Dimension('orders__status') }} <> 'cancelled'
"""
REVENUE = [(sum(row[5] for row in tea_shop.ROWS["orders"] if row[3] != "cancelled"),)]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project" / "metrics.yml"


@pytest.fixture
def analyst(shop, file):
    with Analyst([shop], dbt=[file.parent]) as opened:
        yield opened


def listed(source, project):
    with Analyst([source], dbt=[project]) as analyst:
        return {each.name: each for each in analyst.metrics()}


def test_yaml_means_what_dbt_makes_of_it(shop):
    assert listed(shop, tea_shop.PROJECT) == listed(shop, BUILT)
    assert len(listed(shop, BUILT)) == 24


def test_a_manifest_alone_will_do(shop, tmp_path):
    built = json.loads((BUILT / "semantic_manifest.json").read_text())
    parts = {key: {e["name"]: e for e in built[key]} for key in ("semantic_models", "metrics")}
    (tmp_path / "manifest.json").write_text(json.dumps({"nodes": {}, **parts}))
    assert listed(shop, tmp_path / "manifest.json") == listed(shop, BUILT)


@pytest.mark.parametrize("project", [BUILT, tea_shop.PROJECT])
def test_entities_become_joins(shop, project):
    with Analyst([shop], dbt=[project]) as analyst:
        keys = [(table.name, key) for table in analyst.tables() for key in table.foreign_keys]

    assert {(name, *key.columns, key.table, *key.references) for name, key in keys} == {
        ("orders", "buyer", "shop.main.customers", "customer_id"),
        ("customers", "country_code", "shop.main.countries", "code"),
        ("refunds", "sale", "shop.main.orders", "order_id"),
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_model_needs_no_time_and_no_entity(analyst, file, encoding):
    file.write_text(SMALL, encoding, newline="\r\n")
    file.with_name("other.yml").write_text("not: [ours")
    assert analyst.metric("revenue").rows == REVENUE


def test_an_edit_counts_at_once(analyst, file):
    file.write_text(SMALL)
    assert analyst.metric("revenue").rows == REVENUE
    file.write_text(SMALL.replace("agg: sum", "agg: max "))
    assert analyst.metric("revenue").rows[0][0] < 200


@pytest.mark.parametrize(
    ("right", "wrong", "line", "remedy"),
    [
        ("    filter: |", "    filters: |", 15, "Did you mean `filter`?"),
        ("agg: sum", "agg: avg", 9, "Did you mean `average`?"),
        ("agg: sum", "agg: sum\n        agg: max", 10, "Keep one."),
        ("        agg: sum", "\tagg: sum", 9, "Indent with spaces"),
        ("        agg: sum\n", "", 8, "Add `agg: ...`"),
        ("measure: subtotal", "measure: subtotl", 11, "one of: subtotal"),
        ("filter: |\n     ", "filter:", 15, "double quotes"),
        ("agg: sum", "agg: sum\n        expr: \"{{ var('x') }}\"", 10, "dbt parse"),
        ("- name: revenue", "- name: net revenue", 11, "underscores"),
        ("  - name: status", "    name: status", 4, "Begin each entry"),
        ("ref('orders')", "ref('ordres')", 2, "Build it with dbt"),
        ("'orders__status'", "'orders__state'", 11, "Change the query, or the definition"),
        ("simple\n    type_params:\n      measure: subtotal", "ratio\n    numerator: revenue"
         "\n    denominator: revenue", 11, "without the others"),
    ],
)  # fmt: skip
def test_a_broken_file_gives_its_line_and_a_remedy(analyst, file, right, wrong, line, remedy):
    assert right in SMALL
    file.write_text(SMALL.replace(right, wrong))
    answer = analyst.metric("revenue")

    assert answer.status != "answered"
    assert f"{file}, line {line}" in answer.text
    assert remedy in answer.text


def test_yaml_that_dbt_has_not_read_yet_is_pointed_out(shop, file, notices):
    shutil.copytree(BUILT, file.with_name("target"))
    file.write_text(SMALL)
    with Analyst([shop], dbt=[file.parent], progress=notices) as analyst:
        assert len(analyst.metrics()) == 24
    assert "Run `dbt parse`" in notices[0]


def test_only_computing_imports_metricflow(shop, home):
    program = f"""
import sys
from leadline import Analyst
assert Analyst([{str(shop)!r}], dbt=[{str(tea_shop.PROJECT)!r}]).metrics()
assert "metricflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], env=os.environ, check=True)
