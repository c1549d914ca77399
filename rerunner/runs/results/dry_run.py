"""Builds the result of `--dry-run`: the runs that a review would make, their cost, and what would stop it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from rerunner import agents
from rerunner.common.masking import mask
from rerunner.common.text import plural
from rerunner.gateway.prices import price_of
from rerunner.model_client.providers import DEFAULT_PROVIDER, PROVIDERS, Access
from rerunner.runs import pricing
from rerunner.runs.engine import RunEngine
from rerunner.runs.model_trial import ModelTrial, try_agent_model, try_judge_model
from rerunner.runs.options import RunOptions
from rerunner.runs.plan import Arm, PendingRun
from rerunner.runs.programs import program_problems
from rerunner.runs.records import SIDES, Forecast, JudgeForecast, Planned, Run, RunsResult
from rerunner.runs.scheduling.sequential import SequentialTest
from rerunner.suite.records import Suite

FirstRuns = Mapping[SequentialTest, Sequence[PendingRun]]


def dry_run(
    engine: RunEngine,
    options: RunOptions,
    first_runs: FirstRuns,
    prepared: Sequence[SequentialTest],
    *,
    cap_usd: float | None,
    judge: Access | None,
    cached_judgments: int,
    obstacles: Sequence[str],
) -> RunsResult:
    """`prepared` are the comparisons that need a workspace. `obstacles` are those already found."""
    suite, is_settled = engine.inputs.suite, not any(first_runs.values())
    return forecast(
        engine,
        options,
        [_planned_test(test, pending, is_settled, suite, options) for test, pending in first_runs.items()],
        [pending for each in first_runs.values() for pending in each],
        [arm for test in first_runs for arm in test.comparison.arms],
        [arm for test in prepared for arm in test.comparison.arms],
        cap_usd=cap_usd,
        judge=judge,
        cached_judgments=cached_judgments,
        obstacles=obstacles,
    )


def forecast(
    engine: RunEngine,
    options: RunOptions,
    plan: Sequence[Planned],
    fewest_runs: Sequence[PendingRun],
    arms: Sequence[Arm],
    prepared: Sequence[Arm],
    *,
    cap_usd: float | None,
    judge: Access | None,
    cached_judgments: int,
    obstacles: Sequence[str],
) -> RunsResult:
    """Adds to a plan's rows what holds for them all. `prepared` are those of `arms` that need a workspace."""
    inputs, suite = engine.inputs, engine.inputs.suite
    pairs = [(arm.task, arm.agent.name) for arm in prepared]
    problems = program_problems(suite, pairs, inputs.head.tree, engine.worker_config, engine.scratch)
    found = [(each.is_certain, f"{each.detail} {each.fix}") for each in problems]
    if options.try_model:
        trials = _trials(arms, judge)
        found += [(each.outcome == "refused", f"{each.detail} {each.fix or ''}".strip()) for each in trials]
    found = [(stops, mask(text, engine.secrets)) for stops, text in (*((True, o) for o in obstacles), *found)]
    whole = Forecast(
        due_to=tuple(sorted(inputs.relevant)),
        set_ups=len({(arm.snapshot, arm.task.setup, arm.scaffold) for arm in prepared if arm.task.setup}),
        cap_usd=cap_usd,
        judge=_judge(arms, fewest_runs, cached_judgments, suite, judge),
        obstacles=tuple(text for stops, text in found if stops),
    )
    notes = [
        *(f"The review would fail: {text}" if stops else text for stops, text in found),
        *_notes(suite, options, whole, plan),
    ]
    most = plural(sum(row.most_runs for row in plan), "run")
    reason = f"This is a dry run, of at most {most}."
    return RunsResult(reason=reason, plan=tuple(plan), forecast=whole, notes=tuple(notes))


def _notes(suite: Suite, options: RunOptions, forecast: Forecast, plan: Sequence[Planned]) -> Iterator[str]:
    searches, cap_usd = options.root_cause or suite.root_cause, forecast.cap_usd
    if options.script:
        yield "A script plays the model, so none of this is paid."
    # A cap that the review cannot reach would read as a second, higher price.
    if cap_usd is not None and (searches or forecast.judge or cap_usd < sum(row.most_usd for row in plan)):
        yield f"`max_total_usd` stops the review at ${cap_usd:,.2f}."
    if searches:
        yield "Each task that regresses adds the runs of its root-cause search."
    if suite.judge:
        yield "The judged checks add one request to the judge, which the figures leave out."


