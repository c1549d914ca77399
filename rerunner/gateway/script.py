"""Reads the rule file that a scripted model plays, and defines its steps."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any

import msgspec
import tomli

from rerunner.common.errors import RerunnerError
from rerunner.common.files import read_limited
from rerunner.common.records import record
from rerunner.common.text import with_lf
from rerunner.gateway.actions import Action, Read, ScriptedCall, Shell, UseSkill, Write

_MAX_BYTES = 8 * 2**20


@record
class Say:
    """A step in which the model answers with text."""

    text: str


@record
class Subagent:
    """A step that starts a subagent, which then plays steps of its own."""

    name: str
    steps: Sequence[ScriptStep]


@record
class Turn:
    """A move with token counts of its own. A bare move gets estimates."""

    move: Action | ScriptedCall | Say | Subagent
    input_tokens: int | None = None
    output_tokens: int | None = None


@record
class Status:
    """A fault: the provider answers with this HTTP error."""

    status: int
    retry_after: float | None = None
    # How often a fault plays before its rule moves on. None: for ever.
    times: int | None = None


@record
class Drop:
    """A fault: the provider drops the connection in the middle of its answer."""

    times: int | None = None


@record
class Hang:
    """A fault: the provider is silent for this long, then drops the connection."""

    seconds: float
    times: int | None = None


ScriptedFault = Status | Drop | Hang
ScriptStep = Action | ScriptedCall | Say | Subagent | Turn | ScriptedFault


@record
class Rule:
    """Steps to play when a request holds every text of `when` and none of `unless`."""

    steps: Sequence[ScriptStep]
    when: Sequence[str] = ()
    unless: Sequence[str] = ()
    task: str | None = None
    # Empty: all of them.
    runs: Sequence[int] = ()
    attempts: Sequence[int] = ()


@record
class Script:
    """A scripted model's rules. The first that matches a request is played."""

    rules: Sequence[Rule] = ()
    # The rules that answer a rubric's judge. They change no run, and the runs' cache keys hold the repr.
    judge_rules: Sequence[Rule] = field(default=(), repr=False)


_Count = Annotated[int, msgspec.Meta(ge=0)]
_Number = Annotated[int, msgspec.Meta(ge=1)]
_Seconds = Annotated[float, msgspec.Meta(ge=0, le=86_400)]


class _StepTable(msgspec.Struct, forbid_unknown_fields=True, rename={"source": "from"}):
    """One step, as the rule file spells it."""

    read: str | None = None
    write: str | None = None
    text: str | None = None
    source: str | None = None
    shell: str | None = None
    tool: str | None = None
    input: dict[str, Any] | str = {}
    skill: str | None = None
    subagent: str | None = None
    steps: list[dict[str, Any]] = []
    say: str | None = None
    status: Annotated[int, msgspec.Meta(ge=400, le=599)] | None = None
    retry_after: _Seconds | None = None
    drop: bool = False
    hang: _Seconds | None = None
    times: _Number | None = None
    input_tokens: _Count | None = None
    output_tokens: _Count | None = None


class _RuleTable(msgspec.Struct, forbid_unknown_fields=True):
    """One `[[rule]]`, as the rule file spells it."""

    steps: list[dict[str, Any]]
    when: str | list[str] = []
    unless: str | list[str] = []
    task: str | None = None
    runs: tuple[_Number, ...] = ()
    attempts: tuple[_Number, ...] = ()
    judge: bool = False


class _File(msgspec.Struct, forbid_unknown_fields=True):
    """The whole rule file."""

    rule: list[_RuleTable] = []


_TOKENS = {"input_tokens", "output_tokens"}
# Each kind of step, and the fields that may stand beside it.
_KINDS = {
    "read": _TOKENS,
    "write": _TOKENS | {"text", "from"},
    "shell": _TOKENS,
    "tool": _TOKENS | {"input"},
    "skill": _TOKENS,
    "subagent": _TOKENS | {"steps"},
    "say": _TOKENS,
    "status": {"times", "retry_after"},
    "drop": {"times"},
    "hang": {"times"},
}


def read_script(path: Path) -> Script:
    """Reads a TOML rule file. An error names the rule and the step at fault."""
    try:
        tables = msgspec.convert(tomli.loads(_text_of(path)), _File).rule
        rules = [(table.judge, _rule(table, number, path.parent)) for number, table in enumerate(tables, 1)]
        return Script(
            rules=tuple(rule for is_judges, rule in rules if not is_judges),
            judge_rules=tuple(rule for is_judges, rule in rules if is_judges),
        )
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise RerunnerError(f"{path}: {cause}. docs/scripted-model.md describes the rule file.") from None


def _rule(table: _RuleTable, number: int, directory: Path) -> Rule:
    steps = []
    for place, fields in enumerate(table.steps, 1):
        try:
            steps.append(_step(fields, directory))
            if table.judge and fields.keys() & {"read", "write", "shell", "tool", "skill", "subagent"}:
                raise ValueError("the judge has no tools, so its rule takes only `say` and faults")
        except (OSError, ValueError, TypeError, msgspec.ValidationError) as error:
            raise ValueError(f"rule {number}, step {place}: {error}") from None
    when, unless = (
        (texts,) if isinstance(texts, str) else tuple(texts) for texts in (table.when, table.unless)
    )
    return Rule(tuple(steps), when, unless, table.task, table.runs, table.attempts)


def _step(fields: dict[str, Any], directory: Path) -> ScriptStep:
    table = msgspec.convert(fields, _StepTable)
    kinds = [kind for kind in _KINDS if fields.get(kind, False) is not False]
    if len(kinds) != 1:
        raise ValueError(f"a step needs exactly one of {', '.join(_KINDS)}")
    if strays := fields.keys() - _KINDS[kinds[0]] - set(kinds):
        raise ValueError(f"`{min(strays)}` does not go with `{kinds[0]}`")
    if table.status is not None:
        return Status(table.status, table.retry_after, table.times)
    if table.hang is not None:
        return Hang(table.hang, table.times)
    if table.drop:
        return Drop(table.times)
    move = _move(table, directory)
    return Turn(move, table.input_tokens, table.output_tokens) if fields.keys() & _TOKENS else move


def _move(table: _StepTable, directory: Path) -> Action | ScriptedCall | Say | Subagent:
    if table.read is not None:
        return Read(table.read)
    if table.write is not None:
        return Write(table.write, _text_to_write(table, directory))
    if table.shell is not None:
        return Shell(table.shell)
    if table.skill is not None:
        return UseSkill(table.skill)
    if table.subagent is not None:
        return Subagent(table.subagent, tuple(_step(fields, directory) for fields in table.steps))
    if table.tool is not None:
        # TOML has dates and nan, which JSON cannot carry.
        json.dumps(table.input, allow_nan=False)
        return ScriptedCall(table.tool, table.input)
    return Say(table.say or "")


def _text_to_write(table: _StepTable, directory: Path) -> str:
    if table.text is not None and table.source is None:
        return table.text
    if table.source is None or table.text is not None:
        raise ValueError("`write` needs exactly one of `text` and `from`")
    source = (directory / table.source).resolve()
    if not source.is_relative_to(directory.resolve()):
        raise ValueError("`from` leads out of the script's directory")
    return _text_of(source)


def _text_of(file: Path) -> str:
    return with_lf(read_limited(file, _MAX_BYTES).decode("utf-8-sig"))
