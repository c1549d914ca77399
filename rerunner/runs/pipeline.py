"""Takes the runs from end to end: plan, prepare, run, reach the verdicts, find the root cause."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rerunner.common.errors import CannotRun, MissingCommand
from rerunner.common.processes import Cancelled
from rerunner.grading.evidence import ShellCheckResult, read_evidence
from rerunner.model_client.providers import Access
from rerunner.runs import eval_cases, plan, ports, ready_agents, shards, trigger_plan
from rerunner.runs.cache import RunCache, open_cache
from rerunner.runs.cache_keys import arm_key
from rerunner.runs.engine import RunEngine, open_engine
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.judging.access import NoJudgeForCases, judge_access
from rerunner.runs.judging.judge import Case
from rerunner.runs.judging.queue import JudgeQueue
from rerunner.runs.options import RunOptions
from rerunner.runs.plan import Arm, Comparison, PendingRun
from rerunner.runs.records import INTERRUPTED, NO_TASKS, SIDES, Progress, Run, RunsResult, TaskResult
from rerunner.runs.results import loading_rules, tally
from rerunner.runs.results.dry_run import dry_run
from rerunner.runs.results.grade_verdicts import needing_fresh_base, with_grade_verdicts
from rerunner.runs.results.run_file import masked_for_cache
from rerunner.runs.results.summary import summarise
from rerunner.runs.results.trigger_verdicts import prompts_needing_fresh_base, trigger_results
from rerunner.runs.scheduling.budget import Budget
from rerunner.runs.scheduling.preparation import missing_command
from rerunner.runs.scheduling.scheduler import Scheduler
from rerunner.runs.scheduling.sequential import SequentialTest
from rerunner.runs.server_tools import with_server_tools
from rerunner.runs.snapshots import empty_submodule_notes
from rerunner.suite.records import Task


def review_runs(inputs: ReviewInputs, options: RunOptions) -> RunsResult:
    """Runs the suite's tasks and triggers on both variants, and returns the verdicts, findings and notes."""
    tasks = plan.chosen_tasks(inputs.suite, options.task_ids, options.runs)
    triggers = trigger_plan.chosen_triggers(inputs.suite, options.task_ids, options.runs)
    wanted: list[tuple[Task, str]] = []
    result = RunsResult(reason=None if tasks or triggers else NO_TASKS)
    if (tasks or triggers) and inputs.calls_for_runs:
        wanted, notes = plan.reached(inputs, tasks, options.task_ids)
        prompts, trigger_notes = trigger_plan.due_prompts(inputs, triggers, options.task_ids)
        # Last, where `merge` looks for them.
        wanted, notes = [*wanted, *prompts], [*notes, *trigger_notes]
        if ours := [wanted[place] for place in shards.places(len(wanted), options)]:
            try:
                result = _run(inputs, ours, replace(options, cache=open_cache(options.cache)))
            except CannotRun as obstacle:
                result = not_started(obstacle)
        elif not wanted:
            result = RunsResult(reason=trigger_plan.why_nothing_is_due(inputs.suite))
        notes += eval_cases.left_out_notes(inputs, [task for task, _ in wanted])
        result = replace(result, due=bool(wanted), notes=(*result.notes, *notes))
    return replace(result, shard=shards.shard(inputs, options, len(wanted)))


def not_started(obstacle: CannotRun) -> RunsResult:
    """The result of runs that could not start, for a cause that the user must mend."""
    return RunsResult(
        reason=str(obstacle),
        stop_reason="cannot-run",
        untested=True,
        refused=True,
        command_missing=isinstance(obstacle, MissingCommand),
    )


