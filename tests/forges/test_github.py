import base64
from dataclasses import replace
from pathlib import Path

import pytest
import responses

from rerunner.repo.git import GitError, git
from tests.report.samples import BLOCKED, report, saying
from tests.support.forge import GitHub, outputs


def test_the_status_follows_the_checks(hub, start):
    job = start(hub)
    job.forge.begin(job.pull_request)
    job.forge.abandon(job.pull_request, "Stopped.")
    job.publish(report(outcome="skipped")).publish(
        replace(saying("\U0001f600\n::error::x ##[group]" * 20), plan=())
    )
    assert [status["state"] for status in hub.statuses] == ["pending", "error", "success", "failure"]
    assert hub.statuses[-1]["description"].startswith("Blocked at")
    [line] = job.commands
    assert "\n" not in line and "##[" not in line


def test_a_fork_that_waits_gets_no_status(hub, start):
    hub.fork = True
    start(hub, "pull_request_target").publish(report(untested=True))
    assert (hub.statuses, len(hub.comments)) == ([], 1)


def test_a_read_only_token_still_reports(hub, start):
    hub.read_only = True
    job = start(hub).publish(BLOCKED)
    assert len(job.warnings) == 2
    assert "Blocked" in Path(job.environ["GITHUB_STEP_SUMMARY"]).read_text()
    assert list(outputs(job.environ).values())[:4] == ["blocked", "complete", "1", "3.6000"]
    assert job.commands[0].startswith("::error file=CLAUDE.md,line=8,")


@pytest.mark.parametrize(
    ("status", "headers", "attempts"),
    [
        (404, {}, 1),
        (422, {}, 1),
        (502, {}, 3),
        (403, {"Retry-After": "0"}, 3),
        (429, {"Retry-After": "3600"}, 1),
        (307, {"Location": "http://127.0.0.1:1/elsewhere"}, 1),
    ],
)
def test_faults_are_warnings(hub, start, status, headers, attempts):
    job = start(hub)
    with responses.RequestsMock() as mock:
        url = f"{hub.url}/repos/acme/app/statuses/{hub.head_sha}"
        mock.post(url, status=status, headers=headers, json={"message": hub.token})
        job.forge.begin(job.pull_request)
        assert len(mock.calls) == attempts
    [warning] = job.warnings
    assert hub.token not in warning


def test_a_post_whose_answer_was_lost_is_not_repeated(hub, start):
    answer = hub.answer

    def lossy(request):
        status, *rest = answer(request)
        return 502 if status == 201 and request.path.endswith("/comments") else status, *rest

    hub.answer = lossy
    assert start(hub).publish(BLOCKED).warnings == []
    assert len(hub.comments) == 1


def test_a_next_page_on_another_host_gets_no_token(hub, start):
    job = start(hub)
    with GitHub() as other, responses.RequestsMock() as mock:
        link = {"Link": f'<{other.url}/repos/acme/app/issues/7/comments?page=2>; rel="next"'}
        mock.get(f"{hub.url}/repos/acme/app/issues/7/comments", json=[], headers=link)
        for forge in (hub, other):
            mock.add_passthru(forge.url)
        job.publish(BLOCKED)
    assert other.requests == []


def test_git_sends_the_token_to_the_forge_and_keeps_none_on_disk(hub, start, repo):
    credentials = start(hub).forge.git_credentials()
    with pytest.raises(GitError):
        git(repo.path, "fetch", f"{hub.origin}/acme/app", env={**credentials, "HOME": str(repo.path)})
    sent = base64.b64decode(hub.requests.pop().headers["Authorization"].split()[1])
    assert sent.decode() == f"x-access-token:{hub.token}"
    assert "extraheader" not in (repo.path / ".git" / "config").read_text().lower()
