"""What `ci` asks of a forge."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, Protocol

from rerunner.common.records import record
from rerunner.report.record import Report

# own: a branch of this repository. fork and queue: checks only. approved: a fork that a maintainer read.
Trust = Literal["own", "fork", "approved", "queue"]


@record(kw_only=True)
class PullRequest:
    """The change under review, as the forge's event tells it. Commits are full ids."""

    # None in a merge queue.
    number: int | None
    trust: Trust
    # The tip of the change, which the status goes on.
    head_sha: str
    head_name: str
    base_name: str
    # The forge's test merge, to be used only if its second parent is `head_sha`.
    merge_sha: str | None = None
    # Without such a merge, base is the merge base of this commit and head.
    base_sha: str | None = None
    # A ref that holds `head_sha`, for a server that does not hand out commits by id.
    head_refspec: str | None = None
    is_draft: bool = False
    # Its job sees none of the repository's usual secrets.
    by_dependabot: bool = False


@record
class Log:
    """The job's log. `command` prints a line as it is, so it is only for lines that are already escaped."""

    warn: Callable[[str], None]
    command: Callable[[str], None]


class Forge(Protocol):
    """A code host's side of a CI job: it names the pull request and publishes the report."""

    # There is no commit status, so only the job's exit code can hold a merge.
    job_is_status: bool
    # A sentence that says how to start a draft's runs.
    draft_advice: str
    # A schedule, a push or a maintainer started the job on `branch`, and no pull request did.
    is_branch_job: bool
    branch: str

    def pull_request(self, number: str | None, sha: str | None) -> PullRequest | None:
        """Returns the pull request that the job is about, or None if its event has none.

        `number` and `sha` are a maintainer's approval, and are refused if the change has moved on.
        """

    def git_credentials(self) -> Mapping[str, str]:
        """Variables that let one `git fetch` read the repository, leaving nothing on disk."""

    def begin(self, pull_request: PullRequest) -> None:
        """Announces that agent runs are starting. Never raises."""

    def publish(
        self, pull_request: PullRequest | None, report: Report, out: Path, comment: bool, hurry: bool
    ) -> None:
        """Publishes the report.

        Never raises: what fails is a warning. `hurry` means that we have about four seconds to live.
        """

    def abandon(self, pull_request: PullRequest, why: str) -> None:
        """Announces that there will be no report. Never raises."""
