"""Strict stand-ins for GitHub and GitLab on loopback, and the variables of a job on each.

    with GitHub(head_sha=head, base_sha=base, merge_sha=merge) as forge:
        environ = forge.job(tmp_path, "pull_request")

Any attribute of `FakeForge` can be given by keyword or set later. `comments` holds the API's own objects.
"""

import json
import re
import secrets
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: object


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        forge, url = self.server.forge, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(sent) if sent else None
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        forge.requests.append(request)
        if any(request.path.endswith(route) for route in forge.missing_routes):
            status, reply, *headers = NOT_FOUND
        else:
            status, reply, *headers = forge.answer(request)
        content = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (("Content-Type", "application/json"), ("Content-Length", len(content)), *headers):
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


NOT_FOUND = (404, {"message": "Not Found"})


@dataclass(kw_only=True)
class FakeForge:
    number: int = 7
    head_sha: str = "a" * 40
    base_sha: str = "b" * 40
    merge_sha: str | None = None
    head_name: str = "feature"
    base_name: str = "main"
    fork: bool = False
    draft: bool = False
    read_only: bool = False
    # Endings of paths that this server does not have.
    missing_routes: tuple = ()
    token: str = field(default_factory=lambda: secrets.token_hex(20))
    comments: list = field(default_factory=list)
    statuses: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    # Jobs made so far, which numbers the next one.
    jobs: int = 0

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.forge = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self.origin + self.prefix
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _page(self, request, items, default_size):
        size = min(int(request.query.get("per_page", default_size)), 100)
        page = int(request.query.get("page", 1))
        link = ("Link", f'<{self.origin}{request.path}?per_page={size}&page={page + 1}>; rel="next"')
        return 200, items[(page - 1) * size : page * size], *([link] if page * size < len(items) else [])

    def _write(self, request, longest, comment_id=None):
        body = request.body.get("body")
        if not body or len(body) > longest:
            return 422, {"message": f"Body is blank or too long (maximum is {longest} characters)"}
        if comment_id is None:
            return 201, self.add_comment(body)
        for comment in self.comments:
            if comment["id"] == int(comment_id):
                comment["body"] = body
                return 200, comment
        return NOT_FOUND


@dataclass(kw_only=True)
class GitHub(FakeForge):
    repository: str = "acme/app"
    login: str = "github-actions[bot]"
    # "/api/v3" for an Enterprise Server.
    prefix: str = ""

    def add_comment(self, body, author=None):
        self.comments.append(
            {"id": len(self.comments) + 1, "body": body, "user": {"login": author or self.login}}
        )
        return self.comments[-1]

    def pull_request(self):
        source = "stranger/app" if self.fork else self.repository
        return {
            "number": self.number,
            "state": "open",
            "draft": self.draft,
            "merge_commit_sha": self.merge_sha,
            "head": {"sha": self.head_sha, "ref": self.head_name, "repo": {"full_name": source}},
            "base": {"sha": self.base_sha, "ref": self.base_name, "repo": {"full_name": self.repository}},
        }

    def event(self, name="pull_request"):
        if name.startswith("pull_request"):
            return {"action": "synchronize", "number": self.number, "pull_request": self.pull_request()}
        group = {
            "head_sha": self.head_sha,
            "head_ref": f"refs/heads/gh-readonly-queue/{self.base_name}/pr-{self.number}",
            "base_sha": self.base_sha,
            "base_ref": f"refs/heads/{self.base_name}",
        }
        return {
            "merge_group": {"merge_group": group},
            "workflow_dispatch": {"inputs": {"pr": str(self.number), "sha": self.head_sha}},
            "issue_comment": {"issue": {"number": self.number, "pull_request": {}}},
            "workflow_run": {"workflow_run": {"pull_requests": [{"number": self.number}]}},
            "push": {"before": self.base_sha, "after": self.head_sha},
        }[name]

    def job(self, scratch, name="pull_request", event=None):
        """The variables of a new job, whose event, output and summary files are under `scratch`."""
        self.jobs += 1
        temp = Path(scratch, f"job-{self.jobs}")
        temp.mkdir(parents=True)
        (temp / "event.json").write_text(json.dumps(self.event(name) if event is None else event))
        (temp / "output").touch()
        (temp / "summary.md").touch()
        commits = {"pull_request": self.merge_sha or self.head_sha, "merge_group": self.head_sha}
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.url,
            "GITHUB_SERVER_URL": self.origin,
            "GITHUB_TOKEN": self.token,
            "GITHUB_REPOSITORY": self.repository,
            "GITHUB_RUN_ID": str(self.jobs),
            "GITHUB_SHA": commits.get(name, self.base_sha),
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(temp / "event.json"),
            "GITHUB_OUTPUT": str(temp / "output"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary.md"),
            "RUNNER_TEMP": str(temp),
        }

    def answer(self, request):
        refused = (403, {"message": "Resource not accessible by integration"})
        if not request.headers.get("User-Agent"):
            return 403, {"message": "Please make sure your request has a User-Agent header"}
        if request.headers.get("Authorization") not in (f"Bearer {self.token}", f"token {self.token}"):
            return 401, {"message": "Bad credentials"}
        if (request.method, request.path) == ("POST", self.prefix.removesuffix("/v3") + "/graphql"):
            return 200, {"data": {"viewer": {"login": self.login}}}
        if (request.method, request.path) == ("GET", f"{self.prefix}/user"):
            return refused if self.login.endswith("[bot]") else (200, {"login": self.login})
        if self.read_only and request.method != "GET":
            return refused
        match (
            request.method,
            *request.path.removeprefix(f"{self.prefix}/repos/{self.repository}/").split("/"),
        ):
            case "GET", "pulls", number if number == str(self.number):
                return 200, self.pull_request()
            case "GET", "issues", number, "comments" if number == str(self.number):
                return self._page(request, self.comments, 30)
            case "POST", "issues", number, "comments" if number == str(self.number):
                return self._write(request, 65_536)
            case "PATCH", "issues", "comments", comment_id:
                return self._write(request, 65_536, comment_id)
            case "POST", "statuses", sha:
                return self._set_status(sha, request.body)
        return NOT_FOUND

    def _set_status(self, sha, status):
        description = status.get("description") or ""
        if (
            not re.fullmatch("[0-9a-f]{40}", sha)
            or status.get("state") not in ("error", "failure", "pending", "success")
            or len(description) > 140
            or any(ord(character) > 0xFFFF for character in description)
        ):
            return 422, {"message": "Validation Failed"}
        self.statuses.append({**status, "sha": sha})
        return 201, status


