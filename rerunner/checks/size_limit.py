"""`size-limit`: context past an agent's own limit, or newly past a recommended length."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.checks.inspection import Fault, Inspection
from rerunner.checks.problems import faults

CHECK = "size-limit"


def find(side: Inspection) -> Iterator[Fault]:
    return faults(side, CHECK, "size")
