"""Which tasks run, with which agents, from which files and with which model."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from rerunner.common.errors import RerunnerError
from rerunner.common.text import nearest
from rerunner.repo.patterns import matches_from_root
from rerunner.repo.tree import Tree
from rerunner.repo.workspace import Snapshot
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.ready_agents import ReadyAgent
from rerunner.runs.records import SIDES, SideName
from rerunner.runs.snapshots import snapshot, solution_files
from rerunner.runs.worker.check_files import CheckFiles, pack
from rerunner.stats.boundary import MOST_ADAPTIVE_RUNS
from rerunner.suite.records import Suite, Task

NONE_REACHED = "The change reaches no task's `paths`."


@dataclass(frozen=True, eq=False)
class Arm:
    """One task with one agent on one side. Its runs are all alike."""

    task: Task
    agent: ReadyAgent
    side: SideName
    snapshot: Snapshot
    model: str | None
    check_files: CheckFiles | None
    # Where its runs' files go, relative to the report; each adds its number.
    folder: str
    # For a root-cause trial, whose files are those of neither side.
    tree: Tree | None = None
    # What it is compared with. None for base itself.
    base: Arm | None = None


@dataclass(frozen=True, eq=False)
class Comparison:
    base: Arm
    head: Arm
    # Changed files that neither side gets, because they hold the task's solution.
    withheld: frozenset[str] = frozenset()

    @property
    def arms(self) -> tuple[Arm, Arm]:
        return self.base, self.head


@dataclass(frozen=True)
class PendingRun:
    """A run that is still to be made."""

    arm: Arm
    number: int
    attempt: int = 1
    not_before: float = 0
    # By earlier attempts.
    spent_usd: float | None = None

    @property
    def folder(self) -> str:
        return f"{self.arm.folder}-{self.number}"


def chosen_tasks(suite: Suite, ids: Sequence[str], runs: int | None) -> list[Task]:
    known = [task.id for task in suite.tasks]
    for wanted in ids:
        if wanted not in known:
            guess = nearest(wanted, known)
            line = next((f":{task.line}" for task in suite.tasks if task.id == guess), "")
            hint = f"Did you mean {guess!r}?" if guess else f"Its tasks: {', '.join(known) or 'none'}."
            raise RerunnerError(f"{suite.path}{line}: there is no task {wanted!r}. {hint}")
    return [_with_runs(task, runs) if runs else task for task in suite.tasks if not ids or task.id in ids]


def _with_runs(task: Task, runs: int) -> Task:
    still_adaptive = (
        task.max_runs and runs < task.max_runs <= MOST_ADAPTIVE_RUNS and task.max_runs > task.runs
    )
    return replace(task, runs=runs, max_runs=task.max_runs if still_adaptive else None)


def reached(
    inputs: ReviewInputs, tasks: Sequence[Task], named: Sequence[str]
) -> tuple[list[tuple[Task, str]], list[str]]:
    """The pairs of task and agent to run, and a note for each task that is left out for an agent."""
    pairs = [(task, agent) for task in tasks for agent in inputs.agents]
    wanted = [(t, a) for t, a in pairs if t.id in named or _reaches(inputs, t, inputs.suite.loads_like(a))]
    left_out = dict.fromkeys(task.id for task, _ in set(pairs) - set(wanted))
    return wanted, [
        f"`{name}` was not run: the change does not reach its `paths`." for name in sorted(left_out)
    ]


def _reaches(inputs: ReviewInputs, task: Task, agent: str) -> bool:
    """Whether the change can matter to a task that works only under its `paths`."""
    if not task.paths:
        return True
    elsewhere, reached = set[str](), set[str]()
    for side in SIDES:
        inside = [
            path for path in inputs.tree(side).entries if any(matches_from_root(p, path) for p in task.paths)
        ]
        reached.update(inside, inputs.loaded_after(agent, side, task.cwd, inside))
        for item in (*inputs.context(agent, side).items, *inputs.context(agent, side, task.cwd).items):
            (elsewhere if item.when in ("touch", "never") else reached).add(item.path)
    return bool(inputs.relevant - (elsewhere - reached))


def comparisons(inputs: ReviewInputs, pairs: Sequence[tuple[Task, ReadyAgent]]) -> Iterator[Comparison]:
    # Tasks that share a snapshot share its workspace and its `setup`.
    shared_snapshot = cache(partial(snapshot, inputs))
    ids = [task.id for task in inputs.suite.tasks]
    for task, agent in pairs:
        if task.cwd and not inputs.tree("head").is_dir(task.cwd):
            raise _bad_task(inputs, task, f"cwd is {task.cwd!r}, which is not a directory on head.")
        start, fix = (ref and _commit(inputs, task, ref) for ref in (task.start_from, task.check_files_from))
        solution = solution_files(inputs, start, fix) if start and fix else frozenset()
        checks = pack(
            task, inputs.sides.repository.tree(fix) if fix else inputs.tree("head"), inputs.suite.path
        )
        folder = f"runs/{_slug(task.id, ids)}/{_slug(agent.name, inputs.agents)}"
        base, head = (
            Arm(task, agent, side, shared_snapshot(side, start, solution), model, checks, f"{folder}/{side}")
            for side, model in zip(SIDES, _models(inputs, agent, task.cwd), strict=True)
        )
        yield Comparison(base, replace(head, base=base), withheld=solution & inputs.relevant)


def _models(inputs: ReviewInputs, agent: ReadyAgent, cwd: str) -> tuple[str | None, str | None]:
    """One model for both sides, unless a pin is what changed: then each side has its own."""
    if not agent.runner:
        return None, None
    base_setting, head_setting = (inputs.context(agent.name, side, cwd).model for side in SIDES)
    head_pin = inputs.suite.model_for(agent.name)
    base_pin = inputs.base_suite.model_for(agent.name) if inputs.base_suite else head_pin
    if base_pin == head_pin and base_setting != head_setting:
        return base_setting or base_pin, head_setting or head_pin
    return base_pin or base_setting, head_pin or head_setting


def _commit(inputs: ReviewInputs, task: Task, ref: str) -> str:
    try:
        return inputs.sides.repository.commit(ref)
    except RerunnerError as error:
        raise _bad_task(inputs, task, str(error)) from None


def _bad_task(inputs: ReviewInputs, task: Task, problem: str) -> RerunnerError:
    return RerunnerError(f"{inputs.suite.path}:{task.line}: task {task.id!r}: {problem}")


def _slug(name: str, names: Sequence[str]) -> str:
    """A folder name that no other of `names` has, also where letter case does not count."""
    plain = re.sub("[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    return plain if plain == name else f"{plain or 'x'}.{names.index(name) + 1}"
