"""What a change does to weaken its own review, in sentences for the top of the report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rerunner.checks.finding import Finding
from rerunner.checks.waivers import InlineWaiver
from rerunner.repo.sides import Sides
from rerunner.suite.loosening import loosenings
from rerunner.suite.read import suite_in
from rerunner.suite.records import Suite


def suite_changed(sides: Sides, path: str) -> bool:
    behind_links = (side.tree.follow(path)[0] for side in (sides.base, sides.head))
    return not sides.changed.isdisjoint((path, *behind_links))


def in_suite(sides: Sides, suite: Suite) -> Iterator[str]:
    if not suite_changed(sides, suite.path):
        return
    if sides.base.tree.resolve_file(suite.path) and not sides.head.tree.resolve_file(suite.path):
        yield f"Deletes the suite, `{suite.path}`."
    else:
        yield from loosenings(
            suite_in(sides.base.tree, suite.path) or Suite(suite.path), suite, sides.changed
        )


def by_waivers(
    added: Iterable[InlineWaiver], findings: Iterable[Finding], said: Iterable[str]
) -> Iterator[str]:
    """New inline waivers, and new faults that an older waiver lets through. `said` is about the suite."""
    reasons = {sentence.partition(". Reason: ")[2] for sentence in said}
    for waiver in added:
        reasons.add(waiver.reason)
        yield f"Waives `{waiver.check}` at `{waiver.path}:{waiver.covers}`. Reason: {waiver.reason}"
    for finding in findings:
        if finding.new and finding.waived and finding.waived not in reasons:
            yield f"Adds a `{finding.check}` fault to `{finding.path}` under an old waiver: {finding.waived}"
