"""Folds the faults that one cause leaves on several lines or files into one finding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from rerunner.checks.finding import Finding
from rerunner.checks.interface import RawFinding

MAX_NAMED_PLACES = 10


def one_for_each_cause(faults: Iterable[RawFinding]) -> Iterator[Finding]:
    """Comes after the comparison with base and the waivers, which both go line by line."""
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for index, fault in enumerate(faults):
        one = fault.finding
        standing = (one.blocking, one.new, one.waived, one.agent)
        groups[one.check, fault.across_files or one.path, fault.cause or index, standing].append(one)
    for group in groups.values():
        # Two are quick to read, and so neither loses its own fix.
        if len(group) == 1 or (len(group) == 2 and group[0].fix != group[1].fix):
            yield from group
        else:
            first, *others = sorted(group, key=lambda one: (one.line or 0, one.column or 0))
            yield replace(first, message=f"{first.message} {_also(first, others)}")


def _also(first: Finding, others: Sequence[Finding]) -> str:
    places = [_place(first, other) for other in others[:MAX_NAMED_PLACES]]
    rest = len(others) - len(places)
    return f"The same goes for {', '.join(places)}{f' and {rest:,} more' if rest else ''}."


def _place(first: Finding, other: Finding) -> str:
    if other.path != first.path:
        return f"`{other.path}`"
    line = f"line {other.line}" if other.line else "another entry"
    if other.target and other.target != first.target:
        return f"`{other.target}` ({line})"
    return f"column {other.column}" if other.column and other.line == first.line else line
