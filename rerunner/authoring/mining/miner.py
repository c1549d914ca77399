"""Takes each change through the funnel, and writes a proposal as soon as it is proved."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Sequence
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from rerunner import agents
from rerunner.authoring.mining.candidates import Candidate, Unfit, candidate_from, small_and_recent_first
from rerunner.authoring.mining.edits import MergedEdits, text_of
from rerunner.authoring.mining.forge_text import find_forge
from rerunner.authoring.mining.history import MergedChange, story_of
from rerunner.authoring.mining.needs import refuse_unstated
from rerunner.authoring.mining.prompt import PromptWriter
from rerunner.authoring.mining.proposals import Proposals
from rerunner.authoring.mining.proving import Prover, Trial
from rerunner.authoring.mining.receipts import described, receipt_of
from rerunner.authoring.mining.rules import HandbookRules, Touch, most_telling_first
from rerunner.authoring.suite_file import SuiteFile
from rerunner.common.masking import mask
from rerunner.common.waits import Wait, waiting_for
from rerunner.repo.git import GitError
from rerunner.repo.repository import Repository
from rerunner.repo.sides import head_alone
from rerunner.runs.inputs import base_against_head
from rerunner.runs.snapshots import context_test
from rerunner.suite.read import SuiteError
from rerunner.suite.records import Suite


class LeakDetector:
    """Finds candidates whose solution would reach the agent through its context.

    A run lays today's context over a task's old code, which can bring the answer along.
    """

    def __init__(self, repository: Repository, suite: Suite) -> None:
        sides = head_alone(repository, None)
        tree = sides.head.tree
        present = [name for name in agents.AGENTS if agents.loader(name).present(tree)]
        self.context_test = context_test(base_against_head(sides, suite, (*suite.running(()), *present)))
        self._texts = {path: text_of(tree, path) for path in tree.entries if self.context_test(path)}

    def refuse_leak(self, candidate: Candidate, edits: MergedEdits) -> None:
        """Raises Unfit if the candidate changes a context file, or one quotes its solution."""
        for path in (*candidate.solution, *candidate.tests):
            if self.context_test(path):
                raise Unfit(f"it changes context, which would leak the solution or go untested: {path}")
        for path, text in self._texts.items():
            if edits.mostly_quoted_in(text):
                raise Unfit(f"it would leak the solution: {path}, in the agent's context, quotes it")


@dataclass
class Funnel:
    """Counts how far the changes got.

    It is filled as the work goes on, so that an interrupted search can still be reported.
    """

    changes: int = 0
    candidates: int = 0
    # The candidates that touch a section or a scoped rule of the handbook.
    touching: int = 0
    tried: int = 0
    # By commit: the task's id, or the reason.
    proposed: dict[str, str] = field(default_factory=dict)
    proposed_earlier: dict[str, str] = field(default_factory=dict)
    rejected: dict[str, str] = field(default_factory=dict)

    def so_far(self) -> str:
        return f"{self.changes} read, {self.tried} of {self.candidates} tried, {len(self.proposed)} proposed"


class Miner:
    """Turns merged changes into proposed tasks."""

    def __init__(
        self, repository: Repository, proposals: Proposals, prover: Prover, tell: Callable[[str], None]
    ) -> None:
        suite = proposals.accepted.suite()
        self.funnel = Funnel()
        self._repository = repository
        self._proposals = proposals
        self._prover = prover
        self._tell = tell
        self._suite_setup = proposals.accepted.values().get("setup")
        self._leaks = LeakDetector(repository, suite)
        self._forge = find_forge(repository, prover.environ, tell)
        self._writer = PromptWriter(suite, prover.environ, tell)
        self._rules = HandbookRules(repository, suite)
        self._touches: dict[str, list[Touch]] = {}
        self._worded: dict[str, tuple[str, str]] = {}
        self._started: deque[tuple[Candidate, Future[Trial]]] = deque()
        self._has_tried_smoke_today = False
        # How the suite's `smoke` fails on today's files, once that has been seen.
        self.smoke_failure: str | None = None

    def mine(self, changes: Sequence[MergedChange], limit: int) -> None:
        """Tries the candidates, best first, until `limit` tasks are proposed."""
        funnel, prover = self.funnel, self._prover
        funnel.changes = len(changes)
        with waiting_for("reading the changes") as wait:
            found = small_and_recent_first(self._find_candidates(changes, wait))
            self._touches = {each.change.commit: self._rules.touched_by(each) for each in found}
        candidates = most_telling_first(found, self._touches)
        funnel.candidates, funnel.touching = len(found), sum(map(bool, self._touches.values()))
        self._tell(f"{len(found)} with both tests and code, of which {funnel.touching} touch the handbook.")
        with closing(prover.checkouts), ThreadPoolExecutor(prover.jobs) as threads:
            try:
                self._work_through(deque(candidates), limit, threads)
            except KeyboardInterrupt:
                # It may come between the writing of a proposal and its counting.
                written = self._tasks_by_commit(self._proposals.waiting)
                funnel.proposed |= {each: written[each] for each in self._touches if each in written}
                raise
            finally:
                prover.stopping.set()
                threads.shutdown(cancel_futures=True)

    def _work_through(self, waiting: deque[Candidate], limit: int, threads: ThreadPoolExecutor) -> None:
        """Proves several at once, and takes the results in order, so that timing decides no proposal."""
        funnel = self.funnel
        while (waiting or self._started) and len(funnel.proposed) < limit and not self._prover.is_hopeless:
            while waiting and len(self._started) < min(limit - len(funnel.proposed), 2 * self._prover.jobs):
                candidate = waiting.popleft()
                self._started.append((candidate, self._start(candidate, threads)))
            candidate, trial = self._started.popleft()
            change = candidate.change
            self._tell(f"[{funnel.tried + 1}/{funnel.candidates}] {change.commit[:7]} {change.subject}")
            try:
                with waiting_for(funnel.so_far()):
                    task_id = self._propose(candidate, trial.result())
                funnel.proposed[change.commit] = task_id
            except (Unfit, GitError) as obstacle:
                self._reject(change, obstacle)
                self._tell(f"  rejected: {obstacle}".replace("\n", "\n    | "))
            funnel.tried += 1

    def _start(self, candidate: Candidate, threads: ThreadPoolExecutor) -> Future[Trial]:
        """Starts a candidate's proof, unless it can be turned away without one."""
        try:
            self._leaks.refuse_leak(candidate, self._edits(candidate))
            # A prompt that costs money is written only for a proved change.
            if not self._writer.uses_model:
                self._id_and_prompt(candidate)
        except (Unfit, GitError) as obstacle:
            refused: Future[Trial] = Future()
            refused.set_exception(obstacle)
            return refused
        return threads.submit(self._prover.try_candidate, self._repository, candidate)

    def _edits(self, candidate: Candidate) -> MergedEdits:
        change, tree = candidate.change, self._repository.tree
        return MergedEdits.of(candidate, tree(change.before), tree(change.commit))

    def _id_and_prompt(self, candidate: Candidate) -> tuple[str, str]:
        """Words a candidate's task, once. Raises Unfit if its tests cannot be passed from those words."""
        change = candidate.change
        if change.commit not in self._worded:
            edits = self._edits(candidate)
            story = (self._forge and self._forge.story(change)) or story_of(self._repository, change)
            words = re.findall("[a-z0-9]+", self._writer.without_spoilers(story.title, edits).lower())[:5]
            task_id = "-".join([*(word[:20] for word in words or ["change"]), change.commit[:7]])
            prompt = self._writer.write(story, edits)
            refuse_unstated(prompt, edits)
            self._worded[change.commit] = task_id, prompt
        return self._worded[change.commit]

    def _let_others_finish(self) -> None:
        futures.wait([trial for _, trial in self._started])

    def _find_candidates(self, changes: Sequence[MergedChange], wait: Wait) -> list[Candidate]:
        """Finds the changes that may become tasks, without running anything."""
        accepted, waiting = (
            self._tasks_by_commit(self._proposals.accepted),
            self._tasks_by_commit(self._proposals.waiting),
        )
        declined = self._proposals.declined()
        rejected, candidates = self.funnel.rejected, list[Candidate]()
        for number, change in enumerate(changes):
            wait.last_line = f"{number} of {len(changes)} read, {len(candidates)} with both tests and code"
            if change.commit in accepted:
                rejected[change.commit] = f"it is in the suite already, as {accepted[change.commit]}"
            elif change.commit in waiting:
                self.funnel.proposed_earlier[change.commit] = waiting[change.commit]
            elif change.commit in declined:
                rejected[change.commit] = "it was declined in a review"
            else:
                try:
                    candidates.append(candidate_from(self._repository, change))
                except (Unfit, GitError) as obstacle:
                    self._reject(change, obstacle)
        return candidates

    def _tasks_by_commit(self, file: SuiteFile) -> dict[str | None, str]:
        """From a commit to the id of the task that was made of it."""
        tasks = file.suite().tasks
        return {
            self._repository.find_commit(task.check_files_from): task.id
            for task in tasks
            if task.check_files_from
        }

    def _reject(self, change: MergedChange, obstacle: Exception) -> None:
        # A partial clone lacks some old files, which is no reason to give up on the other changes.
        prefix = "git cannot read it: " if isinstance(obstacle, GitError) else ""
        self.funnel.rejected[change.commit] = mask(f"{prefix}{obstacle}")

    def _propose(self, candidate: Candidate, trial: Trial) -> str:
        """Writes a proved candidate's task to the proposals, and returns the task's id."""
        repository, change, setup = self._repository, candidate.change, self._prover.setup
        if trial.found_port_taken and self._prover.jobs > 1:
            self._let_others_finish()
            trial = self._prover.try_candidate(repository, candidate)
        self._prover.judge(trial)
        task_id, prompt = self._id_and_prompt(candidate)
        task: dict[str, Any] = {
            "id": task_id,
            "prompt": prompt,
            **({} if setup in (None, self._suite_setup) else {"setup": setup}),
            **({"smoke": "true"} if trial.smoke_fails and self._smoke_passes_today() else {}),
            "check": trial.proof.command,
            "start_from": change.before,
            "check_files": list(candidate.check_files),
            "check_files_from": change.commit,
        }
        receipt = receipt_of(trial, self._touches[change.commit])
        try:
            self._proposals.add(task, receipt)
        except (SuiteError, UnicodeEncodeError) as error:
            raise Unfit(f"a suite cannot hold its task: {error}") from None
        self._tell("\n    ".join([f"  proposed as {task_id}", *described(receipt)]))
        if "smoke" in task:
            self._tell("    The suite's `smoke` fails before this change, so the task goes without it.")
        return task_id

    def _smoke_passes_today(self) -> bool:
        """Only then may a task go without `smoke`: otherwise that would hide a fault of the suite."""
        if not self._has_tried_smoke_today:
            self._has_tried_smoke_today = True
            self._let_others_finish()
            self.smoke_failure = self._prover.smoke_failure_today(self._repository)
        return self.smoke_failure is None
