"""Parses frontmatter as Claude Code does: as YAML, and on failure again with values quoted."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import field
from functools import lru_cache
from typing import Any

from rerunner.agents.limits import limit_patterns
from rerunner.common.records import record
from rerunner.common.values import Table
from rerunner.context.globs import ANY_BRACES, expand_braces, split_commas
from rerunner.context.markdown import split_frontmatter
from rerunner.context.skill_files import MAX_FRONTMATTER_CHARACTERS
from rerunner.context.yaml_reader import BrokenYaml, parse
from rerunner.repo.tree import Tree

_FIELD = re.compile(r"^([a-zA-Z_-]+):[ \t]+(\S.*)$", re.MULTILINE)
_LINE_END = re.compile(rb"\r\n?|\n")
_SPECIAL = re.compile(r"[{}\[\]*&#!|>%@`]|: ")
# With CRLF line ends, the second reading gives up at a value that looks like YAML syntax.
_SYNTAX = re.compile(r"""^[!|>"']|^\[.*[^\]]$|^\{.*\}$|\s#""")
# In `[a, !b]` the agent reads `!b` as a tag that the bracket ends. PyYAML needs a space for that.
_TAG_BEFORE_BRACKET = re.compile(r"([\[,][ \t]*!\w[^\s,\[\]{}]*)\](?=[ \t]*$)", re.MULTILINE)


@record
class Frontmatter:
    """A file's frontmatter as Claude Code reads it."""

    # Between the dashes; None if the file has none.
    source: str | None = None
    fields: Table = field(default_factory=dict)
    # The line of the file at which the agent gave up, and so dropped every field.
    broken_at: int | None = None
    # Keys whose value was not YAML, and was taken as plain text.
    quoted: tuple[str, ...] = ()


def read(tree: Tree, path: str, text: str) -> Frontmatter:
    """Parses the frontmatter of the file at `path`, whose text is `text`."""
    source, _ = split_frontmatter(text)
    if source is None:
        return Frontmatter()
    if len(source) > MAX_FRONTMATTER_CHARACTERS:
        # Most likely a long text that opens with a horizontal rule.
        return Frontmatter()
    # The text has "\n" line ends, but the file's own make a difference.
    line_end = _LINE_END.search(tree.read(path))
    if line_end and line_end[0] == b"\r":
        return Frontmatter()
    return from_source(source, crlf=bool(line_end and line_end[0] == b"\r\n"))


@lru_cache(maxsize=4096)
def from_source(source: str, crlf: bool = False) -> Frontmatter:
    """Parses the text between the frontmatter's dashes."""
    loose: list[re.Match[str]] = []

    def quote(found: re.Match[str]) -> str:
        if not _needs_quotes(found[2].rstrip()):
            return found[0]
        loose.append(found)
        return f"{found[1]}: {json.dumps(found[2].rstrip(), ensure_ascii=False)}"

    try:
        value = _parse(source)
    except BrokenYaml as first:
        retry = _FIELD.sub(quote, re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), source))
        if crlf and any(_SYNTAX.search(found[2].rstrip()) for found in loose):
            return Frontmatter(source, broken_at=first.line + 2)
        try:
            value = _parse(retry)
        except BrokenYaml as second:
            return Frontmatter(source, broken_at=second.line + 2)
    if isinstance(value, dict):
        return Frontmatter(source, value, quoted=tuple(found[1] for found in loose))
    return Frontmatter(source, broken_at=None if value is None else 2)


def path_patterns(header: Frontmatter, path: str) -> tuple[str, ...]:
    """The patterns of `paths`, as the agent matches them. Empty means always on."""
    patterns: list[str] = []
    for entry in dict.fromkeys(_strings(header.fields.get("paths"))):
        for part in split_commas(entry):
            patterns += (each.strip().removesuffix("/**") for each in expand_braces(part, path, ANY_BRACES))
            limit_patterns(path, patterns)
    return () if set(patterns) <= {"**", ""} else tuple(filter(None, patterns))


def is_true(value: Any) -> bool:
    """Whether Claude Code takes a field's value for true."""
    return value in (True, 1) or (isinstance(value, str) and value.lower() in ("true", "yes", "on", "1"))


def _parse(source: str) -> Any:
    return parse(_TAG_BEFORE_BRACKET.sub(r"\1 ]", source))


def _strings(value: Any) -> Iterator[str]:
    """Yields the strings in nested lists. A list that aliases repeat is read once."""
    pending, met = [value], set()
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list) and id(value) not in met:
            met.add(id(value))
            pending += reversed(value)


def _needs_quotes(value: str) -> bool:
    if not _SPECIAL.search(value) or (value[0] == value[-1] and value[0] in "\"'"):
        return False
    if value[0] not in "[\"'":
        return True
    try:
        return not isinstance(_parse(value), list | str)
    except BrokenYaml:
        return True
