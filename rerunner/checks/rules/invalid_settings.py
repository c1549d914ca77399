"""`invalid-settings`: configuration or frontmatter that the agent cannot use, or an invalid suite."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rerunner.checks.finding import Finding
from rerunner.checks.interface import CheckInput, RawFinding
from rerunner.checks.problems import faults
from rerunner.common.masking import mask
from rerunner.repo.sides import Sides
from rerunner.suite.read import SuiteError, fault_in

CHECK = "invalid-settings"


def find(side: CheckInput) -> Iterator[RawFinding]:
    return faults(side, CHECK, "invalid")


def suite_fault(error: SuiteError, sides: Sides) -> RawFinding:
    """The finding for an invalid suite or eval file. It is old if base has the same error there."""
    old_path = next((old for old, new in sides.renames.items() if new == error.path), error.path)
    old = None if sides.is_audit else fault_in(sides.base.tree, error.suite, old_path)
    what = "suite" if error.path == error.suite else "eval file"
    finding = Finding(
        CHECK,
        error.path,
        error.line,
        mask(f"The {what} is invalid: {error.problem}"),
        blocking=True,
        new=old is None or (old.path, _identity(old)) != (old_path, _identity(error)),
        fix="Correct it, and try it with `rerunner validate`. No task can run until then.",
    )
    return RawFinding(finding, _identity(error))


def _identity(error: SuiteError) -> str:
    return re.sub(r"(line|column) \d+", r"\1", error.problem)
