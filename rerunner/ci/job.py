"""The job, from the forge's event to a published report."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rerunner.ci import admission, runtimes
from rerunner.ci.cancellation import Cancellation
from rerunner.ci.inputs import Inputs
from rerunner.common.errors import NoSandbox, RerunnerError
from rerunner.common.records import record
from rerunner.forges.forge import Forge, PullRequest
from rerunner.forges.gate import gate_for
from rerunner.repo.fetching import Fetcher
from rerunner.repo.names import learn_from_origin
from rerunner.repo.repository import Repository
from rerunner.report import shards
from rerunner.report.record import Report, Revision
from rerunner.report.store import make_room, save
from rerunner.review import Preview, Request, preview
from rerunner.runs.cleanup import CleanupScope
from rerunner.runs.records import INTERRUPTED


def base_and_head(pull_request: PullRequest, fetcher: Fetcher) -> tuple[str, str]:
    """Fetches and returns the two commits to compare.

    Base is a commit of the target branch. The review itself goes back to the merge base.

    The branch's rules, such as a fork's limits, must not come from a commit that the author picked.
    """
    if pull_request.merge_sha and fetcher.has(pull_request.merge_sha):
        # The event's own base can be hours behind the merge's first parent.
        parents = fetcher.parents(pull_request.merge_sha)
        if parents[1:] == [pull_request.head_sha]:
            return fetcher.merge_base(parents[0], pull_request.merge_sha), pull_request.merge_sha
    fetcher.require(pull_request.head_sha, pull_request.head_refspec)
    base = pull_request.base_sha or f"origin/{pull_request.base_name}"
    fetcher.require(base, f"refs/heads/{pull_request.base_name}")
    if pull_request.trust == "approved":
        # GitLab names only the merge base here.
        base = fetcher.tip(pull_request.base_name) or base
    # Deepens a shallow checkout until it holds the merge base.
    fetcher.merge_base(base, pull_request.head_sha)
    return base, pull_request.head_sha


_NO_PULL_REQUEST = "This event is about no pull request, so there is nothing to compare."
_REQUIRED = "Runs were due and not made, and `require_runs` holds the merge until they are."
_REQUIRED_OF_A_FORK = "Runs were due and not made, and a fork's merge is held until they are."


@record
class CiJob:
    """A planned job, with the checks done. `held_back` is the whole report if no agent is to run."""

    pull_request: PullRequest | None
    request: Request
    held_back: Report | None
    preview: Preview | None = None


def find_pull_request(inputs: Inputs, forge: Forge) -> PullRequest | None:
    """Asks the forge which pull request this job is about."""
    return forge.pull_request(inputs.pr and inputs.pr.lstrip("#"), inputs.sha and inputs.sha.lower())


def plan(pull_request: PullRequest | None, inputs: Inputs, forge: Forge) -> CiJob:
    """Fetches the commits, makes the checks, and decides whether agents run."""
    if pull_request is None:
        nowhere = Revision("none", None)
        return CiJob(
            None, Request(), Report(outcome="skipped", base=nowhere, head=nowhere, reason=_NO_PULL_REQUEST)
        )
    with Repository.open(inputs.repo) as repository:
        fetcher = Fetcher(repository, forge.git_credentials())
        base, head = base_and_head(pull_request, fetcher)
        request = Request(
            repo=repository.root,
            base=base,
            head=head,
            agents=inputs.agents,
            suite=inputs.suite,
            paths=inputs.paths,
            untrusted=pull_request.trust == "approved",
        )
        checked = preview(request)
        held_back = admission.held_back(checked, pull_request, inputs, forge.draft_advice)
        for commit in () if held_back or inputs.merge else checked.commits:
            # One that cannot be had is reported by the runs, with its task and line.
            fetcher.has(commit)
    return CiJob(pull_request, request, held_back, checked)


def run_job(
    pull_request: PullRequest | None,
    inputs: Inputs,
    forge: Forge,
    watcher: runtimes.Watcher,
    cancellation: Cancellation,
) -> Report:
    """Does the whole job: plans it, makes the runs or merges the shards, and publishes the report."""
    # A shard leaves the comment and the status to the job that merges.
    audience = None if inputs.shard else pull_request
    # The workspaces are removed after publishing: a cancelled job has only seconds.
    with CleanupScope(watcher.say) as cleanup, _reporting_failure(forge, audience, cancellation):
        job = plan(pull_request, inputs, forge)
        if inputs.merge and job.preview:
            report = shards.merge_folder(inputs.merge, job.preview.report, inputs.out)
        else:
            make_room(inputs.out)
            report = job.held_back or _make_runs(job, inputs, forge, watcher, cleanup, cancellation)
        report = _completed(report, job, inputs)
        hurry = report.stop_reason == "interrupted"
        if hurry:
            cancellation.ignore()
        with cancellation.deferred():
            try:
                save(report, inputs.out)
            except RerunnerError as error:
                watcher.say(f"warning: {error}")
            forge.publish(audience, report, inputs.out, inputs.comment, hurry)
            cancellation.ignore()
    return report


@contextmanager
def _reporting_failure(
    forge: Forge, audience: PullRequest | None, cancellation: Cancellation
) -> Iterator[None]:
    """Sets the status of a job that ends with no report, so that no earlier one stands for it."""
    try:
        yield
    except (Exception, KeyboardInterrupt) as failure:
        cancellation.ignore()
        if audience:
            with cancellation.deferred():
                forge.abandon(audience, _failure_message(failure))
        raise


def _failure_message(failure: BaseException) -> str:
    """Words a failure for the commit status."""
    if isinstance(failure, KeyboardInterrupt):
        return INTERRUPTED
    if isinstance(failure, NoSandbox):
        return "Refused: a fork's runs need the container or bubblewrap."
    return str(failure) if isinstance(failure, RerunnerError) else "Rerunner failed through a bug of its own."


def _make_runs(
    job: CiJob,
    inputs: Inputs,
    forge: Forge,
    watcher: runtimes.Watcher,
    cleanup: CleanupScope,
    cancellation: Cancellation,
) -> Report:
    """Makes the agent runs.

    An obstacle or a cancellation gives a report too, but a missing sandbox raises.
    """
    assert job.pull_request and job.preview
    report = admission.obstructed(job.preview, INTERRUPTED)
    try:
        if not inputs.shard:
            with cancellation.deferred():
                forge.begin(job.pull_request)
        if not cancellation.requested:
            _learn_names(job.pull_request, job.preview, inputs, forge)
            report = runtimes.RUNTIMES[inputs.runtime](job.request, job.preview, inputs, cleanup, watcher)
    except NoSandbox:
        raise
    except RerunnerError as obstacle:
        report = admission.obstructed(job.preview, str(obstacle))
    except KeyboardInterrupt:
        cancellation.requested = True
    # The signal may itself have caused another ending, such as a failed `setup`.
    if (cancellation.requested or cleanup.interrupted) and report.stop_reason != "interrupted":
        return replace(report, stop_reason="interrupted", reason=INTERRUPTED)
    return report


def _learn_names(pull_request: PullRequest, checked: Preview, inputs: Inputs, forge: Forge) -> None:
    """Finds the tags and the default branch for every commit that a run can start from."""
    starts = (task.start_from for task in (checked.suite.tasks if checked.suite else ()))
    commits = dict.fromkeys(filter(None, (checked.report.base.sha, *starts)))
    with Repository.open(inputs.repo) as repository:
        fetcher = Fetcher(repository, forge.git_credentials())
        learn_from_origin(repository, fetcher, commits, pull_request.base_name)


def _completed(report: Report, job: CiJob, inputs: Inputs) -> Report:
    """Adds what only the job knows: the branches' names, its shard, and whether runs are required."""
    if inputs.shard:
        report = shards.as_shard(report, *inputs.shard)
    if not (job.pull_request and job.preview):
        return report
    report = replace(
        report,
        base=Revision(job.pull_request.base_name, report.base.sha),
        head=Revision(job.pull_request.head_name, report.head.sha),
        runs_required=report.runs_required or admission.requires_runs(job.preview, inputs),
    )
    if not inputs.shard and gate_for(job.pull_request, report) == "runs-missing":
        note = _REQUIRED if report.runs_required else _REQUIRED_OF_A_FORK
        return replace(report, notes=(note, *report.notes))
    return report
