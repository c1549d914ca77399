"""Gives each list of a trigger one verdict. An agent's lists are a family, apart from the tasks' grades.

A prompt runs as a task, and a list is tested as a suite-wide entry is: over its prompts, relabelling within
each. It reads only results, so merging shards works the verdicts out again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rerunner.common.masking import mask
from rerunner.grading.behaviour import distinct_skills
from rerunner.runs.records import (
    SIDES,
    Counts,
    GradeCounts,
    GradeResult,
    PromptResult,
    Run,
    SideName,
    TaskResult,
    TriggerResult,
)
from rerunner.runs.results.grade_verdicts import needing_fresh_base, with_grade_verdicts
from rerunner.suite.records import Task

_LONGEST_PROMPT = 500
_NO_RUNS = GradeCounts(0, 0)


def trigger_results(made: Iterable[tuple[Task, TaskResult]]) -> tuple[TriggerResult, ...]:
    """Gathers the results of the tasks that are triggers' prompts. Other tasks are passed over."""
    return joined(_of_one_prompt(task, result) for task, result in made if task.trigger)


def joined(parts: Iterable[TriggerResult]) -> tuple[TriggerResult, ...]:
    """Joins the parts that are of one skill and agent, and works out their verdicts."""
    whole: dict[tuple[str, str | None, str], TriggerResult] = {}
    for part in parts:
        key = part.skill, part.path, part.agent
        whole[key] = replace(part, prompts=(*whole[key].prompts, *part.prompts)) if key in whole else part
    triggers = list(whole.values())
    verdicts = {each.name: each for each in with_grade_verdicts(as_tasks(triggers))[1]}
    return tuple(
        replace(
            trigger,
            should=_list_result(trigger, True, verdicts.get(_list_name(place, True))),
            should_not=_list_result(trigger, False, verdicts.get(_list_name(place, False))),
            not_offered=tuple(side for side in SIDES if _never_offered(trigger, side)),
        )
        for place, trigger in enumerate(triggers)
    )


def prompts_needing_fresh_base(
    made: Iterable[tuple[Task, TaskResult]], is_shard: bool
) -> set[tuple[str, str]]:
    """The id and agent of each prompt whose base runs were made beside another head, and point to a flag."""
    tasks = as_tasks(trigger_results(made))
    return {(tasks[place].id, tasks[place].agent) for place in needing_fresh_base(tasks, is_shard)}


def as_tasks(triggers: Sequence[TriggerResult]) -> list[TaskResult]:
    """Each prompt as a task with no verdict, whose runs are graded for the prompt's list alone."""
    nothing = Counts(0, 0, 0, 0)
    return [
        TaskResult(
            prompt.id,
            trigger.agent,
            "INCONCLUSIVE",
            None,
            nothing,
            nothing,
            tuple(_for_list(run, _list_name(place, prompt.should)) for run in prompt.runs),
            not_run=trigger.not_run,
        )
        for place, trigger in enumerate(triggers)
        for prompt in trigger.prompts
    ]


def _list_name(place: int, should: bool) -> str:
    return f"{place} {should}"


def _for_list(run: Run, name: str) -> Run:
    return replace(run, grades=(), suite_grades=tuple(replace(grade, name=name) for grade in run.grades))


def _list_result(trigger: TriggerResult, should: bool, found: GradeResult | None) -> GradeResult | None:
    name = "should" if should else "should_not"
    if found:
        return replace(found, name=name)
    has_prompts = any(prompt.should == should for prompt in trigger.prompts)
    return GradeResult(name, trigger.agent, "INCONCLUSIVE", None, _NO_RUNS, _NO_RUNS) if has_prompts else None


def _never_offered(trigger: TriggerResult, side: SideName) -> bool:
    told = [run.skill_offered for run in trigger.runs if run.side == side]
    return False in told and True not in told


def _of_one_prompt(task: Task, result: TaskResult) -> TriggerResult:
    trigger = task.trigger
    assert trigger
    base, head = (_counts(result.first_runs(side)) for side in SIDES)
    used = (run.skills_used or () for run in result.first_runs("head"))
    missed = (names for names in used if not any(map(trigger.is_called, names)))
    instead = Counter(name for names in missed for name in distinct_skills(names))
    text = mask(task.prompt)
    prompt = PromptResult(
        id=task.id,
        prompt=text if len(text) <= _LONGEST_PROMPT else text[:_LONGEST_PROMPT] + "…",
        should=trigger.should,
        base=base,
        head=head,
        fired_instead=tuple(name for name, _ in instead.most_common()) if trigger.should else (),
        runs=result.runs,
    )
    return TriggerResult(
        trigger.skill,
        result.agent,
        None,
        None,
        (prompt,),
        trigger.path,
        base_lacks_skill=not trigger.on_base,
        not_run=result.not_run,
    )


def _counts(runs: Sequence[Run]) -> GradeCounts:
    known = [grade.passed for run in runs for grade in run.grades if grade.passed is not None]
    return GradeCounts(sum(known), len(known))
