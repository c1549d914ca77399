from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rerunner.agents.claude_code.frontmatter import scope
from rerunner.agents.claude_code.imports import find_imports, visible_text
from rerunner.errors import RerunnerError
from rerunner.repo.objects import Objects
from rerunner.repo.tree import Tree

EMPTY = Tree(Path("/repo"), {}, Objects(Path("/repo")))
MARKDOWN = [
    "@a.md",
    "@",
    "\n",
    "\n\n",
    " ",
    "- ",
    "> ",
    "`",
    "```",
    "*",
    "<!--",
    "-->",
    "---",
    "[",
    "](",
    "\\",
    "\t",
]
YAML = [
    "paths:",
    " ",
    "\n",
    "- ",
    '"',
    "[",
    "]",
    "{",
    "}",
    ",",
    "*",
    "&a",
    "!!int",
    "<<:",
    "src/**",
    "\t",
    "\0",
]


@given(st.lists(st.sampled_from(MARKDOWN), max_size=25).map("".join))
def test_an_import_is_where_it_is_said_to_be(text):
    assert len(visible_text(text)) <= len(text)
    for reference in find_imports(EMPTY, "CLAUDE.md", text, ""):
        line = text.split("\n")[reference.line - 1]
        assert reference.column is None or line[reference.column - 1] == "@"


@given(st.lists(st.sampled_from(YAML), max_size=15).map("".join))
def test_any_frontmatter_gives_patterns_or_none(source):
    assert all(isinstance(pattern, str) and pattern for pattern in scope(f"---\n{source}\n---\n", "r.md"))


def test_a_brace_bomb_is_refused():
    with pytest.raises(RerunnerError, match=r"r\.md: braces"):
        scope(f'---\npaths: "{"{a,b}" * 40}"\n---\n', "r.md")
