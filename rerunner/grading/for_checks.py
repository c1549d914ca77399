"""The JSON that a task's check finds at RERUNNER_EVIDENCE: a run's evidence as plain lists of strings."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from rerunner.agents.shell import simple_commands
from rerunner.grading.evidence import EvidenceField, RunEvidence

# For the trial of a check, which no agent precedes.
NOTHING_DONE = RunEvidence(
    ending=None, commands=(), tools={}, loaded=(), reads=(), edits=(), added={}, skills=(), answer=""
)


def evidence_json(evidence: RunEvidence) -> bytes:
    """The keys of `expect`. One seen only in part is null: a check would take it as whole."""

    def listed(entries: Iterable[str], *fields: EvidenceField) -> list[str] | None:
        return list(entries) if all(map(evidence.is_complete, fields)) else None

    read = [*(file.path for file in evidence.loaded or ()), *(evidence.reads or ())]
    keys = {
        "commands": listed(_commands(evidence), "commands"),
        "reads": listed(sorted(set(read)), "loaded", "reads"),
        "edits": listed(evidence.edits or (), "edits"),
        "added": listed((line for lines in (evidence.added or {}).values() for line in lines), "added"),
        "skills": listed(evidence.skills or (), "skills"),
        "tools": listed(evidence.tools or (), "tools"),
        "answer": evidence.answer if evidence.is_complete("answer") else None,
    }
    return json.dumps(keys, ensure_ascii=False, indent=1).encode(errors="replace") + b"\n"


def _commands(evidence: RunEvidence) -> Iterator[str]:
    """Each simple command. A script that cannot be parsed is given whole."""
    for each in evidence.commands or ():
        parsed = simple_commands(each.script)
        yield from [each.script] if parsed is None else (" ".join(command.words) for command in parsed)
