"""The backend that plays the model from a script. The agent and its tools stay real."""

from __future__ import annotations

import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from rerunner.common.records import record
from rerunner.common.values import Table, strings
from rerunner.gateway.actions import Action, Retry, ScriptedCall, StartSubagent, SubagentCall
from rerunner.gateway.exchange import Exchange
from rerunner.gateway.protocols.conversation import Result, Text, parts
from rerunner.gateway.protocols.wire import Reply
from rerunner.gateway.script import Drop, Hang, Rule, Say, Script, ScriptedFault, Status, Subagent, Turn
from rerunner.gateway.sockets import Sockets

_DONE = Turn(Say("done"))
_CHARACTERS_PER_TOKEN = 4
# A subagent that has made no request by then was refused.
_SUBAGENT_START_S = 20


@record(kw_only=True)
class Scripted:
    """A backend that plays a script, for one attempt at one run of a task."""

    protocol: str = "anthropic"
    script: Script
    tool_call: Callable[[Action], ScriptedCall]
    task: str
    run: int
    attempt: int
    # An agent's request without tools is a side request, and plays no step. A judge never has tools.
    needs_tools: bool = True

    def start(self, sockets: Sockets) -> Callable[[Exchange], None]:
        """Returns the function that answers one session's requests, from the script's first step."""
        return _Player(self, sockets.were_cut).answer

    def plays(self, rule: Rule) -> bool:
        """Whether a rule applies to this task, run and attempt."""
        return (
            rule.task in (None, self.task)
            and (not rule.runs or self.run in rule.runs)
            and (not rule.attempts or self.attempt in rule.attempts)
        )


class _Speaker:
    """The agent or one subagent, and its place in its rules."""

    def __init__(self, rules: Sequence[Rule], prompt: str = "") -> None:
        # A subagent's requests are known by it.
        self.prompt = prompt
        self.result_tool: str | None = None
        self.retry: Retry | None = None
        self.waits_for: _Speaker | None = None
        self.has_started = self.has_ended = self.has_background_subagent = False
        self._last_answer = _DONE
        self._rules = rules
        self._turns = 0
        self._faults_played: Counter[tuple[int, int]] = Counter()

    def advance(self, text: str) -> Turn | ScriptedFault:
        """Returns the next step of the first rule that matches the request's text."""
        step = next(
            (self._step(index) for index, rule in enumerate(self._rules) if _matches(rule, text)), _DONE
        )
        if isinstance(step, Turn):
            self._turns += 1
            # The news that a subagent has ended can arrive after the answer, and asks for another.
            if step is _DONE and self.has_background_subagent:
                return self._last_answer
            if isinstance(step.move, Say):
                self._last_answer = step
        return step

    def _step(self, rule: int) -> Turn | ScriptedFault:
        """Returns a rule's next step.

        Faults take no turn: each stands in front of the move that follows it.
        """
        turn = 0
        for place, step in enumerate(self._rules[rule].steps):
            if not isinstance(step, ScriptedFault):
                if turn == self._turns:
                    return step if isinstance(step, Turn) else Turn(step)
                turn += 1
            elif turn == self._turns and self._faults_played[rule, place] != step.times:
                self._faults_played[rule, place] += 1
                return step
        return _DONE


