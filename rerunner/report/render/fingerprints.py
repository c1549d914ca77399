"""Gives each finding a stable id, by which a forge recognises it on the next push."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator

from rerunner.checks.finding import Finding


def fingerprinted(findings: Iterable[Finding]) -> Iterator[tuple[Finding, str]]:
    """Each finding with its id. Ids are unique, since a forge merges equal ones, and ignore line numbers."""
    seen: Counter[tuple[str | None, ...]] = Counter()
    for finding in findings:
        key = (finding.check, finding.path, finding.task, finding.target or finding.excerpt)
        seen[key] += 1
        yield finding, hashlib.sha256(ascii((key, seen[key])).encode()).hexdigest()[:32]
