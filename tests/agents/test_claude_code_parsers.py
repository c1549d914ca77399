import yaml
from hypothesis import given
from hypothesis import strategies as st

from rerunner.agents.claude_code.frontmatter import from_source, path_patterns
from rerunner.agents.claude_code.imports import find_imports, visible_text
from rerunner.context.markdown import MAX_PARSED_MARKS
from tests.support.blobs import tree_of

EMPTY = tree_of({})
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


PROSE = ["See @a.md.", "me@b.md", "`@c.md`", "```\n@d.md\n```", "<!-- @e.md -->", "- @f.md", "# @g\\ h.md"]


@given(st.lists(st.sampled_from(PROSE), max_size=6).map("\n\n".join))
def test_the_rough_reading_of_a_huge_file_finds_the_same_imports(text):
    def found(text):
        return {reference.written for reference in find_imports(EMPTY, "CLAUDE.md", text, "")}

    assert found(text + "\n" * (MAX_PARSED_MARKS + 1)) == found(text)


@given(st.lists(st.sampled_from(YAML), max_size=15).map("".join), st.booleans())
def test_any_frontmatter_gives_patterns_or_none(source, crlf):
    header = from_source(source, crlf)
    assert not (header.broken_at and header.fields)
    assert all(isinstance(pattern, str) and pattern for pattern in path_patterns(header, "r.md"))


@given(st.lists(st.text("ab*?[]!#:&'/. -", max_size=8), max_size=4), st.booleans())
def test_well_written_yaml_is_read_as_written(patterns, flow):
    header = from_source(yaml.safe_dump({"paths": patterns}, default_flow_style=flow or None))
    assert header.fields == {"paths": patterns}


def test_an_unquoted_negation_in_a_list_is_a_tag_and_so_no_pattern():
    headers = ("paths: [src/**, !src/api/**]", "paths: [!src]")
    assert [path_patterns(from_source(header), "r.md") for header in headers] == [("src",), ()]