def _run(inputs: ReviewInputs, pairs: Sequence[tuple[Task, str]], options: RunOptions) -> RunsResult:
    """Runs the given pairs of task and agent. Raises CannotRun if the runs cannot start."""
    finder = ready_agents.AgentFinder(inputs, options)
    comparisons = list(plan.comparisons(inputs, pairs, finder.ready))
    cap_usd = inputs.suite.max_total_usd and inputs.suite.max_total_usd / (options.shard or (1, 1))[1]
    root_cause = options.root_cause or inputs.suite.root_cause
    access, key_obstacles, unjudged = judge_for(inputs, pairs, options)
    with open_engine(inputs, plan.agents_of(comparisons), options, access) as engine:
        budget = Budget(cap_usd)
        source = (options.script or access) if any(task.rubric for task, _ in pairs) else None
        judging = JudgeQueue(engine.judge(source), budget) if source else None
        caches = [_cache(comparison, engine, options, judging) for comparison in comparisons]
        cached_cases = [case for cache in caches for case in _cached_cases(cache)]
        if judging and not options.dry_run:
            judging.catch_up(cached_cases, options.cleanup)
        tests = [_sequential_test(*each, engine) for each in zip(comparisons, caches, strict=True)]
        ungradable = {test for test in tests if unjudged and eval_cases.needs_judge(test.task)}
        gradable = [test for test in tests if test not in ungradable]
        first_runs = {test: [] if _lacks_skill(test.task) else test.next_runs() for test in gradable}
        if not any(first_runs.values()):
            first_runs |= _fresh_base_runs(engine, gradable, options)
        if options.dry_run:
            estimate = dry_run(
                engine,
                options,
                first_runs,
                _unprepared(first_runs),
                cap_usd=cap_usd,
                judge=access,
                cached_judgments=judging.due(cached_cases) if judging else 0,
                obstacles=list(dict.fromkeys([*finder.obstacles, *key_obstacles])),
            )
            forecast = judging.forecast(cached_cases) if judging else ()
            lacking = {_not_run(test.comparison, {}): None for test in tests if _lacks_skill(test.task)}
            skipped = [f"A trigger would not run: {why}." for why in lacking]
            return replace(estimate, notes=(*unjudged, *skipped, *estimate.notes, *forecast))
        for notice in unjudged:
            options.progress(Progress("Starting", 0, 0, None, None, notice=notice))
        try:
            trials = _prepare(engine, first_runs)
            engine = replace(
                engine, inputs=replace(inputs, changes=with_server_tools(engine, options, comparisons))
            )
        except Cancelled:
            return RunsResult(
                state="partial",
                reason=INTERRUPTED,
                stop_reason="interrupted",
                cost_usd=budget.spent_usd or 0.0,
            )
        not_run = {test: _not_run(test.comparison, trials) for test in gradable}
        not_run |= dict.fromkeys(ungradable, eval_cases.NO_JUDGE)
        scheduler = engine.scheduler(options, budget, judging)
        _make_runs(
            {s: pending_runs for s, pending_runs in first_runs.items() if not not_run[s]},
            scheduler,
            engine,
            options,
        )
        _refresh_bases([test for test in tests if not not_run[test]], scheduler, engine, options)
        if not scheduler.log.refused:
            _keep_trials(tests, trials)
        counted = {
            test: tally.task_result(engine.inputs, test, trials.get(test.task.id), not_run[test])
            for test in tests
        }
        task_tests = [test for test in tests if not test.task.trigger]
        tasks, expectations = with_grade_verdicts([counted[test] for test in task_tests])
        results = dict(zip(task_tests, tasks, strict=True))
        # The verdicts are in. What stops a search for their cause leaves them complete.
        log = replace(scheduler.log)
        if root_cause:
            from rerunner.runs.root_cause.regressions import RootCauses

            may_cache = partial(_key_is_current, engine=engine, options=options)
            causes = RootCauses(engine, scheduler, options, may_cache)
            results, expectations = causes.add_to(results, expectations)
    if options.cleanup.interrupted:
        log.stop("interrupted", INTERRUPTED)
    spent = scheduler.budget.spent_usd
    whole = summarise(engine, options, counted | results, expectations, trials, log, spent)
    whole = _with_triggers_apart(whole, [test.task for test in tests])
    surroundings = (
        *unjudged,
        *ports.notes(whole.tasks, options.out, alone=options.jobs == 1),
        *empty_submodule_notes(arm.snapshot for each in comparisons for arm in each.arms),
    )
    return replace(whole, notes=(*surroundings, *whole.notes, *(judging.notes() if judging else ())))


