"""Reads single instruction files, rules and imports as Claude Code does."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from rerunner.agents.claude_code import frontmatter
from rerunner.agents.claude_code.imports import find_imports, visible_text
from rerunner.common.errors import RerunnerError
from rerunner.common.values import Table
from rerunner.context.files import MAX_FILE_BYTES, is_utf16, text_or_empty
from rerunner.context.globs import MAX_EXPANSIONS, expand_braces, glob_matches
from rerunner.context.model import Reference, estimate_tokens
from rerunner.repo.tree import Tree, parent

TOO_LARGE = f"it is larger than {MAX_FILE_BYTES >> 20} MiB"
UTF16 = "it is UTF-16, which does not arrive readable"


class InstructionFile:
    """One file's text, frontmatter and imports."""

    def __init__(self, tree: Tree, path: str) -> None:
        self._tree, self.path = tree, path
        self.text = text_or_empty(tree, path)
        # What reaches the model.
        self.body = visible_text(self.text)
        self.tokens = estimate_tokens(self.body)

    @property
    def unusable(self) -> str | None:
        """Why nothing of the file reaches the model, if so."""
        if is_utf16(self.text):
            return UTF16
        return None if self.body else "it is empty, but for comments and frontmatter"

    @cached_property
    def header(self) -> frontmatter.Frontmatter:
        return frontmatter.read(self._tree, self.path, self.text)

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        return frontmatter.path_patterns(self.header, self.path)

    @cached_property
    def imports(self) -> tuple[Reference, ...]:
        return tuple(find_imports(self._tree, self.path, self.text, parent(self.path)))


class InstructionFiles:
    """A cache of a tree's instruction files, which also applies `claudeMdExcludes`."""

    def __init__(self, tree: Tree, settings: Table) -> None:
        self._tree = tree
        self._excludes = list(_excludes(settings))
        self._files: dict[str, InstructionFile] = {}
        self._excluded: dict[str, bool] = {}

    def read(self, path: str) -> InstructionFile:
        if path not in self._files:
            self._files[path] = InstructionFile(self._tree, path)
        return self._files[path]

    def refusal(self, named: str, path: str) -> str | None:
        """Why the agent passes over the file at `path`, which it knows as `named`."""
        if self._excludes and self._is_excluded(named):
            return "`claudeMdExcludes` excludes it"
        return TOO_LARGE if self._tree.size(path) > MAX_FILE_BYTES else None

    def _is_excluded(self, path: str) -> bool:
        if path not in self._excluded:
            absolute = f"{self._tree.root}/{path}"
            self._excluded[path] = any(glob_matches(pattern, absolute) for pattern in self._excludes)
        return self._excluded[path]


def _excludes(settings: Table) -> Iterator[str]:
    count = 0
    for entry in settings.get("claudeMdExcludes", ()):
        patterns = expand_braces(entry, "claudeMdExcludes") if isinstance(entry, str) else []
        count += len(patterns)
        if count > MAX_EXPANSIONS:
            raise RerunnerError(
                f"claudeMdExcludes: it makes over {MAX_EXPANSIONS:,} patterns. Use `*` instead."
            )
        yield from patterns
