"""Folds the faults that one cause leaves on several lines or files into one finding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from rerunner.checks.finding import Finding
from rerunner.checks.interface import RawFinding
from rerunner.common.masking import mask

MAX_NAMED_PLACES = 10
MIN_FILES_TO_FOLD = 3


def one_for_each_cause(faults: Iterable[RawFinding]) -> Iterator[Finding]:
    """Comes after the comparison with base and the waivers, which both go line by line."""
    return _across_files(_within_files(_said_once(faults)))


def _said_once(faults: Iterable[RawFinding]) -> Iterator[RawFinding]:
    """Drops each warning whose topic is already raised for its file, as by another agent's context."""
    said: set[Hashable] = set()
    for fault in sorted(faults, key=lambda fault: not fault.finding.blocking):
        one = fault.finding
        key = (one.path, fault.topic, one.new, one.waived)
        if one.blocking or not fault.topic or key not in said:
            said.add(key)
            yield fault


def _within_files(faults: Iterable[RawFinding]) -> Iterator[Finding]:
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for index, fault in enumerate(faults):
        one = fault.finding
        standing = (one.blocking, one.new, one.waived, one.agent)
        groups[one.check, fault.across_files or one.path, fault.cause or index, standing].append(one)
    for group in groups.values():
        if len(group) == 1 or (len(group) == 2 and _differ(*group)):
            yield from group
        else:
            first, *others = sorted(group, key=lambda one: (one.line or 0, one.column or 0))
            yield _folded(first, others)


def _differ(one: Finding, other: Finding) -> bool:
    """Two findings are quick to read, so each keeps its own fix, and each path that blocks its own line."""
    return one.fix != other.fix or (one.blocking and one.target != other.target)


def _across_files(findings: Iterable[Finding]) -> Iterator[Finding]:
    """One mistaken setting, copied from file to file. A skill keeps its own, for its row in the report."""
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for one in findings:
        if one.check == "no-effect" and not one.blocking and not one.path.endswith("SKILL.md"):
            groups[one.message, one.fix, one.new, one.waived, one.agent].append(one)
        else:
            yield one
    for group in groups.values():
        if len({one.path for one in group}) < MIN_FILES_TO_FOLD:
            yield from group
        else:
            first, *others = sorted(group, key=lambda one: one.path)
            yield _folded(first, others)


def _folded(first: Finding, others: Sequence[Finding]) -> Finding:
    places = ", ".join(dict.fromkeys(_place(first, other) for other in others[:MAX_NAMED_PLACES]))
    rest = f" and {len(others) - MAX_NAMED_PLACES:,} more" if len(others) > MAX_NAMED_PLACES else ""
    return replace(first, message=f"{first.message} The same goes for {places}{rest}.")


def _place(first: Finding, other: Finding) -> str:
    if other.path != first.path:
        return mask(f"`{other.path}`")
    line = f"line {other.line}" if other.line else "another entry"
    if other.target and other.target != first.target:
        return f"`{other.target}` ({line})"
    return f"column {other.column}" if other.column and other.line == first.line else line
