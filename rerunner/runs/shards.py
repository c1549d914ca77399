"""A review's share of the work, when several machines divide it."""

from __future__ import annotations

from collections.abc import Sequence

from rerunner.repo.sides import Sides
from rerunner.runs.cache_keys import digest, files_digest
from rerunner.runs.options import RunOptions
from rerunner.runs.records import Shard
from rerunner.suite.records import Suite


def places(total: int, options: RunOptions) -> range:
    """Every Nth pair of task and agent. Both sides of a pair stay on one machine."""
    index, shards = options.shard or (1, 1)
    return range(index - 1, total, shards)


def shard(
    sides: Sides, suite: Suite | None, agents: Sequence[str], options: RunOptions, total: int
) -> Shard | None:
    if not options.shard:
        return None
    files = [files_digest(sides.repository.root, side.tree.entries) for side in (sides.base, sides.head)]
    plan = digest(
        files,
        suite,
        tuple(agents),
        sorted(options.task_ids),
        options.runs,
        options.root_cause,
        options.script,
    )
    return Shard(*options.shard, plan, tuple(places(total, options)))
