"""Plans the runs: which tasks, with which agents, from which files and with which model."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from rerunner.agents.packages import Installation
from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.common.text import listed, nearest
from rerunner.repo.patterns import matches_from_root
from rerunner.repo.tree import Tree
from rerunner.repo.workspace import Snapshot
from rerunner.runs.eval_cases import against_no_plugin
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.installs import BadPath, Installs, tested_skills
from rerunner.runs.ready_agents import ReadyAgent
from rerunner.runs.records import SideName
from rerunner.runs.snapshots import snapshot, solution_files
from rerunner.runs.variants import Variant
from rerunner.runs.worker.archive import Scaffold
from rerunner.runs.worker.check_files import CheckFiles, pack
from rerunner.stats.boundary import MOST_ADAPTIVE_RUNS
from rerunner.suite.expectations import Entry
from rerunner.suite.records import Suite, Task

NONE_REACHED = "The change reaches no task's `paths`."


@record(eq=False)
class Arm:
    """A variant applied to one task and one agent. All of its runs start alike."""

    task: Task
    agent: ReadyAgent
    variant: Variant
    # The workspace: the variant's files, or its context laid over the code that the task starts from.
    snapshot: Snapshot
    model: str | None
    check_files: CheckFiles | None
    # Where its runs' files go, relative to the report; each adds its number.
    folder: str
    # What it is compared with. None for base itself.
    base: Arm | None = None
    # On base: the model that head uses in its place, if the change names another.
    replaced_by: str | None = None
    # The suite-wide `expect` and `avoid` that its runs are graded against.
    suite_entries: tuple[Entry, ...] = ()
    # This side's copy of what the task installs, as this agent gets it.
    installation: Installation | None = None
    scaffold: Scaffold | None = None

    @property
    def side(self) -> SideName:
        return self.variant.side

    @property
    def tree(self) -> Tree:
        return self.variant.visible


@record(eq=False)
class Comparison:
    """Base's arm and head's arm for one task and one agent."""

    base: Arm
    head: Arm
    # Changed files that neither side gets, because they hold the task's solution.
    withheld: frozenset[str] = frozenset()
    # The installed skills that the task tests, and whether base has none of them.
    skills: tuple[str, ...] = ()
    base_lacks_skill: bool = False

    @property
    def arms(self) -> tuple[Arm, Arm]:
        return self.base, self.head


@record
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
    """Selects the tasks that `--task` names, or all of them, and applies `--runs`."""
    known = [*(task.id for task in suite.tasks), *(trigger.selector for trigger in suite.triggers)]
    for wanted in ids:
        if wanted not in known:
            guess = nearest(wanted, known)
            line = next((f":{task.line}" for task in suite.tasks if task.id == guess), "")
            hint = f"Did you mean {guess!r}?" if guess else f"Its tasks: {', '.join(known) or 'none'}."
            raise RerunnerError(f"{suite.path}{line}: there is no task {wanted!r}. {hint}")
    return [_with_runs(task, runs) if runs else task for task in suite.tasks if not ids or task.id in ids]


def _with_runs(task: Task, runs: int) -> Task:
    """Sets a task's number of runs. It stays adaptive only if `max_runs` is still higher."""
    still_adaptive = (
        task.max_runs and runs < task.max_runs <= MOST_ADAPTIVE_RUNS and task.max_runs > task.runs
    )
    return replace(task, runs=runs, max_runs=task.max_runs if still_adaptive else None)


def reached(
    inputs: ReviewInputs, tasks: Sequence[Task], named: Sequence[str]
) -> tuple[list[tuple[Task, str]], list[str]]:
    """Selects the pairs of task and agent that the change reaches, with a note on each task left out."""
    pairs = [(task, agent) for task in tasks for agent in inputs.agents]
    installs = Installs(inputs)

    def is_due(task: Task, agent: str) -> bool:
        if task.id in named or inputs.affects_every_task:
            return True
        if task.install:
            return installs.is_reached(task, agent)
        return bool(inputs.relevant) and _reaches(inputs, task, inputs.suite.loads_like(agent))

    wanted = [pair for pair in pairs if is_due(*pair)]
    due = {(task.id, agent) for task, agent in wanted}
    left_out = {task.id: task for task, agent in pairs if (task.id, agent) not in due}
    return wanted, list(_left_out_notes(inputs, [left_out[name] for name in sorted(left_out)]))


def _left_out_notes(inputs: ReviewInputs, tasks: Sequence[Task]) -> Iterator[str]:
    """Says why tasks were not run. A publisher may have thousands, so those share a note."""
    ordinary = [task.id for task in tasks if not task.install]
    if inputs.relevant:
        yield from (f"`{name}` was not run: the change does not reach its `paths`." for name in ordinary)
    elif ordinary:
        yield f"Not run, since the change is to published context alone: {listed(ordinary, 3)}."
    if names := [task.id for task in tasks if task.install]:
        yield f"Not run, since nothing that they install changed: {listed(names, 3)}."


def _reaches(inputs: ReviewInputs, task: Task, agent: str) -> bool:
    """Whether the change can matter to a task that works only under its `paths`."""
    if not task.paths:
        return True
    elsewhere, reached = set[str](), set[str]()
    for variant in inputs.variants:
        inside = [
            path for path in variant.visible.entries if any(matches_from_root(p, path) for p in task.paths)
        ]
        reached.update(inside, variant.loaded_after(agent, task.cwd, inside))
        for item in (*variant.context(agent).items, *variant.context(agent, task.cwd).items):
            (elsewhere if item.when in ("touch", "never") else reached).add(item.path)
    return bool(inputs.relevant - (elsewhere - reached))


