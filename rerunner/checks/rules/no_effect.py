"""`no-effect`: configuration that the agent accepts and ignores, or that drops something without a word."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.checks.interface import CheckInput, RawFinding
from rerunner.checks.problems import faults
from rerunner.checks.script_starts import unstartable_scripts

CHECK = "no-effect"


def find(side: CheckInput) -> Iterator[RawFinding]:
    yield from faults(side, CHECK, "no-effect")
    yield from unstartable_scripts(side, CHECK)
