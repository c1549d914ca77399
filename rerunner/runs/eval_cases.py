"""Says, before anything is spent, which eval cases cannot be graded and what their files leave out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rerunner.common.masking import mask
from rerunner.common.text import listed, plural
from rerunner.repo.tree import is_within, parent
from rerunner.runs.inputs import ReviewInputs
from rerunner.suite.expectations import Entry
from rerunner.suite.records import Task

NO_JUDGE = "assertions in words need a judge, and none has a key"
_MOST_NOTES = 8


def needs_judge(task: Task) -> bool:
    """Whether it is an eval case with nothing but a rubric to tell good work from bad."""
    others = replace(
        task,
        rubric=(),
        expect=replace(task.expect, skills=()),
        avoid=replace(task.avoid, skills=()),
        assertions=tuple(each for each in task.assertions if each.name not in task.with_only),
    )
    return bool(task.source and task.rubric) and others.is_watched


def against_no_plugin(task: Task) -> Task:
    """The case without the graders that only a run with the plugin can pass, unless it has no other.

    They would show a gain however little the plugin helps.
    """
    skills = (
        name for name in task.expect.skills if Entry("expect", "skills", name).name not in task.with_only
    )
    fair = replace(
        task,
        expect=replace(task.expect, skills=tuple(skills)),
        assertions=tuple(each for each in task.assertions if each.name not in task.with_only),
        rubric=tuple(statement for statement in task.rubric if statement not in task.with_only),
    )
    return task if fair.is_watched else fair


def unused_graders_note(task: Task) -> Iterator[str]:
    """Names what `against_no_plugin` took from a task."""
    used = {*task.rubric, *(each.name for each in task.assertions), *(each.name for each in task.entries)}
    if unused := [" ".join(name.split())[:80] for name in task.with_only if name not in used]:
        yield f"`{task.id}` is compared with no plugin, so it is graded without {listed(unused)}."


def without_judge(tasks: Iterable[Task], why: str) -> str:
    """Says what the lack of a judge means for the cases that are due. `why` says what is missing."""
    sentences = []
    judged = {task.id: needs_judge(task) for task in tasks if task.rubric}
    if unrun := [name for name, is_needed in judged.items() if is_needed]:
        sentences.append(f"{plural(len(unrun), 'eval case')} cannot be graded or run: {listed(unrun)}.")
    if partly := [name for name, is_needed in judged.items() if not is_needed]:
        sentences.append(f"Only assertions that need no judge can grade {listed(partly)}.")
    return " ".join([*sentences, f"Assertions in words need a judge, and {why}"])


def left_out_notes(inputs: ReviewInputs, due: Iterable[Task]) -> Iterator[str]:
    """What is left out of the eval files that this change concerns, whole cases first."""
    sources = {task.source for task in due}
    skills = {task.trigger.skill for task in due if task.trigger}
    sources |= {trigger.source for trigger in inputs.suite.triggers if trigger.skill in skills}

    def is_concerned(file: str) -> bool:
        # `SKILL/evals/...`: with every case left out, no task points at the file.
        owner = f"/{file}".rpartition("/evals/")[0][1:] if "/evals/" in f"/{file}" else parent(file)
        return file in sources or any(is_within(path, owner) for path in inputs.changed)

    files = set(filter(is_concerned, {each.file for each in inputs.suite.left_out}))
    ours = sorted((each for each in inputs.suite.left_out if each.file in files), key=lambda each: each.kept)
    yield from (mask(str(each)) for each in ours[:_MOST_NOTES])
    if rest := len(ours[_MOST_NOTES:]):
        yield f"`rerunner validate` lists {plural(rest, 'more note')} on these eval files."
