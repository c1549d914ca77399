"""The pipeline: sides, context diff, checks, Report."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from rerunner.checks.layer import ContextReview, review_context
from rerunner.repo.repository import Repository
from rerunner.repo.sides import Sides, find_sides
from rerunner.report.record import Report, Revision
from rerunner.suite.read import load_suite

NOTHING_RELEVANT = "Nothing that an agent loads or is configured by has changed."
ONLY_NAMED = "The change only moves or deletes files that the context names, so it needs no agent runs."


@dataclass(frozen=True)
class Request:
    repo: Path = Path(".")
    # None: the default branch, and the working tree.
    base: str | None = None
    head: str | None = None
    agents: tuple[str, ...] = ()
    suite: Path | None = None


def review(request: Request) -> Report:
    with Repository.open(request.repo) as repository:
        sides = find_sides(repository, request.base, request.head)
        suite = load_suite(repository.root, sides.head.tree, request.suite)
        context = review_context(sides, suite, request.agents)
        return _report(sides, context)


def _report(sides: Sides, context: ContextReview) -> Report:
    blocked = any(finding.blocking for finding in context.findings)
    return Report(
        outcome="skipped" if context.skipped else "blocked" if blocked else "passed",
        base=Revision(sides.base.ref, sides.base.sha),
        head=Revision(sides.head.ref, sides.head.sha),
        context=context.changes,
        findings=context.findings,
        reason=NOTHING_RELEVANT if context.skipped else None if context.calls_for_runs else ONLY_NAMED,
        notes=context.notes,
    )
