from dataclasses import replace

import pytest

from rerunner.report.summary import headline
from tests.report.samples import BLOCKED, BROKEN_IMPORT, report, task

BLOCK = (
    "at `CLAUDE.md:8`: `docs/testing.md` is imported but does not exist; "
    "import `docs/guides/testing.md` instead"
)


@pytest.mark.parametrize(
    ("sample", "sentence"),
    [
        (BLOCKED, f"Blocked {BLOCK}; `account-export` regressed from 6/6 to 1/6."),
        (report(outcome="blocked", findings=(BROKEN_IMPORT,) * 2), f"Blocked by 2 findings, first {BLOCK}."),
        (report(outcome="skipped", reason="No context changed."), "Skipped: no context changed."),
        (report(), "Passed: no context check blocks."),
        (
            report(findings=(replace(BROKEN_IMPORT, blocking=False),)),
            "Passed: no context check blocks, with 1 warning.",
        ),
        (report(tasks=(task("a", 4, 2),)), "Passed: no regression found in 1 task; 1 task inconclusive."),
        (report(tasks=(task("a", 6, 0),)), "Nothing blocks the merge; `a` regressed from 6/6 to 0/6."),
        (
            report(tasks=(task("a", 0, 0, tested_nothing="it failed on both sides"),)),
            "Nothing blocks the merge; `a` tested nothing (it failed on both sides).",
        ),
        (
            report(runs_state="partial", reason="Interrupted."),
            "Nothing blocks the merge; the runs are partial: interrupted.",
        ),
        (
            report(
                outcome="blocked", findings=(BROKEN_IMPORT,), untested=True, reason="Claude Code has no key."
            ),
            f"The agent was not tested: Claude Code has no key; blocked {BLOCK}.",
        ),
    ],
)
def test_headline(sample, sentence):
    assert headline(sample) == sentence


def test_many_regressions_are_counted():
    sample = report(tasks=tuple(task(f"t{n}", 6, 0) for n in range(9)))
    assert headline(sample).endswith("`t2` regressed from 6/6 to 0/6; 6 more regressed.")
