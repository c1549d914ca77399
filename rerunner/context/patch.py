"""The lines that differ between two texts, found in near-linear time."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from rerunner.common.masking import mask

MAX_PATCH_LINES = 200
MAX_PATCH_LINE_CHARACTERS = 500
# difflib is quadratic or worse, so it gets only short stretches, and only so many pairs of lines a file.
# A stretch that it does not get counts as replaced whole.
_MAX_STRETCH_PAIRS, _MAX_FILE_PAIRS = 40_000, 200_000
# Longer texts are compared only from their two ends.
MAX_ANCHORED_LINES = 200_000


class Patch(NamedTuple):
    """The counts of added and removed lines, and the diff's text."""

    added: int = 0
    removed: int = 0
    # Unified hunks without file headers, secrets masked, cut when long.
    text: str | None = None


@lru_cache(maxsize=64)
def patch(old: str, new: str) -> Patch:
    """Diffs two texts. It is cached, since several agents often load one file."""
    exact = _Alignment(old, new)
    # Whole texts are masked: a hunk alone may hold only the middle of a private key.
    masked = mask(old), mask(new)
    shown = exact if masked == (old, new) else _Alignment(*masked)
    lines = [
        line if len(line) <= MAX_PATCH_LINE_CHARACTERS else f"{line[:MAX_PATCH_LINE_CHARACTERS]}…"
        for line in islice(shown.hunks(), MAX_PATCH_LINES + 1)
    ]
    if len(lines) > MAX_PATCH_LINES:
        lines[-1] = f"… cut after {MAX_PATCH_LINES} lines"
    kept = sum(block.size for block in exact.get_matching_blocks())
    return Patch(len(exact.new) - kept, len(exact.old) - kept, "\n".join(lines) or None)


class _Alignment(SequenceMatcher[str]):
    """Patience diff: lines that each side has once anchor the rest. difflib groups the result into hunks."""

    def __init__(self, old: str, new: str) -> None:
        super().__init__()
        self.old, self.new = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
        self._pairs_left = _MAX_FILE_PAIRS
        self._blocks: list[Match] = []
        left = right = 0
        is_anchored = 1 < max(len(self.old), len(self.new)) <= MAX_ANCHORED_LINES
        for old_at, new_at in _anchors(self.old, self.new) if is_anchored else ():
            if old_at > left and new_at > right:
                self._align(left, old_at, right, new_at)
            self._keep(old_at, new_at, 1)
            left, right = old_at + 1, new_at + 1
        self._align(left, len(self.old), right, len(self.new))

    def get_matching_blocks(self) -> list[Match]:
        return [*self._blocks, Match(len(self.old), len(self.new), 0)]

    def hunks(self) -> Iterator[str]:
        for group in self.get_grouped_opcodes():
            first, last = group[0], group[-1]
            yield f"@@ -{_span(first[1], last[2])} +{_span(first[3], last[4])} @@"
            for tag, old_from, old_to, new_from, new_to in group:
                yield from ((" " if tag == "equal" else "-") + line for line in self.old[old_from:old_to])
                if tag != "equal":
                    yield from (f"+{line}" for line in self.new[new_from:new_to])

    def _align(self, left: int, old_end: int, right: int, new_end: int) -> None:
        old, new = self.old[left:old_end], self.new[right:new_end]
        start = _common_length(old, new)
        end = _common_length(old[start:][::-1], new[start:][::-1])
        old, new = old[start : len(old) - end], new[start : len(new) - end]
        self._keep(left, right, start)
        if 1 < len(old) * len(new) <= min(_MAX_STRETCH_PAIRS, self._pairs_left):
            self._pairs_left -= len(old) * len(new)
            for block in SequenceMatcher(None, old, new).get_matching_blocks():
                self._keep(left + start + block.a, right + start + block.b, block.size)
        self._keep(old_end - end, new_end - end, end)

    def _keep(self, old_at: int, new_at: int, size: int) -> None:
        last = self._blocks[-1] if self._blocks else None
        if last and (last.a + last.size, last.b + last.size) == (old_at, new_at):
            self._blocks[-1] = Match(last.a, last.b, last.size + size)
        elif size:
            self._blocks.append(Match(old_at, new_at, size))


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The longest run of lines that each side has once, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if in_new[line] == 1 and in_old.get(line) == 1}
    pairs = [(at, places[line]) for at, line in enumerate(old) if line in places]
    ends: list[int] = []
    ranks = []
    for _, new_at in pairs:
        rank = bisect_left(ends, new_at)
        ends[rank : rank + 1] = [new_at]
        ranks.append(rank)
    run: list[tuple[int, int]] = []
    for pair, rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(ends) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _common_length(left: list[str], right: list[str]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(left, right, strict=False)) if one != other)
    return next(differing, min(len(left), len(right)))


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + 1 if end > start else start},{end - start}"
