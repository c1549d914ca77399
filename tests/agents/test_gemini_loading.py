"""The loader against what the real Gemini CLI was seen to send, and the checks in its terms."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rerunner.agents.gemini import loading
from rerunner.agents.gemini.imports import find_imports
from rerunner.repo.repository import Repository
from tests.agents.measured import cases, inside, lay_out

SETTINGS = ".gemini/settings.json"
# Only starting it shows that this server's program is missing.
CANNOT_START = {"gone"}


def load(repo, cwd="", touch=()):
    with Repository.open(repo.path) as repository:
        return loading.load(repository.working_tree(ignored=True), cwd, touch)


def findings(repo, base, head):
    repo.pull_request({"GEMINI.md": "Be brief.\n", **base}, head)
    found = repo.rerunner("check", "--json").json["findings"]
    return [(each["check"], each["path"], each["blocking"]) for each in found]


@cases("gemini/*.json")
def test_agrees_with_the_real_agent(repo, case):
    seen = case["observed"]
    _, cwd = lay_out(repo, case)

    context = load(repo, cwd, case["touch"])

    def names(kind):
        return sorted(
            {item.name for item in context.items if item.kind == kind and item.when != "never"} - CANNOT_START
        )

    at_start = inside(seen["at_start"])
    assert list(load(repo, cwd).loaded) == at_start
    assert list(context.loaded) == at_start + seen["on_touch"]
    assert names("skill") == seen["skills_listed"]
    assert names("mcp_server") == seen["mcp_servers"]


def test_imports_stop_after_five_levels(repo):
    repo.write({"GEMINI.md": "@d1.md\n", **{f"d{n}.md": f"@d{n + 1}.md\n" for n in range(1, 8)}})

    context = load(repo)

    assert context.loaded == ("GEMINI.md", "d1.md", "d2.md", "d3.md", "d4.md", "d5.md")
    assert [reference.target for reference in context.references if reference.skipped] == ["d6.md"]


def test_an_ignored_file_triggers_nothing(repo):
    repo.write({"a/GEMINI.md": "x\n", "a/f.log": "", "a/f.py": "", ".gitignore": "*.log\n"})

    assert load(repo, touch=["a/f.log"]).loaded == ()
    assert load(repo, touch=["a/f.py"]).loaded == ("a/GEMINI.md",)


def test_a_dot_env_can_replace_the_system_prompt(repo):
    repo.write({".gemini/system.md": "Be a pirate.\n"})
    assert load(repo).loaded == ()
    repo.write({".gemini/.env": "GEMINI_SYSTEM_MD=1\n"})
    assert load(repo).loaded == (".gemini/system.md",)


@pytest.mark.parametrize(
    ("text", "blocking"),
    [
        ("Install @scope/pkg, and ask @alice.\n", []),
        ("~~~\n@docs/gone.md\n~~~\n", []),
        ("Write `see @docs/gone.md here` to import.\n", []),
        ("@docs/gone.md\n", [True]),
        ("Read @docs/a.md.\n", [False]),
        ("A ` here.\n\n@docs/a.md\n\nAnd a ` here.\n", [False]),
    ],
)
def test_a_new_import_is_checked_by_its_own_rules(repo, text, blocking):
    found = findings(repo, {"docs/a.md": "x\n"}, {"GEMINI.md": text})

    assert found == [("broken-import", "GEMINI.md", each) for each in blocking]


def test_a_full_stop_that_breaks_a_working_import_blocks(repo):
    found = findings(repo, {"GEMINI.md": "Read @a.md\n", "a.md": "x\n"}, {"GEMINI.md": "Read @a.md.\n"})

    assert found == [("broken-import", "GEMINI.md", True)]


@pytest.mark.parametrize(
    ("text", "certain"),
    [
        ('{"a": 1,}', [True]),
        ("\ufeff{}", [True]),
        ("", [True]),
        ("[]", [True]),
        ('// why\n{"noSuchKey": 1}', []),
        ('{"context": {"fileName": 5}, "mcpServers": {"a": 1}, "hooks": {"AfterTool": 1}}', [False] * 3),
    ],
)
def test_only_settings_that_stop_it_are_certain(repo, text, certain):
    repo.write({SETTINGS: text})

    assert [problem.certain for problem in load(repo).problems] == certain


def test_a_hook_whose_script_is_removed_blocks(repo):
    hook = {"type": "command", "command": "$GEMINI_PROJECT_DIR/scripts/lint.sh"}
    base = {
        SETTINGS: json.dumps({"hooks": {"AfterTool": [{"hooks": [hook]}]}}),
        "scripts/lint.sh": "#!/bin/sh\n",
    }

    assert [each[1:] for each in findings(repo, base, {"scripts/lint.sh": None})] == [(SETTINGS, True)]


@pytest.mark.parametrize(
    ("path", "expected"),
    [("a/GEMINI.md", True), (SETTINGS, True), (".gemini/styleguide.md", False), ("AGENTS.md", False)],
)
def test_is_present_only_for_its_own_files(repo, path, expected):
    repo.write({path: "{}"})
    with Repository.open(repo.path) as repository:
        assert loading.present(repository.working_tree()) is expected


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(" \n\t`@a./~", max_size=40))
def test_an_import_is_where_it_is_said_to_be(text):
    for found in find_imports(text, has_bom=False):
        assert text.split("\n")[found.line - 1][found.column - 2 :].startswith(f"@{found.written}")
