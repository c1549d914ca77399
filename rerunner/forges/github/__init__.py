"""GitHub Actions, on github.com or an Enterprise Server."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from rerunner.forges.api import Api
from rerunner.forges.commits import fetch_variables
from rerunner.forges.forge import Forge, Log, PullRequest
from rerunner.forges.gate import gate_for
from rerunner.forges.github import events, runner, status
from rerunner.forges.github.comments import PullRequestThread
from rerunner.report.record import Report

_ACCESS_ADVICE = (
    "The job needs the permissions `pull-requests: write` and `statuses: write`, which a fork's run never "
    "has. The report is in the step summary."
)


def detect(environ: Mapping[str, str]) -> bool:
    return environ.get("GITHUB_ACTIONS") == "true" or bool(environ.get("GITHUB_EVENT_PATH"))


def connect(environ: Mapping[str, str], log: Log) -> Forge:
    return GitHub(environ, log)


class GitHub:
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
        runner.tell(self._environ, self._log, report, out, self._run_url)
        if pull_request is None:
            return
        if not self._token:
            self._log.warn("there is no GITHUB_TOKEN, so the report is only in the step summary.")
            return
        gate = gate_for(pull_request, report)
        # With no status, a required one holds the merge, and one from an approved run is kept.
        if gate != "needs-approval" or self._has_begun:
            self._set_status(pull_request, status.STATES[gate], status.description(gate, report), hurry)
        if comment and pull_request.number is not None:
            thread = PullRequestThread(self._api, self._log, pull_request, self._run_id, self._repository)
            with self._api.errand("post the comment", self._log, hurry):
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
            "context": status.CONTEXT,
            "description": status.fit(description, self._token),
        }
        if self._run_url:
            body["target_url"] = self._run_url
        with self._api.errand("set the commit status", self._log, hurry):
            self._api.send("POST", f"/repos/{self._repository}/statuses/{pull_request.head_sha}", body)
