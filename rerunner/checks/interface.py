"""What a check is given, and what it hands back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from functools import lru_cache

from rerunner.checks.finding import Finding
from rerunner.common.masking import mask_settings
from rerunner.common.records import record
from rerunner.context.model import Context
from rerunner.repo.tree import Tree

MAX_EXCERPT_CHARACTERS = 300
# A minified file has all of its findings on one line.
_masked = lru_cache(maxsize=16)(mask_settings)


@record
class CheckInput:
    """One agent's context on one side."""

    tree: Tree
    context: Context
    # When head is inspected: base, and the renames since, old path to new.
    before: CheckInput | None = None
    renames: Mapping[str, str] = field(default_factory=dict)


@record
class Repair:
    """A certain fix: on this line of the finding's file, `old` at this 1-based column becomes `new`."""

    line: int
    column: int
    old: str
    new: str


@record
class RawFinding:
    """A finding as a check returns it, before it is compared with base and the policy is applied."""

    finding: Finding
    # Tells it from the file's other faults, and stays the same when its line or its file moves.
    identity: str
    repairs: tuple[Repair, ...] = ()
    # A file's faults that share one become one finding. Empty for a fault that stands alone.
    cause: str = ""
    across_files: bool = False
    # Of a file's faults that share one, a warning adds nothing to a block or to another warning.
    topic: str = ""
    # Another check whose waivers cover it too, and whose level does if its own check has none.
    also_under: str | None = None


def excerpt(line: str, column: int | None, end_column: int | None) -> tuple[str, int | None, int | None]:
    """The line as it may be shown, and the place in it, which is dropped if masking or cutting moved it."""
    # Masking knows a key by its start, so a giant line can be cut first.
    line = line[: 10 * MAX_EXCERPT_CHARACTERS]
    shown = _masked(line)[:MAX_EXCERPT_CHARACTERS]
    if end_column and shown[: end_column - 1] == line[: end_column - 1]:
        return shown, column, end_column
    return shown, None, None
