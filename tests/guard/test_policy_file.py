import pytest

from leadline.core.errors import BadInput
from leadline.core.policy import Policy
from leadline.core.policy_file import load_policy

EXAMPLE = """
version = 1

[access]
deny_tables = ["salaries", "hr.*"]
deny_columns = ["customers.ssn"]
row_filters = { customers = "region = 'north'", shop.eu.orders = "total > 0" }

[disclosure]
max_cells = 0

[limits]
timeout_s = 2.5

[roles.finance.access]
deny_tables = []

[roles.guest]
"""


@pytest.fixture
def written(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "policy.toml"
        path.write_text(text, encoding=encoding)
        return path

    return write


def test_no_file_and_an_empty_file_give_the_defaults(written):
    assert load_policy(None, None) == load_policy(written(""), None) == Policy()


def test_a_file_sets_the_keys_that_it_names(written):
    policy = load_policy(written(EXAMPLE, "utf-8-sig"), None)
    assert policy.access.deny_tables == ("salaries", "hr.*")
    assert list(policy.access.row_filters) == ["customers", "shop.eu.orders"]
    assert (policy.disclosure.max_cells, policy.disclosure.inline_rows) == (0, 20)
    assert policy.limits.timeout_s == 2.5


def test_a_role_overrides_only_the_keys_that_it_names(written):
    path = written(EXAMPLE)
    policy = load_policy(path, "finance")
    assert (policy.role, policy.access.deny_tables) == ("finance", ())
    assert policy.access.deny_columns == ("customers.ssn",)
    assert load_policy(path, "guest").access == load_policy(path, None).access


def test_an_unknown_role_is_an_error(written):
    with pytest.raises(BadInput, match="finance, guest"):
        load_policy(written(EXAMPLE), "finanse")
    with pytest.raises(BadInput, match="--policy"):
        load_policy(None, "finance")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[acess]", "Did you mean access"),
        ("[access]\ndeny_table = []", "access.deny_table is unknown. Did you mean deny_tables"),
        ("deny_tables = []", r"belongs under \[access\]"),
        ("[limits]\nmax_cells = 1", r"belongs under \[disclosure\]"),
        ("[roles.other.access]\ndeny = []", "roles.other.access.deny is unknown"),
        ("[roles.other.roles.inner]", "roles.other.roles is unknown"),
        ("roles = ['a']", "table of keys"),
        ("access = 1", "table of keys"),
        ("[access]\ndeny_tables = 'salaries'", "list of names"),
        ("[access]\ndeny_tables = ['']", "list of names"),
        ("[access]\nrow_filters = { customers = '' }", "SQL condition"),
        ("[access]\nrow_filters = { a.b = 'x', 'a.b' = 'y' }", "given once"),
        ("[disclosure]\nmax_cells = -1", "0 or more"),
        ("[disclosure]\nmax_cells = true", "whole number"),
        ("[disclosure]\nmax_cells = 1.5", "whole number"),
        ("[disclosure]\nallow_search = 'no'", "true or false"),
        ("[limits]\ntimeout_s = 0", "more than 0"),
        ("[limits]\ntimeout_s = nan", "a number"),
        ("[limits]\ntimeout_s = inf", "a number"),
        ("[storage]\nlink_ttl_s = 9999999", "at most"),
        ("[storage]\nurl = 1", "text"),
        ("version = 2", "reads version 1"),
        ("version = '1'", "without quotes"),
        ("[access", "not valid TOML"),
    ],
)
def test_a_mistake_in_any_part_is_an_error(written, text, message):
    with pytest.raises(BadInput, match=message):
        load_policy(written(text), None)


def test_an_unreadable_file_is_an_error(written, tmp_path):
    with pytest.raises(BadInput, match="cannot be read"):
        load_policy(tmp_path / "absent.toml", None)
    with pytest.raises(BadInput, match="UTF-8"):
        load_policy(written(EXAMPLE, "utf-16"), None)
