"""The job, from the forge's event to a published report."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from rerunner.ci import admission, runtimes, shards
from rerunner.ci.cancellation import Cancellation
from rerunner.ci.commits import base_and_head
from rerunner.ci.inputs import Inputs
from rerunner.common.errors import NoSandbox, RerunnerError
from rerunner.forges.forge import Forge, Proposal
from rerunner.forges.gate import gate_for
from rerunner.repo.fetching import Fetcher
from rerunner.repo.repository import Repository
from rerunner.report.record import Report, Revision
from rerunner.report.store import make_room, save
from rerunner.review import Preview, Request, preview
from rerunner.runs.lifetime import Lifetime
from rerunner.runs.records import INTERRUPTED

_NO_PROPOSAL = "This event is about no pull request, so there is nothing to compare."
_REQUIRED = "Runs were due and not made, and `require_runs` holds the merge until they are."
_REQUIRED_OF_A_FORK = "Runs were due and not made, and a fork's merge is held until they are."


@dataclass(frozen=True)
class Job:
    """Layer 1, done. `held_back` is the whole report if no agent is to run."""

    proposal: Proposal | None
    request: Request
    held_back: Report | None
    layer_one: Preview | None = None


def find_proposal(inputs: Inputs, forge: Forge) -> Proposal | None:
    return forge.proposal(inputs.pr and inputs.pr.lstrip("#"), inputs.sha and inputs.sha.lower())


def plan(proposal: Proposal | None, inputs: Inputs, forge: Forge) -> Job:
    if proposal is None:
        nowhere = Revision("none", None)
        return Job(
            None, Request(), Report(outcome="skipped", base=nowhere, head=nowhere, reason=_NO_PROPOSAL)
        )
    with Repository.open(inputs.repo) as repository:
        fetcher = Fetcher(repository, forge.git_credentials())
        base, head = base_and_head(proposal, fetcher)
        request = Request(
            repo=repository.root,
            base=base,
            head=head,
            agents=inputs.agents,
            suite=inputs.suite,
            paths=inputs.paths,
            untrusted=proposal.trust == "approved",
        )
        first = preview(request)
        held_back = admission.held_back(first, proposal, inputs, forge.draft_advice)
        for commit in () if held_back or inputs.merge else first.commits:
            # One that cannot be had is reported by the runs, with its task and line.
            fetcher.has(commit)
    return Job(proposal, request, held_back, first)


def carry_out(
    proposal: Proposal | None,
    inputs: Inputs,
    forge: Forge,
    watcher: runtimes.Watcher,
    cancellation: Cancellation,
) -> Report:
    # A shard leaves the comment and the status to the job that merges.
    audience = None if inputs.shard else proposal
    # The workspaces are removed after publishing: a cancelled job has only seconds.
    with Lifetime(watcher.say) as lifetime, _reporting_failure(forge, audience, cancellation):
        job = plan(proposal, inputs, forge)
        if inputs.merge and job.layer_one:
            report = shards.merged(inputs.merge, job.layer_one.report, inputs.out)
        else:
            make_room(inputs.out)
            report = job.held_back or _make_runs(job, inputs, forge, watcher, lifetime, cancellation)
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
def _reporting_failure(forge: Forge, audience: Proposal | None, cancellation: Cancellation) -> Iterator[None]:
    """Sets the status of a job that ends with no report, so that no earlier one stands for it."""
    try:
        yield
    except (Exception, KeyboardInterrupt) as failure:
        cancellation.ignore()
        if audience:
            with cancellation.deferred():
                forge.abandon(audience, _explained(failure))
        raise


def _explained(failure: BaseException) -> str:
    if isinstance(failure, KeyboardInterrupt):
        return INTERRUPTED
    if isinstance(failure, NoSandbox):
        return "Refused: a fork's runs need the container or bubblewrap."
    return str(failure) if isinstance(failure, RerunnerError) else "Rerunner failed through a bug of its own."


def _make_runs(
    job: Job,
    inputs: Inputs,
    forge: Forge,
    watcher: runtimes.Watcher,
    lifetime: Lifetime,
    cancellation: Cancellation,
) -> Report:
    assert job.proposal and job.layer_one
    report = admission.obstructed(job.layer_one, INTERRUPTED)
    try:
        if not inputs.shard:
            with cancellation.deferred():
                forge.begin(job.proposal)
        if not cancellation.requested:
            report = runtimes.RUNTIMES[inputs.runtime](job.request, job.layer_one, inputs, lifetime, watcher)
    except NoSandbox:
        raise
    except RerunnerError as obstacle:
        report = admission.obstructed(job.layer_one, str(obstacle))
    except KeyboardInterrupt:
        cancellation.requested = True
    # The signal may itself have caused another ending, such as a failed `setup`.
    if (cancellation.requested or lifetime.interrupted) and report.stop_reason != "interrupted":
        return replace(report, stop_reason="interrupted", reason=INTERRUPTED)
    return report


def _completed(report: Report, job: Job, inputs: Inputs) -> Report:
    """Adds what only the job knows: the branches' names, its shard, and whether runs are required."""
    if inputs.shard:
        report = shards.as_shard(report, *inputs.shard)
    if not (job.proposal and job.layer_one):
        return report
    report = replace(
        report,
        base=Revision(job.proposal.base_name, report.base.sha),
        head=Revision(job.proposal.head_name, report.head.sha),
        runs_required=report.runs_required or admission.requires_runs(job.layer_one, inputs),
    )
    if not inputs.shard and gate_for(job.proposal, report) == "runs-missing":
        note = _REQUIRED if report.runs_required else _REQUIRED_OF_A_FORK
        return replace(report, notes=(note, *report.notes))
    return report
