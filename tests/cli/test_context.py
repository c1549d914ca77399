import pytest

from tests.support.in_process import rerunner_in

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
    (committed,) = rerunner_in(repo, "context", "--ref", "main", "--json").json["agents"]
    assert on_disk["loaded"] == ["CLAUDE.md", "docs/a.md", "CLAUDE.local.md", "api/CLAUDE.md"]
    assert committed["loaded"] == ["CLAUDE.md", "docs/a.md"]
    assert committed["items"][1]["why"] == "imported by CLAUDE.md:2"


def test_says_why_a_file_does_not_load(repo):
    repo.commit({**FILES, "AGENTS.md": "C\n"})
    assert "switches AGENTS.md off" in rerunner_in(repo, "context").out.partition("Never")[2]


@pytest.mark.parametrize(
    "words",
    [("--cwd", "nope"), ("--cwd", "CLAUDE.md"), ("--touch", "../x"), ("--touch", "api"), ("--agent", "nope")],
)
def test_bad_usage(repo, words):
    repo.commit(FILES)
    result = rerunner_in(repo, "context", *words)
    assert (result.code, result.out) == (2, "")
    assert words[1] in result.err


def test_imports_hang_under_their_importer(repo):
    repo.commit({**FILES, "docs/a.md": "@b.md @gone.md\n", "docs/b.md": "B\n"})
    out = rerunner_in(repo, "context").out
    assert "├─ CLAUDE.md" in out
    assert "\n│  └─ docs/a.md" in out
    assert "\n│     └─ docs/b.md" in out
    assert "docs/a.md:1 imports it, but it does not exist" in out
    assert "estimated" in out


def test_files_that_only_look_like_context(repo):
    reasons = {
        "AGENTS.override.md": "never reads",
        ".claude/rules/a.mdc": "must end in .md",
        ".claude/skills/a/b/SKILL.md": "NAME/SKILL.md",
        ".claude/mcp.json": "belong in .mcp.json",
        "api/.claude/settings.json": "starts in api",
    }
    repo.commit(
        {**dict.fromkeys(reasons, "{}"), ".claude/skills/c/SKILL.md": "C", ".claude/skills/c/x.md": "X"}
    )
    (agent,) = rerunner_in(repo, "context", "--agent", "claude-code", "--json").json["agents"]
    never = {item["path"]: item["why"] for item in agent["items"] if item["when"] == "never"}
    assert never.keys() == reasons.keys()
    assert all(reasons[path] in why for path, why in never.items())


def test_hostile_names_stay_text(repo):
    repo.commit({".claude/rules/\x1b[2J\n::error::[red].md": "A\n"})
    out = rerunner_in(repo, "context").out
    assert "<U+001B>[2J\\n::error::[red].md" in out


def test_a_path_from_a_subdirectory_is_corrected(repo):
    repo.commit({**FILES, "docs/api/x.md": "X\n", "docs/deep/x.md": "X\n"})
    assert "did you mean docs/deep?" in repo.rerunner("context", "--cwd", "deep", cwd="docs").err
