import pytest

FILES = {
    "CLAUDE.md": "# T\n@docs/a.md\n",
    "docs/a.md": "A\n",
    "api/CLAUDE.md": "B\n",
    ".gitignore": "CLAUDE.local.md\n",
    "CLAUDE.local.md": "Mine\n",
}


def test_working_tree_has_ignored_files_and_a_ref_has_not(repo):
    repo.commit(FILES)
    (on_disk,) = repo.rerunner("context", "--touch", "api/x.ts", "--json", cwd="docs").json["agents"]
    (committed,) = repo.rerunner("context", "--ref", "main", "--json").json["agents"]
    assert on_disk["loaded"] == ["CLAUDE.md", "docs/a.md", "CLAUDE.local.md", "api/CLAUDE.md"]
    assert committed["loaded"] == ["CLAUDE.md", "docs/a.md"]
    assert committed["items"][1]["why"] == "imported by CLAUDE.md:2"


def test_says_why_a_file_does_not_load(repo):
    repo.commit({**FILES, "AGENTS.md": "C\n"})
    assert "switches AGENTS.md off" in repo.rerunner("context").out.partition("Never")[2]


@pytest.mark.parametrize("words", [("--cwd", "nope"), ("--touch", "../x"), ("--agent", "nope")])
def test_bad_usage(repo, words):
    repo.commit(FILES)
    result = repo.rerunner("context", *words)
    assert (result.code, result.out) == (2, "")
    assert words[1] in result.err
