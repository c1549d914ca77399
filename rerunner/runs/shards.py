"""Divides a review's tasks among shards, so that several machines can share the work."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from rerunner.common.errors import RerunnerError
from rerunner.runs.records import Shard

if TYPE_CHECKING:
    from rerunner.runs.inputs import ReviewInputs
    from rerunner.runs.options import RunOptions


def read_shard(text: str, source: str) -> tuple[int, int]:
    """Parses `I/N`. `source` names the flag or input in the error."""
    found = re.fullmatch("([0-9]{1,3})/([0-9]{1,3})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise RerunnerError(
            f"{source} must be I/N, such as 2/4, with I from 1 to N and N up to 999, not {text[:60]!r}."
        )
    return int(found[1]), int(found[2])


def places(total: int, options: RunOptions) -> range:
    """Selects this shard's pairs of task and agent: every Nth. Both sides of a pair stay on one machine."""
    index, shards = options.shard or (1, 1)
    return range(index - 1, total, shards)


def shard(inputs: ReviewInputs, options: RunOptions, total: int) -> Shard | None:
    """Describes this shard, with a digest by which `merge` knows that shards belong together."""
    if not options.shard:
        return None
    # Imported late: a checks-only job reads its `shard` input, and lacks the packages that runs need.
    from rerunner.runs.cache_keys import digest, files_digest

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
