"""Waivers written in a context file: `<!-- rerunner-waive CHECK: reason -->`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rerunner.checks.texts import text_of
from rerunner.context import markdown
from rerunner.masking import mask
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree
from rerunner.suite.fields import CHECKS

_MARK = "rerunner-waive"
_COMMENT = re.compile(rf"(?<!`)<!--[ \t]*{_MARK}\b[ \t]*([\w-]{{0,40}}):?([^\n]{{0,500}}?)-->")


@dataclass(frozen=True)
class InlineWaiver:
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


def inline_waivers(tree: Tree, path: str) -> list[InlineWaiver]:
    text = text_of(tree, path)
    if _MARK not in text:
        return []
    # One in a code block is only shown.
    live = {
        block.line + offset
        for block in markdown.blocks(text)
        for offset in range(text.count("\n", block.start, block.end - 1) + 1)
    }
    found: list[InlineWaiver] = []
    lines = text.split("\n")
    covers = len(lines)
    for number, line in reversed(list(enumerate(lines, 1))):
        if _COMMENT.sub("", line).strip():
            covers = number
        for comment in _COMMENT.finditer(line) if number in live else ():
            found.append(InlineWaiver(path, number, comment[1], mask(comment[2].strip()), covers))
    return found[::-1]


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
