"""The scheduled job that tests another version of the agent against the pinned one, on one commit."""

from __future__ import annotations

from dataclasses import replace

from rerunner import agents
from rerunner.agents.install import TESTED, exact_versions
from rerunner.checks.pipeline import agents_in
from rerunner.ci import runtimes
from rerunner.ci.cancellation import Cancellation
from rerunner.ci.inputs import Inputs
from rerunner.common.errors import CannotRun, RerunnerError
from rerunner.common.files import user_cache
from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.forges.forge import Forge
from rerunner.repo.fetching import Fetcher
from rerunner.repo.names import learn_from_origin
from rerunner.repo.repository import Repository
from rerunner.report.record import Report, Revision
from rerunner.report.store import make_room, replacing_output, save
from rerunner.review import Request, Untested
from rerunner.runs.cleanup import CleanupScope
from rerunner.runs.records import INTERRUPTED
from rerunner.suite.read import load_suite
from rerunner.suite.records import SUITE_FILE, Suite


@record
class Upgrade:
    """A planned comparison of two exact versions of one agent."""

    request: Request
    commit: str
    suite: Suite
    agent: str
    # The pinned version first.
    versions: tuple[str, str]
    # Why the suite cannot run. The versions are then only probed.
    obstacle: str | None

    @property
    def is_current(self) -> bool:
        return self.versions[0] == self.versions[1]

    def report(self, reason: str) -> Report:
        """A report with no runs, whose sides are the two versions."""
        title = agents.find(self.agent).title
        base, head = (Revision(f"{title} {version}", self.commit) for version in self.versions)
        return Report(outcome="passed", base=base, head=head, setups=self.versions, reason=reason)


def plan(inputs: Inputs, forge: Forge) -> Upgrade:
    """Reads the checked-out commit's suite, and finds the two versions. It installs nothing."""
    assert inputs.compare_agent_version
    # No fork's limits apply here, so the checkout must not be one that a stranger can choose.
    if not forge.is_branch_job or inputs.pr or inputs.sha:
        raise RerunnerError(
            "the input `compare-agent-version` is for a job that a schedule, a push or a maintainer starts "
            "on a branch. Leave it out of a pull request's job."
        )
    with Repository.open(inputs.repo) as repository:
        commit = repository.commit("HEAD")
        tree = repository.tree(commit)
        suite = load_suite(repository.root, tree, inputs.suite) or Suite(SUITE_FILE)
        found = () if suite.has_runs else inputs.agents or suite.agents or agents_in(tree)
        names = tuple(found or suite.running(inputs.agents))
        pinned, other = exact_versions(names, (inputs.agent_version or TESTED, inputs.compare_agent_version))
        obstacle = None if suite.has_runs else "The suite has no tasks. `rerunner init` writes some."
        try:
            for name, model in ({} if obstacle else suite.built_in_agents(names, tree)).items():
                agents.runner(name).access(inputs.environ, model)
        except CannotRun as missing:
            obstacle = f"{missing} In CI, keep it as a secret and pass it to this job."
        request = Request(repo=repository.root, head=commit, agents=names, suite=inputs.suite)
    versions = str(pinned.tested_version), str(other.tested_version)
    return Upgrade(request, commit, suite, names[0], versions, obstacle)


def what_is_due(upgrade: Upgrade, inputs: Inputs) -> str:
    """The word for `ci --plan`. A probe holds no key, and is made on the runner."""
    return "checks" if upgrade.is_current else "host" if upgrade.obstacle else inputs.runtime


def run_job(
    upgrade: Upgrade, inputs: Inputs, forge: Forge, watcher: runtimes.Watcher, cancellation: Cancellation
) -> Report:
    """Compares the versions, and publishes the report as the job's summary and artifacts."""
    with CleanupScope(watcher.say) as cleanup:
        make_room(inputs.out)
        stopped = replace(upgrade.report(INTERRUPTED), untested=True, runs_due=True)
        try:
            report = _tested(upgrade, inputs, forge, watcher, cleanup)
        except Untested as stop:
            report = stop.report
        except RerunnerError as obstacle:
            report = replace(stopped, stop_reason="cannot-run", reason=str(obstacle))
        except KeyboardInterrupt:
            report, cancellation.requested = stopped, True
        if hurry := cancellation.requested or cleanup.interrupted:
            cancellation.ignore()
            report = replace(report, stop_reason="interrupted", reason=INTERRUPTED)
        with cancellation.deferred():
            try:
                save(report, inputs.out)
            except RerunnerError as error:
                watcher.say(f"warning: {error}")
            forge.publish(None, report, inputs.out, False, hurry)
            cancellation.ignore()
    return report


