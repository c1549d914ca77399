"""The steps of one run in a worker: `before_run`, the agent, its diff, the check and `after_run`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rerunner.agents.calls import abridged
from rerunner.agents.interface import Launch
from rerunner.agents.observation import Observation
from rerunner.agents.output import AgentOutput
from rerunner.common.files import remove
from rerunner.common.processes import Finished
from rerunner.common.records import record
from rerunner.common.text import last_lines
from rerunner.grading.collect import EvidenceSources, collect_evidence
from rerunner.grading.diffs import Edits
from rerunner.grading.evidence import (
    EVIDENCE_FILE,
    GRADED_ENDINGS,
    RunEvidence,
    ShellCheckResult,
    write_evidence,
)
from rerunner.grading.for_checks import NOTHING_DONE, evidence_json
from rerunner.runs.worker.archive import UNPACK
from rerunner.runs.worker.check_files import CheckFiles
from rerunner.runs.worker.edits import Start, diff_since, note_start, with_ignored_edits
from rerunner.runs.worker.for_assertions import list_files, with_needs_met
from rerunner.runs.worker.template import (
    WorkspaceTemplate,
    copy_workspace,
)
from rerunner.runs.worker.workdir import Workdir
from rerunner.suite.assertions import needs_of
from rerunner.suite.records import Task

TRANSCRIPT_LIMIT = 16 * 2**20
# A short limit meant for the agent should not fail a check on a busy machine.
MIN_STEP_TIMEOUT_S = 10
_DISK_FULL = "the disk is full"


@record
class WorkerWarning:
    """Sent for a fault that changes no outcome."""

    message: str


def trial(
    workdir: Workdir, task: Task, template: WorkspaceTemplate, check_files: CheckFiles | None
) -> ShellCheckResult:
    """Runs the check on a workspace that no agent has touched."""
    copy_workspace(workdir, template)
    with _before_and_after(workdir, task):
        start = note_start(workdir, False, _timeout(task))
        return _summary(_check(workdir, task, check_files, NOTHING_DONE, start), workdir)


def run_steps(
    workdir: Workdir,
    task: Task,
    template: WorkspaceTemplate,
    check_files: CheckFiles | None,
    launch: Launch,
    observe: Callable[[AgentOutput], Observation],
    folder: Path,
) -> RunEvidence:
    """Runs the agent and then the check, and stores the run's files in `folder`.

    The main process gets the Observation as soon as the agent ends, and replies with what the gateway saw.
    """
    copy_workspace(workdir, template)
    with _before_and_after(workdir, task):
        start = note_start(workdir, bool(task.before_run), _timeout(task))
        workdir.place(launch)
        needs = needs_of(task.assertions)
        at_start = list_files(workdir, needs, _timeout(task))
        agent = workdir.agent(launch, task.cwd, task.timeout_s, TRANSCRIPT_LIMIT)
        workdir.begin("recording the run")
        output = AgentOutput(
            agent.exit_code, agent.stdout, agent.stderr, workdir.run_paths, task.cwd, workdir.directory
        )
        seen = observe(output)
        if not workdir.has_workspace():
            seen = replace(seen, ending="crashed", error="the agent removed its workspace")
        sources: EvidenceSources = workdir.ask(abridged(seen, workdir.mask))
        # Asked first, since removing an earlier attempt's files makes a little room.
        was_disk_full = workdir.is_disk_full()
        remove(folder)
        _keep(workdir, folder / "transcript.jsonl", agent.stdout)
        if agent.stderr:
            _keep(workdir, folder / "stderr.txt", agent.stderr)
        if was_disk_full:
            raise OSError(_DISK_FULL)
        edits = _keep_diff(workdir, task, launch.tidy, start, folder) if workdir.has_workspace() else None
        evidence = collect_evidence(seen, output, sources, edits, workdir.mask, keeps_full_paths=bool(needs))
        evidence = with_ignored_edits(evidence, workdir, start, task.cwd, _timeout(task))
        if needs and workdir.has_workspace():
            evidence = with_needs_met(evidence, needs, workdir, seen, agent.stdout, at_start, _timeout(task))
        if task.check and seen.ending in GRADED_ENDINGS:
            check = _check(workdir, task, check_files, evidence, start)
            _keep(workdir, folder / "check.txt", check.stdout)
            if check.exit_code != 0 and workdir.is_disk_full():
                raise OSError(_DISK_FULL)
            evidence = replace(evidence, check=_summary(check, workdir))
        write_evidence(evidence, folder)
        return evidence


@contextmanager
def _before_and_after(workdir: Workdir, task: Task) -> Iterator[None]:
    try:
        if task.before_run:
            before = workdir.step(task.before_run, _timeout(task), lingers=True, name="before_run")
            if before.exit_code != 0:
                raise OSError(f"before_run failed: {last_lines(before.stdout, 3) or 'it printed nothing'}")
        yield
    finally:
        if task.after_run:
            workdir.restore_workspace()
            if problem := workdir.clean_up(task.after_run, _timeout(task)):
                workdir.notify(WorkerWarning(problem))


def _keep_diff(workdir: Workdir, task: Task, tidy: str, start: Start, folder: Path) -> Edits | None:
    """Stores and reads the diff of the agent's work. None if git could not make it."""
    if tidy:
        workdir.step(tidy, _timeout(task))
    remove(workdir.directory / "notes")
    if not (made := diff_since(workdir, start, _timeout(task))):
        return None
    diff, edits = made
    _keep(workdir, folder / "agent.diff", diff)
    return edits


def _write_for_check(workdir: Workdir, evidence: RunEvidence) -> str:
    """Writes the check's evidence file in place of whatever the agent left there, and returns its path."""
    path = workdir.directory / EVIDENCE_FILE
    remove(path)
    with path.open("xb") as file:
        os.fchmod(file.fileno(), 0o444)
        file.write(evidence_json(evidence))
    return str(workdir.run_paths.root / EVIDENCE_FILE)


def _check(
    workdir: Workdir, task: Task, check_files: CheckFiles | None, evidence: RunEvidence, start: Start
) -> Finished:
    if check_files:
        # The script goes by stdin: with thousands of files it would be too long for an argument.
        for command, given in (("sh -e", check_files.clearing), (UNPACK, check_files.archive)):
            placed = workdir.step(command, _timeout(task), stdin=given)
            if placed.exit_code != 0:
                return replace(placed, stdout=f"check_files could not be put in place:\n{placed.stdout}")
    env = {"RERUNNER_EVIDENCE": _write_for_check(workdir, evidence), "RERUNNER_START": start.commit}
    check = workdir.step(task.check or "", _timeout(task), env=env, name="check")
    if check.exit_code is None:
        return replace(check, stdout=f"{check.stdout}\nthe check was stopped after {_timeout(task):g} s")
    return check


def _summary(check: Finished, workdir: Workdir) -> ShellCheckResult:
    return ShellCheckResult(check.exit_code, last_lines(workdir.mask(check.stdout)[-4000:], 20))


def _timeout(task: Task) -> float:
    return max(task.timeout_s, MIN_STEP_TIMEOUT_S)


def _keep(workdir: Workdir, path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(workdir.mask(text), encoding="utf-8", newline="")
