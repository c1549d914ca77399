"""What a review compares, and the builders that make it. No other module in `runs` reads the git sides.

A new kind of comparison is one more builder, whose result goes to `pipeline.review_runs`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rerunner.common.records import record
from rerunner.context.change import Change
from rerunner.context.model import Context
from rerunner.repo.repository import Repository
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree
from rerunner.runs.records import SideName
from rerunner.runs.variants import Variant
from rerunner.suite.read import suite_in
from rerunner.suite.records import Suite


@record(kw_only=True)
class ReviewInputs:
    """The two variants that a review compares, how their files differ, and the suite to run on both."""

    repository: Repository
    base: Variant
    head: Variant
    suite: Suite
    agents: tuple[str, ...]
    # The commit that base's files come from. None before the first commit.
    base_commit: str | None
    # Added, deleted and edited paths; a rename counts under both names.
    changed: frozenset[str]
    # Base's path to head's.
    renames: Mapping[str, str]
    # The context diff.
    changes: tuple[Change, ...]
    # The changed paths that can matter to an agent.
    relevant: frozenset[str]
    # The changed paths of published skills and plugins. They matter only to a task that installs them.
    published_changed: frozenset[str] = frozenset()
    # Two setups on one commit, and no change that someone proposes.
    compares_setups: bool = False

    @property
    def task_files(self) -> Tree:
        """Where tasks' check files and projects come from. They may lie in a skill that a setup lacks."""
        return (self.base if self.compares_setups else self.head).tree

    @property
    def variants(self) -> tuple[Variant, Variant]:
        return self.base, self.head

    @property
    def affects_every_task(self) -> bool:
        """Whether the variants differ in model or agent version, which matters wherever a task works."""
        return (self.base.model, self.base.executables) != (self.head.model, self.head.executables)

    @property
    def calls_for_runs(self) -> bool:
        """Whether the variants differ in anything that can change what an agent does."""
        reaches_published = self.published_changed and self.suite.tests_published
        return bool(self.relevant or reaches_published) or self.affects_every_task

    def variant(self, side: SideName) -> Variant:
        return self.base if side == "base" else self.head

    def tree(self, side: SideName) -> Tree:
        return self.variant(side).visible

    def context(self, agent: str, side: SideName, cwd: str = "") -> Context:
        return self.variant(side).context(agent, cwd)


def base_against_head(
    sides: Sides,
    suite: Suite,
    agents: Sequence[str],
    changes: tuple[Change, ...] = (),
    relevant: frozenset[str] = frozenset(),
    published_changed: frozenset[str] = frozenset(),
    opened: Sides | None = None,
) -> ReviewInputs:
    """Builds the comparison of two git revisions. A base with no valid suite takes head's model pins.

    `opened` is `sides` with the files of submodules in place.
    """
    old, new = (opened.base.tree, opened.head.tree) if opened else (None, None)
    return ReviewInputs(
        repository=sides.repository,
        base=Variant("base", sides.base.tree, suite_in(sides.base.tree, suite.path) or suite, opened=old),
        head=Variant("head", sides.head.tree, suite, opened=new),
        suite=suite,
        agents=tuple(agents),
        base_commit=sides.base.sha,
        changed=sides.changed,
        renames=sides.renames,
        changes=changes,
        relevant=relevant,
        published_changed=published_changed,
    )


def setup_against_setup(
    same: ReviewInputs, models: Sequence[str] | None, executables: Sequence[Mapping[str, Path]]
) -> ReviewInputs:
    """Builds the comparison of two setups from that of their files, which differ at most by some pieces."""
    base, head = (
        replace(variant, suite=same.suite, model=model, executables=programs)
        for variant, model, programs in zip(
            same.variants, models or (None, None), executables or ({}, {}), strict=True
        )
    )
    return replace(same, base=base, head=head, compares_setups=True)
