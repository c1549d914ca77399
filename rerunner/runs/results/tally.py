"""Tallies a task's runs into its result, and writes the notes that a reviewer should see."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction

from rerunner import agents
from rerunner.common.text import listed, plural
from rerunner.grading.evidence import ShellCheckResult
from rerunner.proof.triage import PastRun, Triage, triage
from rerunner.runs.eval_cases import unused_graders_note
from rerunner.runs.grading import unknown_grades
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.plan import Comparison
from rerunner.runs.records import SIDES, AgentUsed, Counts, Run, RunsState, TaskResult
from rerunner.runs.results.loading_rules import never_loaded
from rerunner.runs.scheduling.sequential import SequentialTest
from rerunner.stats.verdict import Verdict, verdict_of
from rerunner.suite.records import Permissions


def task_result(
    inputs: ReviewInputs, test: SequentialTest, trial: ShellCheckResult | None, not_run: str | None
) -> TaskResult:
    """Counts one comparison's runs and gives them their verdict."""
    arm, runs = test.comparison.head, [] if not_run else test.runs()
    has_pass_rate = not arm.task.is_watched and all(run.outcome != "ungraded" for run in runs if run.counted)
    base, head = (_counts([run for run in runs if run.side == side], has_pass_rate) for side in SIDES)
    verdict, p = _verdict(test, runs, base, head)
    # Triage tells a broken machine from a broken check. A broken rule is neither.
    failed_on_both = base.counted and head.counted and all(run.failed_check for run in runs if run.counted)
    nothing = _why_unoffered(test.comparison, runs) or _why_tested_nothing(inputs, runs, base, trial)
    return TaskResult(
        id=arm.task.id,
        agent=arm.agent.name,
        verdict=verdict,
        p_value=None if p is None else float(p),
        base=base,
        head=head,
        runs=tuple(runs),
        tested_nothing=nothing if verdict == "PASS" else None,
        not_run=not_run,
        triage=_triage(arm.task.id, runs) if failed_on_both else None,
        adaptive=(test.least, test.most) if test.is_adaptive else None,
        watched=arm.task.is_watched,
        skills=test.comparison.skills,
        source=arm.task.source,
        base_lacks_skill=test.comparison.base_lacks_skill,
    )


def _verdict(
    test: SequentialTest, runs: Sequence[Run], base: Counts, head: Counts
) -> tuple[Verdict, Fraction | None]:
    """Returns the verdict and its p-value, also for runs that were cut short."""
    if all(run.outcome == "errored" for run in runs) or not (base.counted and head.counted):
        return "INCONCLUSIVE", None
    if test.settled and test.settled.verdict:
        return test.settled.verdict, test.settled.p
    verdict, p = verdict_of(base.passed, base.counted, head.passed, head.counted)
    if verdict != "PASS" and (test.is_adaptive or test.rests_on_earlier_base()):
        # Cut short: only the stopping rule may flag an adaptive task, and only on fresh runs of base.
        return "INCONCLUSIVE", p
    return verdict, p


def _why_unoffered(comparison: Comparison, runs: Sequence[Run]) -> str | None:
    """Says so if no head run offered the model any of the skills that the task tests."""
    seen = [run.not_offered for run in runs if run.side == "head" and run.not_offered is not None]
    if comparison.skills and seen and all(set(comparison.skills) <= set(names) for names in seen):
        return f"the agent did not offer {listed(comparison.skills)} to the model"
    return None


def _why_tested_nothing(
    inputs: ReviewInputs, runs: Sequence[Run], base: Counts, trial: ShellCheckResult | None
) -> str | None:
    """Says why a PASS tested nothing, or None if it tested something."""
    if not base.passed:
        return "it failed on both sides"
    if _passes_untouched(runs, trial):
        return "its check passed without the agent"
    servers = _unconnected_servers(inputs, runs)
    return f"the changed MCP server `{servers[0]}` never connected" if servers else None


def _passes_untouched(runs: Sequence[Run], trial: ShellCheckResult | None) -> bool:
    """Whether the check passes before any agent has run, and no other grade decides the outcome."""
    deciding = {grade.name for run in runs for grade in run.grades} - unknown_grades(runs)
    return trial is not None and trial.exit_code == 0 and deciding <= {"check"}


def state(
    results: Sequence[TaskResult], stopped: str | None, interrupted: bool
) -> tuple[RunsState, str | None]:
    """Says whether every planned run counted, and if not, why."""
    runs = [run for result in results for run in result.runs]
    lost = [run for run in runs if not run.counted and run.outcome == "errored"]
    reasons = [stopped] if stopped else []
    if lost and not stopped:
        reasons.append(f"Infrastructure failed {len(lost)} of {plural(len(runs), 'run')}: {lost[-1].error}")
    for why in dict.fromkeys(result.not_run for result in results if result.not_run):
        ids = list(dict.fromkeys(result.id for result in results if result.not_run == why))
        reasons.append(f"{listed(ids, 5)} {'were' if ids[1:] else 'was'} not run: {why}.")
    if not reasons:
        return "complete", None
    return "partial" if interrupted or len(lost) < len(runs) else "not-run", " ".join(reasons)


