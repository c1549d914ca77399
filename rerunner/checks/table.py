"""The checks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from rerunner.checks.baseline import marked_new_or_old
from rerunner.checks.interface import CheckInput, RawFinding
from rerunner.checks.rules import (
    broken_import,
    hidden_unicode,
    invalid_settings,
    likely_secret,
    missing_file,
    no_longer_loads,
    size_limit,
)
from rerunner.context.model import Context
from rerunner.repo.sides import Sides

CHECKS: dict[str, Callable[[CheckInput], Iterable[RawFinding]]] = {
    broken_import.CHECK: broken_import.find,
    missing_file.CHECK: missing_file.find,
    invalid_settings.CHECK: invalid_settings.find,
    size_limit.CHECK: size_limit.find,
    no_longer_loads.CHECK: no_longer_loads.find,
    hidden_unicode.CHECK: hidden_unicode.find,
    likely_secret.CHECK: likely_secret.find,
}


def run_checks(sides: Sides, base: Context, head: Context) -> Iterator[RawFinding]:
    """Head's faults, each marked as new or old. In an audit all are new."""
    before = None if sides.is_audit else CheckInput(sides.base.tree, base)
    after = CheckInput(sides.head.tree, head, before, sides.renames)
    for find in CHECKS.values():
        faults = list(find(after))
        for fault in marked_new_or_old(faults, find(before), sides, base) if faults and before else faults:
            yield replace(fault, finding=replace(fault.finding, agent=head.agent or None))
