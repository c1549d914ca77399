"""Red-first proof: the same test must fail before a fix and pass after it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timezone

from rerunner.common.masking import mask
from rerunner.common.text import listed
from rerunner.proof.planning import check_request, plan
from rerunner.proof.records import (
    CommandOutcome,
    CommandRun,
    Proof,
    ProofPlan,
    ProofVerdict,
    Repro,
    SideResult,
)
from rerunner.proof.reports import Status
from rerunner.proof.side import run_side
from rerunner.repo.repository import Repository

__all__ = ["Proof", "Repro", "prove"]

_VERDICTS: dict[tuple[CommandOutcome, CommandOutcome], tuple[ProofVerdict, str]] = {
    ("fail", "pass"): ("VERIFIED", "The test fails on base and passes on head."),
    ("pass", "pass"): ("NOT-REPRODUCED", "The test already passes on base, so it does not show the fault."),
    ("fail", "fail"): ("STILL-FAILING", "The test fails on base and still fails on head."),
    ("pass", "fail"): ("BROKEN-BY-HEAD", "The test passes on base and fails on head."),
}


def prove(repro: Repro, cancelled: Callable[[], bool] = lambda: False) -> Proof:
    """Runs the test on base and on head, and gives the verdict.

    Raises RerunnerError for a fault found before anything runs, and Cancelled once `cancelled()`.
    """
    check_request(repro)
    with Repository.open(repro.repo) as repository:
        base_sha, head_sha = repository.commit(repro.base), repository.commit(repro.head)
        base_tree, head_tree = repository.tree(base_sha), repository.tree(head_sha)
        planned = plan(repro, head_tree, repository.working_tree())
    base = run_side(repro, planned, repro.base, base_sha, base_tree, cancelled)
    head = run_side(repro, planned, repro.head, head_sha, head_tree, cancelled)
    return proof_of(replace(repro, repo=repository.root), planned, base, head)


def proof_of(repro: Repro, planned: ProofPlan, base: SideResult, head: SideResult) -> Proof:
    """Gives the verdict on two sides' results."""
    verdict, detail = _decide(base, head)
    return Proof(
        repo=repro.repo,
        command=mask(planned.command),
        detection=planned.detection,
        test_file=planned.test_file,
        test_name=repro.test_name,
        setup=mask(repro.setup) if repro.setup else None,
        base=base,
        head=head,
        verdict=verdict,
        detail=detail,
        checked_at=datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
    )


def _decide(base: SideResult, head: SideResult) -> tuple[ProofVerdict, str]:
    problems = []
    for name, side in (("base", base), ("head", head)):
        if side.flaky:
            seen = ", ".join(attempt.outcome for attempt in side.attempts)
            problems.append(f"On {name}, the test is flaky ({seen}).")
        elif side.last.problem:
            problems.append(f"On {name}, {side.last.problem}.")
    if problems:
        return "ERROR", " ".join(problems)
    verdict, detail = _VERDICTS[base.last.outcome, head.last.outcome]
    if verdict == "VERIFIED" and (dodged := _dodged(base.last, head.last)):
        return "ERROR", mask(dodged)
    return verdict, detail


def _dodged(red: CommandRun, green: CommandRun) -> str | None:
    """Says so if head passes only by leaving out what failed on base."""
    failed = _names(red, "failed")
    # Counted, since two tests can share a name.
    if skipped := failed & (_names(green, "skipped") - _names(red, "skipped")):
        return f"On head, a test that failed on base was skipped: {listed(sorted(skipped), 3)}."
    # A test that is new on head may be the failed one under another name.
    could_show_fix = _names(green, "passed") - _names(red, "passed")
    if green.has_every_case and failed and not could_show_fix:
        return f"On head, no test that failed on base was run: {listed(sorted(failed), 3)}."
    return None


def _names(run: CommandRun, status: Status) -> Counter[str]:
    return Counter(case.name for case in run.cases if case.name and case.status == status)
