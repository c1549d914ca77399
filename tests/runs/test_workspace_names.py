"""The tags and branch names that a workspace has."""

import pytest

from rerunner.ci.clean_copy import copy_commits
from rerunner.repo.fetching import Fetcher
from rerunner.repo.git import git_text
from rerunner.repo.names import Names, learn_from_origin, names_at
from rerunner.repo.repository import Repository
from rerunner.repo.workspace import Snapshot, build_workspace
from tests.support.suites import kept, propose, run, runs, suite

LOOK = """git describe; git for-each-ref --format='%(refname)'; git rev-list --all --count
git diff origin/HEAD..."""


def history(repo, *tags):
    commits = []
    for tag in tags:
        repo.git("commit", "-q", "--allow-empty", "-m", "work")
        commits.append(git_text(repo.path, "rev-parse", "HEAD"))
        if tag:
            repo.git("tag", *tag.split())
    return commits


@pytest.mark.parametrize(("task", "tag"), [({}, "v2.0"), ({"start_from": "v2.0~1"}, "v1.0")])
def test_both_sides_get_the_nearest_earlier_tag_and_the_default_branch(repo, task, tag):
    history(repo, "v0.9", "v1.0 -m notes", None, "v2.0")
    propose(repo, suite(LOOK, task=task))
    repo.git("tag", "v3.0")
    repo.git("branch", "-m", "main", "trunk")
    base, head = (kept(repo, each, "transcript.jsonl").split() for each in runs(run(repo)))
    remote = ["refs/remotes/origin/HEAD", "refs/remotes/origin/trunk"]
    assert base == head == [tag, "refs/heads/trunk", *remote, f"refs/tags/{tag}", "1"]


def test_a_version_is_found_behind_a_tag_that_is_none(repo, tmp_path):
    history(repo, "v1.0 -m notes", "nightly")
    with Repository(repo.path) as source:
        build_workspace(Snapshot(repo.path, {}, names=names_at(source, "HEAD")), tmp_path / "w")
    assert git_text(tmp_path / "w", "describe") == "nightly"
    assert git_text(tmp_path / "w", "describe", "--match=*[0-9]*") == "v1.0"


@pytest.mark.parametrize(
    ("name", "branch"),
    [("a/$(touch${IFS}x)'\"\udcff;", None), ("--force", "main"), ("HEAD", "main"), ("x" * 300, "main")],
)
def test_hostile_names_stay_text(repo, tmp_path, name, branch):
    build_workspace(Snapshot(repo.path, {}, names=Names(name, (name,))), workspace := tmp_path / "w")
    assert git_text(workspace, "symbolic-ref", "HEAD") == f"refs/heads/{branch or name}"
    assert git_text(workspace, "for-each-ref", "--format=%(refname:strip=2)", "refs/tags") == (
        name if len(name) < 255 else ""
    )
    assert [path.name for path in workspace.iterdir()] == [".git"]


def test_a_shallow_checkout_and_its_clean_copy_get_the_servers_names(repo, tmp_path):
    _, old, _, _, base, head = history(repo, "v1.0", None, "v2.0 -m notes", None, None, "v3.0")
    repo.git("branch", "-m", "release/next")
    repo.git("init", "-q", str(checkout := tmp_path / "checkout"))
    git_text(checkout, "remote", "add", "origin", f"file://{repo.path}")
    git_text(checkout, "fetch", "-q", "--no-tags", "--depth=2", "origin", head)
    git_text(checkout, "fetch", "-q", "--no-tags", "--depth=1", "origin", old)
    with Repository(checkout) as shallow, Repository(tmp_path / "copy") as copy:
        learn_from_origin(shallow, Fetcher(shallow, {}), [base, old], "target")
        copy_commits(shallow, [old], base, head, copy.root)
        for each in (shallow, copy):
            assert names_at(each, base) == Names("release/next", ("v2.0",))
            assert names_at(each, old) == Names("release/next", ("v1.0",))
    assert git_text(checkout, "for-each-ref") == ""


def test_both_sides_of_a_proof_get_bases_tag(repo):
    history(repo, "v1.0", "v2.0")
    check = 'test "$(git describe)" = v1.0 && git diff origin/main...'
    result = repo.rerunner("repro", "run", "--base=v1.0", "--head=v2.0", "--cmd", check, "--json")
    assert result.json["verdict"] == "NOT-REPRODUCED"
