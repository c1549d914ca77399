"""Divides a review's tasks among shards, so that several machines can share the work."""

from __future__ import annotations

from rerunner.runs.cache_keys import digest, files_digest
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.options import RunOptions
from rerunner.runs.records import Shard


def places(total: int, options: RunOptions) -> range:
    """Selects this shard's pairs of task and agent: every Nth. Both sides of a pair stay on one machine."""
    index, shards = options.shard or (1, 1)
    return range(index - 1, total, shards)


def shard(inputs: ReviewInputs, options: RunOptions, total: int) -> Shard | None:
    """Describes this shard, with a digest by which `merge` knows that shards belong together."""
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
