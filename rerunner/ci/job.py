"""The job, from the forge's event to a published report."""

from __future__ import annotations

from dataclasses import dataclass, replace

from rerunner.ci import admission, runtimes, shards
from rerunner.ci.commits import base_and_head
from rerunner.ci.inputs import Inputs
from rerunner.common.errors import NoSandbox, RerunnerError
from rerunner.forges.forge import Forge, Proposal
from rerunner.repo.fetching import Fetcher
from rerunner.repo.repository import Repository
from rerunner.report.record import Report, Revision
from rerunner.report.store import make_room, save
from rerunner.review import Preview, Request, preview
from rerunner.runs.lifetime import Lifetime
from rerunner.runs.records import INTERRUPTED

_NO_PROPOSAL = "This event is about no pull request, so there is nothing to compare."


@dataclass(frozen=True)
class Job:
    """Layer 1, done. `held_back` is the whole report if no agent is to run."""

    proposal: Proposal | None
    request: Request
    held_back: Report | None
    layer_one: Preview | None = None


def plan(inputs: Inputs, forge: Forge) -> Job:
    proposal = forge.proposal(inputs.pr and inputs.pr.lstrip("#"), inputs.sha and inputs.sha.lower())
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
        held_back = admission.held_back(first, proposal, inputs)
        for commit in () if held_back or inputs.merge else first.commits:
            # One that cannot be had is reported by the runs, with its task and line.
            fetcher.has(commit)
    return Job(proposal, request, held_back, first)


def carry_out(job: Job, inputs: Inputs, forge: Forge, watcher: runtimes.Watcher) -> Report:
    # A shard leaves the comment and the status to the job that merges.
    audience = None if inputs.shard else job.proposal

    def abandon(why: str) -> None:
        if audience:
            forge.abandon(audience, why)

    def publish(report: Report) -> Report:
        if inputs.shard:
            report = shards.as_shard(report, *inputs.shard)
        if proposal := job.proposal:
            base, head = (
                Revision(proposal.base_name, report.base.sha),
                Revision(proposal.head_name, report.head.sha),
            )
            report = replace(report, base=base, head=head)
        try:
            save(report, inputs.out)
        except RerunnerError as error:
            watcher.say(f"warning: {error}")
        forge.publish(audience, report, inputs.out, inputs.comment, hurry=report.reason == INTERRUPTED)
        return report

    if inputs.merge and job.proposal:
        try:
            return publish(shards.merged(inputs.merge, job.request, inputs.out))
        except RerunnerError as fault:
            abandon(str(fault))
            raise
    make_room(inputs.out)
    if job.held_back:
        return publish(job.held_back)
    assert job.proposal and job.layer_one
    if audience:
        forge.begin(audience)
    # The workspaces are removed after publishing: a cancelled job has only seconds.
    with Lifetime() as lifetime:
        try:
            report = runtimes.RUNTIMES[inputs.runtime](job.request, job.layer_one, inputs, lifetime, watcher)
        except NoSandbox:
            abandon("Refused: a fork's runs need the container or bubblewrap.")
            raise
        except RerunnerError as obstacle:
            report = admission.untested(job.layer_one.report, str(obstacle))
        except KeyboardInterrupt:
            report = admission.untested(job.layer_one.report, INTERRUPTED)
        except Exception:
            abandon("Rerunner failed through a bug of its own.")
            raise
        return publish(report)
