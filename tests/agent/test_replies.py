import html
import json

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
        f"<thought>SELECT 1 FROM t</thought>{COUNT}",
        f'{COUNT};\n\nI left out "SELECT DISTINCT" and `SELECT *` on purpose.',
    ],
)
def test_the_query_is_found_however_it_is_wrapped(reply):
    assert sql_of(reply, "sqlite").rstrip(";") == COUNT


@pytest.mark.parametrize(
    "wrap",
    [
        *(
            pattern.replace("SQL", "{}").format
            for pattern in (
                '"SQL"',
                "'SQL'",
                "`SQL`",
                "“SQL”",
                "**SQL**",
                '"""\nSQL\n"""',
                'The query is "SQL", which counts "shops".',
                'run_query("SQL")',
                "sql = 'SQL'",
                "<answer>\nSQL\n</answer>",
                '<pre><code class="language-sql">SQL</code></pre>',
                "<query><![CDATA[SQL]]></query>",
                "[query]SQL[/query]",
                "\\boxed{{SQL}}",
                '```sql\n"SQL"\n```',
            )
        ),
        json.dumps,
        lambda sql: json.dumps([sql]),
        lambda sql: json.dumps({"answer": sql}),
        lambda sql: json.dumps({"sql": sql, "query": "Select the shops from Oslo"}),
        lambda sql: json.dumps({"sql": f"```sql\n{sql}\n```"}),
        lambda sql: f"```json\n{json.dumps({'query': sql})}\n```",
        lambda sql: f"```\n{json.dumps({'query': sql})}\n```",
        lambda sql: f"<tool_call>{json.dumps({'arguments': {'query': sql}})}</tool_call>",
        lambda sql: f"<code>{html.escape(sql)}</code>",
        lambda sql: "> " + sql.replace("\n", "\n> "),
    ],
)
@pytest.mark.parametrize(
    "sql",
    [
        COUNT,
        "select count(*) from shop where size > 3;",
        "SELECT \"a b\", `c` FROM shop\nWHERE city = 'Tromsø' AND note <> ''\nORDER BY \"a b\"",
        "SELECT name FROM shop WHERE name LIKE '%s'",
    ],
)
def test_a_query_comes_out_of_any_wrapper_whole(wrap, sql):
    assert sql_of(wrap(sql), "sqlite") == sql


def test_a_backslash_in_a_quoted_query_s_string_is_kept():
    sql = r"SELECT n FROM files WHERE path = 'C:\temp\new'"
    assert sql_of(f'"{sql}"', "sqlite") == sql


@pytest.mark.parametrize(
    "reply",
    [
        f'"{COUNT} "\n"WHERE size > 3"',
        f"`{COUNT}`\n`WHERE size > 3`",
        f"> {COUNT}\nWHERE size > 3",
        f'"{COUNT} WHERE "size" > > 3"',
    ],
)
def test_unwrapping_never_drops_a_clause(reply):
    assert "> 3" in sql_of(reply, "sqlite")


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
