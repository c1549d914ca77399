"""One attempt at a run, in a worker: the suite's steps around the agent, then the check."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from rerunner.agents.calls import abridged
from rerunner.agents.interface import Launch
from rerunner.agents.observation import Observation
from rerunner.agents.output import AgentOutput
from rerunner.common.files import remove
from rerunner.common.processes import Finished
from rerunner.common.text import last_lines
from rerunner.runs.worker.archive import UNPACK
from rerunner.runs.worker.check_files import CheckFiles
from rerunner.runs.worker.template import BASELINE_INDEX, BASELINE_TREE, WorkspaceTemplate, copy_workspace
from rerunner.runs.worker.workdir import Workdir
from rerunner.suite.records import Task

TRANSCRIPT_LIMIT = 16 * 2**20
# A short limit meant for the agent should not fail a check on a busy machine.
MIN_STEP_TIMEOUT_S = 10
_DISK_FULL = "the disk is full"
_DIFF = f"""export GIT_INDEX_FILE={BASELINE_INDEX} GIT_DIR=.git; git add -A >/dev/null 2>&1
git -c core.quotePath=false diff --cached --no-color --no-ext-diff "$(cat {BASELINE_TREE})" 2>/dev/null"""


@dataclass(frozen=True)
class CheckResult:
    # None when the time ran out.
    exit_code: int | None
    last_lines: str


@dataclass(frozen=True)
class WorkerWarning:
    """Sent for a fault that changes no outcome."""

    message: str


def trial(
    workdir: Workdir, task: Task, template: WorkspaceTemplate, check_files: CheckFiles | None
) -> CheckResult:
    """The check on a workspace that no agent has touched."""
    copy_workspace(workdir, template)
    with _before_and_after(workdir, task):
        return _summary(_check(workdir, task, check_files), workdir)


def run_steps(
    workdir: Workdir,
    task: Task,
    template: WorkspaceTemplate,
    check_files: CheckFiles | None,
    launch: Launch,
    observe: Callable[[AgentOutput], Observation],
    folder: Path,
) -> CheckResult | None:
    """Sends the Observation as soon as the agent ends, and returns the check's result if there was one."""
    copy_workspace(workdir, template)
    with _before_and_after(workdir, task):
        workdir.place(launch.files)
        agent = workdir.agent(launch, task.cwd, task.timeout_s, TRANSCRIPT_LIMIT)
        seen = observe(
            AgentOutput(
                agent.exit_code, agent.stdout, agent.stderr, workdir.run_paths, task.cwd, workdir.directory
            )
        )
        if not workdir.has_workspace():
            seen = replace(seen, ending="crashed", error="the agent removed its workspace")
        workdir.notify(abridged(seen, workdir.mask))
        # Asked first, since removing an earlier attempt's files makes a little room.
        was_disk_full = workdir.is_disk_full()
        remove(folder)
        _keep(workdir, folder / "transcript.jsonl", agent.stdout)
        if agent.stderr:
            _keep(workdir, folder / "stderr.txt", agent.stderr)
        if was_disk_full:
            raise OSError(_DISK_FULL)
        if not workdir.has_workspace():
            return None
        _keep_diff(workdir, task, launch.tidy, folder)
        if seen.ending not in ("finished", "limit"):
            return None
        check = _check(workdir, task, check_files)
        _keep(workdir, folder / "check.txt", check.stdout)
        if check.exit_code != 0 and workdir.is_disk_full():
            raise OSError(_DISK_FULL)
        return _summary(check, workdir)


@contextmanager
def _before_and_after(workdir: Workdir, task: Task) -> Iterator[None]:
    try:
        if task.before_run:
            before = workdir.step(task.before_run, _timeout(task), lingers=True)
            if before.exit_code != 0:
                raise OSError(f"before_run failed: {last_lines(before.stdout, 3) or 'it printed nothing'}")
        yield
    finally:
        if task.after_run:
            workdir.restore_workspace()
            if problem := workdir.clean_up(task.after_run, _timeout(task)):
                workdir.notify(WorkerWarning(problem))


def _keep_diff(workdir: Workdir, task: Task, tidy: str, folder: Path) -> None:
    if tidy:
        workdir.step(tidy, _timeout(task))
    remove(workdir.directory / "notes")
    diff = workdir.step(_DIFF, _timeout(task))
    if diff.exit_code == 0:
        _keep(workdir, folder / "agent.diff", diff.stdout)


def _check(workdir: Workdir, task: Task, check_files: CheckFiles | None) -> Finished:
    if check_files:
        # The script goes by stdin: with thousands of files it would be too long for an argument.
        for command, given in (("sh -e", check_files.clearing), (UNPACK, check_files.archive)):
            placed = workdir.step(command, _timeout(task), stdin=given)
            if placed.exit_code != 0:
                return replace(placed, stdout=f"check_files could not be put in place:\n{placed.stdout}")
    check = workdir.step(task.check, _timeout(task))
    if check.exit_code is None:
        return replace(check, stdout=f"{check.stdout}\nthe check was stopped after {_timeout(task):g} s")
    return check


def _summary(check: Finished, workdir: Workdir) -> CheckResult:
    return CheckResult(check.exit_code, last_lines(workdir.mask(check.stdout)[-4000:], 20))


def _timeout(task: Task) -> float:
    return max(task.timeout_s, MIN_STEP_TIMEOUT_S)


def _keep(workdir: Workdir, path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(workdir.mask(text), encoding="utf-8", newline="")
