"""The parts that we read of GitHub's events and answers."""

from __future__ import annotations

from msgspec import Struct


class User(Struct, frozen=True):
    login: str


class RepositoryPayload(Struct, frozen=True):
    full_name: str = ""


class Branch(Struct, frozen=True):
    sha: str
    ref: str = ""
    # None for a fork that was deleted.
    repo: RepositoryPayload | None = None


class PullRequestPayload(Struct, frozen=True):
    head: Branch
    base: Branch | None = None
    number: int | None = None
    state: str = "open"
    draft: bool | None = None
    merge_commit_sha: str | None = None
    user: User | None = None


class MergeGroup(Struct, frozen=True):
    head_sha: str
    base_sha: str
    head_ref: str = ""
    base_ref: str = ""


class Issue(Struct, frozen=True):
    number: int
    pull_request: dict[str, object] | None = None


class WorkflowRun(Struct, frozen=True):
    # Empty when the run was a fork's.
    pull_requests: tuple[Issue | None, ...] = ()


class Event(Struct, frozen=True):
    number: int | None = None
    pull_request: PullRequestPayload | None = None
    merge_group: MergeGroup | None = None
    issue: Issue | None = None
    workflow_run: WorkflowRun | None = None


class IssueComment(Struct, frozen=True):
    id: int
    body: str | None = None
    # None for an account that was deleted.
    user: User | None = None


class Viewer(Struct, frozen=True):
    viewer: User


class ViewerAnswer(Struct, frozen=True):
    data: Viewer
