"""From a merge request pipeline's variables to the change under review, and how far it is trusted."""

from __future__ import annotations

from collections.abc import Mapping

from rerunner.common.errors import RerunnerError
from rerunner.forges.commits import commit_id, require_reviewed
from rerunner.forges.forge import PullRequest, Trust


def read_pull_request(environ: Mapping[str, str], number: str | None, sha: str | None) -> PullRequest | None:
    """Reads the job's merge request from its variables. None in any other kind of pipeline."""

    def request(name: str) -> str:
        return environ.get(f"CI_MERGE_REQUEST_{name}", "")

    def commit(variable: str) -> str:
        return commit_id(environ.get(variable), variable)

    if not (iid := request("IID")):
        return None
    if not iid.isdecimal():
        raise RerunnerError(f"CI_MERGE_REQUEST_IID must be a number, not {iid[:60]!r}.")
    if number and number.removeprefix("#") != iid:
        raise RerunnerError(f"this pipeline is for merge request {iid}, not {number}. Leave `pr` out.")
    # The two branch tips are given only when the pipeline runs on a merge of them.
    is_merged = request("EVENT_TYPE") != "detached" and bool(request("SOURCE_BRANCH_SHA"))
    head = commit("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA" if is_merged else "CI_COMMIT_SHA")
    base = "TARGET_BRANCH_SHA" if request("TARGET_BRANCH_SHA") and is_merged else "DIFF_BASE_SHA"
    trust = _trust(environ, head, sha)
    return PullRequest(
        number=None if trust == "queue" else int(iid),
        trust=trust,
        head_sha=head,
        head_name=request("SOURCE_BRANCH_NAME") or head,
        base_name=request("TARGET_BRANCH_NAME") or "base",
        merge_sha=commit("CI_COMMIT_SHA") if is_merged else None,
        base_sha=commit(f"CI_MERGE_REQUEST_{base}"),
        head_refspec=f"refs/merge-requests/{iid}/head",
        is_draft=request("DRAFT") == "true",
    )


def _trust(environ: Mapping[str, str], head: str, reviewed: str | None) -> Trust:
    if environ.get("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train":
        return "queue"
    if environ.get("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") == environ.get("CI_MERGE_REQUEST_PROJECT_ID"):
        return "own"
    if environ.get("CI_JOB_MANUAL") != "true" or not reviewed:
        return "fork"
    require_reviewed(reviewed, head)
    return "approved"
