"""Takes each change through the funnel, and writes a proposal as soon as it is proved."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from rerunner import agents
from rerunner.authoring.mining.candidates import Candidate, Unfit, candidate_from, small_and_recent_first
from rerunner.authoring.mining.edits import MergedEdits, text_of
from rerunner.authoring.mining.forge_text import find_forge
from rerunner.authoring.mining.history import MergedChange, story_of
from rerunner.authoring.mining.prompt import PromptWriter
from rerunner.authoring.mining.proposals import Proposals
from rerunner.authoring.mining.proving import Prover
from rerunner.authoring.suite_file import SuiteFile
from rerunner.common.masking import mask
from rerunner.repo.git import GitError
from rerunner.repo.repository import Repository
from rerunner.repo.sides import head_alone
from rerunner.repo.tree import Tree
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
    tried: int = 0
    # By commit: the task's id, or the reason.
    proposed: dict[str, str] = field(default_factory=dict)
    proposed_earlier: dict[str, str] = field(default_factory=dict)
    rejected: dict[str, str] = field(default_factory=dict)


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
        self._leaks = LeakDetector(repository, suite)
        self._forge = find_forge(repository, prover.environ, tell)
        self._writer = PromptWriter(suite, prover.environ, tell)

    def mine(self, changes: Sequence[MergedChange], limit: int) -> None:
        """Tries the candidates, best first, until `limit` tasks are proposed."""
        funnel = self.funnel
        funnel.changes = len(changes)
        candidates = small_and_recent_first(self._find_candidates(changes))
        funnel.candidates = len(candidates)
        for candidate in candidates:
            if len(funnel.proposed) >= limit or self._prover.is_hopeless:
                return
            change = candidate.change
            self._tell(f"[{funnel.tried + 1}/{len(candidates)}] {change.commit[:7]} {change.subject}")
            try:
                funnel.proposed[change.commit] = self._propose(candidate)
                self._tell(f"  proposed as {funnel.proposed[change.commit]}")
            except (Unfit, GitError) as obstacle:
                self._reject(change, obstacle)
                self._tell(f"  rejected: {obstacle}".replace("\n", "\n    | "))
            funnel.tried += 1

    def _find_candidates(self, changes: Sequence[MergedChange]) -> list[Candidate]:
        """Finds the changes that may become tasks, without running anything."""
        accepted, waiting = (
            self._tasks_by_commit(self._proposals.accepted),
            self._tasks_by_commit(self._proposals.waiting),
        )
        declined = self._proposals.declined()
        rejected, candidates = self.funnel.rejected, []
        for change in changes:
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

    def _propose(self, candidate: Candidate) -> str:
        """Proves a candidate, writes its task to the proposals, and returns the task's id."""
        repository, change, setup = self._repository, candidate.change, self._prover.setup
        before, after = repository.tree(change.before), repository.tree(change.commit)
        edits = MergedEdits.of(candidate, before, after)
        self._leaks.refuse_leak(candidate, edits)
        check, receipt = self._prover.prove_check(candidate, after)
        story = (self._forge and self._forge.story(change)) or story_of(repository, change)
        words = re.findall("[a-z0-9]+", self._writer.without_spoilers(story.title, edits).lower())[:5]
        task_id = "-".join([*(word[:20] for word in words or ["change"]), change.commit[:7]])
        task: dict[str, Any] = {
            "id": task_id,
            "prompt": self._writer.write(story, edits),
            **({} if setup is None else {"setup": setup}),
            **({} if self._smoke_passes(candidate, before) else {"smoke": "true"}),
            "check": check,
            "start_from": change.before,
            "check_files": list(candidate.check_files),
            "check_files_from": change.commit,
        }
        try:
            self._proposals.add(task, receipt)
        except (SuiteError, UnicodeEncodeError) as error:
            raise Unfit(f"a suite cannot hold its task: {error}") from None
        return task_id

    def _smoke_passes(self, candidate: Candidate, before: Tree) -> bool:
        """Whether the suite's `smoke` passes before the change.

        One that fails at a task's old commit stops every review. The proof did without it.
        """
        smoke = self._proposals.accepted.values().get("smoke")
        if not smoke or self._prover.passes_before(smoke, candidate, before):
            return True
        self._tell("  the suite's `smoke` fails before this change, so the task goes without it")
        return False
