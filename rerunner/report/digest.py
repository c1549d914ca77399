"""A review's result for an agent to read: what the headline rests on, in a bounded size."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from rerunner.grading.rubric import is_opinion
from rerunner.report import grades
from rerunner.report.grades import Graded
from rerunner.report.headline import ICONS, headline, tone
from rerunner.report.record import Report
from rerunner.report.render.json_format import as_json
from rerunner.report.sections import triggers
from rerunner.report.sections.findings import finding_line
from rerunner.report.wording import shortened
from rerunner.runs.records import GradeResult, TaskResult

MOST_CHARACTERS = 40_000
# Entries kept of each list, and characters of each text. They are tried in turn until the digest fits.
_LIMITS = ((50, 1000), (20, 500), (8, 300), (3, 200), (1, 100), (0, 100))


def digest(report: Report) -> str:
    """JSON. Each list has its gravest entries first, and `NAME_left_out` counts those cut from it."""
    whole = {
        "icon": ICONS[tone(report)],
        "headline": headline(report),
        "outcome": report.outcome,
        "runs_state": report.runs_state,
        "base": msgspec.to_builtins(report.base),
        "head": msgspec.to_builtins(report.head),
        "scripted": report.scripted,
        "unknown_grades": grades.unknown_sentences(report),
        "findings": [finding_line(finding) for finding in report.findings],
        "expectations": _grades(report, report.expectations, None),
        "behaviour": msgspec.to_builtins(sorted(report.behaviour, key=lambda row: not row.beyond_chance)),
        "tasks": [_task(report, task) for task in sorted(report.tasks, key=_is_calm)],
        "triggers": list(map(_trigger_list, triggers.lists_of(report.triggers))),
        "untested_sections": list(report.untested_sections),
    }
    for limits in _LIMITS:
        if len(text := as_json(_cut(whole, *limits))) <= MOST_CHARACTERS:
            break
    return text


def _is_calm(task: TaskResult) -> bool:
    return "REGRESSED" not in (task.verdict, *(grade.verdict for grade in task.grades))


def _task(report: Report, task: TaskResult) -> dict[str, object]:
    named: dict[str, object] = {"id": task.id, "agent": task.agent, "watched": task.watched}
    if task.watched:
        return named | {"not_run": task.not_run}
    return named | {
        **_result(task),
        "not_run": task.not_run,
        "tested_nothing": task.tested_nothing,
        "grades": _grades(report, task.grades, task),
    }


def _trigger_list(each: triggers.PromptList) -> dict[str, object]:
    missed = (prompt for prompt in triggers.missed_prompts(each.trigger) if prompt.should == each.should)
    return {
        "skill": each.trigger.skill,
        "agent": each.trigger.agent,
        "list": each.result.name,
        **_result(each.result),
        "not_offered": each.trigger.not_offered,
        "prompts": [
            {
                "prompt": prompt.prompt,
                "base": msgspec.to_builtins(prompt.base),
                "head": msgspec.to_builtins(prompt.head),
                "fired_instead": prompt.fired_instead,
            }
            for prompt in missed
        ],
    }


def _grades(report: Report, results: Sequence[GradeResult], task: TaskResult | None) -> list[object]:
    return [
        {
            "name": grade.name,
            "agent": grade.agent,
            **_result(grade),
            "unknown": grade.unknown,
            "model_opinion": is_opinion(grade.name),
            "failure": grades.failure(report, Graded(grade, task)),
        }
        for grade in sorted(results, key=lambda grade: grade.verdict != "REGRESSED")
    ]


def _result(result: TaskResult | GradeResult) -> dict[str, object]:
    return {
        "verdict": result.verdict,
        "p_value": result.p_value,
        "base": {"passed": result.base.passed, "counted": result.base.counted},
        "head": {"passed": result.head.passed, "counted": result.head.counted},
        "likely_causes": [piece.piece for piece in result.root_cause if piece.likely_cause],
    }


def _cut(value: object, entries: int, characters: int) -> object:
    if isinstance(value, str):
        return shortened(value, characters)
    if isinstance(value, list | tuple):
        return [_cut(item, entries, characters) for item in value[:entries]]
    if not isinstance(value, dict):
        return value
    left_out = {
        f"{key}_left_out": len(item) - entries
        for key, item in value.items()
        if isinstance(item, list | tuple) and len(item) > entries
    }
    return {key: _cut(item, entries, characters) for key, item in value.items()} | left_out
