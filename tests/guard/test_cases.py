"""Every case in tests/cases/guard.jsonl. The server tests run theirs on real servers too."""

from functools import cache

import pytest

from leadline.core.errors import InvalidQuery, Refused
from tests.support.guarded import DENIALS, LEAK, Database, case_guard, shared_cases

EMBEDDED = ("sqlite", "duckdb")


def cases(*expected, dialects=None):
    return [
        pytest.param(case["dialect"], case["sql"], id=case["id"])
        for case in shared_cases()
        if case["expect"] in expected and (not dialects or case["dialect"] in dialects)
    ]


@cache
def database(dialect):
    return Database(dialect, **DENIALS)


@pytest.mark.parametrize(("dialect", "sql"), cases("refuse"))
def test_a_forbidden_statement_is_refused_not_called_a_mistake(dialect, sql):
    with pytest.raises(Refused) as refusal:
        case_guard(dialect, **DENIALS).check(sql)
    assert not isinstance(refusal.value, InvalidQuery)
    assert refusal.value.rule and refusal.value.remedy


@pytest.mark.parametrize(("dialect", "sql"), cases("allow"))
def test_an_honest_statement_passes(dialect, sql):
    assert case_guard(dialect, **DENIALS).check(sql).source == "shop"


@pytest.mark.parametrize(("dialect", "sql"), cases("allow", dialects=EMBEDDED))
def test_an_honest_statement_gives_the_engines_own_names_and_rows(dialect, sql):
    names, rows = database(dialect).run(sql)
    own_names, own_rows = database(dialect).raw(sql)
    assert sorted(rows, key=repr) == sorted(own_rows, key=repr)
    if not (dialect == "duckdb" and "(SELECT COUNT" in sql):
        assert names == own_names


@pytest.mark.parametrize(("dialect", "sql"), cases("refuse_or_hide"))
def test_a_star_or_a_whole_row_never_covers_a_denied_column(dialect, sql):
    try:
        checked = case_guard(dialect, **DENIALS).check(sql)
    except Refused as refusal:
        assert refusal.rule == "denied-column"
        return
    assert "ssn" not in checked.sql
    assert "email" in checked.sql
    if dialect in EMBEDDED:
        assert not LEAK.search(repr(database(dialect).run(sql)))
