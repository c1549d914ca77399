"""GitLab CI. The job's own result is the status, so a token is needed for the note alone."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from rerunner.common.files import replace_file
from rerunner.forges.api import Api, ApiError
from rerunner.forges.commits import fetch_variables, require_reviewed
from rerunner.forges.forge import Forge, Log, PullRequest
from rerunner.forges.gitlab.notes import MergeRequestThread
from rerunner.forges.gitlab.pipeline import read_pull_request
from rerunner.report.record import Report
from rerunner.report.render.formats import render

_ARTIFACTS = {"gl-code-quality-report.json": "codequality", "junit.xml": "junit"}
_ACCESS_ADVICE = "RERUNNER_GITLAB_TOKEN needs the `api` scope and at least the Reporter role."


def detect(environ: Mapping[str, str]) -> bool:
    """Whether this is a GitLab CI job."""
    return bool(environ.get("GITLAB_CI") or environ.get("CI_MERGE_REQUEST_IID"))


def connect(environ: Mapping[str, str], log: Log) -> Forge:
    """Returns the forge for this job."""
    return GitLab(environ, log)


class GitLab:
    """The Forge for GitLab. It publishes a note, and Code Quality and JUnit artifacts."""

    job_is_status = True
    draft_advice = "Mark it ready, then run a new pipeline: GitLab starts none by itself."

    def __init__(self, environ: Mapping[str, str], log: Log) -> None:
        self._environ = environ
        self._log = log
        self._token = environ.get("RERUNNER_GITLAB_TOKEN", "").strip()
        url = environ.get("CI_API_V4_URL", "")
        self._api = Api(url, self._token, {"PRIVATE-TOKEN": self._token}, _ACCESS_ADVICE)
        self.is_branch_job = environ.get("CI_PIPELINE_SOURCE") in ("schedule", "push", "web", "api")
        self.branch = environ.get("CI_COMMIT_REF_NAME", "")

    def pull_request(self, number: str | None, sha: str | None) -> PullRequest | None:
        pull_request = read_pull_request(self._environ, number, sha)
        if pull_request and pull_request.trust == "approved" and self._token:
            try:
                head = self._thread(pull_request).current_head()
            except ApiError as error:
                # The pipeline's own commit is the reviewed one, so nothing unread can run.
                self._log.warn(f"could not check the merge request for newer commits: {error}")
            else:
                require_reviewed(pull_request.head_sha, head)
        return pull_request

    def git_credentials(self) -> Mapping[str, str]:
        server, token = self._environ.get("CI_SERVER_URL", ""), self._environ.get("CI_JOB_TOKEN", "")
        return fetch_variables(self._environ, server, "gitlab-ci-token", token)

    def begin(self, pull_request: PullRequest) -> None:
        """Does nothing: GitLab shows by itself that the job is running."""

    def publish(
        self, pull_request: PullRequest | None, report: Report, out: Path, comment: bool, hurry: bool
    ) -> None:
        self._write_artifacts(report, out)
        if not comment or pull_request is None or pull_request.number is None:
            return
        if self._token:
            job = self._environ.get("CI_JOB_URL")
            with self._api.best_effort("post the note", self._log, hurry):
                self._thread(pull_request).show(report, f"{job}/artifacts/browse" if job else None)
        elif report.outcome != "skipped":
            self._log.warn("there is no RERUNNER_GITLAB_TOKEN, so the report is only in the job's artifacts.")

    def abandon(self, pull_request: PullRequest, why: str) -> None:
        """Does nothing: GitLab shows by itself that the job failed."""

    def _thread(self, pull_request: PullRequest) -> MergeRequestThread:
        # In a fork's pipeline, CI_PROJECT_ID is the fork.
        project = self._environ.get("CI_MERGE_REQUEST_PROJECT_ID") or self._environ.get("CI_PROJECT_ID", "")
        pipeline = self._environ.get("CI_PIPELINE_ID", "")
        return MergeRequestThread(self._api, self._log, pull_request, pipeline, project)

    def _write_artifacts(self, report: Report, out: Path) -> None:
        for name, format_name in _ARTIFACTS.items():
            try:
                out.mkdir(parents=True, exist_ok=True)
                replace_file(out / name, render(report, format_name).encode())
            except OSError as error:
                self._log.warn(f"could not write {out / name}: {error.strerror}.")
