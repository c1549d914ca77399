"""The loader against what the real Copilot CLI was seen to send, and what makes a change matter."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rerunner.agents.copilot import loading
from rerunner.agents.copilot.imports import find_imports
from rerunner.agents.copilot.scopes import applies
from rerunner.repo.repository import Repository
from tests.agents.measured import cases, lay_out
from tests.support.in_process import rerunner_in
from tests.support.repos import Link

HANDBOOK = ".github/copilot-instructions.md"
RULE = ".github/instructions/ts.instructions.md"
# Only starting it shows that this server's program is missing.
CANNOT_START = {"gone"}


def load(repo, cwd="", touch=()):
    with Repository.open(repo.path) as repository:
        return loading.load(repository.working_tree(ignored=True), cwd, touch)


@cases("copilot/*.json")
def test_agrees_with_the_real_agent(repo, case):
    seen = case["observed"]
    files, cwd = lay_out(repo, case)

    start, context = load(repo, cwd), load(repo, cwd, case["touch"])

    def live(*kinds):
        return [item for item in context.items if item.kind in kinds and item.when != "never"]

    def marked(paths):
        return [path for path in paths if b"MARK_" in files[path]]

    # The marker of a skill or an agent is in its description, and a hook prints its own.
    listed = {item.path for item in live("subagent", "hook")}
    skills = {item.path for item in live("skill", "command")}
    assert marked(start.loaded) == [path for path in seen["at_start"] if path not in listed | skills]
    assert listed <= set(seen["at_start"])
    assert sorted(set(context.loaded) - set(start.loaded)) == seen["on_touch"]
    assert sorted(item.name for item in live("skill", "command")) == seen["skills_listed"]
    assert sorted({item.name for item in live("mcp_server")} - CANNOT_START) == seen["mcp_servers"]


def test_one_file_imports_64_others_at_most(repo):
    names = [f"d{n}.md" for n in range(66)]
    repo.write({"AGENTS.md": "@gone.md @" + " @".join(names), **dict.fromkeys(names, "Text.\n")})
    context = load(repo)
    assert context.loaded == ("AGENTS.md", *names[:64])
    assert [each.target for each in context.references if each.skipped] == names[64:]


def test_a_copy_of_an_instruction_file_is_paid_for_once(repo):
    repo.write({"AGENTS.md": "12345678", "CLAUDE.md": "12345678", "GEMINI.md": "1234"})
    assert [item.start_tokens for item in load(repo).items] == [2, 0, 1]


def test_nothing_above_the_nearest_git_entry_loads(repo):
    repo.commit({HANDBOOK: "Outer.\n", "a/AGENTS.md": "Inner.\n"})
    repo.write({"a/.git": "gitdir: ../.git\n"})
    assert load(repo, "a").loaded == ("a/AGENTS.md",)


def test_a_start_in_a_nested_repository_says_where_to_go(repo):
    repo.commit({HANDBOOK: "Outer.\n"})
    repo.write({"a/AGENTS.md": "Inner.\n", "a/.git": "gitdir: ../.git\n"})
    assert "a repository of its own" in rerunner_in(repo, "context", "--cwd", "a").err


def test_a_link_imports_from_its_own_folder_at_start_and_from_its_targets_on_a_view(repo):
    texts = dict.fromkeys(("r/i.md", ".github/i.md", "c/i.md"), "Text.\n")
    repo.write(
        {**texts, "r/real.md": "@i.md\n", HANDBOOK: Link("../r/real.md"), "c/AGENTS.md": Link("../r/real.md")}
    )
    assert load(repo, touch=["c/i.md"]).loaded == ("r/real.md", ".github/i.md", "r/i.md")


def test_an_import_that_works_under_one_of_a_files_names_is_not_broken(repo):
    base = {"AGENTS.md": "Be brief.\n", "docs/a.md": "A.\n", HANDBOOK: Link("../AGENTS.md")}
    repo.pull_request(base, {"AGENTS.md": "@docs/a.md\n"})
    assert rerunner_in(repo, "check", "--json", "--agent", "copilot").json["findings"] == []


def test_a_nested_rule_applies_anywhere_once_a_view_has_found_it(repo):
    repo.write({f"app/{RULE}": "---\napplyTo: '*.ts'\n---\nTypes.\n", "app/a.py": "", "b.ts": ""})
    assert load(repo, touch=["b.ts", "app/a.py"]).loaded == ()
    assert load(repo, touch=["app/a.py", "b.ts"]).loaded == (f"app/{RULE}",)


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        *(
            (each, True)
            for each in ("./*.ts", "**/*.{ts}", "**/[^a].ts", "!src/**", "**/\\x.ts", "{*.ts,a/b}")
        ),
        *((each, False) for each in ("**/*.{js, ts}", "src/api/x.ts/**", "**/api", "!**/*.ts", "**/[x.ts")),
    ],
)
def test_patterns_match_as_they_were_seen_to(pattern, matches):
    assert applies((pattern,), "src/api/x.ts") is matches


@settings(derandomize=True, max_examples=200)
@given(st.text("@a./`~ \n()", max_size=40))
def test_an_import_is_where_it_is_said_to_be(text):
    for found in find_imports(text):
        assert text.split("\n")[found.line - 1][found.column - 2 :].startswith(f"@{found.written}")


@pytest.mark.parametrize(
    ("path", "is_sign"),
    [
        *((path, True) for path in (HANDBOOK, RULE, ".github/agents/a.md", "app/.github/skills/a/SKILL.md")),
        *((path, False) for path in ("GEMINI.md", ".claude/rules/a.md", ".github/hooks/pre-commit")),
        *((path, False) for path in (".github/workflows/ci.yml", ".github/prompts/review.md")),
    ],
)
def test_only_its_own_files_show_that_a_team_runs_it(repo, path, is_sign):
    repo.commit({"CLAUDE.md": "Be brief.\n", path: "Text.\n"})
    found = rerunner_in(repo, "context", "--json").json["agents"]
    assert ("copilot" in [each["agent"] for each in found]) is is_sign


@pytest.mark.parametrize(
    ("changed", "skipped"),
    [(HANDBOOK, False), (RULE, False), (".github/style.md", False), (".github/workflows/ci.yml", True)],
)
def test_a_change_is_skipped_only_if_it_loads_none_of_it(repo, changed, skipped):
    repo.pull_request(
        {changed: "Old.\n", HANDBOOK: "@style.md\n", ".github/style.md": "A.\n"}, {changed: "New.\n"}
    )
    assert (rerunner_in(repo, "check", "--json").json["outcome"] == "skipped") is skipped
