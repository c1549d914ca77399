import pytest

from rerunner.common.errors import RerunnerError


@pytest.mark.parametrize(
    ("event", "own", "forked"),
    [
        ("pull_request", "own", "fork"),
        ("pull_request_target", "own", "fork"),
        ("issue_comment", "fork", "fork"),
        ("workflow_run", "fork", "fork"),
        ("merge_group", "queue", "queue"),
        ("workflow_dispatch", "own", "approved"),
    ],
)
def test_trust_on_github(hub, start, event, own, forked):
    for hub.fork, trust in ((False, own), (True, forked)):
        pull_request = start(hub, event, number="7", sha=hub.head_sha).pull_request
        assert (pull_request.trust, pull_request.head_sha, pull_request.base_sha) == (
            trust,
            hub.head_sha,
            hub.base_sha,
        )


def test_a_deleted_fork_is_a_fork_and_a_push_is_no_proposal(hub, start):
    event = hub.event()
    event["pull_request"]["head"]["repo"] = None
    assert start(hub, "pull_request", event).pull_request.trust == "fork"
    assert start(hub, "push").pull_request is None


@pytest.mark.parametrize(("sha", "cause"), [(None, "needs both"), ("f" * 40, "moved on")])
def test_a_dispatch_is_refused(hub, start, sha, cause):
    with pytest.raises(RerunnerError, match=cause):
        start(hub, "workflow_dispatch", number="7", sha=sha)


def test_trust_on_gitlab(lab, start):
    assert start(lab, "merged_result").pull_request.merge_sha == lab.merge_sha
    assert [start(lab, name).pull_request.trust for name in ("detached", "merge_train")] == ["own", "queue"]
    lab.fork = True
    assert start(lab, sha=lab.head_sha).pull_request.trust == "fork"
    assert start(lab, "detached", True, sha=lab.head_sha).pull_request.trust == "approved"
    with pytest.raises(RerunnerError, match="moved on"):
        start(lab, "detached", True, sha="f" * 40)
