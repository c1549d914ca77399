"""Prepares the runs before money is spent: workspaces, `setup`, `smoke`, and a trial of each check."""

from __future__ import annotations

import re
import secrets
from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from rerunner.common.errors import CannotRun, MissingCommand
from rerunner.common.processes import Cancelled
from rerunner.grading.evidence import ShellCheckResult
from rerunner.repo.workspace import Snapshot
from rerunner.runs.options import RunOptions
from rerunner.runs.package_cache import PackageCache
from rerunner.runs.plan import Arm
from rerunner.runs.ready_agents import ReadyAgent
from rerunner.runs.records import Progress
from rerunner.runs.scheduling.pool import Worker, WorkerJob, WorkerPool
from rerunner.runs.worker.archive import Scaffold
from rerunner.runs.worker.loop import JobDone, JobFailed
from rerunner.runs.worker.steps import trial
from rerunner.runs.worker.template import COMMAND_NOT_FOUND, WorkspaceTemplate, build, smoke_test
from rerunner.suite.records import Suite, Task

_Key = tuple[Snapshot, str | None, Scaffold | None]
_ATTEMPTS = 2
_MISSING = re.compile(r"([^\s:]+?)['\u2019]?: (?:command not found|not found|No such file or directory)")


class Preparation:
    """Builds and tests the workspaces. Raises CannotRun if a step fails, and Cancelled on Ctrl-C."""

    def __init__(
        self,
        pool: WorkerPool,
        options: RunOptions,
        scratch: Path,
        agents: Sequence[ReadyAgent],
        packages: PackageCache,
        suite: Suite,
    ) -> None:
        self._pool, self._options, self._packages, self._suite = pool, options, packages, suite
        self._store = scratch / "templates"
        self._store.mkdir(mode=0o700)
        self._home_files = tuple(name for agent in agents if agent.runner for name in agent.runner.home_files)
        self._templates: dict[_Key, WorkspaceTemplate] = {}
        self._smoke_tested: set[tuple[WorkspaceTemplate, str]] = set()

    def template(self, arm: Arm) -> WorkspaceTemplate:
        """Returns the built workspace that an arm's runs are copied from."""
        return self._templates[_key(arm)]

    def build(self, arms: Sequence[Arm]) -> None:
        """Builds one workspace template for all the arms that share their files and their `setup`."""
        # Base's go first and one at a time, so that each finds what the one before it downloaded.
        for arm in arms:
            if _feeds(arm) and _key(arm) not in self._templates:
                self._build([arm])
                self._packages.feed(self.template(arm).downloads)
        self._build([arm for arm in arms if _key(arm) not in self._templates])

    def _build(self, arms: Sequence[Arm]) -> None:
        jobs: dict[_Key, tuple[str, WorkerJob]] = {}
        for key, arm in {_key(arm): arm for arm in arms}.items():
            blank = WorkspaceTemplate(
                self._store / secrets.token_hex(4),
                arm.snapshot.source,
                arm.task.setup,
                self._home_files,
                seed=self._seed(arm),
                feeds=_feeds(arm),
                place=self._place("setup", arm),
                scaffold=arm.scaffold,
            )
            jobs[key] = f"on {arm.side}", partial(build, template=blank, snapshot=arm.snapshot)
        activity = "running setup" if any(any(steps) for _, *steps in jobs) else "building the workspaces"
        self._templates.update(zip(jobs, self._run_jobs(activity, list(jobs.values())), strict=True))

    def _place(self, step: str, arm: Arm) -> str | None:
        """The file and line of one of an arm's commands."""
        line = self._suite.command_lines.get((step, arm.task.id))
        return f"{self._suite.path}:{line}" if line else None

    def _seed(self, arm: Arm) -> Path | None:
        """The download caches that an arm's `setup` starts from."""
        # Its own base's, so that the caches which stay in HOME are the same on both sides.
        if arm.base and (base := self._templates.get(_key(arm.base))):
            return base.downloads
        return self._packages.newest() if arm.task.setup else None

    def smoke_test(self, arms: Sequence[Arm]) -> None:
        """Runs each `smoke` command once in each workspace that has it."""
        wanted = {(self.template(arm), arm.task.smoke): arm for arm in arms if arm.task.smoke}
        untried = {key: arm for key, arm in wanted.items() if key not in self._smoke_tested}
        jobs: list[tuple[str, WorkerJob]] = [
            (
                f"on {arm.side}",
                partial(smoke_test, template=template, smoke=smoke, place=self._place("smoke", arm)),
            )
            for (template, smoke), arm in untried.items()
        ]
        self._run_jobs("running smoke", jobs)
        self._smoke_tested.update(untried)

    def try_checks(self, arms: Sequence[Arm]) -> dict[str, ShellCheckResult]:
        """Runs each task's check before any agent has, and returns the results by task id."""
        tasks = {arm.task.id: arm for arm in arms if arm.task.check}
        jobs: list[tuple[str, WorkerJob]] = [
            (
                f"task {name!r}",
                partial(trial, task=arm.task, template=self.template(arm), check_files=arm.check_files),
            )
            for name, arm in tasks.items()
        ]
        return dict(zip(tasks, self._run_jobs("trying each check", jobs), strict=True))

    def _run_jobs(self, activity: str, jobs: Sequence[tuple[str, WorkerJob]]) -> list[Any]:
        """Runs the labelled jobs in the pool, retrying a passing failure once, and returns their results."""
        if jobs:
            self._options.progress(Progress(activity, 0, 0, None, None))
        waiting = deque((index, 1) for index in range(len(jobs)))
        running: dict[Worker, tuple[int, int]] = {}
        results: list[Any] = [None] * len(jobs)
        while waiting or running:
            if self._options.cleanup.interrupted:
                raise Cancelled
            while waiting and (idle := self._pool.idle()):
                running[idle] = waiting.popleft()
                label, job = jobs[running[idle][0]]
                self._pool.start(idle, job, label)
            for worker, message in self._pool.messages(0.1):
                if isinstance(message, JobDone):
                    results[running.pop(worker)[0]] = message.result
                elif isinstance(message, JobFailed):
                    index, tries = running.pop(worker)
                    if not message.passing or tries == _ATTEMPTS:
                        error = MissingCommand if message.command_missing else CannotRun
                        raise error(f"{jobs[index][0]}, {message.cause}")
                    waiting.append((index, tries + 1))
        return results


def _key(arm: Arm) -> _Key:
    """What two arms must have in common to share a set-up. The environment is one for the whole review."""
    return arm.snapshot, arm.task.setup, arm.scaffold


def _feeds(arm: Arm) -> bool:
    """Whether an arm's downloads are kept. Head and root-cause trials run the change's own code.

    So does base in a task with `install`, whose project is head's.
    """
    return bool(arm.task.setup) and arm.side == "base" and not arm.task.install


def missing_command(task: Task, tried: ShellCheckResult | None) -> str | None:
    """Names the command that the check could not find, unless the agent is asked to write it."""
    if not (task.check and tried) or tried.exit_code != COMMAND_NOT_FOUND:
        return None
    names = _MISSING.findall(tried.last_lines)
    name = names[-1].lstrip("'\u2018") if names else task.check.split()[0]
    return None if "/" in name and PurePosixPath(name).name in task.prompt else name
