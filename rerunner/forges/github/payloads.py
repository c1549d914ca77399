"""The parts that we read of GitHub's events and answers."""

from __future__ import annotations

from msgspec import Struct


class User(Struct, frozen=True):
    login: str


class RepositoryPayload(Struct, frozen=True):
    full_name: str = ""


class Branch(Struct, frozen=True):
    """The base or the head of a pull request."""

    sha: str
    ref: str = ""
    # None for a fork that was deleted.
    repo: RepositoryPayload | None = None


class PullRequestPayload(Struct, frozen=True):
    """A pull request, in an event or from the API."""

    head: Branch
    base: Branch | None = None
    number: int | None = None
    state: str = "open"
    draft: bool | None = None
    merge_commit_sha: str | None = None
    user: User | None = None


class MergeGroup(Struct, frozen=True):
    """The commits that a merge queue is testing."""

    head_sha: str
    base_sha: str
    head_ref: str = ""
    base_ref: str = ""


class Issue(Struct, frozen=True):
    """An issue, which is a pull request if `pull_request` is set."""

    number: int
    pull_request: dict[str, object] | None = None


class WorkflowRun(Struct, frozen=True):
    """The workflow run whose end started this job."""

    # Empty when the run was a fork's.
    pull_requests: tuple[Issue | None, ...] = ()


class Event(Struct, frozen=True):
    """The file that GITHUB_EVENT_PATH names."""

    number: int | None = None
    pull_request: PullRequestPayload | None = None
    merge_group: MergeGroup | None = None
    issue: Issue | None = None
    workflow_run: WorkflowRun | None = None


class IssueComment(Struct, frozen=True):
    """A comment in a pull request's conversation."""

    id: int
    body: str | None = None
    # None for an account that was deleted.
    user: User | None = None


class Viewer(Struct, frozen=True):
    viewer: User


class ViewerAnswer(Struct, frozen=True):
    """GraphQL's answer to whose token this is."""

    data: Viewer
