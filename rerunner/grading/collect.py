"""Builds a run's evidence from the agent's own account, the gateway's record and the final diff."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from rerunner.agents.calls import AgentAccount, Call, ToolGuide, from_workspace, subject_of
from rerunner.agents.observation import Denial, LoadedFile, Observation
from rerunner.agents.output import AgentOutput
from rerunner.agents.programs import written_commands, written_tools
from rerunner.common.records import record
from rerunner.common.values import as_text, distinct
from rerunner.gateway.protocols.replies import ModelLog
from rerunner.grading.diffs import LEFT_OUT, Edits
from rerunner.grading.evidence import GRADED_ENDINGS, EvidenceField, RecordedCall, RunEvidence, ShellScript

T = TypeVar("T")
# In characters: of one text, and of all the texts of one field.
MAX_TEXT, MAX_FIELD = 2**16, 2**21
MAX_ENTRIES = 50_000
_FROM_CALLS: tuple[EvidenceField, ...] = ("calls", "arguments", "commands", "tools", "skills")


@record
class EvidenceSources:
    """What the main process knows of a run once its agent has ended."""

    # The agent's observation, corrected by the gateway's.
    observation: Observation
    # The skills, commands and subagents whose text reached the model.
    skills: tuple[str, ...] = ()
    # None without a gateway.
    model_log: ModelLog | None = None


class _CallAndResult(NamedTuple):
    call: Call
    # What the model was told in return. Empty if that was not seen.
    result: str = ""


def collect_evidence(
    own: Observation,
    output: AgentOutput,
    sources: EvidenceSources,
    edits: Edits | None,
    mask: Callable[[str], str],
    *,
    keeps_full_paths: bool = False,
) -> RunEvidence:
    """All of the evidence but the check's result. `own` is the agent's observation, not abridged.

    `keeps_full_paths` leaves the calls' arguments as the model wrote them, which an `input_match` expects.
    """
    seen, limits = sources.observation, _Limits(mask)
    evidence = RunEvidence(
        # An agent that crashed by its own account gets no check, so no other grade may pass it.
        ending=own.ending
        if own.ending not in GRADED_ENDINGS and seen.ending in GRADED_ENDINGS
        else seen.ending,
        stopped_by=seen.stopped_by,
        loaded=seen.loaded and tuple(LoadedFile(limits.text("loaded", f.path), f.why) for f in seen.loaded),
        reads=seen.opened and limits.texts("reads", seen.opened),
    )
    if own.account:
        evidence = _with_calls(evidence, own, own.account, output, sources, limits, keeps_full_paths)
    else:
        evidence = _with_self_report(evidence, own, output, limits)
    if edits:
        added = {
            limits.text("added", path): limits.texts("added", lines)
            for path, lines in limits.entries("added", edits.added.items())
        }
        evidence = replace(evidence, edits=limits.texts("edits", edits.paths), added=added)
        limits.cut.update(
            () if edits.has_all_paths else ("edits",), () if edits.has_all_lines else ("added",)
        )
    if sources.model_log and not sources.model_log.has_all_requests:
        limits.cut.update(("reads", "loaded", "skills"))
    return replace(evidence, cut=tuple(sorted(limits.cut)))


def _with_self_report(
    evidence: RunEvidence, own: Observation, output: AgentOutput, limits: _Limits
) -> RunEvidence:
    """Adds what a custom agent wrote in its result file. It names its tools without their arguments."""
    said = own.self_report
    calls = tuple(
        RecordedCall(limits.text("calls", call.name), "", "", None)
        for call in limits.entries("calls", own.calls or ())
    )
    names = limits.entries("tools", own.tools.items() if own.tools else ())
    scripts = limits.texts("commands", (from_workspace(script, output) for script in said.commands or ()))
    limits.cut.add("arguments")
    return replace(
        evidence,
        calls=None if own.calls is None else calls,
        commands=None if said.commands is None else tuple(ShellScript(each, False) for each in scripts),
        tools=own.tools and {limits.text("tools", name): count for name, count in names},
        # Its `reads` are all that reached the model, unless it lists `loaded` too.
        loaded=evidence.loaded if evidence.reads is None else evidence.loaded or (),
        skills=said.skills and limits.texts("skills", said.skills),
        answer=said.answer and limits.text("answer", said.answer),
    )


def _with_calls(
    evidence: RunEvidence,
    own: Observation,
    account: AgentAccount,
    output: AgentOutput,
    sources: EvidenceSources,
    limits: _Limits,
    keeps_full_paths: bool,
) -> RunEvidence:
    log, guide = sources.model_log, account.guide
    made = list(_gateway_calls(log, guide)) if log else [_CallAndResult(call) for call in account.calls]
    is_stream_cut = bool(LEFT_OUT.search(output.stdout))
    has_hidden_calls = any(each.call.tool in guide.subagent_tools for each in made)
    has_all_calls = log.has_all_replies if log else not (is_stream_cut or has_hidden_calls)
    if not has_all_calls:
        limits.cut.update(_FROM_CALLS)
    if programs := [each for each in made if each.call.tool in guide.program_tools]:
        inner, is_whole = _inner_calls(programs, account)
        made += map(_CallAndResult, inner)
        limits.cut.update(() if is_whole else ("calls", "arguments", "commands", "tools", "denials"))
    if is_stream_cut or (has_hidden_calls and not log):
        limits.cut.update(("denials",) if log else ("denials", "reads"))
    denied, denials = _find_denials(made, own.denials, account, output)

    def local(name: EvidenceField, text: str) -> str:
        return limits.text(name, from_workspace(text, output))

    judged = [(each.call, was_denied) for each, was_denied in zip(made, denied, strict=True)]
    calls = tuple(
        RecordedCall(
            limits.text("calls", call.tool),
            local("arguments", subject_of(call.arguments)),
            (limits.text if keeps_full_paths else local)("arguments", _as_json(call)),
            was_denied,
        )
        for call, was_denied in limits.entries("calls", judged)
    )
    scripts = ((script, was_denied) for call, was_denied in judged if (script := guide.script(call)))
    used = (
        guide.invoked(call) for call, was_denied in judged if guide.invoked and call.worked and not was_denied
    )
    skills = distinct([*used, *sources.skills, *(() if log else own.used)])
    answer = log.answer(account.answer) if log else account.answer
    tools = Counter(call.tool for call, _ in judged)
    return replace(
        evidence,
        calls=calls,
        commands=tuple(
            ShellScript(local("commands", script), was_denied)
            for script, was_denied in limits.entries("commands", scripts)
        ),
        tools={limits.text("tools", name): count for name, count in limits.entries("tools", tools.items())},
        denials=denials and tuple(_limited(each, limits) for each in limits.entries("denials", denials)),
        skills=limits.texts("skills", skills) if guide.invoked else None,
        answer=answer and limits.text("answer", answer),
        source="gateway" if log else "agent",
    )


def _gateway_calls(log: ModelLog, guide: ToolGuide) -> Iterator[_CallAndResult]:
    """The calls that the model asked for."""
    for asked, result in log.calls:
        arguments = asked.arguments or ({"input": asked.input} if asked.input.strip("{} ") else {})
        success = guide.success_openings.get(asked.tool, "")
        worked = not result or (not result.failed and result.text.startswith(success))
        if result and (failure := guide.failure_patterns.get(asked.tool)):
            worked = worked and not re.match(failure, result.text)
        yield _CallAndResult(Call(asked.tool, arguments, worked), result.text if result else "")


def _inner_calls(programs: Sequence[_CallAndResult], account: AgentAccount) -> tuple[list[Call], bool]:
    """The calls that the model's programs made, and whether that is all of them.

    Only the agent can tell which they were, so its account is checked against the programs' text.
    """
    calls = list(account.calls if account.inner_calls is None else account.inner_calls)
    scripts, tools = set(map(account.guide.script, calls)), {call.tool for call in calls}
    is_whole = account.inner_calls is not None
    # A program that failed did not reach its end.
    for text in (as_text(each.call.arguments, "input") for each in programs if each.call.worked):
        is_whole = is_whole and scripts.issuperset(written_commands(text))
        # The agent keeps no record of some tools.
        calls += [Call(tool, {}, True) for tool in written_tools(text) if tool not in tools]
    return calls, is_whole


def _find_denials(
    made: Sequence[_CallAndResult], told: Sequence[Denial] | None, account: AgentAccount, output: AgentOutput
) -> tuple[list[bool | None], tuple[Denial, ...] | None]:
    """Whether each call was denied, and all denials: those the agent reports, and those in tool results."""
    unmatched = Counter((each.tool, each.argument) for each in told or ())
    found, denied = list(told or ()), list[bool | None]()
    openings = account.guide.denial_openings
    for call, result in made:
        key = call.tool, from_workspace(subject_of(call.arguments), output)
        # A denial with no argument is of a tool that was taken away.
        if match := next((each for each in (key, (call.tool, "")) if unmatched[each]), None):
            unmatched[match] -= 1
            denied.append(True)
        elif opening := next(filter(result.startswith, openings), None):
            denied.append(True)
            # The agent may have told of it under another tool's name.
            others = (each for each in told or () if unmatched[each.tool, each.argument])
            if not any(each.message and each.message in result for each in others):
                found.append(Denial(*key, openings[opening], message=from_workspace(result, output)))
        else:
            denied.append(None if told is None else False)
    return denied, None if told is None and not found else tuple(found)


def _limited(denial: Denial, limits: _Limits) -> Denial:
    tool, argument = (limits.text("denials", text) for text in (denial.tool, denial.argument))
    source, message = (text and limits.text("denials", text) for text in (denial.source, denial.message))
    return Denial(tool, argument, denial.by, source, message)


def _as_json(call: Call) -> str:
    try:
        return json.dumps(call.arguments, ensure_ascii=False)
    except RecursionError:
        return ""


class _Limits:
    """Masks texts, holds each field to its size, and notes the fields that lost something."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self.cut: set[EvidenceField] = set()
        self._mask = mask
        self._characters = Counter[EvidenceField]()

    def text(self, name: EvidenceField, text: str) -> str:
        room = min(MAX_TEXT, MAX_FIELD - self._characters[name])
        # Masked before it is cut: half of a secret would not be recognised. JSON can spell lone surrogates.
        masked = self._mask(text).encode(errors="replace").decode() if room else text
        if len(masked) > room:
            self.cut.add(name)
        self._characters[name] += min(len(masked), room)
        return masked[:room]

    def texts(self, name: EvidenceField, texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.text(name, text) for text in self.entries(name, texts))

    def entries(self, name: EvidenceField, entries: Iterable[T]) -> Iterator[T]:
        for count, entry in enumerate(entries):
            if count == MAX_ENTRIES or self._characters[name] == MAX_FIELD:
                self.cut.add(name)
                return
            yield entry
