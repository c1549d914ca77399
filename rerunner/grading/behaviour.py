"""Reduces a run's evidence to the things that it did, by kind, for the behaviour diff."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

# Every report imports this module for its two names, and `check` has no evidence to read.
if TYPE_CHECKING:
    from rerunner.agents.observation import Denial
    from rerunner.grading.evidence import EvidenceField, RunEvidence

BehaviourKind = Literal["command", "read", "edit", "skill", "tool", "denial"]
ROOT_FOLDER = "."
_PATH = re.compile(r"(?=.*[./])[^\s:{]{1,200}")


def behaviour_of(evidence: RunEvidence) -> dict[BehaviourKind, tuple[str, ...]] | None:
    """Leaves out a kind that was not seen whole. None for a crashed run, whose habits were cut short."""
    from rerunner.grading.evidence import GRADED_ENDINGS

    if evidence.ending not in GRADED_ENDINGS:
        return None
    seen = ((kind, find(evidence)) for kind, (field, find) in _KINDS.items() if evidence.is_complete(field))
    return {kind: tuple(sorted(set(names))) for kind, names in seen if names is not None}


def _commands(evidence: RunEvidence) -> set[str] | None:
    from rerunner.grading.command_names import command_names

    found: set[str] = set()
    for script in {each.script for each in evidence.commands or () if not each.denied}:
        if (names := command_names(script)) is None:
            return None
        found.update(names)
    return found


def _opened(evidence: RunEvidence) -> set[str]:
    return set(evidence.reads or ()).difference(file.path for file in evidence.loaded or ())


def _folders(evidence: RunEvidence) -> Iterator[str]:
    return (posixpath.dirname(path) or ROOT_FOLDER for path in evidence.edits or ())


def distinct_skills(used: Sequence[str]) -> Iterator[str]:
    """Yields each skill once. A plugin's is recorded both with its plugin's name and without."""
    return (name for name in used if name.partition(":")[2] not in used)


def _skills(evidence: RunEvidence) -> Iterator[str]:
    return distinct_skills(evidence.skills or ())


def _tools(evidence: RunEvidence) -> Iterator[str]:
    """Not a tool whose every call was denied."""
    denied = [call.tool for call in evidence.calls or () if call.denied]
    return (name for name, count in (evidence.tools or {}).items() if count > denied.count(name))


def _denials(evidence: RunEvidence) -> Iterator[str]:
    scripts = {each.script for each in evidence.commands or ()} if evidence.denials else set()
    for denial in evidence.denials or ():
        if denial.argument in scripts:
            yield from _denied_commands(denial)
        else:
            yield denial.argument if _PATH.fullmatch(denial.argument) else denial.tool


def _denied_commands(denial: Denial) -> Iterable[str]:
    """Of a script's several commands, those that the rule names, if it names any."""
    from rerunner.grading.command_names import command_names

    names = command_names(denial.argument) or denial.argument.split()[:1]
    return [name for name in names if name in (denial.source or "")] or names


_KINDS: dict[BehaviourKind, tuple[EvidenceField, Callable[[RunEvidence], Iterable[str] | None]]] = {
    "command": ("commands", _commands),
    "read": ("reads", _opened),
    "edit": ("edits", _folders),
    "skill": ("skills", _skills),
    "tool": ("tools", _tools),
    "denial": ("denials", _denials),
}
