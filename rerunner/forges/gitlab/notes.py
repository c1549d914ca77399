"""A merge request's notes."""

from __future__ import annotations

from msgspec import Struct

from rerunner.common.records import record
from rerunner.forges.thread import Comment, Thread


class _User(Struct, frozen=True):
    id: int


class _Note(Struct, frozen=True):
    id: int
    body: str | None = None
    author: _User | None = None
    system: bool = False


class _MergeRequest(Struct, frozen=True):
    sha: str


@record
class MergeRequestThread(Thread):
    """Lists, posts and edits a merge request's notes through GitLab's API."""

    project: str

    def comments(self) -> list[Comment]:
        notes = sorted(self.api.read_all(f"{self._path}/notes", _Note), key=lambda note: note.id)
        return [Comment(n.id, str(n.author.id), n.body or "") for n in notes if n.author and not n.system]

    def own_names(self) -> set[str]:
        return {str(self.api.read("/user", _User).id)}

    def current_head(self) -> str:
        return self.api.read(self._path, _MergeRequest).sha

    def create(self, body: str) -> None:
        self.api.send_once("POST", f"{self._path}/notes", {"body": body})

    def edit(self, comment: Comment, body: str) -> None:
        self.api.send("PUT", f"{self._path}/notes/{comment.id}", {"body": body})

    @property
    def _path(self) -> str:
        return f"/projects/{self.project}/merge_requests/{self.pull_request.number}"
