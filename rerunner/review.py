"""The pipeline: sides, context diff, checks, runs, verdicts, Report."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rerunner.checks.layer import review_context
from rerunner.errors import CannotRun
from rerunner.repo.repository import Repository
from rerunner.repo.sides import find_sides
from rerunner.report.assembly import assemble
from rerunner.report.record import Report
from rerunner.runs.records import RunsResult
from rerunner.suite.read import load_suite

if TYPE_CHECKING:
    from rerunner.runs.options import RunOptions


@dataclass(frozen=True)
class Request:
    repo: Path = Path(".")
    # None: the default branch, and the working tree.
    base: str | None = None
    head: str | None = None
    agents: tuple[str, ...] = ()
    suite: Path | None = None


class Untested(CannotRun):
    """The runs could not start or go on. The report holds layer 1 and any run that finished."""

    def __init__(self, report: Report) -> None:
        super().__init__(report.reason)
        self.report = report


def review(request: Request, options: RunOptions | None = None) -> Report:
    """Without `options`, layer 1 alone."""
    with Repository.open(request.repo) as repository:
        sides = find_sides(repository, request.base, request.head)
        suite = load_suite(repository.root, sides.head.tree, request.suite)
        context = review_context(sides, suite, request.agents)
        runs = RunsResult()
        if options:
            from rerunner.runs.layer import review_runs

            runs = review_runs(sides, suite, context, request.agents, options)
        report = assemble(sides, context, runs)
    if runs.refused:
        raise Untested(report)
    return report
