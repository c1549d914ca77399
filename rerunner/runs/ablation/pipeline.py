"""Takes an ablation from end to end: plans the tasks, makes their runs in rounds, and builds the table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rerunner.common.errors import CannotRun, MissingCommand, RerunnerError
from rerunner.common.masking import mask
from rerunner.common.processes import Cancelled
from rerunner.common.text import listed, plural
from rerunner.model_client.providers import Access
from rerunner.runs import eval_cases, plan
from rerunner.runs.ablation.table import ablation_table
from rerunner.runs.ablation.task_search import TaskSearch
from rerunner.runs.ablation.trials import AblationTrials
from rerunner.runs.cache import open_cache
from rerunner.runs.engine import RunEngine, open_engine
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.judging.queue import JudgeQueue
from rerunner.runs.options import RunOptions
from rerunner.runs.pipeline import judge_for, not_started
from rerunner.runs.plan import Comparison, PendingRun
from rerunner.runs.ready_agents import AgentFinder
from rerunner.runs.records import INTERRUPTED, Planned, RunsResult
from rerunner.runs.results import dry_run, tally
from rerunner.runs.scheduling.budget import Budget
from rerunner.runs.scheduling.preparation import missing_command
from rerunner.runs.scheduling.scheduler import Scheduler
from rerunner.stats.ablation import expected_runs
from rerunner.suite.records import Suite, Task


def ablation_runs(inputs: ReviewInputs, options: RunOptions) -> RunsResult:
    """Ablates the handbook of `inputs`, whose two variants have the same files."""
    tasks, notes = _measured_tasks(inputs.suite, options)
    try:
        result = _run(inputs, tasks, replace(options, cache=open_cache(options.cache)))
    except CannotRun as obstacle:
        result = not_started(obstacle)
    return replace(result, due=True, notes=(*notes, *result.notes))


def _measured_tasks(suite: Suite, options: RunOptions) -> tuple[list[Task], list[str]]:
    """The chosen tasks that something grades, and notes on what is left out."""
    chosen = plan.chosen_tasks(suite, options.task_ids, None)
    notes = ["The triggers were not run: an ablation measures tasks."] if suite.triggers else []
    if not chosen:
        raise RerunnerError("an ablation measures tasks, and --task names only triggers.")
    idle = [task.id for task in chosen if task.is_watched and not (suite.entries and task.inherit)]
    if len(idle) == len(chosen):
        raise RerunnerError(
            f"{suite.path}: nothing grades {listed(idle)}, so removing a section could move nothing. "
            "Add a `check`, `expect`, `avoid` or `rubric`. `rerunner draft --all` proposes some."
        )
    if idle:
        notes.append(f"Not run, since nothing grades them: {listed(idle)}.")
    return [task for task in chosen if task.id not in idle], notes


def _run(inputs: ReviewInputs, tasks: Sequence[Task], options: RunOptions) -> RunsResult:
    """Raises CannotRun if the runs cannot start."""
    finder = AgentFinder(inputs, options)
    pairs = [(task, agent) for task in tasks for agent in inputs.agents]
    access, key_obstacles, unjudged = judge_for(inputs, pairs, options)
    pairs = [(task, agent) for task, agent in pairs if not (unjudged and eval_cases.needs_judge(task))]
    comparisons = list(plan.comparisons(inputs, pairs, finder.ready))
    with open_engine(inputs, plan.agents_of(comparisons), options, access) as engine:
        budget = Budget(inputs.suite.max_total_usd)
        source = (options.script or access) if any(task.rubric for task, _ in pairs) else None
        judging = JudgeQueue(engine.judge(source), budget) if source else None
        trials = AblationTrials(engine, options, finder.ready, judging)
        searches = [TaskSearch(each.base, inputs.base.tree, trials, len(pairs)) for each in comparisons]
        if not any(search.removable for search in searches):
            raise RerunnerError(
                "there is nothing to remove: the agent loads no instructions, rules or skills in these "
                "tasks. `rerunner context` shows what it finds."
            )
        for search in searches:
            search.advance()
        if options.dry_run:
            obstacles = list(dict.fromkeys([*finder.obstacles, *key_obstacles]))
            return _estimate(engine, options, searches, access, obstacles)
        scheduler = engine.scheduler(options, budget, judging)
        notes = list(unjudged)
        try:
            notes += _prepare(engine, searches)
            _make_runs(engine, scheduler, searches, trials)
        except Cancelled:
            scheduler.log.stop("interrupted", INTERRUPTED)
        trials.write_down()
    notes += judging.notes() if judging else ()
    return _result(engine, options, comparisons, searches, scheduler, notes)


def _prepare(engine: RunEngine, searches: Sequence[TaskSearch]) -> list[str]:
    """Builds and tests the workspaces with the whole handbook. Returns notes on checks that prove little."""
    arms = [search.whole for search in searches if search.pending]
    engine.preparation.build(arms)
    engine.preparation.smoke_test(arms)
    tried = engine.preparation.try_checks(arms)
    for task in (arm.task for arm in arms):
        if name := missing_command(task, tried.get(task.id)):
            raise MissingCommand(
                f"the check of `{task.id}` needs `{name}`, which is missing. "
                "Install it in `setup`, or choose other tasks with `--task`."
            )
    passing = (name for name, result in tried.items() if result.exit_code == 0)
    return [f"The check of `{name}` passes before the agent has done anything." for name in passing]


def _make_runs(
    engine: RunEngine, scheduler: Scheduler, searches: Sequence[TaskSearch], trials: AblationTrials
) -> None:
    """Makes all tasks' runs round by round, until no search needs more or the scheduler stops."""
    while not scheduler.log.stopped and (pending := [run for each in searches for run in each.pending]):
        try:
            engine.preparation.build([run.arm for run in pending])
        except CannotRun as obstacle:
            scheduler.log.stop("cannot-run", f"With part of the handbook removed, {obstacle}")
            return
        scheduler.run(sorted(pending, key=lambda run: run.number), trials.record)
        for search in searches:
            if search.pending:
                search.advance()


