"""Whether a failed check should be run again or fixed, from its past runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rerunner.common.errors import RerunnerError
from rerunner.common.text import plural
from rerunner.proof.signatures import infrastructure_pattern

Classification = Literal["infra_flake", "flaky", "real_failure", "insufficient_evidence"]
Recommendation = Literal["rerun", "fix", "investigate"]
_RECOMMENDATIONS: dict[Classification, Recommendation] = {
    "infra_flake": "rerun",
    "flaky": "rerun",
    "real_failure": "fix",
    "insufficient_evidence": "investigate",
}
_PASSES, _FAILURES = ("success", "pass", "passed"), ("failure", "fail", "failed", "error")


@dataclass(frozen=True)
class PastRun:
    """An earlier run of a check: its status, and the words of its failure."""

    status: str
    error_signature: str | None = None


@dataclass(frozen=True)
class PastSummary:
    """Counts of a check's earlier passes and failures."""

    considered_runs: int
    passes: int
    failures: int
    same_signature_failures: int


@dataclass(frozen=True)
class Triage:
    """What kind of failure this is, what to do about it, and why."""

    check: str
    classification: Classification
    recommendation: Recommendation
    evidence: tuple[str, ...]
    past_summary: PastSummary


def past_runs(history: object, check: str, source: str) -> list[PastRun]:
    """The entries of a JSON history that name this check, or no check."""
    if not isinstance(history, list):
        raise RerunnerError(f'{source}: the history must be a JSON array, such as [{{"status": "passed"}}].')
    runs = []
    for index, entry in enumerate(history):
        if not isinstance(entry, dict) or not isinstance(entry.get("status"), str):
            raise RerunnerError(f"{source}: entry {index + 1} (index {index}) needs a `status` that is text.")
        if entry.get("check", check.strip()) == check.strip():
            signature = entry.get("error_signature")
            runs.append(PastRun(entry["status"], signature if isinstance(signature, str) else None))
    return runs


def triage(check: str, signature: str | None, past: Sequence[PastRun]) -> Triage:
    """Classifies a failure as a flake, a real failure or unclear, from its words and the past runs."""
    passes = sum(run.status.lower() in _PASSES for run in past)
    failures = [run for run in past if run.status.lower() in _FAILURES]
    same = sum(run.error_signature == signature for run in failures) if signature else 0
    summary = PastSummary(passes + len(failures), passes, len(failures), same)
    classification, why = _classified(signature, summary)
    counts = f"Of {plural(summary.considered_runs, 'past run')}, {passes} passed and {len(failures)} failed."
    evidence = (counts, why) if summary.considered_runs else (why,)
    return Triage(check.strip(), classification, _RECOMMENDATIONS[classification], evidence, summary)


def _classified(signature: str | None, past: PastSummary) -> tuple[Classification, str]:
    if not past.considered_runs:
        return "insufficient_evidence", "No past run of this check passed or failed."
    if past.passes and past.same_signature_failures:
        return "flaky", "It has both passed and failed in this same way before."
    always_the_same = past.same_signature_failures == past.considered_runs
    if signature and not always_the_same and (pattern := infrastructure_pattern(signature)):
        return "infra_flake", f'The signature matches the infrastructure pattern "{pattern}".'
    if not past.passes and (always_the_same or not signature):
        return "real_failure", f"It has never passed{', and always fails in this way' if signature else ''}."
    return "insufficient_evidence", "The history shows neither a flake nor a steady failure."
