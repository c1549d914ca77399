"""Runs every check. A check is a module in rules/ with `find`, and its id in `CHECKS` (suite/values.py)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module

from rerunner.checks.baseline import marked_new_or_old
from rerunner.checks.interface import CheckInput, RawFinding
from rerunner.context.change import PUBLISHED
from rerunner.context.model import Context
from rerunner.repo.sides import Sides
from rerunner.suite.values import CHECKS

_FINDERS: list[Callable[[CheckInput], Iterable[RawFinding]]] = [
    import_module(f"rerunner.checks.rules.{check.replace('-', '_')}").find for check in CHECKS
]


def run_checks(
    sides: Sides, base: Context, head: Context, origins: Sequence[Context] = ()
) -> Iterator[RawFinding]:
    """Head's faults, each marked as new or old. In an audit all are new.

    `origins` are other contexts of base, from which files have moved into this one.
    """
    before = None if sides.is_audit else CheckInput(sides.base.tree, base)
    after = CheckInput(sides.head.tree, head, before, sides.renames)
    for find in _FINDERS:
        faults = list(find(after))
        if faults and before:
            earlier = (before, *(CheckInput(before.tree, origin) for origin in origins))
            faults = marked_new_or_old(faults, (old for side in earlier for old in find(side)), sides, base)
        agent = None if head.agent in ("", PUBLISHED) else head.agent
        for fault in faults:
            blocking = fault.finding.blocking and fault.finding.path not in head.documented
            yield replace(fault, finding=replace(fault.finding, agent=agent, blocking=blocking))
