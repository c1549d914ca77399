"""`RunEvidence`: all that was seen of one run, in one form for every agent, and the file that stores it."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import msgspec

from rerunner.agents.observation import Denial, Ending, LoadedFile
from rerunner.common.files import replace_file
from rerunner.common.records import record

EVIDENCE_FILE = "evidence.json"
# A run that ended in another way has errored, and gets no check.
GRADED_ENDINGS: tuple[Ending, ...] = ("finished", "limit")
# The fields that can be incomplete. "arguments" stands for the calls' `subject` and `arguments`.
EvidenceField = Literal[
    "calls",
    "arguments",
    "commands",
    "tools",
    "denials",
    "loaded",
    "reads",
    "edits",
    "added",
    "skills",
    "answer",
]


@record
class ShellCheckResult:
    """How a task's shell check ended."""

    # None when the time ran out.
    exit_code: int | None
    last_lines: str


@record
class RecordedCall:
    """One tool call by the agent or a subagent, whether or not it worked."""

    tool: str
    # The argument that says most: a command, a path or a pattern.
    subject: str
    # All of them, as JSON. Empty if they were not seen.
    arguments: str
    # None when the agent does not show denials.
    denied: bool | None


@record
class ShellScript:
    """The text of one call of the agent's shell tool."""

    script: str
    denied: bool | None


@record
class Judgment:
    """A model's opinion of whether one statement of a rubric is true of the run."""

    statement: str
    # The model that was asked.
    judge: str
    # None if it could not tell, or failed.
    holds: bool | None
    detail: str


@record(kw_only=True)
class RunEvidence:
    """What graders know of a run. Secrets are masked, and paths start at the repository's root.

    `None` means that the agent cannot show it. An empty value means that nothing of the kind happened.
    """

    ending: Ending | None
    # The limit that ended the agent: "turns", "budget" or "timeout".
    stopped_by: str | None = None
    # None before the check, and if it never ran.
    check: ShellCheckResult | None = None
    calls: tuple[RecordedCall, ...] | None = None
    commands: tuple[ShellScript, ...] | None = None
    # How often each tool was called, denied calls included.
    tools: dict[str, int] | None = None
    denials: tuple[Denial, ...] | None = None
    # Files that the agent's program put before the model, and files that the model fetched.
    loaded: tuple[LoadedFile, ...] | None = None
    reads: tuple[str, ...] | None = None
    # Files that differ from the start, committed or not, and the lines added to each.
    edits: tuple[str, ...] | None = None
    added: dict[str, tuple[str, ...]] | None = None
    # Names of the skills, commands and subagents used.
    skills: tuple[str, ...] | None = None
    # The agent's last message.
    answer: str | None = None
    # The next three are kept only if an assertion reads them, and only whole. New files, ignored ones too.
    created: tuple[str, ...] | None = None
    # The text of files as the agent left them, or None for one that does not exist.
    files: dict[str, str | None] | None = None
    # The agent's transcript, if it is in the format that assertions search.
    trace: str | None = None
    # Whether the agent's tools are known to differ from those that assertions name.
    has_other_tools: bool = False
    # Fields that hold only a part. A match in one is real, but "nothing matched" is unknown.
    cut: tuple[EvidenceField, ...] = ()
    # Where calls and the answer come from. "old-cache" is a run that was cached without an evidence file.
    source: Literal["gateway", "agent", "old-cache"] = "agent"
    # Added once the run has ended. The file keeps every judge's, and a grader is given one judge's.
    judgments: tuple[Judgment, ...] = ()

    def is_complete(self, name: EvidenceField) -> bool:
        """Whether finding nothing in this field proves that it did not happen."""
        return name not in self.cut and getattr(self, "calls" if name == "arguments" else name) is not None


def write_evidence(evidence: RunEvidence, folder: Path) -> None:
    replace_file(folder / EVIDENCE_FILE, msgspec.json.format(msgspec.json.encode(evidence), indent=1))


def read_evidence(folder: Path) -> RunEvidence | None:
    """The evidence in a run's folder, or None if it is missing or damaged."""
    try:
        return msgspec.json.decode((folder / EVIDENCE_FILE).read_bytes(), type=RunEvidence)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError):
        return None
