"""Reviews a change: finds the sides, checks the context, makes the runs, builds the report."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from rerunner.common.errors import CannotRun, RerunnerError
from rerunner.common.records import record
from rerunner.repo.repository import Repository
from rerunner.repo.sides import (
    Sides,
    find_sides,
    frozen,
    head_alone,
    staged_sides,
    stored_sides,
    with_changes_on_disk,
)

# The rest is imported where it is used, so that git can start first.
if TYPE_CHECKING:
    from rerunner.checks.pipeline import ContextReview
    from rerunner.report.record import Report
    from rerunner.runs.inputs import ReviewInputs
    from rerunner.runs.options import RunOptions
    from rerunner.suite.read import SuiteError
    from rerunner.suite.records import Suite

    _Checked = tuple[Suite | None, SuiteError | None, ContextReview]


@record
class Request:
    """What to review: the repository, its two sides, the agents and the suite."""

    repo: Path = Path(".")
    # None: the default branch, and the working tree.
    base: str | None = None
    head: str | None = None
    agents: tuple[str, ...] = ()
    suite: Path | None = None
    # Other sides than the usual: head alone, or the commit being made against HEAD.
    audit: bool = False
    staged: bool = False
    # More paths whose change starts a review.
    paths: tuple[str, ...] = ()
    # Head is a stranger's: variables and budgets come from base's suite.
    untrusted: bool = False


@record
class Preview:
    """The report of the context checks, and what the runs would need."""

    report: Report
    suite: Suite | None
    suite_error: SuiteError | None
    calls_for_runs: bool
    # Each with the model that it will ask for. Empty if there is nothing to run.
    built_in_agents: dict[str, str | None]
    # The commits that tasks start from or take their check files from.
    commits: tuple[str, ...]
    # None when base has no valid suite.
    base_suite: Suite | None
    # Whether a task or trigger applies to the change, and a note for each task that does not.
    reaches_a_task: bool
    unreached: tuple[str, ...]


class Untested(CannotRun):
    """The runs could not start or go on. The report holds the context checks and any finished run."""

    def __init__(self, report: Report) -> None:
        super().__init__(report.reason)
        self.report = report


def review(request: Request, options: RunOptions | None = None) -> Report:
    """Reviews a change. Without `options` it makes the context checks alone, and no runs."""
    with Repository.open(request.repo) as repository:
        sides, (suite, error, context) = _checked_sides(repository, request)
        from rerunner.report.build import assemble
        from rerunner.runs.records import RunsResult

        if (
            options
            and suite
            and suite.has_runs
            and context.calls_for_runs
            and (still := frozen(sides)) is not sides
        ):
            # Read again, so that the checks, the cache's keys and the runs all have the same files.
            sides = still
            suite, error, context = _check_context(sides, request)
        runs = RunsResult()
        if options:
            if error:
                raise error
            from rerunner.checks.judged.judge import with_judgment
            from rerunner.runs.pairing import with_excerpts
            from rerunner.runs.pipeline import review_runs

            # Once for all shards, and never in a dry run.
            runs_judge = (options.shard or (1, 1))[0] == 1 and not options.dry_run
            if suite and suite.judge and runs_judge and not context.skipped:
                context = with_judgment(context, sides, suite, options.environ)
            if request.untrusted:
                options = replace(options, cache=None)
            runs = with_excerpts(review_runs(_inputs(sides, suite, context, request), options), options.out)
        report = assemble(sides, context, runs)
        if suite and report.tasks:
            from rerunner.report.coverage import untested_sections

            report = replace(report, untested_sections=untested_sections(report, sides, suite))
    if runs.refused:
        raise Untested(report)
    return report


def preview(request: Request) -> Preview:
    """Makes the context checks, and works out what the runs would need without starting any."""
    from rerunner.report.build import assemble
    from rerunner.runs.plan import reached
    from rerunner.runs.records import RunsResult
    from rerunner.runs.trigger_plan import due_prompts
    from rerunner.suite.records import SUITE_FILE, Task

    with Repository.open(request.repo) as repository:
        sides = _sides(repository, request)
        suite, error, context = _check_context(sides, request)
        report = assemble(sides, context, RunsResult())
        base_suite = _suite_at_tip(sides, suite.path if suite else SUITE_FILE)
        built_in: dict[str, str | None] = {}
        wanted, unreached = list[tuple[Task, str]](), list[str]()
        if suite and suite.has_runs and context.calls_for_runs:
            built_in = suite.built_in_agents(request.agents, sides.head.tree)
            inputs = _inputs(sides, suite, context, request)
            wanted, unreached = reached(inputs, suite.tasks, ())
            prompts, notes = due_prompts(inputs, suite.triggers, ())
            wanted, unreached = [*wanted, *prompts], [*unreached, *notes]
    named = (
        ref for task in (suite.tasks if suite else ()) for ref in (task.start_from, task.check_files_from)
    )
    commits = tuple(dict.fromkeys(filter(None, named)))
    return Preview(
        report,
        suite,
        error,
        context.calls_for_runs,
        built_in,
        commits,
        base_suite,
        bool(wanted),
        tuple(unreached),
    )


def repair(request: Request) -> list[str]:
    """Fixes in the working tree what the context checks are certain of, and says what it did."""
    from rerunner.checks.fixing import apply_repairs

    with Repository.open(request.repo) as repository:
        *_, context = _check_context(_sides(repository, request), request)
    return list(apply_repairs(repository.root, context.repairable))


def _sides(repository: Repository, request: Request) -> Sides:
    """Finds the two git sides that the request asks for."""
    if request.audit:
        return head_alone(repository, request.head)
    return staged_sides(repository) if request.staged else find_sides(repository, request.base, request.head)


def _checked_sides(repository: Repository, request: Request) -> tuple[Sides, _Checked]:
    """Finds the sides and checks their context, and never just waits for git.

    In a big fresh checkout, git takes longer to compare the disk with the index than all else takes.
    Meanwhile the index is checked, which is the result unless the disk turns out to differ.
    """
    with ThreadPoolExecutor(2) as pool:
        if request.audit or request.staged or request.head is not None:
            looking, finding = None, pool.submit(_sides, repository, request)
        else:
            looking = pool.submit(repository.changes_on_disk)
            finding = pool.submit(stored_sides, repository, request.base, None)
        for module in ("build", "document"):
            import_module(f"rerunner.report.{module}")
        stored, early = finding.result(), None
        if looking and not looking.done():
            # The disk may have mended what is wrong in the index.
            with suppress(RerunnerError):
                early = _check_context(stored, request)
        sides = with_changes_on_disk(stored, looking.result()) if looking else stored
    return sides, early if early and sides is stored else _check_context(sides, request)


def _check_context(sides: Sides, request: Request) -> _Checked:
    """Reads the suite and makes the context checks. An untrusted head gets base's limits."""
    from rerunner.checks.pipeline import review_context
    from rerunner.suite.fork_limits import left_out, with_base_limits
    from rerunner.suite.read import suite_or_stand_in

    suite, error = suite_or_stand_in(sides.repository.root, sides.base.tree, sides.head.tree, request.suite)
    context = review_context(sides, suite, request.agents, error, request.paths)
    if suite and request.untrusted:
        held = with_base_limits(suite, _suite_at_tip(sides, suite.path))
        return held, error, replace(context, notes=(*context.notes, *left_out(suite, held)))
    return suite, error, context


def _inputs(sides: Sides, suite: Suite | None, context: ContextReview, request: Request) -> ReviewInputs:
    """Builds the two variants that the runs compare."""
    from rerunner.runs.inputs import base_against_head
    from rerunner.suite.records import SUITE_FILE, Suite

    suite = suite or Suite(SUITE_FILE)
    return base_against_head(
        sides,
        suite,
        suite.running(request.agents),
        context.changes,
        context.relevant,
        context.published_changed,
        context.opened,
    )


def _suite_at_tip(sides: Sides, path: str) -> Suite | None:
    """Reads the suite at the base branch's tip. The merge base, which the author picks, may allow more."""
    from rerunner.suite.read import suite_in

    repository = sides.repository
    return suite_in(repository.tree(sides.base.sha and repository.commit(sides.base.ref)), path)
