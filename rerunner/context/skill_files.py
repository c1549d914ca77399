"""Reads a SKILL.md into a context item, and parses frontmatter as YAML or else line by line."""

from __future__ import annotations

import re
from dataclasses import field
from functools import lru_cache
from typing import Any

from rerunner.common.records import record
from rerunner.context.files import text_or_empty
from rerunner.context.markdown import split_frontmatter
from rerunner.context.model import ContextItem, estimate_tokens
from rerunner.context.yaml_reader import BrokenYaml, parse
from rerunner.repo.tree import Tree, parent

SKILL_FILE = "SKILL.md"
MAX_FRONTMATTER_CHARACTERS = 64 * 1024
# A key, and its value with any lines that continue it.
_ENTRY = re.compile(r"^([\w-]+):(.*(?:\n(?:[ \t-].*|$))*)", re.MULTILINE)


@record
class Frontmatter:
    """A file's frontmatter, read leniently."""

    # Between the dashes; None if the file has none.
    source: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    # The line of the file at which strict YAML gives up. `fields` then has what each entry says by itself.
    broken_at: int | None = None

    def text(self, key: str) -> str:
        """Returns a field's text, or "" unless it is a string."""
        value = self.fields.get(key)
        return value.strip() if isinstance(value, str) else ""


def read_frontmatter(text: str) -> Frontmatter:
    """Parses the frontmatter at the top of `text`."""
    source, _ = split_frontmatter(text)
    # One past the limit is most likely a long text that opens with a horizontal rule.
    return Frontmatter() if source is None or len(source) > MAX_FRONTMATTER_CHARACTERS else _header(source)


def read_skill(tree: Tree, path: str) -> tuple[ContextItem, Frontmatter]:
    """Reads the skill at the real path `path`. It is named by its `name`, or else by its folder."""
    text = text_or_empty(tree, path)
    header = read_frontmatter(text)
    name = header.text("name") or parent(path).rpartition("/")[2]
    item = ContextItem(
        kind="skill",
        name=name,
        path=path,
        when="use",
        why="its description is listed at start, its body loads on use",
        bytes=tree.size(path),
        tokens=estimate_tokens(split_frontmatter(text)[1].strip()),
        start_tokens=estimate_tokens(f"- {name}: {header.text('description')}"),
        text=text,
    )
    return item, header


@lru_cache(maxsize=4096)
def _header(source: str) -> Frontmatter:
    try:
        value = parse(source)
    except BrokenYaml as error:
        return Frontmatter(
            source, {entry[1]: _value(entry) for entry in _ENTRY.finditer(source)}, error.line + 2
        )
    if isinstance(value, dict):
        return Frontmatter(source, value)
    return Frontmatter(source, broken_at=None if value is None else 2)


def _value(entry: re.Match[str]) -> Any:
    try:
        parsed = parse(entry[0])
    except BrokenYaml:
        parsed = None
    return parsed.get(entry[1]) if isinstance(parsed, dict) else " ".join(entry[2].split())
