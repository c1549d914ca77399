"""The grader for one prompt of a trigger: whether the skill fired, and whether it should have."""

from __future__ import annotations

from rerunner.grading.evidence import RunEvidence
from rerunner.grading.interface import Grade
from rerunner.suite.records import Task


def grade(task: Task, evidence: RunEvidence) -> tuple[Grade, ...]:
    if not (trigger := task.trigger):
        return ()
    name = "should" if trigger.should else "should_not"
    if any(map(trigger.is_called, evidence.skills or ())):
        return (Grade(name, trigger.should, "the skill fired"),)
    if not evidence.is_complete("skills"):
        return (Grade(name, None, "this run does not show all the skills used"),)
    return (Grade(name, not trigger.should, "the skill did not fire"),)
