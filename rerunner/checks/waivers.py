"""Waivers written in a context file: `<!-- rerunner-waive CHECK: reason -->`."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, count, islice

from rerunner.checks.texts import text_of
from rerunner.common.masking import mask
from rerunner.context import markdown
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree
from rerunner.suite.fields import CHECKS

MAX_WAIVERS_PER_FILE = 1000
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
