"""Limits on the imports and patterns that a loader follows, so that a huge context is refused quickly."""

from __future__ import annotations

from collections.abc import Sized

from rerunner.common.errors import RerunnerError

MAX_IMPORTS = 3000
# Many directories may each import one file that imports many more.
MAX_IMPORT_STEPS = 3 * MAX_IMPORTS
MAX_PATTERNS = 2000


def limit_imports(path: str, found: Sized, steps: int = 0) -> None:
    """Raises an error when a context has too many imports to follow."""
    if len(found) > MAX_IMPORTS or steps > MAX_IMPORT_STEPS:
        raise RerunnerError(f"{path}: the context has over {MAX_IMPORTS:,} imports. Remove some.")


def limit_patterns(path: str, patterns: Sized) -> None:
    """Raises an error when a file's frontmatter expands to too many patterns."""
    if len(patterns) > MAX_PATTERNS:
        raise RerunnerError(f"{path}: its frontmatter makes over {MAX_PATTERNS:,} patterns. Use `*` instead.")
