"""Limits of our own on what a loader follows. Past them it refuses, since an answer would take too long."""

from __future__ import annotations

from collections.abc import Sized

from rerunner.common.errors import RerunnerError

MAX_IMPORTS = 3000
# Many directories may each import one file that imports many more.
MAX_IMPORT_STEPS = 3 * MAX_IMPORTS
MAX_PATTERNS = 2000


def limit_imports(path: str, found: Sized, steps: int = 0) -> None:
    if len(found) > MAX_IMPORTS or steps > MAX_IMPORT_STEPS:
        raise RerunnerError(f"{path}: the context has over {MAX_IMPORTS:,} imports. Remove some.")


def limit_patterns(path: str, patterns: Sized) -> None:
    if len(patterns) > MAX_PATTERNS:
        raise RerunnerError(f"{path}: its frontmatter makes over {MAX_PATTERNS:,} patterns. Use `*` instead.")
