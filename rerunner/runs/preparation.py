"""All that happens before money is spent: workspaces, `setup`, `smoke`, and a trial of each check."""

from __future__ import annotations

import re
import secrets
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from rerunner.errors import CannotRun
from rerunner.runs import attempt, template
from rerunner.runs.attempt import Checked
from rerunner.runs.plan import Arm, Comparison
from rerunner.runs.pool import Job, Pool, Worker
from rerunner.runs.processes import Cancelled
from rerunner.runs.site import Site
from rerunner.runs.template import Template
from rerunner.runs.worker import Done, Fault
from rerunner.suite.records import Task

_ATTEMPTS = 2
_COMMAND_NOT_FOUND = 127
_MISSING = re.compile(r"([^\s:]+?)['\u2019]?: (?:command not found|not found|No such file or directory)")


@dataclass(frozen=True)
class Prepared:
    templates: dict[Arm, Template]
    # By task id: the check's result on head, before any agent.
    trials: dict[str, Checked]


def prepare(
    comparisons: Sequence[Comparison], pool: Pool, site: Site, scratch: Path, announce: Callable[[str], None]
) -> Prepared:
    arms = [arm for comparison in comparisons for arm in comparison.arms]
    kinds = {(id(arm.snapshot), arm.task.setup): arm for arm in arms}
    home_files = tuple({name for arm in arms if arm.player.runner for name in arm.player.runner.HOME_FILES})
    (store := scratch / "templates").mkdir(mode=0o700)

    def build(arm: Arm) -> tuple[str, Job]:
        blank = Template(store / secrets.token_hex(4), arm.snapshot.source, arm.task.setup, home_files)
        return f"on {arm.side}", partial(template.build, template=blank, snapshot=arm.snapshot)

    announce("running setup" if any(arm.task.setup for arm in arms) else "building the workspaces")
    built = dict(zip(kinds, _all(list(map(build, kinds.values())), pool, site), strict=True))
    templates: dict[Arm, Template] = {arm: built[id(arm.snapshot), arm.task.setup] for arm in arms}

    announce("trying each check")
    smokes = {(templates[arm], arm.task.smoke): arm.side for arm in arms if arm.task.smoke}
    _all(
        [(f"on {s}", partial(template.smoke_test, template=t, smoke=c)) for (t, c), s in smokes.items()],
        pool,
        site,
    )
    heads = {comparison.head.task.id: comparison.head for comparison in comparisons}
    trials: list[tuple[str, Job]] = [
        (
            f"task {name!r}",
            partial(attempt.trial, task=arm.task, template=templates[arm], check_files=arm.check_files),
        )
        for name, arm in heads.items()
    ]
    return Prepared(templates, dict(zip(heads, _all(trials, pool, site), strict=True)))


def missing_command(task: Task, trial: Checked) -> str | None:
    """The command that the check could not find, unless it is one that the agent is asked to write."""
    if trial.exit_code != _COMMAND_NOT_FOUND:
        return None
    names = _MISSING.findall(trial.last_lines)
    name = names[-1].lstrip("'\u2018") if names else task.check.split()[0]
    return None if "/" in name and PurePosixPath(name).name in task.prompt else name


def _all(jobs: Sequence[tuple[str, Job]], pool: Pool, site: Site) -> list[Any]:
    """Each job's result, in order. The first that fails stops the review."""
    waiting = deque((index, 1) for index in range(len(jobs)))
    running: dict[Worker, tuple[int, int]] = {}
    results: list[Any] = [None] * len(jobs)
    while waiting or running:
        if site.interrupted:
            raise Cancelled
        while waiting and (idle := pool.idle()):
            running[idle] = waiting.popleft()
            pool.start(idle, jobs[running[idle][0]][1])
        for worker, message in pool.messages(0.1):
            if isinstance(message, Done):
                results[running.pop(worker)[0]] = message.result
            elif isinstance(message, Fault):
                index, tries = running.pop(worker)
                if not message.passing or tries == _ATTEMPTS:
                    raise CannotRun(f"{jobs[index][0]}, {message.cause}")
                waiting.append((index, tries + 1))
    return results
