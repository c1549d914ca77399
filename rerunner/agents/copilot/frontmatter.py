"""Reads the frontmatter of a skill, a command or a custom agent as strictly as Copilot CLI does."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from rerunner.common.values import Table
from rerunner.context.shapes import Shape, mismatches, object_with
from rerunner.context.skill_files import MAX_FRONTMATTER_CHARACTERS
from rerunner.context.yaml_reader import BrokenYaml, parse

STRING_OR_LIST = Shape(
    "a string or a list of strings",
    lambda value: all(isinstance(each, str) for each in (value if isinstance(value, list) else [value])),
)
_BLOCK = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)


class Header(NamedTuple):
    """A file's fields and the text below them."""

    fields: Table
    body: str
    # Why Copilot CLI drops the file, as a clause.
    fault: str | None = None


def read_header(text: str, shapes: Mapping[str, Shape], optional: bool = False) -> Header:
    """Parses the frontmatter, and checks the fields that have a shape."""
    block = _BLOCK.match(text)
    if not block or len(block[1]) > MAX_FRONTMATTER_CHARACTERS:
        if text.lstrip().startswith("---"):
            return Header({}, text, "its frontmatter is not closed, or not on the first line")
        return Header({}, text, None if optional else "it has no frontmatter")
    body = text[block.end() :]
    try:
        fields = parse(block[1], like_libyaml=True)
    except BrokenYaml:
        return Header({}, body, "its frontmatter is not valid YAML")
    if not isinstance(fields, dict):
        return Header({}, body, None if fields is None else "its frontmatter has no fields")
    wrong = next(mismatches(fields, object_with(shapes)), None)
    return Header(fields, body, wrong.clause if wrong else None)
