"""`no-effect`: configuration that the agent accepts and ignores, or that drops something without a word."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.checks.interface import CheckInput, RawFinding
from rerunner.checks.problems import faults
from rerunner.checks.run_bits import missing_run_bits

CHECK = "no-effect"


def find(side: CheckInput) -> Iterator[RawFinding]:
    yield from faults(side, CHECK, "no-effect")
    yield from missing_run_bits(side, CHECK)
