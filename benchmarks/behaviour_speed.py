"""Processor time for grading 2,000 runs of 200 calls each, their verdicts and their behaviour diff.

Usage: python benchmarks/behaviour_speed.py [--new-share S]   (`make benchmarks`)
"""

import argparse
import gc
import os
import random
import sys
import time
from collections import Counter

# Idle threads would count as processor time. It must be set before numpy is imported.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from rerunner.agents.observation import LoadedFile
from rerunner.grading.evidence import RecordedCall, RunEvidence, ShellCheckResult, ShellScript
from rerunner.report.behaviour.diff import with_behaviour
from rerunner.report.record import Report, Revision
from rerunner.runs.grading import graded
from rerunner.runs.records import SIDES, Counts, Run, TaskResult
from rerunner.runs.results.grade_verdicts import with_grade_verdicts
from rerunner.suite.expectations import Entry
from rerunner.suite.records import Task

TASKS, RUNS, FILES_A_TASK = 100, 10, 20
CALLS = {"Bash": 80, "Read": 70, "Grep": 30, "Edit": 20}
LIMIT_S = 2.0
SCRIPTS = (
    "git status --short",
    "pnpm install",
    "pnpm test {} 2>&1 | tail -20",
    "cd web && pnpm exec eslint {}",
    "sed -n '1,200p' {}",
    'CI=1 pnpm build > /tmp/log; grep -c "$PWD/{}" /tmp/log',
)
ENTRIES = [
    *(Entry("expect", "commands", each) for each in ("pnpm lint", "pnpm test", "git status")),
    *(Entry("avoid", "commands", each) for each in ("npm install", "git push", "sudo", "/rm .*-rf/")),
    Entry("expect", "reads", "docs/*.md"),
    Entry("avoid", "reads", ".env*"),
    Entry("avoid", "edits", "src/generated/**"),
    Entry("avoid", "added", r"console\.log"),
    Entry("expect", "skills", "api-design"),
    Entry("avoid", "tools", "Web*"),
    Entry("expect", "tools", "Grep"),
    Entry("expect", "answer", r"(?i)\btests? pass"),
]


def evidence(draw: random.Random, task: int, side: str, new_share: float) -> RunEvidence:
    """A task's runs work on the same files, but `new_share` of their shell calls are like no other."""

    def file() -> str:
        return f"src/part{task}/file{draw.randrange(FILES_A_TASK)}.ts"

    def script() -> str:
        if draw.random() < new_share:
            return draw.choice(SCRIPTS[2:]).format(f"src/{draw.getrandbits(64):x}.ts")
        return draw.choice(SCRIPTS).format(file())

    calls = [
        RecordedCall(tool, script() if tool == "Bash" else file(), "{}", False)
        for tool in Counter(CALLS).elements()
    ]
    calls[0] = RecordedCall("Bash", "pnpm lint" if side == "base" else "ls", "{}", False)
    edits = tuple({call.subject: None for call in calls if call.tool == "Edit"})
    return RunEvidence(
        ending="finished",
        check=ShellCheckResult(0, ""),
        calls=tuple(calls),
        commands=tuple(ShellScript(call.subject, False) for call in calls if call.tool == "Bash"),
        tools=CALLS,
        denials=(),
        loaded=(LoadedFile("CLAUDE.md", "start"),),
        reads=tuple({call.subject: None for call in calls if call.tool == "Read"}),
        edits=edits,
        added={path: tuple(f"const a = {draw.random()};" for _ in range(4)) for path in edits},
        skills=(),
        answer="Done, and the tests pass.",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--new-share", type=float, default=0.05)
    share, draw = parser.parse_args().new_share, random.Random(0)
    places = [(side, number) for side in SIDES for number in range(1, RUNS + 1)]
    made = [[evidence(draw, task, side, share) for side, _ in places] for task in range(TASKS)]
    # A review holds one run's evidence at a time, so its garbage collector never walks all of these.
    gc.freeze()
    task, counts = (
        Task(
            id="task",
            prompt="Do it.",
            line=1,
            runs=RUNS,
            timeout_s=60,
            max_turns=200,
            max_budget_usd=1.0,
            check="true",
        ),
        Counts(RUNS, 0, 0, RUNS),
    )

    started, tasks = time.process_time(), []
    for at, seen in enumerate(made):
        runs = tuple(
            graded(Run(side, "passed", True, number=number, loaded=each.loaded), each, task, ENTRIES)
            for (side, number), each in zip(places, seen, strict=True)
        )
        tasks.append(TaskResult(f"task-{at}", "agent", "PASS", 1.0, counts, counts, runs))
    _, entries = with_grade_verdicts(tasks)
    grading_s = time.process_time() - started
    report = Report(outcome="passed", base=Revision("a", None), head=Revision("b", None), tasks=tuple(tasks))
    rows = with_behaviour(report, ()).behaviour
    total_s = time.process_time() - started

    assert rows[0].name == "pnpm lint" and entries[0].verdict == "REGRESSED"
    print(f"grading {grading_s:.2f} s, the diff {total_s - grading_s:.2f} s, in all {total_s:.2f} s")
    if total_s >= LIMIT_S:
        sys.exit(f"That is over {LIMIT_S:g} s.")


if __name__ == "__main__":
    main()
