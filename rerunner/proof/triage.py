"""Decides whether a failed check should be run again or fixed, from its words and its past runs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rerunner.common.errors import RerunnerError
from rerunner.common.text import plural

FULL_DISK = "no space left"
# In the order that they are tried. Each name is also its pattern, unless it has one of its own.
_PATTERNS = {
    **dict.fromkeys(("timeout", "timed out", "econnreset", "connection reset", "socket hang up")),
    "dns": r"(?<![a-z])dns",
    **dict.fromkeys(("network", "rate limit", "too many requests", "runner lost", "runner died")),
    **dict.fromkeys(("service unavailable", "bad gateway", "gateway timeout", "internal error")),
    **{
        f"http {status}": rf"(?:http(?:/[\d.]+)?|status(?:[ _]code)?|error)\W{{0,3}}{status}\b"
        for status in (429, 502, 503, 500, 504, 529)
    },
    "overloaded": r"\boverloaded(?:_error)?\b(?! (?:function|method|operator))",
    "rate_limit": r"rate[_-]?limit",
    **dict.fromkeys(("usage limit", "resource_exhausted", "etimedout", "econnrefused", "eai_again")),
    FULL_DISK: r"no space left on device|\benospc\b|disk quota exceeded",
}
_TEST_NAME = re.compile(
    r"(?<![A-Za-z])[Tt]est[_A-Z]|_test\b|\.(?:test|spec)\.|(?:^|/)(?:__)?tests?(?:__)?/|\w::\w"
)
_LONGEST = 20_000


def infrastructure_pattern(signature: str) -> str | None:
    """The first pattern that `signature` holds. A test's name, such as `test_network`, is no evidence."""
    words = " ".join(word for word in signature[-_LONGEST:].split() if not _TEST_NAME.search(word)).lower()
    return next((name for name, pattern in _PATTERNS.items() if re.search(pattern or name, words)), None)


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
