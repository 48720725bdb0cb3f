import pytest

from leadline.agent.replies import json_objects, sql_of

COUNT = "SELECT COUNT(*) FROM shop"


@pytest.mark.parametrize(
    "reply",
    [
        COUNT,
        f"```sql\n{COUNT}\n```",
        f"```SQLite\r\n{COUNT}\r\n```",
        f"```\n{COUNT}\n```",
        f"```{COUNT}```",
        f"```sql\n{COUNT}",
        f"```sql SELECT DISTINCT city FROM shop ``` Then: ```sql {COUNT}; ```",
        f"```sql\n{COUNT}\n```\nIt gives:\n```\n3\n```",
        f"```sql\n{COUNT}\n```\n```text\nSELECT is a keyword\n```",
        f"<think>Maybe\n```sql\nSELECT 1\n```\n</think>\n{COUNT}",
        f"First SELECT 2, I think.</think>{COUNT}",
        f"Here is the query:\n\n{COUNT}\n\nIt counts the shops, as you asked.",
        f"To select the right rows, use this:\n{COUNT};\nDone.",
        f"You can run `{COUNT}` to find out.",
        f"SQL: {COUNT}",
        f"Step 1:\nSELECT city FROM shop\n\nSo the final query is:\n{COUNT}",
        f"<sql>{COUNT}</sql>",
    ],
)
def test_the_query_is_found_however_it_is_wrapped(reply):
    assert sql_of(reply, "sqlite").rstrip(";") == COUNT


def test_an_unfenced_query_keeps_its_subqueries_and_blank_lines():
    sql = "WITH t AS (\n  SELECT a FROM b\n)\n\nSELECT a\nFROM t\n\nWHERE a > 1"
    assert sql_of(f"{sql}\n\nThat should do it, I hope.", "sqlite") == sql


def test_a_broken_clause_is_kept_for_repair_and_never_cut_off():
    sql = "SELECT a\nFROM t\nWHERE a = = 1"
    assert sql_of(sql, "sqlite") == sql


@pytest.mark.parametrize("reply", ["", "I cannot tell.", "<think>SELECT 1 FROM t, or perhaps"])
def test_a_reply_without_a_query_gives_none(reply):
    assert sql_of(reply, "sqlite") is None


def test_json_is_found_among_prose_and_keeps_its_brackets():
    reply = 'Use {braces} so.\nAction: {"intent": "calculate", "instruction": "max(a[0], {1})"}'
    assert list(json_objects(reply)) == [{"intent": "calculate", "instruction": "max(a[0], {1})"}]
