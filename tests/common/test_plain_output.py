"""Terminal output is read as a terminal would have left it."""

import random

import pytest

from rerunner.common.text import last_lines, plain_output


@pytest.mark.parametrize(
    ("output", "plain"),
    [
        ("\x1b[1;31merror\x1b[0m\x1b(B: no\r\nnext\r\n", "error: no\nnext\n"),
        ("\x1b[?25l\x1b]8;;file:///a\x1b\\a.py\x1b]8;;\x1b\\\x1b[2 q", "a.py"),
        ("10%\r50%\r100%\r\x1b[K\ndone", "100%\ndone"),
        ("waiting\x1b[2K\x1b[1Gready", "ready"),
        ("kept\na 1\nb 1\n\x1b[2Aa 2\nb 2", "kept\na 2\nb 2"),
        ("building -\b\\\b|\bdone", "building done"),
        ("\ufeff2026-12-01T10:00:00.1234567Z   one\n2026-12-01T10:00:01.1234567Z 1%\rtwo", "  one\ntwo"),
        ("2026-12-01T10:00:00.123456Z 01O section_start:1:test\r\x1b[0Kone", "one"),
        ("[2026-12-01T10:00:00.123Z] one\n[\x1b[90m10:00:00\x1b[39m] two", "one\ntwo"),
        ("\x1b_bk;t=1700000000\x07one", "one"),
        ("expected 2026-12-01T10:00:00Z [1m", "expected 2026-12-01T10:00:00Z [1m"),
    ],
)
def test_decoration_is_removed_and_words_stay(output, plain):
    assert plain_output(output) == plain


def test_progress_does_not_push_the_error_out_of_the_last_lines():
    assert last_lines("\x1b[31merror\x1b[0m\n" + "1%\r" * 50 + "100%\n", 2) == "error\n100%"


def test_no_mix_of_codes_leaves_one_behind():
    pieces = ["a", " ", "\n", "\r", "\b", "\x1b[A", "\x1b[0A", "\x1b[9F", "\x1b[2K", "\x1b[G", "\x1b[31m"]
    chance = random.Random(1)
    for _ in range(500):
        assert set(plain_output("".join(chance.choices(pieces, k=12)))) <= set("a \n")
