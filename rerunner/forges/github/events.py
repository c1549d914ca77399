"""From the event that started the job to the change under review, and how far it is trusted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from rerunner.common.errors import RerunnerError
from rerunner.forges.api import Api, ApiError
from rerunner.forges.commits import commit_id, require_reviewed
from rerunner.forges.forge import PullRequest
from rerunner.forges.github.payloads import Event, MergeGroup, PullRequestPayload

# Anyone who can comment or review can cause the other events, so those never start agent runs.
_PUSHED_TO = ("pull_request", "pull_request_target")
_DEPENDABOT = "dependabot[bot]"


def read_pull_request(
    environ: Mapping[str, str], api: Api, number: str | None, sha: str | None
) -> PullRequest | None:
    """Reads the job's pull request from its event, and asks the API if the event only has its number."""
    name, repository = environ.get("GITHUB_EVENT_NAME", ""), environ.get("GITHUB_REPOSITORY", "")
    if name == "workflow_dispatch":
        return _from_dispatch(api, repository, number, sha)
    event = _read_event(environ.get("GITHUB_EVENT_PATH", ""))
    if event.merge_group:
        return _from_merge_group(event.merge_group)
    if pull := event.pull_request:
        pull_request = _from_payload(pull, pull.number or event.number, repository)
        pull_request = replace(
            pull_request, by_dependabot=_by_dependabot(name, pull, environ.get("GITHUB_ACTOR"))
        )
    elif mentioned := _mentioned_number(event):
        pull_request = _from_payload(_look_up(api, repository, mentioned), mentioned, repository)
    elif name in (*_PUSHED_TO, "merge_group"):
        raise RerunnerError(f"the file in GITHUB_EVENT_PATH does not describe a `{name}` event.")
    else:
        return None
    if name == "pull_request" and environ.get("GITHUB_SHA", "") not in ("", pull_request.head_sha):
        # The payload's own merge commit may be that of an earlier push.
        pull_request = replace(pull_request, merge_sha=commit_id(environ["GITHUB_SHA"], "GITHUB_SHA"))
    return pull_request if name in _PUSHED_TO else replace(pull_request, trust="fork")


def _by_dependabot(event: str, pull: PullRequestPayload, actor: str | None) -> bool:
    """Whether the job counts as Dependabot's.

    GitHub withholds the secrets by who pushed, and under `pull_request_target` by who opened it.
    """
    author = pull.user.login if pull.user else None
    return _DEPENDABOT in (actor or author, author if event == "pull_request_target" else None)


def _read_event(path: str) -> Event:
    try:
        return msgspec.json.decode(Path(path).read_text(encoding="utf-8-sig"), type=Event)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise RerunnerError(
            f"cannot read the event in {path!r}: {cause}. GITHUB_EVENT_PATH must name the event's file."
        ) from None


def _mentioned_number(event: Event) -> int | None:
    """Returns the number of the pull request that a comment or a workflow run belongs to."""
    if event.issue and event.issue.pull_request is not None:
        return event.issue.number
    pulls = event.workflow_run.pull_requests if event.workflow_run else ()
    return next((pull.number for pull in pulls if pull), None)


def _from_dispatch(api: Api, repository: str, number: str | None, sha: str | None) -> PullRequest:
    """Reads the pull request of a run that a maintainer started by hand, which approves a fork."""
    if not number or not sha:
        raise RerunnerError(
            "a run started by hand needs both `pr`, the pull request's number, "
            "and `sha`, the full id of the commit that you reviewed."
        )
    wanted = int(number.removeprefix("#"))
    pull = _look_up(api, repository, wanted)
    pull_request = _from_payload(pull, wanted, repository)
    require_reviewed(sha, pull_request.head_sha)
    if pull.state == "closed":
        raise RerunnerError(f"pull request {wanted} is closed. Reopen it, or check the input `pr`.")
    return replace(pull_request, trust="approved") if pull_request.trust == "fork" else pull_request


def _look_up(api: Api, repository: str, number: int) -> PullRequestPayload:
    try:
        return api.read(f"/repos/{repository}/pulls/{number}", PullRequestPayload)
    except ApiError as error:
        raise RerunnerError(f"cannot read pull request {number} of {repository}: {error}") from None


def _from_payload(pull: PullRequestPayload, number: int | None, repository: str) -> PullRequest:
    if number is None or pull.base is None:
        raise RerunnerError("GitHub described a pull request that has no number or no base.")
    source = pull.head.repo.full_name if pull.head.repo else ""
    target = pull.base.repo.full_name if pull.base.repo else repository
    return PullRequest(
        number=number,
        trust="own" if source and source.lower() == target.lower() else "fork",
        head_sha=commit_id(pull.head.sha, "the pull request's head"),
        head_name=pull.head.ref or pull.head.sha,
        base_name=pull.base.ref or pull.base.sha,
        merge_sha=commit_id(pull.merge_commit_sha, "the merge commit") if pull.merge_commit_sha else None,
        base_sha=commit_id(pull.base.sha, "the pull request's base"),
        head_refspec=f"refs/pull/{number}/head",
        is_draft=bool(pull.draft),
    )


def _from_merge_group(group: MergeGroup) -> PullRequest:
    return PullRequest(
        number=None,
        trust="queue",
        head_sha=commit_id(group.head_sha, "the merge group's head"),
        head_name=group.head_ref.removeprefix("refs/heads/") or group.head_sha,
        base_name=group.base_ref.removeprefix("refs/heads/") or group.base_sha,
        base_sha=commit_id(group.base_sha, "the merge group's base"),
        head_refspec=group.head_ref if group.head_ref.startswith("refs/") else None,
    )
