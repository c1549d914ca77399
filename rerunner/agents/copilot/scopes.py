"""Reads which files a path-specific instruction file applies to, and matches as Copilot CLI does."""

from __future__ import annotations

import re
from functools import lru_cache
from glob import escape
from typing import NamedTuple

from rerunner.agents.limits import limit_patterns
from rerunner.common.records import record
from rerunner.common.values import as_texts
from rerunner.context.globs import expand_braces, glob_matches, split_commas
from rerunner.context.model import Trigger
from rerunner.context.skill_files import MAX_FRONTMATTER_CHARACTERS
from rerunner.context.yaml_reader import BrokenYaml, parse
from rerunner.repo.tree import is_within

# The first that is there decides, in `.claude/rules` as in `.github/instructions`.
_KEYS = ("applyTo", "paths")
_EVERYTHING = ("**", "**/*", "*")
# The names of the cloud agent, which the CLI takes for its own.
_OWN_NAMES = ("coding-agent", "cloud-agent")
_BLOCK = re.compile(r"---[ \t]*\n(.*?)^---(.*?)(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_BRACES = re.compile(r"\{([^{}]*)\}")
_ESCAPE_OR_NEGATION = re.compile(r"\\(.)|\[\^")
# `expand_braces` trims each choice, and the agent does not.
_SPACE = "\0"


class Scope(NamedTuple):
    """What a path-specific file's frontmatter says, and the text below it."""

    # Empty if it applies to every task.
    patterns: tuple[str, ...]
    body: str
    excluded: bool = False
    description: str = ""


@record
class ViewTrigger(Trigger):
    """Fires on a view under `directory`. Its patterns are Copilot's, and start from the repository's root."""

    reads_only: bool = True

    def fires(self, touched: str) -> bool:
        return is_within(touched, self.directory) and applies(self.patterns, touched)


@lru_cache(maxsize=4096)
def read_scope(path: str, text: str) -> Scope:
    """Reads the frontmatter of the file at `path`. Where its YAML is broken, only the patterns' line."""
    block = _BLOCK.match(text)
    if not block or len(block[1]) > MAX_FRONTMATTER_CHARACTERS:
        return Scope((), text)
    try:
        # After a closing line such as `----`, the agent does not try YAML.
        fields = _plain_lines(block[1]) if block[2].strip() else parse(block[1], like_libyaml=True)
    except BrokenYaml:
        fields = _plain_lines(block[1])
    fields = fields if isinstance(fields, dict) else {}
    given = next((fields[key] for key in _KEYS if key in fields), None)
    patterns = split_commas(given) if isinstance(given, str) else as_texts(given)
    limit_patterns(path, [glob for pattern in patterns for glob in _globs(pattern, path)])
    description = fields.get("description")
    return Scope(
        () if all(pattern in _EVERYTHING for pattern in patterns) else tuple(patterns),
        text[block.end() :],
        any(name in _OWN_NAMES for name in as_texts(fields.get("excludeAgent"))),
        description if isinstance(description, str) else "",
    )


def applies(patterns: tuple[str, ...], path: str) -> bool:
    """Whether any pattern matches the whole path or the file's name. With none, all paths match."""
    for pattern in patterns:
        plain = pattern.lstrip("!")
        negated = (len(pattern) - len(plain)) % 2 == 1
        globs = _globs(plain if plain != pattern else plain.removeprefix("./"), "applyTo")
        for name in (path, path.rpartition("/")[2]):
            if any(glob_matches(glob, name) for glob in globs) != negated:
                return True
    return not patterns


@lru_cache(maxsize=4096)
def _globs(pattern: str, source: str) -> tuple[str, ...]:
    """Rewrites a pattern for `glob_matches`, whose `**` at the end also matches nothing."""
    choices = expand_braces(pattern.replace(" ", _SPACE), source, _BRACES)
    globs = (
        _ESCAPE_OR_NEGATION.sub(lambda found: escape(found[1]) if found[1] else "[!", choice)
        for choice in choices
    )
    return tuple(glob.replace(_SPACE, " ") + "/*" * glob.endswith("/**") for glob in globs)


def _plain_lines(source: str) -> dict[str, str]:
    fields = {}
    for key in _KEYS:
        if line := re.search(rf"(?m)^{key}:(.*)", source):
            value = line[1].partition(" #")[0].strip()
            fields[key] = re.sub(r"""^(["'])(.*)\1$""", r"\2", value)
    return fields