def agent_used(comparison: Comparison, scripted: bool, permissions: Permissions) -> AgentUsed:
    """Describes the agent of a comparison for the report."""
    agent = comparison.head.agent
    used = (agent.name, agent.version, comparison.base.model, comparison.head.model)
    if not agent.runner:
        return AgentUsed(*used, None)
    return AgentUsed(
        *used,
        "scripted" if scripted else "direct" if agent.connects_directly else "gateway",
        permissions,
        comparison.base.agent.version,
    )


def notes(
    inputs: ReviewInputs, comparison: Comparison, result: TaskResult, trial: ShellCheckResult | None
) -> Iterator[str]:
    """Yields the caveats about one task's result."""
    task, agent, runs = comparison.head.task, comparison.head.agent, result.runs
    for version in dict.fromkeys(arm.agent.version for arm in comparison.arms):
        if agent.runner and (tested := agents.find(agent.name).tested_version) not in (None, version):
            yield f"`{agent.name}` is version {version}; Rerunner was tested with {tested}."
    if agent.runner and agent.connects_directly and not agent.runner.has_limits:
        yield f"`{agent.name}` connects directly and has no turn limit, so only `timeout_s` stops a run."
    if installation := comparison.head.installation:
        yield from installation.left_out
    yield from unused_graders_note(task)
    if withheld := sorted(comparison.withheld):
        yield f"`{task.id}` does not test the change to {_listed(withheld)}, where its solution is."
    if _passes_untouched(runs, trial) and not result.tested_nothing:
        yield f"The check of `{task.id}` passes before the agent has done anything."
    for pattern in never_loaded(inputs, comparison.head, runs):
        yield f"`{task.id}` expects `{pattern}`, which loaded in no run on either side."
    if (task.expect_loaded or task.must_not_load) and runs and all(run.loaded is None for run in runs):
        yield f"What `{agent.name}` loaded was not observed, so no rule about loading was checked."
    if not result.tested_nothing:
        yield from (
            f"The changed MCP server `{name}` never connected." for name in _unconnected_servers(inputs, runs)
        )
    base, head = ({model for run in runs if run.side == side for model in run.models or ()} for side in SIDES)
    if base and head and not base & head and comparison.base.model == comparison.head.model:
        first, second = _listed(sorted(base)), _listed(sorted(head))
        if inputs.compares_setups:
            yield (
                f"The model differs too: {first} answered on base and {second} on head. "
                "To rule that out, give the suite's `model` an exact name."
            )
        else:
            yield f"Under one pin, {first} answered base and {second} head."


def cost_notes(results: Sequence[TaskResult], custom_agents: Collection[str]) -> Iterator[str]:
    """Yields a note wherever a cost is not known."""
    runs = [(result.agent, run) for result in results for run in result.runs if not run.cached]
    unknown = [(agent, run) for agent, run in runs if run.cost_usd is None]
    if 0 < len(unknown) < len(runs):
        yield f"The cost leaves out {plural(len(unknown), 'run')} whose cost is not known."
    for agent in dict.fromkeys(agent for agent, run in unknown if run.outcome != "errored"):
        models = sorted({model for name, run in unknown if name == agent for model in run.models or ()})
        is_metered = agent not in custom_agents and agents.runner(agent).protocol
        advice = f" Give {_listed(models)} a price under `[prices]`." if models and is_metered else ""
        yield f"The cost of `{agent}` is not known, so the budget was not enforced.{advice}"


def _triage(task: str, runs: Sequence[Run]) -> Triage:
    """Triages a task that failed on both sides, by a failure that looks like infrastructure if any does."""
    *past, current = sorted((run for run in runs if run.counted), key=lambda run: bool(run.signature))
    return triage(task, current.signature, [PastRun("failed", run.signature) for run in past])


def _counts(runs: Sequence[Run], has_pass_rate: bool) -> Counts:
    """Counts one side's runs by outcome. With no pass rate, no run counts towards one."""
    outcomes = Counter(run.outcome for run in runs if run.counted or run.outcome == "errored")
    counted = sum(run.counted for run in runs) if has_pass_rate else 0
    return Counts(outcomes["passed"], outcomes["failed"], outcomes["errored"], counted)


def _unconnected_servers(inputs: ReviewInputs, runs: Sequence[Run]) -> list[str]:
    """Names the changed MCP servers that connected in no head run."""
    states = [run.mcp_servers for run in runs if run.side == "head" and run.mcp_servers]
    changed = {c.name for c in inputs.changes if c.kind == "mcp_server" and c.status != "unchanged"}
    started = {name for state in states for name in state}
    # A plugin's server is reported as `plugin:PLUGIN:NAME`.
    ours = (name for name in started if name in changed or re.sub("^plugin:[^:]*:", "", name) in changed)
    return sorted(name for name in ours if not any(state.get(name) for state in states))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
