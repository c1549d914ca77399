"""Keeps one comment of ours on a pull request, holding the newest report."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import count

from rerunner.common.records import record
from rerunner.forges.api import Api, ApiError
from rerunner.forges.forge import Log, PullRequest
from rerunner.report.record import Report

MARKER = "<!-- rerunner -->"
_STAMP = re.compile(r"<!-- head (?P<head>\w+), run (?P<run>\d{1,20}), trust (?P<trust>\w+) -->")


@record
class Comment:
    """A comment on a pull request, in one form for every forge."""

    id: int
    author: str
    body: str


@record
class Thread(ABC):
    """A pull request's comments. Each forge supplies the API calls, and `show` decides what to post."""

    api: Api
    log: Log
    pull_request: PullRequest
    # The workflow run or pipeline. Its id grows with time.
    run_id: str

    @abstractmethod
    def comments(self) -> Sequence[Comment]:
        """Lists every comment, oldest first."""

    @abstractmethod
    def own_names(self) -> set[str]:
        """Returns the author names under which our token posts."""

    @abstractmethod
    def current_head(self) -> str:
        """Asks the forge for the pull request's newest commit."""

    @abstractmethod
    def create(self, body: str) -> None:
        """Posts a new comment, in one attempt only."""

    @abstractmethod
    def edit(self, comment: Comment, body: str) -> None:
        """Replaces a comment's text."""

    def show(self, report: Report, link: str | None) -> None:
        """Posts the report, or updates our earlier comment with it."""
        from rerunner.report.render.markdown import render

        stamp = (
            f"<!-- head {self.pull_request.head_sha}, run {self._run}, trust {self.pull_request.trust} -->"
        )
        body = f"{MARKER}\n{stamp}\n\n{render(report, link)}"
        for attempt in count(1):
            # A request that failed may still have made the comment, so every attempt looks first.
            ours = self._find_ours()
            if (not ours and report.outcome == "skipped") or self._is_superseded(ours):
                return
            if ours:
                self.edit(ours, body)
                return
            try:
                self.create(body)
                return
            except ApiError as error:
                self.api.pause_or_raise(error, attempt)

    @property
    def _run(self) -> int:
        return int(self.run_id) if self.run_id.isdecimal() else 0

    def _find_ours(self) -> Comment | None:
        marked = [comment for comment in self.comments() if comment.body.startswith(MARKER)]
        names = self.own_names() if marked else set()
        return next((comment for comment in marked if comment.author in names), None)

    def _is_superseded(self, ours: Comment | None) -> bool:
        """Whether a newer commit, or a fuller report on this one, means that we must not post."""
        stamp = _STAMP.search(ours.body) if ours else None
        same_head = stamp is not None and stamp["head"] == self.pull_request.head_sha
        if stamp and same_head and self.pull_request.trust == "fork" and stamp["trust"] != "fork":
            self.log.warn("the comment holds a fuller report on this commit, so it stays as it is.")
            return True
        try:
            outdated = self.current_head() != self.pull_request.head_sha
        except ApiError:
            outdated = stamp is not None and not same_head and 0 < self._run < int(stamp["run"])
        if outdated:
            self.log.warn("a newer commit was pushed, so this report is not posted as the comment.")
        return outdated
