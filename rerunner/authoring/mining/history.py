"""The changes that landed on a branch, and what git alone knows about them."""

from __future__ import annotations

import re
from datetime import datetime

from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.common.text import decode_utf8
from rerunner.repo.git import git
from rerunner.repo.repository import Repository

MOST_COMMITS = 500
_SQUASH_MARK = r"\s*\([#!](\d+)\)$"
_NUMBER = re.compile(
    rf"\A(?:Merge pull request #(\d+)|Merged PR (\d+):|.*\(pull request #(\d+)\)|.*{_SQUASH_MARK})"
    r"|^See merge request \S*!(\d+)",
    re.MULTILINE,
)
# What `git pull` leaves: the branch merged into itself.
_CATCH_UP = re.compile(r"Merge (?:branch '[^']+' of |remote-tracking branch '\w+/(?:main|master)')")
_MERGE_SUBJECT = re.compile(r"Merge (?:pull request|branch|remote-tracking branch|commit) |Merged in ")


@record
class Story:
    """What people wrote about a change."""

    title: str
    body: str
    issues: tuple[str, ...] = ()


@record
class MergedChange:
    """A commit on the branch's first-parent line: a merge, a squash or a plain commit."""

    commit: str
    parents: tuple[str, ...]
    message: str

    @property
    def before(self) -> str:
        return self.parents[0]

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def number(self) -> str | None:
        """The pull request's number, if the message gives it."""
        found = _NUMBER.search(self.message)
        return next(filter(None, found.groups())) if found else None

    @property
    def is_pull_request(self) -> bool:
        return bool(self.number) or (len(self.parents) > 1 and not _CATCH_UP.match(self.subject))


def merged_changes(repository: Repository, tip: str, since: str | None) -> list[MergedChange]:
    """Lists the branch's pull requests, newest first, or every commit if none looks like one."""
    commits = _log(
        repository, "--first-parent", f"--max-count={MOST_COMMITS}", tip, *_since_arguments(repository, since)
    )
    changes = [change for change in commits if change.parents]
    return [change for change in changes if change.is_pull_request] or changes


def story_of(repository: Repository, change: MergedChange) -> Story:
    """Reads a change's title and body from its commit messages."""
    text = change.message
    if _MERGE_SUBJECT.match(text):
        text = re.sub(r"(?m)^(?:See merge request|# Conflicts:|#\t).*", "", text.partition("\n")[2]).strip()
    if len(change.parents) > 1 and "\n" not in text:
        # A merge often says no more than a title, while the commits that it brought in do.
        own = _log(repository, "--no-merges", "--max-count=10", f"{change.before}..{change.commit}")
        text = "\n\n".join([text, *(each.message.removeprefix(text) for each in reversed(own))]).strip()
    title, _, body = (text or change.subject).partition("\n")
    return Story(re.sub(rf"^Merged PR \d+: |{_SQUASH_MARK}", "", title.strip()), body.strip())


def _log(repository: Repository, *args: str) -> list[MergedChange]:
    output = git(
        repository.root,
        "log",
        "-z",
        "--no-show-signature",
        "--encoding=UTF-8",
        "--format=%H %P%n%B",
        *args,
        "--",
    )
    changes = []
    for entry in decode_utf8(output).split("\0")[:-1]:
        header, _, message = entry.partition("\n")
        commit, *parents = header.split()
        changes.append(MergedChange(commit, tuple(parents), message.strip()))
    return changes


def _since_arguments(repository: Repository, since: str | None) -> list[str]:
    """Turns `--since` into arguments for `git log`, or refuses it.

    git takes any word for a date, so a typo would silently select nothing.
    """
    if since is None:
        return []
    if commit := repository.find_commit(since):
        return [f"^{commit}"]
    if re.fullmatch(r"yesterday|\d+[ .](?:hour|day|week|month|year)s?(?:[ .]ago)?", since):
        return [f"--since={since}"]
    try:
        seconds = datetime.fromisoformat(since.replace("Z", "+00:00")).timestamp()
    except (ValueError, OverflowError):
        raise RerunnerError(
            f"--since {since!r} is neither a commit nor a date. Try v1.2, 2025-06-30 or '3 months ago'."
        ) from None
    return [f"--since=@{max(int(seconds), 0)} +0000"]