def comparisons(
    inputs: ReviewInputs, pairs: Sequence[tuple[Task, str]], ready: Callable[[str, Variant], ReadyAgent]
) -> Iterator[Comparison]:
    """Applies both variants to each pair of task and agent. `ready` gives a variant's version of an agent."""
    ready_agents = {name: [ready(name, variant) for variant in inputs.variants] for _, name in pairs}
    # Tasks that share a snapshot share its workspace and its `setup`.
    shared_snapshot = cache(partial(snapshot, inputs))
    ids = [task.id for task in inputs.suite.tasks]
    installs = Installs(inputs)
    for task, name in pairs:
        folder = f"runs/{_slug(task.id, ids)}/{_slug(name, inputs.agents)}"
        if task.install:
            try:
                yield _with_install(inputs, installs, task, ready_agents[name], folder)
            except BadPath as error:
                raise _bad_task(inputs, task, str(error)) from None
            continue
        if task.cwd and not inputs.head.tree.is_dir(task.cwd):
            raise _bad_task(inputs, task, f"cwd is {task.cwd!r}, which is not a directory on head.")
        start, fix = (ref and _commit(inputs, task, ref) for ref in (task.start_from, task.check_files_from))
        solution = solution_files(inputs, start, fix) if start and fix else frozenset()
        checks = pack(task, inputs.repository.tree(fix) if fix else inputs.task_files, inputs.suite.path)
        models = _models(inputs, inputs.variants, name, task.cwd)
        base, head = (
            Arm(
                task,
                agent,
                variant,
                shared_snapshot(variant, start, solution),
                model,
                checks,
                f"{folder}/{variant.side}",
                suite_entries=inputs.suite.entries,
            )
            for variant, agent, model in zip(inputs.variants, ready_agents[name], models, strict=True)
        )
        yield replace(_paired(base, head), withheld=solution & inputs.relevant)


def _with_install(
    inputs: ReviewInputs, installs: Installs, task: Task, agents: Sequence[ReadyAgent], folder: str
) -> Comparison:
    """Builds the comparison of a task whose sides share a project, and differ in what is installed."""
    installs.check(task)
    project, tree = installs.project(task)
    if task.cwd and not (tree.is_dir(task.cwd) or task.scaffold or task.setup):
        raise BadPath(f"cwd is {task.cwd!r}, which is not a directory of its `workspace`.")
    fix = task.check_files_from and _commit(inputs, task, task.check_files_from)
    checks = pack(task, inputs.repository.tree(fix) if fix else inputs.task_files, inputs.suite.path)
    in_project = [replace(variant, tree=tree, opened=None) for variant in inputs.variants]
    models = _models(inputs, in_project, agents[0].name, task.cwd)
    skills, is_new = tested_skills(task, *(installs.packages(task, each.tree) for each in inputs.variants))
    base, head = (
        Arm(
            against_no_plugin(task) if is_new else task,
            agent,
            variant,
            project,
            model,
            checks,
            f"{folder}/{variant.side}",
            installation=installs.installation(task, inputs.variant(variant.side).tree, agent),
            scaffold=installs.scaffold(task),
        )
        for variant, agent, model in zip(in_project, agents, models, strict=True)
    )
    return replace(_paired(base, head), skills=skills, base_lacks_skill=is_new)


def _paired(base: Arm, head: Arm) -> Comparison:
    if head.model != base.model:
        base = replace(base, replaced_by=head.model)
    return Comparison(base, replace(head, base=base))


def agents_of(comparisons: Sequence[Comparison]) -> list[ReadyAgent]:
    """Lists the agents that the comparisons run, each version once."""
    used = [arm.agent for comparison in comparisons for arm in comparison.arms]
    return [agent for place, agent in enumerate(used) if agent not in used[:place]]


def _models(
    inputs: ReviewInputs, variants: Sequence[Variant], agent: str, cwd: str
) -> tuple[str | None, str | None]:
    """Chooses base's and head's model. The suite's pin wins, unless only the agent's own setting changed."""
    if agent in inputs.suite.custom_agents:
        return None, None
    base_setting, head_setting = (variant.context(agent, cwd).model for variant in variants)
    base_pin, head_pin = (variant.suite.model_for(agent) for variant in inputs.variants)
    if base_pin == head_pin and base_setting != head_setting:
        base, head = base_setting or base_pin, head_setting or head_pin
    else:
        base, head = base_pin or base_setting, head_pin or head_setting
    return inputs.base.model or base, inputs.head.model or head


def _commit(inputs: ReviewInputs, task: Task, ref: str) -> str:
    """Resolves a ref that a task names, with the task's line in any error."""
    try:
        return inputs.repository.commit(ref)
    except RerunnerError as error:
        raise _bad_task(inputs, task, str(error)) from None


def _bad_task(inputs: ReviewInputs, task: Task, problem: str) -> RerunnerError:
    return RerunnerError(f"{task.source or inputs.suite.path}:{task.line}: task {task.id!r}: {problem}")


def _slug(name: str, names: Sequence[str]) -> str:
    """Makes a folder name that no other of `names` gets, even where letter case does not count."""
    plain = re.sub("[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    return plain if plain == name else f"{plain or 'x'}.{names.index(name) + 1}"