class _Player:
    """Answers one session's requests."""

    def __init__(self, backend: Scripted, closed: threading.Event) -> None:
        self._main = _Speaker(list(filter(backend.plays, backend.script.rules)))
        self._subagents: list[_Speaker] = []
        self._protocol = backend.protocol
        self._tool_call, self._needs_tools = backend.tool_call, backend.needs_tools
        self._closed = closed
        self._changed = threading.Condition()
        self._requests = 0

    def answer(self, exchange: Exchange) -> None:
        wire, request = exchange.wire, exchange.request
        prompt_tokens = _estimate_tokens(len(exchange.data))
        if request.route == "count":
            exchange.send_json(200, wire.count(prompt_tokens))
            return
        with self._changed:
            self._requests += 1
            number = self._requests
            plays = request.has_tools or not self._needs_tools
            step = self._advance(request.body) if plays else _DONE
        if isinstance(step, Status):
            headers = {} if step.retry_after is None else {"retry-after": f"{step.retry_after:g}"}
            exchange.send_json(step.status, wire.error(step.status, f"scripted {step.status}"), headers)
        elif isinstance(step, Hang):
            self._closed.wait(step.seconds)
            exchange.drop(f"the scripted model was silent for {step.seconds:g} s")
        elif isinstance(step, Drop):
            if request.streams:
                exchange.stream(wire.events(request, Reply("", number, prompt_tokens, 0))[:1], {})
            else:
                exchange.drop("the scripted model dropped the connection")
        elif request.streams:
            exchange.stream(wire.events(request, self._reply(step, number, prompt_tokens)), {})
        else:
            exchange.send_json(200, wire.response(request, self._reply(step, number, prompt_tokens)))

    def _advance(self, body: Table) -> Turn | ScriptedFault:
        """Returns the next step for the agent or subagent that made a request."""
        prompts = (
            [p.text for p in parts(body, self._protocol) if isinstance(p, Text) and p.role != "model"]
            if self._subagents
            else []
        )
        speaker = next(
            (each for each in reversed(self._subagents) if any(each.prompt in text for text in prompts)),
            self._main,
        )
        speaker.has_started = True
        self._changed.notify_all()
        self._wait_for_subagent(speaker)
        retry, speaker.retry = speaker.retry, None
        if retry and re.match(retry.answer, self._last_result(body)):
            return Turn(retry.call)
        step = speaker.advance("\0".join(strings(body)))
        if not isinstance(step, Turn):
            return step
        if isinstance(step.move, Subagent):
            return replace(step, move=self._start(step.move, speaker))
        if isinstance(step.move, Action):
            call = self._tool_call(step.move)
            speaker.retry = call.retry
            return replace(step, move=call)
        if isinstance(step.move, Say):
            speaker.has_ended = True
            self._changed.notify_all()
            if speaker.result_tool:
                return replace(step, move=ScriptedCall(speaker.result_tool, {"result": step.move.text}))
        return step

    def _last_result(self, body: Table) -> str:
        results = [part.text for part in parts(body, self._protocol) if isinstance(part, Result)]
        return results[-1] if results else ""

    def _start(self, subagent: Subagent, parent: _Speaker) -> ScriptedCall:
        prompt = f"Play the steps of scripted subagent {len(self._subagents) + 1}."
        call = self._tool_call(StartSubagent(subagent.name, prompt))
        child = _Speaker([Rule(subagent.steps)], prompt)
        if isinstance(call, SubagentCall):
            child.result_tool = call.result_tool
            if call.is_background:
                parent.waits_for, parent.has_background_subagent = child, True
        self._subagents.append(child)
        return call

    def _wait_for_subagent(self, speaker: _Speaker) -> None:
        """Holds back the answer to an agent whose subagent is at work, so that steps keep their order."""
        child, speaker.waits_for = speaker.waits_for, None
        if child and self._changed.wait_for(lambda: child.has_started, _SUBAGENT_START_S):
            while not (child.has_ended or self._closed.is_set()):
                self._changed.wait(0.2)

    def _reply(self, turn: Turn, number: int, prompt_tokens: int) -> Reply:
        move = turn.move
        assert isinstance(move, Say | ScriptedCall), "`_advance` has made it a call"
        content = move.text if isinstance(move, Say) else move
        length = len(move.text if isinstance(move, Say) else f"{move.name}{move.input}")
        return Reply(
            content,
            number,
            input_tokens=prompt_tokens if turn.input_tokens is None else turn.input_tokens,
            output_tokens=_estimate_tokens(length) if turn.output_tokens is None else turn.output_tokens,
        )


def _matches(rule: Rule, text: str) -> bool:
    return all(part in text for part in rule.when) and not any(part in text for part in rule.unless)


def _estimate_tokens(characters: int) -> int:
    return max(1, characters // _CHARACTERS_PER_TOKEN)
