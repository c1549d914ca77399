"""Decides which findings block, by the suite's levels and the waivers, and says how a change loosens that."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import compress, count, islice

from rerunner.checks.finding import Finding
from rerunner.checks.interface import RawFinding
from rerunner.checks.relevance import suite_changed
from rerunner.checks.texts import text_of
from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.context import markdown
from rerunner.repo.patterns import matches_from_root
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree
from rerunner.suite.loosening import loosenings
from rerunner.suite.read import suite_in
from rerunner.suite.records import Suite, Waiver
from rerunner.suite.values import CHECKS

MAX_WAIVERS_PER_FILE = 1000
_MARK = "rerunner-waive"
_COMMENT = re.compile(rf"(?<!`)<!--[ \t]*{_MARK}\b[ \t]*([\w-]{{0,40}}):?([^\n]{{0,500}}?)-->")


@record
class InlineWaiver:
    """A `<!-- rerunner-waive CHECK: reason -->` comment in a context file."""

    path: str
    line: int
    check: str
    reason: str
    # Its own line; for a comment that stands alone, the next line that holds anything else.
    covers: int

    @property
    def flaw(self) -> str | None:
        if self.check not in CHECKS:
            return f"it must name one of {', '.join(CHECKS)}"
        return None if re.search(r"\w", self.reason) else "it gives no reason"


def apply_policy(faults: Iterable[RawFinding], suite: Suite, head: Tree) -> Iterator[RawFinding]:
    """Applies levels and waivers. `blocking` means certain on the way in, and blocks on the way out."""

    @cache
    def reasons_in(path: str) -> dict[tuple[str, int | None], str]:
        waivers = (waiver for waiver in inline_waivers(head, path) if not waiver.flaw)
        return {(waiver.check, waiver.covers): waiver.reason for waiver in waivers}

    for fault in faults:
        finding = fault.finding
        checks = (finding.check, *filter(None, [fault.also_under]))
        level = next((suite.checks[check] for check in checks if check in suite.checks), "block")
        if level == "off":
            continue
        inline = (reasons_in(finding.path).get((check, finding.line)) for check in checks)
        in_suite = (
            mask(each.reason) for each in suite.waivers if each.check in checks and _covers(each, finding)
        )
        if reason := next(filter(None, inline), None) or next(in_suite, None):
            yield replace(fault, finding=replace(finding, blocking=False, waived=reason), repairs=())
        else:
            counts = level == "block" and (finding.new or suite.block == "all")
            yield replace(fault, finding=replace(finding, blocking=finding.blocking and counts))


def _covers(waiver: Waiver, finding: Finding) -> bool:
    return waiver.target in (None, finding.target) and matches_from_root(waiver.path, finding.path)


def inline_waivers(tree: Tree, path: str) -> list[InlineWaiver]:
    text = text_of(tree, path)
    if _MARK not in text:
        return []
    blocks = markdown.blocks(text)
    # The numbers of the lines that hold anything else.
    filled = list(compress(count(1), map(str.strip, _COMMENT.sub("", text).split("\n"))))
    found: list[InlineWaiver] = []
    line, at = 1, 0
    for comment in islice(_COMMENT.finditer(text), MAX_WAIVERS_PER_FILE):
        line += text.count("\n", at, comment.start())
        at = comment.start()
        begun = bisect_right(blocks, at, key=lambda block: block.start)
        # One in a code block is only shown.
        if begun and at < blocks[begun - 1].end:
            following = bisect_left(filled, line)
            covers = filled[following] if following < len(filled) else line
            found.append(InlineWaiver(path, line, comment[1], mask(comment[2].strip()), covers))
    return found


def added_waivers(sides: Sides, paths: Iterable[str]) -> Iterator[InlineWaiver]:
    """Those in the changed `paths` that base does not have."""
    old_names = {new: old for old, new in sides.renames.items()}
    for path in paths:
        if waivers := inline_waivers(sides.head.tree, path):
            before = inline_waivers(sides.base.tree, old_names.get(path, path))
            known = Counter((waiver.check, waiver.reason) for waiver in before)
            for waiver in waivers:
                known[waiver.check, waiver.reason] -= 1
                if known[waiver.check, waiver.reason] < 0:
                    yield waiver


def loosened_by_suite(sides: Sides, suite: Suite) -> Iterator[str]:
    """Sentences on how the edits of the suite file, and of its eval files, weaken the review."""
    if not suite_changed(sides, suite.path):
        if suite.evals and not sides.is_audit and (old := suite_in(sides.base.tree, suite.path)):
            yield from loosenings(old, suite, sides.changed)
        return
    if sides.base.tree.resolve_file(suite.path) and not sides.head.tree.resolve_file(suite.path):
        yield f"Deletes the suite, `{suite.path}`."
    else:
        yield from loosenings(
            suite_in(sides.base.tree, suite.path) or Suite(suite.path), suite, sides.changed
        )


def loosened_by_waivers(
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
