"""A pull request's title, body and linked issues, from the forge."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from urllib.parse import quote

import msgspec

from rerunner.authoring.mining.history import MergedChange, Story
from rerunner.common.records import record
from rerunner.forges.api import Api
from rerunner.forges.forge import Log
from rerunner.repo.git import GitError, git_text
from rerunner.repo.repository import Repository

_MOST_ISSUES = 3
_ADVICE = "The token must be able to read pull requests and issues."
_REMOTE = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?([^/:]+)(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/?")
_CLOSES = re.compile(
    r"\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)):? +#(\d+)", re.IGNORECASE
)


class _Post(msgspec.Struct):
    """A pull request or an issue, as either forge's API gives it."""

    title: str
    # GitHub's word, and GitLab's.
    body: str | None = None
    description: str | None = None

    @property
    def text(self) -> str:
        return self.body or self.description or ""


@record
class _ForgeKind:
    """Where one forge's API is, and how its paths and its token are spelled."""

    host: str
    public_api: str
    api_variable: str
    project_variable: str
    token_variables: tuple[str, ...]
    # A header's name, and what stands before the token in it.
    header: tuple[str, str]
    project_path: Callable[[str], str]
    pulls: str
    commits: str


_KINDS = (
    _ForgeKind(
        host="github.com",
        public_api="https://api.github.com",
        api_variable="GITHUB_API_URL",
        project_variable="GITHUB_REPOSITORY",
        token_variables=("GITHUB_TOKEN", "GH_TOKEN"),
        header=("Authorization", "Bearer "),
        project_path=lambda project: f"/repos/{quote(project)}",
        pulls="pulls",
        commits="commits",
    ),
    _ForgeKind(
        host="gitlab.com",
        public_api="https://gitlab.com/api/v4",
        api_variable="CI_API_V4_URL",
        project_variable="CI_PROJECT_ID",
        token_variables=("RERUNNER_GITLAB_TOKEN", "GITLAB_TOKEN"),
        header=("PRIVATE-TOKEN", ""),
        project_path=lambda project: f"/projects/{quote(project, safe='')}",
        pulls="merge_requests",
        commits="repository/commits",
    ),
)


@record
class ForgeText:
    """Reads pull requests and their issues from one project on a forge."""

    kind: _ForgeKind
    api: Api
    project: str
    log: Log

    def story(self, change: MergedChange) -> Story | None:
        """Fetches what people wrote about a change.

        None if the forge does not answer, or knows no pull request for the commit.
        """
        posts: list[_Post] = []
        with self.api.best_effort(f"read the pull request of {change.commit[:7]}", self.log):
            if change.number:
                posts = [self.api.read(f"{self.project}/{self.kind.pulls}/{change.number}", _Post)]
            else:
                path = f"{self.project}/{self.kind.commits}/{change.commit}/{self.kind.pulls}"
                posts = self.api.read(path, list[_Post])
        if not posts:
            return None
        issues = []
        closed = dict.fromkeys(_CLOSES.findall(f"{posts[0].text}\n{change.message}"))
        for number in list(closed)[:_MOST_ISSUES]:
            with self.api.best_effort(f"read issue {number}", self.log):
                issue = self.api.read(f"{self.project}/issues/{number}", _Post)
                issues.append(f"{issue.title}\n\n{issue.text}")
        return Story(posts[0].title, posts[0].text, tuple(issues))


def find_forge(
    repository: Repository, environ: Mapping[str, str], warn: Callable[[str], None]
) -> ForgeText | None:
    """Returns a reader for the project's forge, or None without a token.

    The remote never supplies an address, so a token goes only to its own forge.
    """
    host, path = _origin(repository)
    for kind in _KINDS:
        token = next(filter(None, (environ.get(name, "").strip() for name in kind.token_variables)), "")
        url = environ.get(kind.api_variable) or (kind.public_api if host == kind.host else "")
        project = path or environ.get(kind.project_variable)
        if token and url and project:
            header, scheme = kind.header
            api = Api(url, token, {header: scheme + token}, _ADVICE)
            return ForgeText(kind, api, kind.project_path(project), Log(warn, warn))
    return None


def _origin(repository: Repository) -> tuple[str, str]:
    """Returns `origin`'s host and project path. Empty without a remote, or with one on this disk."""
    try:
        url = git_text(repository.root, "config", "remote.origin.url")
    except GitError:
        return "", ""
    found = _REMOTE.fullmatch(url) if ":" in url and not url.startswith("file:") else None
    return (found[1].lower(), found[2]) if found else ("", "")
