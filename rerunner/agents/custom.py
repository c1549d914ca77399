"""A suite's own agent: a shell command, which may describe its run in the file at RERUNNER_RESULT."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import replace

from rerunner.agents.interface import Launch, RunPaths
from rerunner.agents.observation import LoadedFile, Observation, SelfReport, Tokens, ToolCall
from rerunner.agents.output import AgentOutput, in_workspace
from rerunner.agents.packages import Installation
from rerunner.common.text import listed
from rerunner.common.values import as_amount, as_count, as_dict, as_texts, distinct, json_object

_RESULT = "result.json"
_NOT_JSON = "the file at RERUNNER_RESULT is not a JSON object, so what the agent did is unknown"


def launch(
    argv: tuple[str, ...],
    prompt: str,
    run_paths: RunPaths,
    task: str,
    number: int,
    installation: Installation | None = None,
) -> Launch:
    """Builds the command and its variables for one run."""
    env = {
        "RERUNNER_TASK": task,
        "RERUNNER_RUN": str(number),
        "RERUNNER_RESULT": str(run_paths.notes / _RESULT),
    }
    if installation:
        env["RERUNNER_INSTALL"] = os.pathsep.join(str(run_paths.root / each) for each in installation.plugins)
    return Launch(argv, prompt, env)


def observe(output: AgentOutput) -> Observation:
    """Reads the exit code and the result file. A field that is missing or of the wrong type is unknown."""
    written = "".join(output.logs(output.run_paths.notes, _RESULT))
    parsed = json_object(written)
    unread = _NOT_JSON if parsed is None and written.strip() else None
    result = parsed or {}
    reads, skills, answer = (
        _strings(result.get("reads")),
        _strings(result.get("skills")),
        result.get("answer"),
    )
    timed_out = output.exit_code is None
    seen = Observation(
        ending="limit" if timed_out else "crashed" if output.exit_code else "finished",
        stopped_by="timeout" if timed_out else None,
        error=output.exit_message() if output.exit_code else unread,
        loaded=_loaded(result.get("loaded"), output),
        used=skills or (),
        opened=reads and distinct(in_workspace(path, output.run_paths.workspace) for path in reads),
        self_report=SelfReport(
            _strings(result.get("commands")), skills, answer if isinstance(answer, str) else None
        ),
        tools=_tools(result.get("tools")),
        calls=_calls(result.get("tools")),
        turns=as_count(result.get("turns")),
        tokens=_tokens(as_dict(result, "tokens")),
        cost_usd=as_amount(result.get("cost_usd")),
    )
    read = {
        **{name: getattr(seen, name) for name in ("loaded", "tools", "turns", "tokens", "cost_usd")},
        "reads": reads,
        "skills": skills,
        "commands": _strings(result.get("commands")),
        "answer": answer if isinstance(answer, str) else None,
    }
    mistyped = [name for name, value in read.items() if value is None and result.get(name) is not None]
    if mistyped and not seen.error:
        return replace(
            seen, error=f"unknown, for a wrong type in the file at RERUNNER_RESULT: {listed(mistyped)}"
        )
    return seen


def _strings(value: object) -> tuple[str, ...] | None:
    """A list of strings. With any other entry it is unknown: that entry may be the one that matters."""
    is_valid = isinstance(value, list) and all(isinstance(entry, str) for entry in value)
    return tuple(as_texts(value)) if is_valid else None


def _loaded(value: object, output: AgentOutput) -> tuple[LoadedFile, ...] | None:
    if not isinstance(value, list):
        return None
    paths = (in_workspace(as_dict(entry).get("path", entry), output.run_paths.workspace) for entry in value)
    return tuple(LoadedFile(path, "reported") for path in dict.fromkeys(paths) if path)


def _tools(value: object) -> dict[str, int] | None:
    if isinstance(value, list):
        return dict(Counter(as_texts(value)))
    if isinstance(value, dict):
        counts = {name: count for name, raw in value.items() if (count := as_count(raw)) is not None}
        # A count left out would read as a tool that was not used.
        return counts if len(counts) == len(value) else None
    return None


def _calls(value: object) -> tuple[ToolCall, ...] | None:
    """The calls in order, if `tools` is a list and not a table of counts."""
    return tuple(ToolCall(name, "") for name in as_texts(value)) if isinstance(value, list) else None


def _tokens(counts: dict[str, object]) -> Tokens | None:
    read, written = as_count(counts.get("input")), as_count(counts.get("output"))
    if read is None or written is None:
        return None
    return Tokens(read, written, as_count(counts.get("cache_read")), as_count(counts.get("cache_write")))