def _result(
    engine: RunEngine,
    options: RunOptions,
    comparisons: Sequence[Comparison],
    searches: Sequence[TaskSearch],
    scheduler: Scheduler,
    notes: Sequence[str],
) -> RunsResult:
    log, spent, suite = scheduler.log, scheduler.budget.spent_usd, engine.inputs.suite
    runs = [run for search in searches for run in search.runs]
    reasons = [log.stopped] if log.stopped else []
    if not log.stopped and (lost := [run for run in runs if not run.counted]):
        reasons.append(f"Infrastructure failed {len(lost)} of {plural(len(runs), 'run')}: {lost[-1].error}")
    reasons += (
        f"`{each.task.id}` reached its limit of {each.most_runs} runs."
        for each in searches
        if each.hit_its_limit
    )
    counted = sum(run.counted for run in runs)
    notes = [*notes, *log.warnings, *_notes(searches)]
    if log.stopped and options.cache and counted:
        notes.append("The same command goes on from the cached runs.")
    return RunsResult(
        state="complete" if not reasons else "partial" if counted else "not-run",
        reason=mask(" ".join(reasons), engine.secrets) or None,
        stop_reason=log.stop_reason,
        untested=not counted,
        refused=log.refused,
        notes=tuple(dict.fromkeys(mask(note, engine.secrets) for note in notes)),
        agents=tuple(
            tally.agent_used(each, bool(options.script), suite.permissions)
            for each in {each.head.agent.name: each for each in comparisons}.values()
        ),
        isolation=engine.worker_config.sandbox.name,
        cost_usd=round(spent, 6) if spent is not None else 0.0 if all(run.cached for run in runs) else None,
        ablation=ablation_table(searches, engine.secrets),
        ablation_runs=counted,
    )


def _notes(searches: Sequence[TaskSearch]) -> Iterator[str]:
    """Says what could not be measured, and what the runs cost where that is not plain."""
    for search in searches:
        if search.baseline is None:
            continue
        name = search.task.id
        if never := [measure for measure, score in search.baseline.items() if not score.passed]:
            yield f"With the whole handbook, {listed(never)} never passed in `{name}`, and so shows nothing."
        elif not search.baseline:
            error = next((f": {run.error}" for run in search.runs if run.error), ".")
            yield f"No run of `{name}` with the whole handbook could be graded{error}"
    made = [(search.whole.agent.name, run) for search in searches for run in search.runs]
    if cached := sum(run.cached for _, run in made):
        yield f"{cached:,} of {plural(len(made), 'run')} came from the cache."
    for agent in dict.fromkeys(name for name, run in made if not run.cached and run.cost_usd is None):
        yield f"The cost of some runs of `{agent}` is not known, so the cost and the budget leave them out."


def _estimate(
    engine: RunEngine,
    options: RunOptions,
    searches: Sequence[TaskSearch],
    judge: Access | None,
    obstacles: Sequence[str],
) -> RunsResult:
    """The result of a dry run: what the cache settles, and the runs that are still to be made."""
    suite, rows, fewest = engine.inputs.suite, list[Planned](), list[PendingRun]()
    for search in searches:
        arm, cached = search.whole, search.runs
        least = max(len(search.pending), expected_runs(1, 0) - len(cached)) if search.pending else 0
        most = search.most_runs - len(cached) if least else 0
        pending = [PendingRun(arm, number + 1) for number in range(least)]
        rows.append(dry_run.planned((arm, arm), pending, most, cached, suite, options))
        fewest += pending
    result = dry_run.forecast(
        engine,
        options,
        rows,
        fewest,
        [search.whole for search in searches],
        [search.whole for search in searches if search.pending],
        cap_usd=suite.max_total_usd,
        judge=judge,
        cached_judgments=0,
        obstacles=obstacles,
    )
    notes = []
    if fewest:
        count = max(len(search.tried) for search in searches)
        each = expected_runs(count, 1) - expected_runs(count, 0)
        notes.append(
            f"The fewest runs are for a task that needs no piece. One that it needs adds about {each}."
        )
    if any(run.arm.task.setup for run in fewest):
        notes.append("`setup` runs once more for each group of pieces that is removed.")
    return replace(
        result,
        notes=(*notes, *result.notes),
        ablation=ablation_table(searches, engine.secrets, is_dry_run=True),
        ablation_runs=sum(len(search.runs) for search in searches),
    )
