"""A suite that cannot be read, as a finding, so that layer 1 can go on without it."""

from __future__ import annotations

import re

from rerunner.checks.finding import Finding
from rerunner.checks.inspection import Fault
from rerunner.checks.invalid_settings import CHECK
from rerunner.common.masking import mask
from rerunner.repo.tree import Tree
from rerunner.suite.read import SuiteError, fault_in


def suite_fault(error: SuiteError, base: Tree | None) -> Fault:
    old = fault_in(base, error.path) if base else None
    finding = Finding(
        CHECK,
        error.path,
        error.line,
        mask(f"The suite is invalid: {error.problem}"),
        blocking=True,
        new=old is None or _identity(old) != _identity(error),
        fix="Correct it, and try it with `rerunner validate`. No task can run until then.",
    )
    return Fault(finding, _identity(error))


def _identity(error: SuiteError) -> str:
    return re.sub(r"(line|column) \d+", r"\1", error.problem)