def _with_triggers_apart(whole: RunsResult, tasks: Sequence[Task]) -> RunsResult:
    """Moves the results of triggers' prompts out of the tasks'. `tasks` has the task of each result."""
    made: list[tuple[Task, TaskResult]] = list(zip(tasks, whole.tasks, strict=True))
    own = tuple(result for task, result in made if not task.trigger)
    return replace(whole, tasks=own, triggers=trigger_results(made))


def judge_for(
    inputs: ReviewInputs, pairs: Sequence[tuple[Task, str]], options: RunOptions
) -> tuple[Access | None, tuple[str, ...], tuple[str, ...]]:
    """The access that the rubrics need, what would stop the review, and a note if cases go unjudged.

    A missing key raises CannotRun, or is listed in a dry run, unless only some eval cases need it.
    """
    tasks = [] if options.script else [task for task, _ in pairs]
    try:
        return judge_access(inputs.suite, tasks, options.environ), (), ()
    except NoJudgeForCases as missing:
        obstacle = eval_cases.without_judge(tasks, missing.cause)
        if not all(map(eval_cases.needs_judge, tasks)):
            return None, (), (obstacle,)
    except CannotRun as missing:
        obstacle = str(missing)
    if not options.dry_run:
        raise CannotRun(obstacle)
    return None, (obstacle,), ()


def _cache(
    comparison: Comparison, engine: RunEngine, options: RunOptions, judging: JudgeQueue | None
) -> RunCache:
    keys = [arm_key(arm, engine, options) for arm in comparison.arms] if options.cache else []
    head = comparison.head
    return RunCache(
        options.cache,
        *keys,
        alone=options.jobs == 1,
        task=head.task,
        suite_entries=head.suite_entries,
        judged=judging.judged if judging else None,
    )


def _cached_cases(cache: RunCache) -> Iterator[Case]:
    """The cached runs of a task with a rubric that its verdict may come to rest on."""
    if not ((task := cache.task) and task.rubric):
        return
    most = max(task.runs, task.max_runs or 0)
    own = [run for side in SIDES for run in cache.own(side).values() if run.number <= most]
    for run in (*own, *cache.earlier_base()[:most]):
        if run.files and (evidence := read_evidence(Path(run.files))):
            yield Case(task, run.number, Path(run.files), evidence)


def _sequential_test(comparison: Comparison, cache: RunCache, engine: RunEngine) -> SequentialTest:
    """Sets up one comparison's sequential test, with its cached runs."""

    def would_block(runs: Sequence[Run]) -> bool:
        found = loading_rules.findings(engine.inputs, comparison.head, runs)
        return any(finding.blocking and finding.check == loading_rules.EXPECTED for finding in found)

    return SequentialTest(comparison, cache, would_block)


def _prepare(
    engine: RunEngine, first_runs: Mapping[SequentialTest, Sequence[PendingRun]]
) -> dict[str, ShellCheckResult]:
    """Prepares the comparisons that the cache has not settled. Returns each check's trial, by task."""
    remembered = {
        test: test.cache.note("trial", ShellCheckResult)
        for test, pending_runs in first_runs.items()
        if not pending_runs
    }
    due = _unprepared(first_runs)
    arms = [arm for test in due for arm in test.comparison.arms]
    engine.preparation.build(arms)
    engine.preparation.smoke_test(arms)
    trials = engine.preparation.try_checks([test.comparison.head for test in due])
    return {test.comparison.head.task.id: trial for test, trial in remembered.items() if trial} | trials


def _unprepared(first_runs: Mapping[SequentialTest, Sequence[PendingRun]]) -> list[SequentialTest]:
    """The comparisons that need a workspace: for runs, or for a trial of their check."""
    return [
        test
        for test, pending_runs in first_runs.items()
        if pending_runs
        or (test.comparison.head.task.check and not test.cache.note("trial", ShellCheckResult))
    ]


