"""The grader for the assertions of a plugin's eval case: `regex`, `tool_used` and the like."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import NamedTuple

from rerunner.common.text import plural
from rerunner.grading.evidence import RunEvidence
from rerunner.grading.expectations import excerpt
from rerunner.grading.interface import Grade
from rerunner.grading.timed_regex import OutOfTime, timed_regex
from rerunner.suite.assertions import (
    CallFilter,
    FileCreated,
    Pattern,
    Rule,
    TextMatches,
    ToolOrder,
    ToolUsed,
)
from rerunner.suite.records import Task

_OLD_TOOL_NAMES = {"Task": "Agent"}


class _Unknown(Exception):
    """The evidence cannot tell. The message says why."""


class _Call(NamedTuple):
    tool: str
    # As JSON. Empty if it was not seen.
    input: str


def grade(task: Task, evidence: RunEvidence) -> Iterator[Grade]:
    for assertion in task.assertions:
        try:
            yield Grade(assertion.name, *_holds(assertion.rule, evidence))
        except _Unknown as why:
            yield Grade(assertion.name, None, str(why))


def _holds(rule: Rule, evidence: RunEvidence) -> tuple[bool, str]:
    match rule:
        case TextMatches():
            return _text_matches(rule, evidence)
        case ToolUsed():
            return _tool_used(rule, evidence)
        case ToolOrder():
            return _tool_order(rule, evidence)
        case FileCreated():
            return _file_created(rule, evidence)


def _text_matches(rule: TextMatches, evidence: RunEvidence) -> tuple[bool, str]:
    subject, text = _target(rule, evidence)
    if text is None:
        return False, f"{subject} does not exist"
    count = _count(rule.pattern, text, up_to=rule.least if rule.most is None else rule.most + 1)
    is_over = rule.most is not None and count > rule.most
    # Counting stops once the answer is certain.
    times = f"{'at least ' if is_over or rule.most is None else ''}{plural(count, 'time')}"
    found = f"matched {subject} {times}" if count else f"did not match {subject}"
    return rule.least <= count and not is_over, f"{excerpt(rule.pattern.written)} {found}"


def _target(rule: TextMatches, evidence: RunEvidence) -> tuple[str, str | None]:
    """What is searched, and its whole text: in a part, an anchor or a lookahead could match falsely."""
    if rule.target == "file":
        if rule.path not in (files := evidence.files or {}):
            raise _Unknown(f"{excerpt(rule.path)} is too large, or could not be read")
        return excerpt(rule.path), files[rule.path]
    if rule.target == "files":
        return "the list of created files", "\n".join(_created(evidence))
    if rule.target == "trace":
        if evidence.trace is None:
            raise _Unknown("this run has no whole transcript in the format that the case was written for")
        return "the trace", evidence.trace
    if not evidence.is_complete("answer"):
        raise _Unknown("this run does not show the whole answer")
    return "the answer", evidence.answer


def _tool_used(rule: ToolUsed, evidence: RunEvidence) -> tuple[bool, str]:
    calls, is_whole = _calls(rule.calls.tool, evidence)
    count = len(_places(rule.calls, calls))
    is_over = rule.most is not None and count > rule.most
    if not (is_whole or is_over or (rule.most is None and count >= rule.least)):
        raise _Unknown("only a part of the tool calls was recorded")
    return rule.least <= count and not is_over, f"{plural(count, 'call')} of {_named(rule.calls)}"


def _tool_order(rule: ToolOrder, evidence: RunEvidence) -> tuple[bool, str]:
    if evidence.has_other_tools:
        raise _Unknown("this agent's tools are not those that the case was written for")
    calls, is_whole = _calls(rule.before.tool, evidence)
    if not is_whole:
        raise _Unknown("only a part of the tool calls was recorded")
    before, after = _places(rule.before, calls), _places(rule.after, calls)
    if not (before and after):
        return False, f"no call of {_named(rule.after if before else rule.before)}"
    holds = before[0] < after[0]
    return holds, f"{_named(rule.before)} {'came' if holds else 'did not come'} before {_named(rule.after)}"


def _file_created(rule: FileCreated, evidence: RunEvidence) -> tuple[bool, str]:
    for path in _created(evidence):
        if _count(rule.glob, path, up_to=1):
            return rule.exists, f"created {excerpt(path)}"
    return not rule.exists, f"no created file matched {excerpt(rule.glob.written)}"


def _created(evidence: RunEvidence) -> tuple[str, ...]:
    if evidence.created is None:
        raise _Unknown("this run does not show which files were created")
    return evidence.created


def _calls(tool: str, evidence: RunEvidence) -> tuple[list[_Call], bool]:
    """The calls among which to look for `tool`, and whether that is all of them.

    Another agent's skills and shell commands stand for `Skill` and `Bash`. Its other tools have no twin.
    """
    is_unlisted = evidence.has_other_tools or evidence.calls is None
    if is_unlisted and tool == "Skill" and evidence.skills is not None:
        return [_Call(tool, _json({"skill": name})) for name in evidence.skills], evidence.is_complete(
            "skills"
        )
    if is_unlisted and tool == "Bash" and evidence.commands is not None:
        calls = [_Call(tool, _json({"command": each.script})) for each in evidence.commands]
        return calls, evidence.is_complete("commands")
    if evidence.has_other_tools:
        raise _Unknown(f"{excerpt(tool)} names a tool of another agent")
    if evidence.calls is None:
        raise _Unknown("this run does not show the tool calls")
    return [_Call(call.tool, call.arguments) for call in evidence.calls], evidence.is_complete("calls")


def _places(wanted: CallFilter, calls: list[_Call]) -> list[int]:
    """Where the wanted calls stand. A call that was denied or failed counts too."""
    tool, pattern = _OLD_TOOL_NAMES.get(wanted.tool, wanted.tool), wanted.input_match
    return [
        place
        for place, call in enumerate(calls)
        if _OLD_TOOL_NAMES.get(call.tool, call.tool) == tool
        and (pattern is None or _count(pattern, _compact(call), up_to=1))
    ]


def _compact(call: _Call) -> str:
    """A call's input as JavaScript writes it, with no space after `:` or `,`."""
    try:
        return _json(json.loads(call.input))
    except (ValueError, RecursionError):
        raise _Unknown(f"the input of a call of {excerpt(call.tool)} was not recorded whole") from None


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _count(pattern: Pattern, text: str, up_to: int) -> int:
    # Imported late: a checks-only job does not install it.
    import regex

    try:
        return timed_regex(pattern.translated).count(text, up_to)
    except OutOfTime:
        raise _Unknown("the regular expression ran out of time; simplify it") from None
    except regex.error as error:
        raise _Unknown(f"{excerpt(pattern.written)} cannot be used: {error}") from None


def _named(calls: CallFilter) -> str:
    return excerpt(calls.tool) + (
        f" matching {excerpt(calls.input_match.written)}" if calls.input_match else ""
    )
