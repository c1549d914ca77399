"""`run --shard` and `merge`, against the same review made in one go."""

import json
import shutil

import pytest

from tests.support.repos import Repo
from tests.support.suites import propose, suite

AGENT = """echo '{"cost_usd": 0.25, "loaded": ["CLAUDE.md"]}' > "$RERUNNER_RESULT"; touch done"""
TASKS = [{"id": "a"}, {"id": "b", "must_not_load": ["CLAUDE.md"]}, {"id": "c"}]


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("merge") / "repo")
    propose(repo, suite(AGENT, tasks=TASKS), head={"CLAUDE.md": "@gone.md\n"})
    for name, flags in {"whole": (), "1": ("--shard=1/2",), "2": ("--shard=2/2",)}.items():
        done = repo.rerunner("run", "--no-cache", "--out", repo.path.parent / name, *flags)
        assert done.code == 1, done.err
    return repo


@pytest.fixture
def merge(reviewed, tmp_path):
    def run(*names, shard=None, out="out", **fields):
        """`shard` and `fields` are changed in the second shard's report."""
        for name in {"1", "2", *names}:
            shutil.copytree(reviewed.path.parent / name, tmp_path / name)
        report = json.loads((tmp_path / "2/report.json").read_text())
        report["shard"] |= shard or {}
        (tmp_path / "2/report.json").write_text(json.dumps(report | fields))
        return reviewed.rerunner("merge", "--json", "--out", tmp_path / out, *(tmp_path / n for n in names))

    return run


def timeless(report):
    for task in report["tasks"]:
        for run in task["runs"]:
            run["duration_s"] = None
    return report


@pytest.mark.heavy
def test_shards_merge_into_the_report_of_one_run(reviewed, merge, tmp_path):
    whole = reviewed.path.parent / "whole"
    merged = merge("2", "1")
    assert (merged.code, merged.json["cost_usd"]) == (1, 1.5)
    assert timeless(merged.json) == timeless(json.loads((whole / "report.json").read_text()))
    ours, theirs = ({p.relative_to(top) for p in top.rglob("*")} for top in (tmp_path / "out", whole))
    assert ours == theirs


@pytest.mark.parametrize(
    ("names", "changes", "message"),
    [
        (["1"], {}, "missing shard 2/2"),
        (["1", "2", "1"], {}, "1/2 is repeated"),
        (["1", "2", "whole"], {}, "not a shard's report"),
        (["1", "2"], {"shard": {"plan": "other"}}, "suite, agents or options"),
        (["1", "2"], {"shard": {"of": 3}}, "number of shards"),
        (["1", "2"], {"head": {"ref": "x", "sha": "0" * 40}}, "their commits"),
        (["1", "2"], {"out": "1"}, "would overwrite a shard"),
    ],
)
def test_shards_that_are_not_one_review_are_refused(merge, tmp_path, names, changes, message):
    result = merge(*names, **changes)
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert not (tmp_path / "out").exists()


def test_a_shard_that_could_not_start_is_exit_2_and_the_others_runs_are_kept(merge, tmp_path):
    stopped = {"tasks": [], "untested": True, "runs_state": "not-run", "reason": "No key."}
    assert merge("1", "2", shard={"refused": True}, **stopped).code == 2
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["runs_state"], report["reason"], len(report["tasks"])) == ("partial", "No key.", 2)


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2"])
def test_a_shard_outside_the_whole_is_refused(reviewed, shard):
    result = reviewed.rerunner("run", "--shard", shard)
    assert result.code == 2 and "--shard must be I/N" in result.err
