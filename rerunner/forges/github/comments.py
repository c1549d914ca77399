"""A pull request's comments."""

from __future__ import annotations

from rerunner.common.records import record
from rerunner.forges.api import ApiError
from rerunner.forges.github.payloads import IssueComment, PullRequestPayload, User, ViewerAnswer
from rerunner.forges.thread import Comment, Thread

_ACTIONS_BOT = "github-actions[bot]"


@record
class PullRequestThread(Thread):
    """Lists, posts and edits a pull request's comments through GitHub's API."""

    repository: str

    def comments(self) -> list[Comment]:
        listed = self.api.read_all(self._comments_path, IssueComment)
        return [Comment(each.id, each.user.login, each.body or "") for each in listed if each.user]

    def own_names(self) -> set[str]:
        # GITHUB_GRAPHQL_URL is not used: it still names github.com when only GITHUB_API_URL is replaced.
        graphql = f"{self.api.url.removesuffix('/v3')}/graphql"
        try:
            login = self.api.read(graphql, ViewerAnswer, {"query": "{ viewer { login } }"}).data.viewer.login
        except ApiError:
            return {self._user()}
        # GraphQL names an app with or without the suffix that REST gives it.
        return {_ACTIONS_BOT} if login == "github-actions" else {login, f"{login}[bot]"}

    def current_head(self) -> str:
        return self.api.read(
            f"/repos/{self.repository}/pulls/{self.pull_request.number}", PullRequestPayload
        ).head.sha

    def create(self, body: str) -> None:
        self.api.send_once("POST", self._comments_path, {"body": body})

    def edit(self, comment: Comment, body: str) -> None:
        self.api.send("PATCH", f"/repos/{self.repository}/issues/comments/{comment.id}", {"body": body})

    @property
    def _comments_path(self) -> str:
        return f"/repos/{self.repository}/issues/{self.pull_request.number}/comments"

    def _user(self) -> str:
        try:
            return self.api.read("/user", User).login
        except ApiError as error:
            # A wrong guess would post a second comment. The job's own token is refused outright.
            if error.transient:
                raise
            return _ACTIONS_BOT
