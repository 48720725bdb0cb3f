import sys

import pytest
from rich.cells import cell_len

from leadline.cli.terminal import print_table


@pytest.fixture
def printed(capsys, monkeypatch):
    def printed(columns, rows, terminal=None):
        if terminal:
            monkeypatch.setenv("COLUMNS", str(terminal))
            monkeypatch.setenv("TTY_COMPATIBLE", "0")
            monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        print_table(columns, rows)
        return [line.rstrip() for line in capsys.readouterr().out.splitlines()]

    return printed


def test_numbers_align_right_and_wide_letters_count_twice(printed):
    assert printed(["city", "n"], [("台北市", 1200), ("[b]", None), ("a\nb", 0.5)]) == [
        "city        n",
        "─────────────",
        "台北市   1200",
        "[b]      NULL",
        "a\\nb      0.5",
    ]


def test_a_pipe_gets_one_line_a_row_however_wide(printed):
    names = [f"column_{n}" for n in range(2_000)]

    heading, _, row = printed(names, [range(2_000)])

    assert heading.split() == names
    assert row.split() == [str(n) for n in range(2_000)]


def test_a_terminal_folds_text_but_never_a_number(printed):
    note = "words that go on " * 4 + "台" * 30
    lines = printed(["note", "total"], [(note, 123456789012345678)], terminal=40)

    assert max(map(cell_len, lines)) <= 40
    assert lines[2].endswith(" 123456789012345678")
    assert "".join("".join(lines[2:]).replace("123456789012345678", "").split()) == "".join(
        note.split()
    )


def test_too_many_columns_for_a_terminal_come_in_blocks(printed):
    names = [f"column_{n}" for n in range(50)]

    lines = printed(names, [range(50)], terminal=60)

    assert max(map(len, lines)) <= 60
    assert " ".join(lines[0::4]).split() == names
    assert " ".join(lines[2::4]).split() == [str(n) for n in range(50)]
