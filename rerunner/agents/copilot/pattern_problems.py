"""Finds a path-specific file whose `applyTo` matches no file of the repository."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from rerunner.agents.copilot.scopes import applies
from rerunner.agents.subagents import field_problem
from rerunner.context.globs import is_glob
from rerunner.context.ignored import code
from rerunner.context.model import ContextItem, Problem
from rerunner.context.skill_files import read_frontmatter
from rerunner.repo.patterns import is_ignored
from rerunner.repo.tree import Tree

# Past these we say nothing, since a match may lie among the rest.
MAX_PATTERNS, MAX_TRIED_FILES = 100, 5000


def pattern_problem(tree: Tree, item: ContextItem) -> Problem | None:
    """Warns if no file would load `item`. It never blocks: the files may be built, or still to come."""
    patterns = _patterns(item)
    if not 0 < len(patterns) <= MAX_PATTERNS or any(_may_match(tree, each) for each in patterns):
        return None
    # An agent also views what git ignores, such as its own notes.
    if any(is_ignored(tree, _sample_path(each)) for each in patterns):
        return None
    fields = read_frontmatter(item.text).fields
    key = "applyTo" if "applyTo" in fields else "paths"
    value = fields.get(key)
    written = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    fix = "Correct the pattern, or remove the file. A pattern starts from the repository's root."
    if meant := next((each for each in _respellings(written) if _may_match(tree, each)), None):
        fix = f"Write {code(meant)}."
    message = f"{code(written)} in `{key}` matches no file, so Copilot CLI never sends these instructions."
    return field_problem(item, key, message, fix, f"no match {item.name}")


def _patterns(item: ContextItem) -> list[str]:
    """The loader's patterns. Empty if any file will do."""
    if not all(trigger.patterns for trigger in item.triggers):
        return []
    return [pattern for trigger in item.triggers for pattern in trigger.patterns]


def _fixed_start(pattern: str) -> str:
    """The path that every match starts with. A pattern with no slash matches a name anywhere."""
    parts = pattern.removeprefix("./").split("/") if "/" in pattern.removeprefix("./") else []
    return "/".join(takewhile(lambda part: part and not is_glob(part) and "\\" not in part, parts))


def _sample_path(pattern: str) -> str:
    """A path that a simple pattern matches."""
    return re.sub(r"\*+", "x", pattern.removeprefix("./").replace("**/", "")).strip("/") or "x"


def _may_match(tree: Tree, pattern: str) -> bool:
    start = _fixed_start(pattern)
    if pattern.startswith("!") or (start and (tree.in_submodule(start) or tree.follow(start)[1])):
        return True
    # Most paths are ruled out by the pattern's plain pieces, which is far cheaper than matching.
    pieces = re.findall(r"[^*?/\\]+", re.sub(r"[\[{].*[\]}]", "*", pattern.removeprefix("./"), count=1))
    longest = max(pieces, key=len, default="")
    paths = [start] if tree.is_file(start) else tree.under(start)
    likely = list(islice((path for path in paths if longest in path), MAX_TRIED_FILES))
    return len(likely) == MAX_TRIED_FILES or any(applies((pattern,), path) for path in likely)


def _respellings(written: str) -> Iterator[str]:
    """What a first pattern that matches nothing is most often meant to be."""
    if "{" in written or not (bare := written.partition(",")[0].strip().strip("/")):
        return
    folder = bare.removesuffix("/*")
    yield from (bare, f"{folder}/**", bare.replace("/*.", "/**/*."), f"**/{bare}", bare.lower())
