import re

from hypothesis import given
from hypothesis import strategies as st

from rerunner.context.patch import patch

LINES = st.lists(st.sampled_from([*"abcdefghijkl", "", "-", "+"]), max_size=30)


def text(lines):
    return "".join(f"{line}\n" for line in lines)


@given(LINES, LINES)
def test_the_patch_turns_old_into_new(old, new):
    result = patch(text(old), text(new))
    rows = result.text.split("\n") if result.text else []
    built, at = [], 0
    for row in rows:
        if header := re.match(r"@@ -(\d+)(,0)?", row):
            start = int(header[1]) - (0 if header[2] else 1)
            built, at = built + old[at:start], start
            continue
        if row[0] != "+":
            assert old[at] == row[1:]
            at += 1
        if row[0] != "-":
            built.append(row[1:])
    assert built + old[at:] == new
    assert result[:2] == tuple(sum(row[0] == sign for row in rows) for sign in "+-")


def test_edits_at_both_ends_of_a_long_file_are_counted_exactly():
    body = [line for number in range(30_000) for line in (f"line {number}", "")]
    assert patch(text(["old", *body, "old"]), text(["new", *body]))[:2] == (1, 2)
