"""Accounts with few rights: what they may read works, and what is kept from them is said."""

import pytest

from leadline import Analyst
from tests.support.bare import new_name
from tests.support.scripted import ScriptedModel, fenced
from tests.support.servers import HOST

SECURED = """
CREATE ROLE {role} LOGIN PASSWORD 'pw';
CREATE ROLE {role}_team ROLE {role};
CREATE ROLE {role}_maker;
CREATE TABLE open AS SELECT generate_series(1, 4) AS n;
CREATE TABLE closed AS TABLE open;
CREATE TABLE halved AS TABLE open;
CREATE TABLE unmatched AS TABLE open;
ALTER TABLE closed ENABLE ROW LEVEL SECURITY;
ALTER TABLE halved ENABLE ROW LEVEL SECURITY;
ALTER TABLE unmatched ENABLE ROW LEVEL SECURITY;
CREATE POLICY writes ON closed FOR INSERT WITH CHECK (true);
CREATE POLICY half ON halved TO {role}_team USING (n > 2);
CREATE POLICY tenant ON unmatched USING (n::text = current_setting('app.tenant', true));
CREATE VIEW as_boss AS TABLE closed;
CREATE VIEW as_maker AS TABLE closed;
ALTER VIEW as_maker OWNER TO {role}_maker;
CREATE VIEW as_reader WITH (security_invoker) AS TABLE halved;
CREATE VIEW on_top AS TABLE as_reader;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}, {role}_maker;
"""


@pytest.fixture(scope="module")
def secured(postgres, tmp_path_factory):
    name = new_name()
    postgres.create(name, SECURED.format(role=name))
    url = f"postgresql://{name}:pw@{HOST}:{postgres.port}/{name}"
    model = ScriptedModel(fenced("SELECT sum(n) FROM open"))
    with Analyst(url, model, home=tmp_path_factory.mktemp("secured")) as analyst:
        yield analyst


@pytest.mark.parametrize("table", ["closed", "unmatched", "as_maker"])
def test_rows_that_row_security_hides_altogether_are_not_counted_as_none(secured, table):
    answer = secured.sql(f"SELECT count(*) FROM open WHERE n IN (SELECT n FROM {table})")

    assert (answer.status, answer.rows) == ("refused", [])
    assert "row security" in answer.text


@pytest.mark.parametrize(
    ("table", "count"), [("open", 4), ("as_boss", 4), ("halved", 2), ("on_top", 2)]
)
def test_a_table_that_row_security_limits_has_a_note(secured, table, count):
    answer = secured.sql(f"SELECT count(*) FROM {table}")

    assert answer.rows == [(count,)]
    assert [each["kind"] for each in answer.to_dict()["warnings"]] == ["row_security"] * (count < 4)


def test_a_question_is_not_stopped_by_a_closed_table_beside_its_own(secured):
    assert secured.ask("What is the sum of n in open, not closed?", samples=1).rows == [(10,)]


def test_mysql_views_need_only_select(mysql):
    name = new_name()
    script = f"""
        CREATE TABLE t AS SELECT 1 AS n;
        CREATE VIEW v AS SELECT n FROM t;
        CREATE USER {name}@'{HOST}';
        GRANT SELECT ON {name}.* TO {name}@'{HOST}'
    """
    mysql.create(name, script)

    with Analyst(f"mysql://{name}@{HOST}:{mysql.port}/{name}") as analyst:
        assert analyst.sql("SELECT n FROM v").rows == [(1,)]
