"""What the suite and the waivers make of the faults that the checks found."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from rerunner.checks.finding import Finding
from rerunner.checks.inspection import Fault
from rerunner.checks.waivers import inline_waivers
from rerunner.common.masking import mask
from rerunner.repo.patterns import matches_from_root
from rerunner.repo.tree import Tree
from rerunner.suite.records import Suite, Waiver


def judged_by_policy(faults: Iterable[Fault], suite: Suite, head: Tree) -> Iterator[Fault]:
    """A fault comes in as `blocking` if it is certain, and goes out so if it blocks."""

    @cache
    def reasons_in(path: str) -> dict[tuple[str, int | None], str]:
        waivers = (waiver for waiver in inline_waivers(head, path) if not waiver.flaw)
        return {(waiver.check, waiver.covers): waiver.reason for waiver in waivers}

    for fault in faults:
        finding = fault.finding
        level = suite.checks.get(finding.check, "block")
        if level == "off":
            continue
        in_suite = (mask(waiver.reason) for waiver in suite.waivers if _covers(waiver, finding))
        if reason := reasons_in(finding.path).get((finding.check, finding.line)) or next(in_suite, None):
            yield replace(fault, finding=replace(finding, blocking=False, waived=reason), repairs=())
        else:
            counts = level == "block" and (finding.new or suite.block == "all")
            yield replace(fault, finding=replace(finding, blocking=finding.blocking and counts))


def _covers(waiver: Waiver, finding: Finding) -> bool:
    is_about = waiver.check == finding.check and waiver.target in (None, finding.target)
    return is_about and matches_from_root(waiver.path, finding.path)
