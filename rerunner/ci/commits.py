"""Which two commits a proposal's review compares. What happens to be checked out plays no part."""

from __future__ import annotations

from rerunner.forges.forge import Proposal
from rerunner.repo.fetching import Fetcher


def base_and_head(proposal: Proposal, fetcher: Fetcher) -> tuple[str, str]:
    if proposal.merge_sha and fetcher.has(proposal.merge_sha):
        # The event's own base can be hours behind the merge's first parent.
        parents = fetcher.parents(proposal.merge_sha)
        if parents[1:] == [proposal.head_sha]:
            return fetcher.merge_base(parents[0], proposal.merge_sha), proposal.merge_sha
    fetcher.require(proposal.head_sha, proposal.head_refspec)
    base = proposal.base_sha or f"origin/{proposal.base_name}"
    fetcher.require(base, f"refs/heads/{proposal.base_name}")
    return fetcher.merge_base(base, proposal.head_sha), proposal.head_sha