def _keep_trials(tests: Sequence[SequentialTest], trials: Mapping[str, ShellCheckResult]) -> None:
    """Caches how each check did before any agent had run."""
    for test in tests:
        tried = trials.get(test.comparison.head.task.id)
        # Writing it again would keep it from expiring.
        if (
            tried
            and test.cache.note("trial", ShellCheckResult) != tried
            and not ports.taken_in(tried.last_lines)
        ):
            test.cache.keep_note("trial", tried)


def _make_runs(
    first_runs: Mapping[SequentialTest, Sequence[PendingRun]],
    scheduler: Scheduler,
    engine: RunEngine,
    options: RunOptions,
) -> None:
    """Makes the first runs, and then those that each sequential test asks for, caching each as it ends."""
    test_of = {arm: test for test in first_runs for arm in test.comparison.arms}

    def follow_up(arm: Arm, run: Run) -> list[PendingRun]:
        shown = masked_for_cache(run, engine.secrets)
        if shown and _key_is_current(test_of[arm], engine, options):
            test_of[arm].cache.keep(shown, options.out)
        return test_of[arm].record(run)

    # Round by round and side by side, so that drift in the provider, or a stop, falls on all alike.
    pending_runs = [pending for each in first_runs.values() for pending in each]
    scheduler.run(sorted(pending_runs, key=lambda pending: pending.number), follow_up)


def _fresh_base_runs(
    engine: RunEngine, tests: Sequence[SequentialTest], options: RunOptions
) -> dict[SequentialTest, list[PendingRun]]:
    """Asks for base runs beside this head wherever a grade would otherwise be flagged on earlier ones."""
    is_shard = options.shard is not None and options.shard[1] > 1
    refreshed: dict[SequentialTest, list[PendingRun]] = {}
    # Runs that the cache already has settle at once, and may bring another grade to a flag.
    while not any(refreshed.values()):
        made = {test: tally.task_result(engine.inputs, test, None, None) for test in tests}
        own = [test for test in tests if not test.task.trigger]
        due = [own[place] for place in sorted(needing_fresh_base([made[test] for test in own], is_shard))]
        prompts = prompts_needing_fresh_base(((test.task, made[test]) for test in tests), is_shard)
        due += [test for test in tests if (made[test].id, made[test].agent) in prompts]
        if not (due := [test for test in due if test.is_screening]):
            break
        refreshed |= {test: test.refresh_base() for test in due}
    return refreshed


def _refresh_bases(
    tests: Sequence[SequentialTest], scheduler: Scheduler, engine: RunEngine, options: RunOptions
) -> None:
    """Makes the base runs that the grades' flags need, until no flag needs more."""
    while not scheduler.log.stopped and any((wanted := _fresh_base_runs(engine, tests, options)).values()):
        arms = [arm for test, pending_runs in wanted.items() if pending_runs for arm in test.comparison.arms]
        try:
            engine.preparation.build(arms)
            engine.preparation.smoke_test(arms)
        except Cancelled:
            scheduler.log.stop("interrupted", INTERRUPTED)
        except CannotRun as obstacle:
            scheduler.log.stop("cannot-run", str(obstacle))
        else:
            _make_runs(wanted, scheduler, engine, options)


def _key_is_current(test: SequentialTest, engine: RunEngine, options: RunOptions) -> bool:
    """Whether the cache key is still right: a custom agent's script may be edited during the review."""
    return bool(options.cache) and arm_key(test.comparison.head, engine, options) == test.cache.head_key


def _lacks_skill(task: Task) -> bool:
    return task.trigger is not None and not (task.trigger.on_base or task.trigger.path)


def _not_run(comparison: Comparison, trials: Mapping[str, ShellCheckResult]) -> str | None:
    """Says why a comparison's task cannot be run, if its skill or its check's command is missing."""
    task = comparison.head.task
    if task.trigger and _lacks_skill(task):
        return f"neither side has a skill called `{task.trigger.skill}`"
    name = missing_command(task, trials.get(task.id))
    return f"its check's command is missing: `{name}`" if name else None
