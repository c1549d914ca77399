import pytest

from tests.support.repos import Link, clean_env, rerunner

SUITE = '[[task]]\nid = "a"\nprompt = "p"\ncheck = "true"\n'


def test_the_working_tree_is_judged(repo):
    repo.commit({"rerunner.toml": SUITE})
    assert repo.rerunner("validate").out == "rerunner.toml is valid: 1 task.\n"
    repo.write({"rerunner.toml": SUITE + "rusn = 2\n"})
    result = repo.rerunner("validate", "--json")
    fault = {"path": "rerunner.toml", "line": 5, "message": "unknown field `rusn`. Did you mean `runs`?"}
    assert (result.code, result.json["valid"], result.json["errors"]) == (2, False, [fault])


def test_a_named_file_may_be_ignored_or_relative_to_the_repository(repo, tmp_path):
    repo.commit({".gitignore": "ci/", "ci/s.toml": SUITE})
    assert repo.rerunner("validate", "s.toml", "--json", cwd="ci").json["path"] == "ci/s.toml"
    assert repo.rerunner("validate", "--repo", repo.path, "--suite", "ci/s.toml", cwd=tmp_path).code == 0
    assert "no such file" in repo.rerunner("validate").err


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
