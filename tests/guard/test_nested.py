"""Denied fields inside structs, on the real DuckDB."""

import pytest

from leadline import Analyst
from leadline.core.policy import Access, Policy

PEOPLE = """
CREATE TABLE people AS SELECT 1 AS id,
    {'city': 'Oslo', 'ssn': 'LEAK', 'bank': {'name': 'Nord', 'ssn': 'LEAK'}} AS profile,
    [{'kind': 'mail', 'ssn': 'LEAK'}] AS contacts,
    {'tag': 't', 'by_year': MAP {2024: {'ssn': 'LEAK'}}} AS history,
    {'ssn': 'LEAK'} AS nothing_else;
CREATE VIEW flat AS SELECT id, profile.ssn AS code, to_json(contacts) AS all_of FROM people;
"""


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    import duckdb

    path = tmp_path_factory.mktemp("nested") / "crm.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(PEOPLE)
    return path


def analyst_over(database, *denied, **access):
    return Analyst(database, policy=Policy(Access(deny_columns=denied, **access)))


def test_a_denied_field_is_gone_at_every_depth_and_its_neighbours_stay(database):
    with analyst_over(database, "*.ssn", row_filters={"people": "profile.ssn <> ''"}) as analyst:
        profile = {"city": "Oslo", "bank": {"name": "Nord"}}
        assert analyst.sql("SELECT * FROM people").rows == [
            (1, profile, [{"kind": "mail"}], {"tag": "t"})
        ]
        assert analyst.sql("SELECT * FROM flat").rows == [(1,)]
        assert analyst.sql("SELECT profile.ssn FROM people").status == "refused"
        for value in ("p", "profile['ssn']", "struct_extract(profile, 2)", "unnest(contacts)"):
            answer = analyst.sql(f"SELECT CAST({value} AS TEXT) FROM people AS p")
            assert "LEAK" not in f"{answer.rows} {answer.text}"


def test_an_entry_may_name_one_field_by_its_path(database):
    with analyst_over(database, "people.profile.bank") as analyst:
        assert analyst.sql("SELECT profile FROM people").rows == [
            ({"city": "Oslo", "ssn": "LEAK"},)
        ]
    with analyst_over(database, "people.profile.bnak") as analyst:
        assert "matches no column" in analyst.sql("SELECT 1").text
