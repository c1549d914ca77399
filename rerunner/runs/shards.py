"""A review's share of the work, when several machines divide it."""

from __future__ import annotations

from rerunner.runs.cache_keys import digest, files_digest
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.options import RunOptions
from rerunner.runs.records import Shard


def places(total: int, options: RunOptions) -> range:
    """Every Nth pair of task and agent. Both sides of a pair stay on one machine."""
    index, shards = options.shard or (1, 1)
    return range(index - 1, total, shards)


def shard(inputs: ReviewInputs, options: RunOptions, total: int) -> Shard | None:
    if not options.shard:
        return None
    root = inputs.repository.root
    plan = digest(
        [(files_digest(root, variant.tree.entries), variant.model) for variant in inputs.variants],
        inputs.suite,
        inputs.agents,
        sorted(options.task_ids),
        options.runs,
        options.root_cause,
        options.script,
    )
    return Shard(*options.shard, plan, tuple(places(total, options)))
