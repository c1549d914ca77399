"""GitHub Actions, on github.com or an Enterprise Server."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from rerunner.common.masking import mask
from rerunner.common.text import printable
from rerunner.forges.api import Api
from rerunner.forges.commits import fetch_variables
from rerunner.forges.forge import Forge, Log, PullRequest
from rerunner.forges.gate import Gate, gate_for
from rerunner.forges.github import events, runner
from rerunner.forges.github.comments import PullRequestThread
from rerunner.report.headline import headline
from rerunner.report.record import Report

_STATUS_CONTEXT = "rerunner"
_LONGEST_DESCRIPTION = 140
_STATES: dict[Gate, str] = {
    "open": "success",
    "blocked": "failure",
    "interrupted": "error",
    # Green would outlive the draft, from "ready for review" until the next job has a status to post.
    "draft": "pending",
    "needs-approval": "error",
    "runs-missing": "error",
}


def _status_description(gate: Gate, report: Report) -> str:
    """Words the status for a gate."""
    if gate in ("open", "blocked"):
        return headline(report).replace("`", "")
    if gate == "interrupted":
        return "Not settled: the review was interrupted."
    lead = "The agent was not tested." if gate == "draft" else "Not tested, and runs are required."
    return f"{lead} {report.reason or ''}".rstrip().replace("`", "")


def _fit_description(text: str, token: str) -> str:
    """Masks and cuts a description. GitHub refuses a longer one, or one with a character of four bytes."""
    line = re.sub("[\U00010000-\U0010ffff]", "?", printable(mask(text, [token])))
    return line if len(line) <= _LONGEST_DESCRIPTION else line[: _LONGEST_DESCRIPTION - 1] + "…"


_ACCESS_ADVICE = (
    "The job needs the permissions `pull-requests: write` and `statuses: write`, which a fork's run never "
    "has. The report is in the step summary."
)


def detect(environ: Mapping[str, str]) -> bool:
    """Whether this is a GitHub Actions job."""
    return environ.get("GITHUB_ACTIONS") == "true" or bool(environ.get("GITHUB_EVENT_PATH"))


def connect(environ: Mapping[str, str], log: Log) -> Forge:
    """Returns the forge for this job."""
    return GitHub(environ, log)


class GitHub:
    """The Forge for GitHub. It publishes a commit status, a comment, annotations and a step summary."""

    job_is_status = False
    draft_advice = "Mark it ready for review to start the runs."

    def __init__(self, environ: Mapping[str, str], log: Log) -> None:
        self._environ = environ
        self._log = log
        self._token = environ.get("GITHUB_TOKEN", "").strip()
        self._server = environ.get("GITHUB_SERVER_URL") or "https://github.com"
        self._repository = environ.get("GITHUB_REPOSITORY", "")
        self._run_id = environ.get("GITHUB_RUN_ID", "")
        headers = {"Accept": "application/vnd.github+json"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        url = environ.get("GITHUB_API_URL") or "https://api.github.com"
        self._api = Api(url, self._token, headers, _ACCESS_ADVICE)
        self._has_begun = False
        self.is_branch_job = environ.get("GITHUB_EVENT_NAME") in ("schedule", "push", "workflow_dispatch")
        self.branch = environ.get("GITHUB_REF_NAME", "")

    def pull_request(self, number: str | None, sha: str | None) -> PullRequest | None:
        return events.read_pull_request(self._environ, self._api, number, sha)

    def git_credentials(self) -> Mapping[str, str]:
        return fetch_variables(self._environ, self._server, "x-access-token", self._token)

    def begin(self, pull_request: PullRequest) -> None:
        if pull_request.trust != "fork":
            self._has_begun = True
            self._set_status(pull_request, "pending", "The agent is being tested.", hurry=False)

    def publish(
        self, pull_request: PullRequest | None, report: Report, out: Path, comment: bool, hurry: bool
    ) -> None:
        runner.write_results(self._environ, self._log, report, out, self._run_url)
        if pull_request is None:
            return
        if not self._token:
            self._log.warn("there is no GITHUB_TOKEN, so the report is only in the step summary.")
            return
        gate = gate_for(pull_request, report)
        # With no status, a required one holds the merge, and one from an approved run is kept.
        if gate != "needs-approval" or self._has_begun:
            self._set_status(pull_request, _STATES[gate], _status_description(gate, report), hurry)
        if comment and pull_request.number is not None:
            thread = PullRequestThread(self._api, self._log, pull_request, self._run_id, self._repository)
            with self._api.best_effort("post the comment", self._log, hurry):
                thread.show(report, self._run_url)

    def abandon(self, pull_request: PullRequest, why: str) -> None:
        # A job that anyone can start must not replace the status of an approved run.
        if pull_request.trust != "fork":
            self._set_status(pull_request, "error", f"Not reviewed: {why}", hurry=True)

    @property
    def _run_url(self) -> str | None:
        return f"{self._server}/{self._repository}/actions/runs/{self._run_id}" if self._run_id else None

    def _set_status(self, pull_request: PullRequest, state: str, description: str, hurry: bool) -> None:
        if not self._token:
            return
        body = {
            "state": state,
            "context": _STATUS_CONTEXT,
            "description": _fit_description(description, self._token),
        }
        if self._run_url:
            body["target_url"] = self._run_url
        with self._api.best_effort("set the commit status", self._log, hurry):
            self._api.send("POST", f"/repos/{self._repository}/statuses/{pull_request.head_sha}", body)
