import pytest

from tests.support.in_process import rerunner_in
from tests.support.repos import Link, clean_env, rerunner

SUITE = '[[task]]\nid = "a"\nprompt = "p"\ncheck = "true"\n'


def test_the_working_tree_is_validated(repo):
    repo.commit({"rerunner.toml": SUITE})
    assert rerunner_in(repo, "validate").out == "rerunner.toml is valid: 1 task.\n"
    repo.write({"rerunner.toml": SUITE + "rusn = 2\n"})
    result = rerunner_in(repo, "validate", "--json")
    fault = {"path": "rerunner.toml", "line": 5, "message": "unknown field `rusn`. Did you mean `runs`?"}
    assert (result.code, result.json["valid"], result.json["errors"]) == (2, False, [fault])


def test_a_named_file_may_be_ignored_or_relative_to_the_repository(repo, tmp_path):
    repo.commit({".gitignore": "ci/", "ci/s.toml": SUITE})
    assert repo.rerunner("validate", "s.toml", "--json", cwd="ci").json["path"] == "ci/s.toml"
    assert repo.rerunner("validate", "--repo", repo.path, "--suite", "ci/s.toml", cwd=tmp_path).code == 0
    assert "no such file" in rerunner_in(repo, "validate").err


def test_a_file_needs_no_repository(tmp_path):
    (tmp_path / "s.toml").write_text(SUITE)
    result = rerunner("validate", "s.toml", "--json", cwd=tmp_path, env=clean_env(tmp_path))
    assert (result.code, result.json["tasks"]) == (0, ["a"])


@pytest.mark.parametrize("args", [(), ("out/s.toml",), ("ignored.toml",)])
def test_no_symlink_is_followed_out(repo, tmp_path, args):
    (tmp_path / "s.toml").write_text(SUITE)
    link = Link("../s.toml")
    repo.commit({"rerunner.toml": link, "out": Link(".."), "ignored.toml": link, ".gitignore": "ignored.*"})
    result = repo.rerunner("validate", *args)
    assert result.code == 2 and "leaves the repository" in result.err


def test_a_newer_suite_is_refused_and_never_validated(repo):
    repo.pull_request({"rerunner.toml": f"schema_version = 1\n{SUITE}"}, {"CLAUDE.md": "Hi\n"})
    assert rerunner_in(repo, "validate").code == 0
    repo.write({"rerunner.toml": f"new_field = 1\nschema_version = 2\n{SUITE}"})
    for command in ("validate", "check"):
        result = rerunner_in(repo, command)
        assert result.code == 2
        assert result.err.startswith("rerunner.toml:2: ") and "Upgrade Rerunner" in result.err
