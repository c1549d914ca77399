"""What the runs are about: the two sides, the suite, and what layer 1 made of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rerunner import agents
from rerunner.context.change import Change
from rerunner.context.model import Context
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree
from rerunner.runs.records import SideName
from rerunner.suite.read import suite_in
from rerunner.suite.records import Suite


@dataclass(frozen=True)
class ReviewInputs:
    sides: Sides
    suite: Suite
    agents: tuple[str, ...]
    changes: tuple[Change, ...]
    # The changed paths that can matter to an agent.
    relevant: frozenset[str]
    _contexts: dict[tuple[str, SideName, str], Context] = field(default_factory=dict, repr=False)

    @cached_property
    def base_suite(self) -> Suite | None:
        """None when base has no valid suite."""
        return suite_in(self.sides.base.tree, self.suite.path)

    def tree(self, side: SideName) -> Tree:
        return (self.sides.base if side == "base" else self.sides.head).tree

    def context(self, agent: str, side: SideName, cwd: str = "") -> Context:
        if (agent, side, cwd) not in self._contexts:
            self._contexts[agent, side, cwd] = agents.loader(agent).load(self.tree(side), cwd)
        return self._contexts[agent, side, cwd]

    def loaded_after(self, agent: str, side: SideName, cwd: str, touched: Sequence[str]) -> tuple[str, ...]:
        return agents.loader(agent).load(self.tree(side), cwd, touched).loaded