def has_regressed(report: Report) -> bool:
    """Whether a task, an expectation or a trigger list does worse under the other version."""
    lists = (each.verdict for trigger in report.triggers for each in trigger.lists)
    expectations = (each.verdict for each in report.expectations)
    return "REGRESSED" in (*(task.verdict for task in report.tasks), *expectations, *lists)


def _tested(
    upgrade: Upgrade, inputs: Inputs, forge: Forge, watcher: runtimes.Watcher, cleanup: CleanupScope
) -> Report:
    if upgrade.is_current:
        reason = f"Both versions are {upgrade.versions[0]}, so there is nothing to compare."
        return replace(upgrade.report(reason), outcome="skipped")
    if upgrade.obstacle:
        notes = _probed(upgrade, inputs, watcher, cleanup)
        return replace(upgrade.report(upgrade.obstacle), untested=True, runs_due=True, notes=notes)
    commits = _fetch(upgrade, forge)
    if inputs.runtime == "container":
        return _in_container(upgrade, commits, inputs, watcher)
    from rerunner.compare import Setups, compare

    cleanup.enter_context(replacing_output(inputs.out))
    options = runtimes.run_options(inputs, cleanup, watcher)
    return compare(upgrade.request, options, Setups(agent_versions=upgrade.versions))


def _fetch(upgrade: Upgrade, forge: Forge) -> tuple[str, ...]:
    """Fetches the commits that tasks name, which a shallow checkout lacks, and returns them."""
    tasks = upgrade.suite.tasks
    named = dict.fromkeys(ref for task in tasks for ref in (task.start_from, task.check_files_from) if ref)
    with Repository.open(upgrade.request.repo) as repository:
        fetcher = Fetcher(repository, forge.git_credentials())
        for commit in named:
            # One that cannot be had is reported by the runs, with its task and line.
            fetcher.has(commit)
        starts = dict.fromkeys([upgrade.commit, *(task.start_from for task in tasks if task.start_from)])
        learn_from_origin(repository, fetcher, starts, forge.branch)
    return tuple(named)


def _probed(
    upgrade: Upgrade, inputs: Inputs, watcher: runtimes.Watcher, cleanup: CleanupScope
) -> tuple[str, ...]:
    """Says what the two versions load differently, which takes no key."""
    from rerunner.common.processes import Cancelled
    from rerunner.gateway.script import Script
    from rerunner.probe.pipeline import probe
    from rerunner.probe.text import between_versions

    options = replace(
        runtimes.run_options(inputs, cleanup, watcher), out=user_cache(), cache=None, script=Script()
    )
    try:
        (seen,) = probe(upgrade.request, "", (), options, upgrade.versions, watcher.say).agents
    except Cancelled:
        raise KeyboardInterrupt from None
    # A key may stand in a file's name.
    sentences = tuple(map(mask, between_versions(seen)))
    if seen.differences is None:
        raise CannotRun(" ".join(sentences))
    return ("Each version was started once with a scripted model, to see what it loads.", *sentences)


def _in_container(
    upgrade: Upgrade, commits: tuple[str, ...], inputs: Inputs, watcher: runtimes.Watcher
) -> Report:
    from rerunner.ci.container import ContainerJob, run_in_container

    job = ContainerJob(
        repository_root=upgrade.request.repo,
        commits=(upgrade.commit, *commits),
        base_sha=upgrade.commit,
        head_sha=upgrade.commit,
        command=("compare", "--ref", upgrade.commit, "--agent-version", *upgrade.versions),
        arguments=runtimes.run_arguments(upgrade.request, upgrade.suite, inputs),
        variables=runtimes.run_variables([upgrade.agent], upgrade.suite, inputs),
        agents=(upgrade.agent,),
        trusted=True,
    )
    # Both versions are installed in the container, so the published image will do.
    return run_in_container(replace(inputs, agent_version=None), job, watcher.say)