def _trials(arms: Sequence[Arm], judge: Access | None) -> Iterator[ModelTrial]:
    """Tries each model once."""
    for (name, pin), agent in {(arm.agent.name, arm.model): arm.agent for arm in arms}.items():
        if agent.access and not agent.lacks_key:
            yield try_agent_model(name, pin, agent.access)
    if judge:
        yield try_judge_model(judge)


def _planned_test(
    test: SequentialTest,
    pending: Sequence[PendingRun],
    is_review_settled: bool,
    suite: Suite,
    options: RunOptions,
) -> Planned:
    """Estimates the fewest and the most runs of one comparison, and their cost."""
    arm = test.comparison.head
    least = len(pending)
    own = [run for side in SIDES for run in test.cache.own(side).values() if run.number <= test.most]
    cached = [*own, *test.cache.earlier_base()[: test.most]]
    # Another task's runs may yet bring a grade to a flag, which needs fresh base runs here too.
    has_own = arm.task.trigger or arm.task.entries or arm.task.rubric or arm.task.assertions
    has_grades = has_own or (arm.suite_entries and arm.task.inherit)
    may_refresh = has_grades and not is_review_settled and test.rests_on_earlier_base()
    most = (1 if test.is_head_only else 2) * test.most - len(own) if least or may_refresh else 0
    return planned(test.comparison.arms, pending, most, cached, suite, options)


def planned(
    arms: tuple[Arm, Arm],
    pending: Sequence[PendingRun],
    most: int,
    cached: Sequence[Run],
    suite: Suite,
    options: RunOptions,
) -> Planned:
    """Prices a plan's row, whose fewest runs are `pending`."""
    (base, arm), least = arms, len(pending)
    costs = [run.cost_usd for run in cached if run.cost_usd is not None]
    row = Planned(
        task=arm.task.id,
        agent=arm.agent.name,
        least_runs=least,
        most_runs=most,
        cached_runs=len(cached),
        least_usd=round(least * fmean(costs), 6) if costs else 0.0,
        most_usd=round(most * arm.task.max_budget_usd, 6),
        base_model=_model(base, options),
        head_model=_model(arm, options),
        model_pinned=bool(arm.model),
        trigger=arm.task.trigger.skill if arm.task.trigger else None,
    )
    return _with_likely_cost(row, pending, cached, suite)


def _model(arm: Arm, options: RunOptions) -> str | None:
    """The model that an arm's runs would ask for. None for a custom agent."""
    # One that a dry run did not find has no command either.
    is_custom = arm.agent.command and not arm.agent.runner
    agent = None if is_custom else agents.find(arm.agent.name)
    key = arm.agent.access.source if arm.agent.access else None
    return agent.model_id(arm.model, options.environ, key) if agent else None


def _with_likely_cost(
    row: Planned, pending: Sequence[PendingRun], cached: Sequence[Run], suite: Suite
) -> Planned:
    """Prices each run from cached runs of the same model, or else from the size of its context."""
    models = {"base": row.base_model, "head": row.head_model}
    total = 0.0
    for arm in dict.fromkeys(each.arm for each in pending):
        model, task = models[arm.side], arm.task
        costs = [run.cost_usd for run in cached if run.cost_usd is not None and models[run.side] == model]
        if costs:
            each_usd: float | None = fmean(costs)
            row = replace(row, priced_from_runs=len(costs))
        else:
            start = pricing.start_tokens(arm.variant.context(arm.agent.loads_like, task.cwd), task.prompt)
            start += sum(item.start_tokens for item in arm.installation.items) if arm.installation else 0
            turns = min(pricing.ASSUMED_TURNS, task.max_turns)
            each_usd = pricing.likely_run_usd(model, start, suite.prices, turns, task.max_budget_usd)
            if each_usd is not None:
                row = replace(row, start_tokens=max(start, row.start_tokens or 0), turns=turns)
        if each_usd is None:
            return replace(row, unpriced_model=model)
        total += each_usd * sum(each.arm is arm for each in pending)
    return replace(row, likely_usd=round(total, 6))


def _judge(
    arms: Sequence[Arm], pending: Sequence[PendingRun], for_cached: int, suite: Suite, access: Access | None
) -> JudgeForecast | None:
    """What the rubrics add: one judgment for each statement and run. None if no task has one."""
    if not any(arm.task.rubric for arm in arms):
        return None
    count = for_cached + sum(len(each.arm.task.rubric) for each in pending)
    model = access.model if access else suite.judge_model or PROVIDERS[DEFAULT_PROVIDER].default_model
    price = price_of(model, suite.prices)
    likely = round(count * price.of(pricing.JUDGMENT), 6) if price else None if count else 0.0
    return JudgeForecast(model, count, sum(pricing.JUDGMENT.values()), likely)
