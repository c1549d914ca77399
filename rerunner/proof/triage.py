"""Decides whether a failed check should be run again or fixed, from its words and its past runs."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.common.text import listed, plain_output, plural

FULL_DISK = "no space left"
# What stands before and after a status code, as HTTP clients word it.
_BEFORE_STATUS = (
    r"(?:http(?:/[\d.]+|[ _]?(?:code|exception))?|(?:status|response|error)(?:[ _-]?code)?(?: of| was)?"
    r"|\bcode(?=\W?[:=]| e)|(?:responded|replied) with)(?:\W{0,3}|\W: \W| e)"
)
_AFTER_STATUS = r"\W{1,3}(?:(?:internal )?server|client) error"
# In the order that they are tried. Each name is also its pattern, unless it has one of its own.
_PATTERNS = {
    **dict.fromkeys(("timeout", "timed out", "econnreset", "connection reset", "socket hang up")),
    "dns": r"(?<![a-z])dns",
    **dict.fromkeys(("network", "rate limit", "too many requests", "runner lost", "runner died")),
    "service unavailable": r"service (?:temporarily )?unavailable",
    "bad gateway": None,
    "gateway timeout": r"gateway time-?out",
    "internal error": None,
    **{
        f"http {status}": rf"{_BEFORE_STATUS}{status}\b|\b{status}{_AFTER_STATUS}"
        for status in (429, 502, 503, 500, 504, 529)
    },
    "overloaded": r"\boverloaded(?:_error)?\b(?! (?:function|method|operator))",
    "rate_limit": r"rate[_-]?limit",
    **dict.fromkeys(("usage limit", "resource_exhausted", "etimedout", "econnrefused", "eai_again")),
    "connection refused": None,
    FULL_DISK: r"no space left on device|\benospc\b|disk quota exceeded",
}
_TEST_NAME = (
    r"(?<![A-Za-z])[Tt]est[_A-Z]|_test\b|\.(?:test|spec)\.|(?<![\w.-])(?:__)?tests?(?:__)?/"
    # `a.py::B` and `module::case` are tests, but `Errno::ECONNREFUSED` is an error.
    r"|\.\w+::\w|Tests?::|\w::[a-z_]\w*(?![\w]|::)"
)
_WORKFLOW_COMMAND = r"(?m)^ *::(?:error|warning|notice)(?: [^\n]*?)?::"
_ERROR_LINE = r"(?i)error|\berr\b|exception|fail|fatal|panic|timed out|(?-i:\bE[A-Z_]{6,}\b)"
# A test that passed, or a fault that the job went on from.
_HARMLESS_LINE = r"^\s*(?:[✓✔√]|ok\b|(?:--- )?PASS)|\bPASSED\b|\.\.\. ok$|(?i:\bwarn(?:ing)?\b|\bretrying\b)"
_LAST_LINES = 20
_SEARCHED_CHARACTERS = 2**20


def infrastructure_pattern(signature: str) -> str | None:
    """The first pattern that `signature` holds. A test's name, such as `test_network`, is no evidence."""
    words = " ".join(
        word for word in _comparable(signature).split() if not re.search(_TEST_NAME, word)
    ).lower()
    return next((name for name, pattern in _PATTERNS.items() if re.search(pattern or name, words)), None)


def _comparable(signature: str) -> str:
    """A failure's words, without what a terminal, a CI, an operating system or a full stop does to them."""
    plain = re.sub(_WORKFLOW_COMMAND, "", plain_output(signature)).replace("##[error]", "")
    words = unicodedata.normalize("NFKC", plain).replace("\\", "/").replace("\0", "").split()
    return " ".join(words).rstrip(". ")


def _failure_in(log: str) -> str:
    """The lines of a log that tell how it failed: those that report an error, and the last ones."""
    lines = [line for line in plain_output(log).split("\n") if line.strip()]
    # GitHub's clean-up follows the failed step, and removes a "network".
    end = max((at for at, line in enumerate(lines, 1) if line.startswith("##[error]")), default=len(lines))
    return "\n".join(
        line
        for at, line in enumerate(lines[:end])
        if (at >= end - _LAST_LINES or re.search(_ERROR_LINE, line)) and not re.search(_HARMLESS_LINE, line)
    )


Classification = Literal["infra_flake", "flaky", "real_failure", "insufficient_evidence"]
Recommendation = Literal["rerun", "fix", "investigate"]
_RECOMMENDATIONS: dict[Classification, Recommendation] = {
    "infra_flake": "rerun",
    "flaky": "rerun",
    "real_failure": "fix",
    "insufficient_evidence": "investigate",
}
_PASSES, _FAILURES = ("success", "pass", "passed"), ("failure", "fail", "failed", "error")


@record
class PastRun:
    """An earlier run of a check: its status, and the words of its failure."""

    status: str
    error_signature: str | None = None


@record
class PastSummary:
    """Counts of a check's earlier passes and failures."""

    considered_runs: int
    passes: int
    failures: int
    same_signature_failures: int


@record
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
        if not isinstance(entry, dict) or not isinstance(entry.get("status", 0), str | None):
            raise RerunnerError(f"{source}: entry {index + 1} (index {index}) needs a `status` that is text.")
        if _name(entry.get("check")) in ("", _name(check)):
            runs.append(PastRun(_text(entry["status"]), _text(entry.get("error_signature")) or None))
    return runs


def _name(check: object) -> str:
    return unicodedata.normalize("NFKC", _text(check)).casefold().rstrip(".")


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


def triage(check: str, signature: str | None, past: Sequence[PastRun]) -> Triage:
    """Classifies a failure as a flake, a real failure or unclear, from its words and the past runs."""
    words = _comparable(signature or "")
    return _triage(check, words, past, lambda earlier: earlier == words)


def triage_log(check: str, log: str, past: Sequence[PastRun]) -> Triage:
    """Like `triage`, from a whole log. A past run failed in the same way if the log holds its signature."""
    failure = _comparable(_failure_in(log))[-_SEARCHED_CHARACTERS:]
    searched = f"{failure} {_comparable(log)[-_SEARCHED_CHARACTERS:]}"

    def is_in_log(earlier: str) -> bool:
        return earlier in searched and bool(re.search(rf"(?<!\w){re.escape(earlier)}(?!\w)", searched))

    return _triage(check, failure, past, is_in_log)


def _triage(check: str, signature: str, past: Sequence[PastRun], is_same: Callable[[str], bool]) -> Triage:
    passes = sum(run.status.lower() in _PASSES for run in past)
    failures = [run for run in past if run.status.lower() in _FAILURES]
    earlier = Counter(run.error_signature or "" for run in failures)
    same = sum(count for text, count in earlier.items() if (words := _comparable(text)) and is_same(words))
    summary = PastSummary(passes + len(failures), passes, len(failures), same)
    classification, why = _classified(signature, summary)
    counts = f"Of {plural(summary.considered_runs, 'past run')}, {passes} passed and {len(failures)} failed."
    evidence = [counts, why] if summary.considered_runs else [why]
    if others := sorted({run.status for run in past if run.status.lower() not in ("", *_PASSES, *_FAILURES)}):
        evidence.append(f"Runs with the status {listed(others, 5)} were not counted.")
    return Triage(check.strip(), classification, _RECOMMENDATIONS[classification], tuple(evidence), summary)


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
