"""Which two commits a proposal's review compares. What happens to be checked out plays no part."""

from __future__ import annotations

from rerunner.forges.forge import Proposal
from rerunner.repo.fetching import Fetcher


def base_and_head(proposal: Proposal, fetcher: Fetcher) -> tuple[str, str]:
    """Base is a commit of the target branch. The review itself goes back to the merge base.

    The branch's rules, such as a fork's limits, must not come from a commit that the author picked.
    """
    if proposal.merge_sha and fetcher.has(proposal.merge_sha):
        # The event's own base can be hours behind the merge's first parent.
        parents = fetcher.parents(proposal.merge_sha)
        if parents[1:] == [proposal.head_sha]:
            return fetcher.merge_base(parents[0], proposal.merge_sha), proposal.merge_sha
    fetcher.require(proposal.head_sha, proposal.head_refspec)
    base = proposal.base_sha or f"origin/{proposal.base_name}"
    fetcher.require(base, f"refs/heads/{proposal.base_name}")
    if proposal.trust == "approved":
        # GitLab names only the merge base here.
        base = fetcher.tip(proposal.base_name) or base
    # Deepens a shallow checkout until it holds the merge base.
    fetcher.merge_base(base, proposal.head_sha)
    return base, proposal.head_sha
