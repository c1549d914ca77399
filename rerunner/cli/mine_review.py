"""`rerunner mine --review`: asks about each proposal, and adds the accepted ones to the suite."""

from __future__ import annotations

import sys

from rerunner.authoring.mining.proposals import Proposals
from rerunner.authoring.mining.suite_file import task_text
from rerunner.cli.exits import PASSED
from rerunner.cli.output import emit, emit_json, say
from rerunner.common.errors import RerunnerError
from rerunner.common.text import plural, printable

_ANSWERS = {
    "accepted": ("y", "yes", "a", "accept"),
    "declined": ("n", "no", "r", "reject"),
    "skipped": ("s", "skip", ""),
    "quit": ("q", "quit"),
}


def review_proposals(proposals: Proposals, as_json: bool) -> int:
    if not proposals.waiting.file.exists():
        raise RerunnerError(f"there is no {proposals.waiting.file} to review. Run `rerunner mine` first.")
    # A fault in the suite is told before the first question.
    proposals.accepted.suite()
    tasks = proposals.tasks()
    done: dict[str, list[str]] = {"accepted": [], "declined": []}
    for number, shown in enumerate(tasks, 1):
        say(f"\nProposal {number} of {len(tasks)}\n{task_text(shown)}")
        answer = _ask()
        if answer == "quit":
            break
        # Read again: the prompt may have been edited while the question waited.
        task = next((each for each in proposals.tasks() if each["id"] == shown["id"]), None)
        if task and answer in done:
            (proposals.accept if answer == "accepted" else proposals.decline)(task)
            done[answer].append(task["id"])
    left = [task["id"] for task in proposals.tasks()]
    if as_json:
        emit_json({**done, "left": left})
    else:
        added = f"Added {plural(len(done['accepted']), 'task')} to {proposals.accepted.file}"
        emit(printable(f"{added}, declined {len(done['declined'])}, {len(left)} left to review."))
    return PASSED


def _ask() -> str:
    while True:
        say("Add it to the suite? [y]es, [n]o, [s]kip for now, [q]uit")
        line = sys.stdin.buffer.readline() if sys.stdin else b""
        word = line.decode("utf-8-sig", errors="replace").strip().lower() if line else "quit"
        for answer, words in _ANSWERS.items():
            if word in words:
                return answer
