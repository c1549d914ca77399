"""Tells the faults that a change introduces from those that base already has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from rerunner.checks.finding import Finding
from rerunner.checks.interface import RawFinding
from rerunner.context.model import Context
from rerunner.repo.sides import Sides

# Ways to be the same fault, closest first. The last has left its file and moved with its text.
_LIKENESSES: tuple[Callable[[RawFinding, str], Hashable], ...] = (
    lambda fault, path: (fault.identity, path, fault.finding.excerpt, fault.finding.line),
    lambda fault, path: (fault.identity, path, fault.finding.excerpt),
    lambda fault, path: (fault.identity, path),
    lambda fault, path: fault.identity,
)


def marked_new_or_old(
    faults: Sequence[RawFinding], old_faults: Iterable[RawFinding], sides: Sides, base: Context
) -> list[RawFinding]:
    """Each of base's faults excuses one of head's, so a second copy is new."""
    unmatched, spare = dict(enumerate(faults)), list(old_faults)
    for likeness in _LIKENESSES:
        alike: dict[Hashable, list[RawFinding]] = defaultdict(list)
        for old in spare:
            alike[likeness(old, sides.renames.get(old.finding.path, old.finding.path))].append(old)
        for index, fault in list(unmatched.items()):
            if twins := alike.get(likeness(fault, fault.finding.path)):
                twins.pop()
                del unmatched[index]
        spare = [old for twins in alike.values() for old in twins]
    inspected = {item.path for item in base.items}
    return [
        fault
        if index in unmatched and (fault.finding.path in inspected or not _lay_dormant(fault.finding, sides))
        else replace(fault, finding=replace(fault.finding, new=False))
        for index, fault in enumerate(faults)
    ]


def _lay_dormant(finding: Finding, sides: Sides) -> bool:
    """An untouched file that only now loads, with a pointer that was already dead."""
    base = sides.base.tree
    untouched = base.is_file(finding.path) and finding.path not in sides.changed
    return untouched and finding.target is not None and base.resolve(finding.target) is None
