"""The records of a proof. Their JSON keeps the field names of reprocheck, an earlier program."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from pathlib import Path
from typing import Any, Literal

from rerunner.common.records import record
from rerunner.proof.detection import Detection
from rerunner.proof.reports import Case

CommandOutcome = Literal["pass", "fail", "did-not-run"]
ProofVerdict = Literal["VERIFIED", "NOT-REPRODUCED", "STILL-FAILING", "BROKEN-BY-HEAD", "ERROR"]


@record
class Repro:
    """A request to prove a fix: the two commits, and the test to run on each."""

    repo: Path
    base: str
    head: str
    command: str | None = None
    # A runner's id or "auto". With no command either, it is "auto".
    runner: str | None = None
    test_file: str | None = None
    test_name: str | None = None
    setup: str | None = None
    # For each command.
    timeout_s: float = 300
    # Laid over both checkouts.
    files: Mapping[str, bytes] = field(default_factory=dict)
    repeats: int = 1
    # Variables of the caller's that the commands do not get.
    withheld: frozenset[str] = frozenset()


@record
class ProofPlan:
    """The test command, and the files to copy into both checkouts."""

    command: str
    files: Mapping[str, bytes]
    test_file: str | None
    detection: Detection | None = None


@record
class CommandRun:
    """The result of running the test command once."""

    outcome: CommandOutcome
    exit_code: int | None
    output_tail: str
    timed_out: bool = False
    # Why it is `did-not-run`.
    problem: str | None = None
    # Each test's result, as far as the runners reported them.
    cases: tuple[Case, ...] = ()
    # Whether a test that is not among `cases` did not run.
    has_every_case: bool = False


@record
class SideResult:
    """The test's results on one commit."""

    ref: str
    sha: str
    # Repeats stop at the first that differs, so the last one tells most.
    attempts: tuple[CommandRun, ...]
    setup_exit_code: int | None
    duration_ms: int

    @property
    def last(self) -> CommandRun:
        return self.attempts[-1]

    @property
    def flaky(self) -> bool:
        """Whether the repeats disagreed."""
        return self.last.outcome != self.attempts[0].outcome

    def as_json(self) -> dict[str, Any]:
        return {
            "ref": self.ref,
            "sha": self.sha,
            "exitCode": self.last.exit_code,
            **_if_set(setupExitCode=self.setup_exit_code),
            "timedOut": self.last.timed_out,
            "durationMs": self.duration_ms,
            "outputTail": self.last.output_tail,
        }

    def receipt(self) -> dict[str, Any]:
        return {
            "ref": self.ref,
            "sha": self.sha,
            "exitCode": self.last.exit_code,
            "outcome": self.last.outcome,
            "timedOut": self.last.timed_out,
            "durationMs": self.duration_ms,
        }


@record
class Proof:
    """The verdict on a fix, with each side's results."""

    repo: Path
    command: str
    detection: Detection | None
    test_file: str | None
    test_name: str | None
    setup: str | None
    base: SideResult
    head: SideResult
    verdict: ProofVerdict
    detail: str
    checked_at: str

    @property
    def flaky(self) -> bool:
        return self.base.flaky or self.head.flaky

    def as_json(self) -> dict[str, Any]:
        """Returns the whole proof in its published JSON form."""
        return {
            **self._subject(),
            **_if_set(detection=self.detection and self.detection.as_json(), setupCommand=self.setup),
            "base": self.base.as_json(),
            "head": self.head.as_json(),
            "verdict": self.verdict,
            "detail": self.detail,
            "checkedAt": self.checked_at,
            "receipt": self.receipt(),
        }

    def receipt(self) -> dict[str, Any]:
        """Returns the short record that users store, without the commands' output."""
        return {
            "schemaVersion": 1,
            "kind": "reprocheck.receipt",
            "verdict": self.verdict,
            "checkedAt": self.checked_at,
            **self._subject(),
            "red": self.base.receipt(),
            "green": self.head.receipt(),
            "verified": self.verdict == "VERIFIED",
        }

    def _subject(self) -> dict[str, Any]:
        runner = self.detection and self.detection.id
        return {
            "repo": str(self.repo),
            "command": self.command,
            **_if_set(runner=runner, testFile=self.test_file, testName=self.test_name),
        }


def _if_set(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}
