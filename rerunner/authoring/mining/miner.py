"""Takes each change through the funnel, and writes a proposal as soon as it is proved."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rerunner.authoring.mining.candidates import Candidate, Unfit, candidate_from, small_and_recent_first
from rerunner.authoring.mining.edits import Edits
from rerunner.authoring.mining.forge_text import find_forge
from rerunner.authoring.mining.history import Change, story_of
from rerunner.authoring.mining.leaks import LaidOver
from rerunner.authoring.mining.prompt import PromptWriter
from rerunner.authoring.mining.proposals import Proposals
from rerunner.authoring.mining.proving import SetupFailed, prove_red_first
from rerunner.masking import mask
from rerunner.repo.repository import Repository
from rerunner.suite.read import SuiteError

# An old commit may well fail today's set-up. When this many do before any works, the command is wrong.
_MOST_SETUP_FAILURES = 3


@dataclass(frozen=True)
class Settings:
    limit: int
    setup: str | None
    timeout_s: float


@dataclass
class Funnel:
    """Filled as the work goes on, so that an interrupted search can still be reported."""

    changes: int = 0
    candidates: int = 0
    tried: int = 0
    setup_failures: int = 0
    # By commit: the task's id, or the reason.
    proposed: dict[str, str] = field(default_factory=dict)
    proposed_earlier: dict[str, str] = field(default_factory=dict)
    rejected: dict[str, str] = field(default_factory=dict)


class Miner:
    def __init__(
        self,
        repository: Repository,
        proposals: Proposals,
        settings: Settings,
        environ: Mapping[str, str],
        tell: Callable[[str], None],
    ) -> None:
        suite = proposals.accepted.suite()
        self.funnel = Funnel()
        self._repository = repository
        self._proposals = proposals
        self._settings = settings
        self._tell = tell
        self._laid_over = LaidOver(repository, suite)
        self._forge = find_forge(repository, environ, tell)
        self._writer = PromptWriter(suite, environ, tell)

    def mine(self, changes: Sequence[Change]) -> None:
        funnel = self.funnel
        funnel.changes = len(changes)
        candidates = small_and_recent_first(self._sift(changes))
        funnel.candidates = len(candidates)
        for candidate in candidates:
            hopeless = funnel.tried == funnel.setup_failures == _MOST_SETUP_FAILURES
            if hopeless or len(funnel.proposed) >= self._settings.limit:
                return
            change = candidate.change
            self._tell(f"[{funnel.tried + 1}/{len(candidates)}] {change.commit[:7]} {change.subject}")
            try:
                funnel.proposed[change.commit] = self._propose(candidate)
                self._tell(f"  proposed as {funnel.proposed[change.commit]}")
            except Unfit as unfit:
                funnel.setup_failures += isinstance(unfit, SetupFailed)
                funnel.rejected[change.commit] = mask(str(unfit))
                self._tell(f"  rejected: {unfit}")
            funnel.tried += 1

    def _sift(self, changes: Sequence[Change]) -> list[Candidate]:
        """What can be decided without running anything."""
        accepted, waiting = (
            {
                self._repository.find_commit(t.check_files_from): t.id
                for t in file.suite().tasks
                if t.check_files_from
            }
            for file in (self._proposals.accepted, self._proposals.waiting)
        )
        declined = self._proposals.declined()
        candidates = []
        for change in changes:
            if change.commit in accepted:
                self.funnel.rejected[change.commit] = (
                    f"it is in the suite already, as {accepted[change.commit]}"
                )
            elif change.commit in waiting:
                self.funnel.proposed_earlier[change.commit] = waiting[change.commit]
            elif change.commit in declined:
                self.funnel.rejected[change.commit] = "it was declined in a review"
            else:
                try:
                    candidates.append(candidate_from(self._repository, change))
                except Unfit as unfit:
                    self.funnel.rejected[change.commit] = str(unfit)
        return candidates

    def _propose(self, candidate: Candidate) -> str:
        repository, change, setup = self._repository, candidate.change, self._settings.setup
        after = repository.tree(change.commit)
        edits = Edits.of(candidate, repository.tree(change.before), after)
        self._laid_over.refuse_leak(candidate, edits)
        check, receipt = prove_red_first(candidate, after, setup, self._settings.timeout_s)
        story = (self._forge and self._forge.story(change)) or story_of(repository, change)
        words = re.findall("[a-z0-9]+", self._writer.told(story.title, edits).lower())[:5]
        task_id = "-".join([*(word[:20] for word in words or ["change"]), change.commit[:7]])
        task: dict[str, Any] = {
            "id": task_id,
            "prompt": self._writer.write(story, edits),
            **({} if setup is None else {"setup": setup}),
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
