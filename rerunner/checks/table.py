"""The checks, and how their faults on head are told from those that base already has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from rerunner.checks import broken_import, invalid_settings, missing_file, no_longer_loads, size_limit
from rerunner.checks.finding import Finding
from rerunner.checks.inspection import Fault, Inspection
from rerunner.context.model import Context
from rerunner.repo.sides import Sides

CHECKS: dict[str, Callable[[Inspection], Iterable[Fault]]] = {
    broken_import.CHECK: broken_import.find,
    missing_file.CHECK: missing_file.find,
    invalid_settings.CHECK: invalid_settings.find,
    size_limit.CHECK: size_limit.find,
    no_longer_loads.CHECK: no_longer_loads.find,
}


def run_checks(sides: Sides, base: Context, head: Context) -> tuple[Finding, ...]:
    """Head's faults. Only those that the change introduces block."""
    before = Inspection(sides.base.tree, base)
    after = Inspection(sides.head.tree, head, before, sides.renames)
    findings: list[Finding] = []
    for find in CHECKS.values():
        if faults := list(find(after)):
            findings += _dated(faults, find(before), sides, base)
    return tuple(replace(finding, agent=head.agent or None) for finding in findings)


def _dated(
    faults: list[Fault], old_faults: Iterable[Fault], sides: Sides, base: Context
) -> Iterator[Finding]:
    old = {
        (sides.renames.get(fault.finding.path, fault.finding.path), fault.identity) for fault in old_faults
    }
    # A fault that left one file and turns up in another has moved with its text.
    left = Counter(
        identity for _, identity in old - {(fault.finding.path, fault.identity) for fault in faults}
    )
    inspected = {item.path for item in base.items}
    for fault in faults:
        key = (fault.finding.path, fault.identity)
        if key not in old and left[fault.identity]:
            left[fault.identity] -= 1
            old.add(key)
        is_old = key in old or (fault.finding.path not in inspected and _lay_dormant(fault.finding, sides))
        yield replace(fault.finding, new=False, blocking=False) if is_old else fault.finding


def _lay_dormant(finding: Finding, sides: Sides) -> bool:
    """An untouched file that only now loads, with a pointer that was already dead."""
    base = sides.base.tree
    untouched = base.is_file(finding.path) and finding.path not in sides.changed
    return untouched and finding.target is not None and base.resolve(finding.target) is None
