"""`size-limit`: context past an agent's own limit."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.checks.interface import CheckInput, RawFinding
from rerunner.checks.problems import faults

CHECK = "size-limit"


def find(side: CheckInput) -> Iterator[RawFinding]:
    return faults(side, CHECK, "size")
