"""`rerunner mine`: propose tasks from merged pull requests."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from rerunner.authoring.drafting.entries import EntryProposals
from rerunner.authoring.mining.checkouts import shares_the_machine
from rerunner.authoring.mining.history import merged_changes
from rerunner.authoring.mining.miner import Funnel, Miner
from rerunner.authoring.mining.proposals import Proposals
from rerunner.authoring.mining.proving import Prover
from rerunner.authoring.mining.receipts import described, touched_sections
from rerunner.authoring.suite_file import task_text
from rerunner.cli import options
from rerunner.cli.output import INTERRUPTED, PASSED, emit, emit_json, say
from rerunner.common.errors import RerunnerError
from rerunner.common.text import plural, printable
from rerunner.proof.runners import RUNNERS
from rerunner.repo.repository import DEEPEN, Repository
from rerunner.repo.sides import default_branch
from rerunner.suite.expectations import Entry
from rerunner.suite.records import PROPOSALS_FILE, SUITE_FILE

EXAMPLES = ("rerunner mine --limit 5 --setup 'npm ci'", "rerunner mine --review")

_ANSWERS = {
    "accepted": ("y", "yes", "a", "accept"),
    "declined": ("n", "no", "r", "reject"),
    "skipped": ("s", "skip", ""),
    "quit": ("q", "quit"),
}


def review_proposals(proposals: Proposals, as_json: bool) -> int:
    if not proposals.waiting.file.exists():
        raise RerunnerError(
            f"there is no {proposals.waiting.file} to review. Run `rerunner mine` first, or `rerunner draft`."
        )
    # A fault in the suite is told before the first question.
    proposals.accepted.suite()
    entries = EntryProposals(proposals)
    waiting: list[Entry | dict[str, Any]] = [*entries.waiting(), *proposals.tasks()]
    done: dict[str, list[str]] = {"accepted": [], "declined": []}
    added = Counter[str]()
    for number, shown in enumerate(waiting, 1):
        text = entries.shown(shown) if isinstance(shown, Entry) else _task_shown(shown, proposals)
        say(f"\nProposal {number} of {len(waiting)}\n{text}")
        answer = _ask()
        if answer == "quit":
            break
        if answer not in done:
            continue
        # Read again: the file may have been edited while the question waited.
        if isinstance(shown, Entry):
            if shown in entries.waiting():
                (entries.accept if answer == "accepted" else entries.decline)(shown)
                done[answer].append(shown.name)
                added["expectation"] += answer == "accepted"
        elif task := next((each for each in proposals.tasks() if each["id"] == shown["id"]), None):
            (proposals.accept if answer == "accepted" else proposals.decline)(task)
            done[answer].append(task["id"])
            added["task"] += answer == "accepted"
    left = [*(entry.name for entry in entries.waiting()), *(task["id"] for task in proposals.tasks())]
    if as_json:
        emit_json({**done, "left": left})
    else:
        counts = " and ".join(plural(count, noun) for noun, count in added.items() if count) or "0 tasks"
        rest = f"declined {len(done['declined'])}, {len(left)} left to review"
        emit(printable(f"Added {counts} to {proposals.accepted.file}, {rest}."))
    return PASSED


def _task_shown(task: dict[str, Any], proposals: Proposals) -> str:
    """A proposed task, below what its receipt says of it."""
    receipt = proposals.receipt(task["id"])
    lines = [f"# {receipt.get('section')}: {receipt['quote']}"] if "quote" in receipt else []
    lines += [f"# {line}" for line in described(receipt)]
    return "\n".join([*(" ".join(line.split()) for line in lines), task_text(task)])


def _ask() -> str:
    while True:
        say("Add it to the suite? [y]es, [n]o, [s]kip for now, [q]uit")
        line = sys.stdin.buffer.readline() if sys.stdin else b""
        word = line.decode("utf-8-sig", errors="replace").strip().lower() if line else "quit"
        for answer, words in _ANSWERS.items():
            if word in words:
                return answer


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    options.add_repo(parser)
    add("--limit", type=options.positive, default=10, metavar="N", help="new proposals at most (default: 10)")
    add("--since", metavar="WHEN", help="only what landed after this date or commit")
    add("--base", metavar="REF", help="the branch to mine (default: the default branch)")
    add("--setup", metavar="CMD", help="prepares each checkout (default: the suite's)")
    add("--timeout", type=options.positive, default=300, metavar="S", help="for each command (default: 300)")
    add("--jobs", type=options.positive, metavar="N", help="proofs at once (default: 2 to 4, by the cores)")
    add("--out", type=Path, metavar="FILE", help=f"for the proposals (default: {PROPOSALS_FILE})")
    options.add_suite(parser)
    add("--review", action="store_true", help="walk through the proposals, and add some to the suite")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Repository.open(args.repo) as repository:
        root = Path(os.path.relpath(repository.root))
        proposals = Proposals(args.out or root / PROPOSALS_FILE, args.suite or root / SUITE_FILE)
        return review_proposals(proposals, args.json) if args.review else _mine(repository, proposals, args)


def _mine(repository: Repository, proposals: Proposals, args: argparse.Namespace) -> int:
    if not args.base and not repository.find_commit("HEAD"):
        raise RerunnerError("this branch has no commits, so there is no history to mine.")
    branch = args.base or default_branch(repository)
    changes = merged_changes(repository, repository.commit(branch), args.since)
    suite = proposals.accepted.values()
    setup = suite.get("setup") if args.setup is None else args.setup
    prover = Prover(setup, suite.get("smoke"), args.timeout, os.environ, args.jobs or _usual_jobs(setup))
    miner = Miner(repository, proposals, prover, say)
    say(f"Reading {plural(len(changes), 'change')} on {branch}.")
    if repository.is_shallow():
        say(f"This clone is shallow, so older changes are missing. {DEEPEN}")
    code = PASSED
    try:
        miner.mine(changes, args.limit)
    except KeyboardInterrupt:
        say("interrupted: the proposals found so far are kept")
        code = INTERRUPTED
    funnel = miner.funnel
    lines = [*_funnel_lines(funnel), *_smoke_lines(miner, proposals)]
    # A search that was cut short cannot say why there is nothing to propose.
    if code == PASSED or proposals.tasks():
        lines.append(_advice(funnel, prover, proposals))
    summary = "\n".join(map(printable, lines))
    if args.json:
        say(summary)
        proposed = funnel.proposed_earlier | funnel.proposed
        document = {
            "proposed": [{"id": name, "commit": commit} for commit, name in proposed.items()],
            "rejected": [{"commit": commit, "reason": reason} for commit, reason in funnel.rejected.items()],
            "touches": {name: touched_sections(proposals.receipt(name)) for name in proposed.values()},
        }
        emit_json(document)
    else:
        emit(summary)
    return code


def _usual_jobs(setup: str | None) -> int:
    if setup and shares_the_machine(setup):
        say("The set-up seems to reach outside its checkout, so proofs run one at a time (see --jobs).")
        return 1
    return min(max(os.cpu_count() or 1, 2), 4)


def _smoke_lines(miner: Miner, proposals: Proposals) -> list[str]:
    if miner.smoke_failure is None:
        return []
    how, *output = miner.smoke_failure.split("\n")
    fault = f"`smoke` fails on today's files too ({how}), and would stop every review."
    return [f"Warning: {fault} Mend it in {proposals.accepted.file}.", *(f"  | {line}" for line in output)]


def _funnel_lines(funnel: Funnel) -> list[str]:
    steps = {
        "read": funnel.changes,
        "new, small enough, and with both tests and code": funnel.candidates,
        "touching a section or a scoped rule of the handbook": funnel.touching,
        "tried": funnel.tried,
        "proposed": len(funnel.proposed),
    }
    reasons = Counter(reason.partition(":")[0] for reason in funnel.rejected.values())
    return [
        "Changes:",
        *(f"{count:5} {step}" for step, count in steps.items()),
        *(["Rejected:"] if reasons else []),
        *(f"{count:5} {reason}" for reason, count in reasons.most_common()),
    ]


def _advice(funnel: Funnel, prover: Prover, proposals: Proposals) -> str:
    if waiting := len(proposals.tasks()):
        return f"{proposals.waiting.file} holds {plural(waiting, 'proposal')}. Next: rerunner mine --review"
    if prover.setup_failures:
        return "Nothing to propose: the set-up failed. Mend --setup, or raise --timeout if it needs longer."
    if prover.proofs and not prover.has_seen_a_pass:
        return (
            "Nothing to propose: no test passed here. If they need packages or a build, put that in --setup."
        )
    by_hand = f"Write a task in {proposals.accepted.file}, or mine another branch with --base."
    if not funnel.candidates:
        return f"Nothing to propose: no new change has both code and tests ({', '.join(RUNNERS)}). {by_hand}"
    return f"Nothing to propose. {by_hand}"
