"""A variant is one side of a comparison: the files, the agents' versions and the model that its runs get."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path

from rerunner import agents
from rerunner.common.records import record
from rerunner.context.model import Context
from rerunner.repo.tree import Tree
from rerunner.runs.records import SideName
from rerunner.suite.records import Suite


@record(eq=False)
class Variant:
    """One side of a comparison, for all tasks: base, head, another model, or a root-cause trial.

    `plan.Arm` is a variant applied to one task and one agent.
    """

    # The side that its runs count for.
    side: SideName
    tree: Tree
    # Only its model pins are read. Tasks and limits come from the review's suite.
    suite: Suite
    # Outranks the suite's pin and the agent's own settings.
    model: str | None = None
    # By agent: the installed version to run. An agent that is not named here is found on PATH.
    executables: Mapping[str, Path] = field(default_factory=dict)
    # Shown after the task's id in the progress display, such as "root cause".
    label: str | None = None
    # `tree` with the files of the submodules that its context leads into. None if there are none.
    opened: Tree | None = None
    _contexts: dict[tuple[str, str], Context] = field(default_factory=dict, init=False, repr=False)

    @property
    def visible(self) -> Tree:
        """The files as the agent finds them."""
        return self.opened or self.tree

    def context(self, agent: str, cwd: str = "") -> Context:
        """Predicts the context that `agent` finds in these files when it starts in `cwd`."""
        if (agent, cwd) not in self._contexts:
            self._contexts[agent, cwd] = agents.loader(agent).load(self.visible, cwd)
        return self._contexts[agent, cwd]

    def loaded_after(self, agent: str, cwd: str, touched: Sequence[str]) -> tuple[str, ...]:
        """Predicts the files that `agent` has loaded once it has touched the paths in `touched`."""
        return agents.loader(agent).load(self.visible, cwd, touched).loaded