@dataclass(kw_only=True)
class GitLab(FakeForge):
    project: int = 42
    user_id: int = 900
    prefix: str = "/api/v4"
    # Lines of a note that some version of GitLab would have run.
    quick_actions: list = field(default_factory=list)

    def add_comment(self, body, author=None, system=False):
        note = {"body": body, "author": {"id": author or self.user_id}, "system": system}
        self.comments.append({"id": len(self.comments) + 1, **note})
        return self.comments[-1]

    def job(self, scratch=None, name="detached", manual=False):
        """The variables of a new job in a `detached`, `merged_result` or `merge_train` pipeline."""
        self.jobs += 1
        merged, source = name != "detached", self.project + self.fork
        request = {
            "IID": self.number,
            "EVENT_TYPE": name,
            "PROJECT_ID": self.project,
            "SOURCE_PROJECT_ID": source,
            "SOURCE_BRANCH_NAME": self.head_name,
            "TARGET_BRANCH_NAME": self.base_name,
            "SOURCE_BRANCH_SHA": self.head_sha if merged else "",
            "TARGET_BRANCH_SHA": self.base_sha if merged else "",
            "DIFF_BASE_SHA": self.base_sha,
            "DRAFT": str(self.draft).lower(),
        }
        return {
            "GITLAB_CI": "true",
            "CI_API_V4_URL": self.url,
            "CI_SERVER_URL": self.origin,
            "CI_PIPELINE_SOURCE": "merge_request_event",
            "CI_PIPELINE_ID": str(self.jobs),
            "CI_PROJECT_ID": str(source),
            "CI_JOB_URL": f"{self.origin}/acme/app/-/jobs/{self.jobs}",
            "CI_COMMIT_SHA": self.merge_sha if merged else self.head_sha,
            "RERUNNER_GITLAB_TOKEN": self.token,
            **({"CI_JOB_MANUAL": "true"} if manual else {}),
            **{f"CI_MERGE_REQUEST_{key}": str(value) for key, value in request.items()},
        }

    def answer(self, request):
        if request.headers.get("PRIVATE-TOKEN") != self.token:
            return 401, {"message": "401 Unauthorized"}
        if (request.method, request.path) == ("GET", f"{self.prefix}/user"):
            return 200, {"id": self.user_id, "username": "review-bot"}
        if request.method != "GET":
            if self.read_only:
                return 403, {"error": "insufficient_scope"}
            self.quick_actions += re.findall(r"(?m)^/\w+", request.body.get("body", "").replace("\r", ""))
        ours = f"{self.prefix}/projects/{self.project}/merge_requests/{self.number}"
        match request.method, *request.path.removeprefix(ours).split("/")[1:]:
            case ("GET",):
                return 200, {"iid": self.number, "sha": self.head_sha}
            case "GET", "notes":
                status, notes, *link = self._page(request, self.comments[::-1], 20)
                return (
                    status,
                    notes,
                    *link,
                    ("X-Next-Page", int(request.query.get("page", 1)) + 1 if link else ""),
                )
            case "POST", "notes":
                return self._write(request, 1_000_000)
            case "PUT", "notes", note_id:
                return self._write(request, 1_000_000, note_id)
        return NOT_FOUND


def outputs(environ):
    """What a GitHub job wrote to its output file."""
    return dict(line.split("=", 1) for line in Path(environ["GITHUB_OUTPUT"]).read_text().splitlines())
