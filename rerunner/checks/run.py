"""Runs every check. A check is a module in rules/ with `find`, and its id in `CHECKS` (suite/values.py)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib import import_module

from rerunner.checks.baseline import marked_new_or_old
from rerunner.checks.interface import CheckInput, RawFinding
from rerunner.context.model import Context
from rerunner.repo.sides import Sides
from rerunner.suite.values import CHECKS

_FINDERS: list[Callable[[CheckInput], Iterable[RawFinding]]] = [
    import_module(f"rerunner.checks.rules.{check.replace('-', '_')}").find for check in CHECKS
]


def run_checks(sides: Sides, base: Context, head: Context) -> Iterator[RawFinding]:
    """Head's faults, each marked as new or old. In an audit all are new."""
    before = None if sides.is_audit else CheckInput(sides.base.tree, base)
    after = CheckInput(sides.head.tree, head, before, sides.renames)
    for find in _FINDERS:
        faults = list(find(after))
        for fault in marked_new_or_old(faults, find(before), sides, base) if faults and before else faults:
            yield replace(fault, finding=replace(fault.finding, agent=head.agent or None))
