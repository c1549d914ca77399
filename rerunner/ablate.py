"""Ablates the handbook of one commit: reads its suite, makes the runs, builds the report."""

from __future__ import annotations

from dataclasses import replace

from rerunner.checks.pipeline import ContextReview
from rerunner.common.errors import RerunnerError
from rerunner.repo.repository import Repository
from rerunner.repo.sides import one_commit
from rerunner.report.build import assemble
from rerunner.report.record import Report
from rerunner.review import Request, Untested
from rerunner.runs.ablation.pipeline import ablation_runs
from rerunner.runs.inputs import base_against_head, setup_against_setup
from rerunner.runs.options import RunOptions
from rerunner.suite.read import load_suite
from rerunner.suite.records import SUITE_FILE


def ablate(request: Request, options: RunOptions, max_total_usd: float | None = None) -> Report:
    """Finds which pieces of `request.head`'s handbook the suite needs. Nothing in the report blocks."""
    with Repository.open(request.repo) as repository:
        sides = one_commit(repository, request.head)
        suite = load_suite(repository.root, sides.head.tree, request.suite)
        if not (suite and suite.tasks):
            raise RerunnerError(
                f"{suite.path if suite else SUITE_FILE} has no task to test the handbook with. "
                "`rerunner init` writes a suite, and `rerunner draft --all` proposes tests."
            )
        # There is no change to trace or to judge.
        suite = replace(suite, root_cause=False, judge=False)
        suite = replace(suite, max_total_usd=max_total_usd or suite.max_total_usd)
        files = base_against_head(sides, suite, suite.running(request.agents))
        runs = ablation_runs(setup_against_setup(files, None, ()), options)
        report = assemble(sides, ContextReview({}, frozenset(), frozenset()), runs)
    if runs.refused:
        raise Untested(report)
    return report
