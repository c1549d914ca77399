"""A run lays today's context over a task's old code, which can bring the answer along."""

from __future__ import annotations

from rerunner import agents
from rerunner.authoring.mining.candidates import Candidate, Unfit
from rerunner.authoring.mining.edits import Edits, text_of
from rerunner.repo.repository import Repository
from rerunner.repo.sides import head_alone
from rerunner.runs.inputs import base_against_head
from rerunner.runs.snapshots import context_test
from rerunner.suite.records import Suite


class LeakDetector:
    def __init__(self, repository: Repository, suite: Suite) -> None:
        sides = head_alone(repository, None)
        tree = sides.head.tree
        present = [name for name in agents.AGENTS if agents.loader(name).present(tree)]
        self.context_test = context_test(base_against_head(sides, suite, (*suite.running(()), *present)))
        self._texts = {path: text_of(tree, path) for path in tree.entries if self.context_test(path)}

    def refuse_leak(self, candidate: Candidate, edits: Edits) -> None:
        for path in (*candidate.solution, *candidate.tests):
            if self.context_test(path):
                raise Unfit(f"it changes context, which would leak the solution or go untested: {path}")
        for path, text in self._texts.items():
            if edits.mostly_quoted_in(text):
                raise Unfit(f"it would leak the solution: {path}, in the agent's context, quotes it")
