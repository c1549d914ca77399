"""`invalid-settings`: configuration or frontmatter that the agent's own reader cannot use."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.checks.inspection import Fault, Inspection
from rerunner.checks.problems import faults

CHECK = "invalid-settings"


def find(side: Inspection) -> Iterator[Fault]:
    return faults(side, CHECK, "invalid")
