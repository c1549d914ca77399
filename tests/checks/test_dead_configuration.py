"""`no-effect` on rules, matchers and keys: what is new, what stays silent, and odd input."""

import json
import random

import pytest

from rerunner.agents.claude_code.schema import settings_flaws
from rerunner.agents.codex.no_effect import hook_file_flaws
from rerunner.agents.gemini import no_effect as gemini
from rerunner.agents.opencode import no_effect as opencode
from rerunner.common.text import near_miss

SETTINGS = ".claude/settings.json"


def found(repo, base, head):
    def texts(files):
        return {path: v if isinstance(v, str) else json.dumps(v, indent=1) for path, v in files.items()}

    repo.pull_request({"CLAUDE.md": "Be brief.\n", **texts(base)}, texts(head))
    result = repo.rerunner("check", "--json")
    assert result.code == 0
    return result.json["findings"]


def hooks(*matchers, command="true"):
    groups = [{"matcher": each, "hooks": [{"type": "command", "command": command}]} for each in matchers]
    return {"hooks": {"PreToolUse": groups}}


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        *((word, "permissions") for word in ("permisions", "permissionss", "premissions", "permiszions")),
        *(("Pre_tool-use", "PreToolUse"), ("ENV", "env")),
        *((word, None) for word in ("permissions", "permits", "_permissions", "//permissions", "end", "")),
    ],
)
def test_a_near_miss_is_one_letter_off(word, meant):
    assert near_miss(word, ("permissions", "PreToolUse", "env")) == meant


def test_what_works_or_has_its_working_twin_is_silent(repo):
    regular = ("Web(Fetch|Search)", "Task(Create|Update)", "Bash(Output)?", "Read(.*)", "^Edit$", "NewTool")
    rules = {"deny": ["Write(a/**)", "Edit(a/**)", "NewTool(x)"], "allow": ["Write(b)", "Write(*)"]}
    head = {**hooks(*regular, "mcp__docs__(get|put)"), "permissions": rules, "_model": "x", "newThing": 1}
    head["hooks"]["SomethingNew"] = []
    assert found(repo, {}, {SETTINGS: head}) == []


def test_old_dead_entries_stay_old_and_new_ones_are_one_finding(repo):
    base = {**hooks("Bash(git *)"), "permissions": {"deny": ["Write(a)"]}}
    head = {**hooks("Read", "Bash(git *)", command="false"), "permissions": {"deny": []}}
    head["permissions"]["deny"] = [f"Write({name})" for name in "bcda"]
    findings = found(repo, {SETTINGS: base}, {SETTINGS: head})
    assert sorted(each["new"] for each in findings) == [False, False, True]
    assert [each["fix"] for each in findings if each["new"]] == ["Write `Edit(b)`."]


def test_a_plugins_hooks_and_cursors_files_are_checked(repo):
    head = {
        "kit/.claude-plugin/plugin.json": {"name": "kit"},
        "kit/hooks/hooks.json": hooks("Bash(git push *)"),
        ".cursor/cli.json": {"permissions": {"deny": ["Bash(rm)", "Shell(mv)"]}},
        ".cursor/hooks.json": {"version": 1, "hooks": {"afterFileEdits": [], "PreToolUse": []}},
    }
    assert sorted(each["fix"] for each in found(repo, {}, head) if each["check"] == "no-effect") == [
        "Did you mean `afterFileEdit`?",
        'Write `"matcher": "Bash"`, and add `"if": "Bash(git push *)"` to the hook.',
        "Write `Shell(rm)`.",
    ]


def test_dropping_the_raised_budget_is_one_new_warning_with_a_value_that_fits(repo):
    skills = {f".claude/skills/s{n}/SKILL.md": f"---\ndescription: {'word ' * 180}\n---\n" for n in range(42)}
    (finding,) = found(repo, {**skills, SETTINGS: {"skillListingBudgetFraction": 0.02}}, {SETTINGS: {}})
    assert (finding["check"], finding["new"]) == ("size-limit", True)
    assert '"skillListingBudgetFraction": 0.02' in finding["fix"]


def test_every_flaw_of_an_odd_document_has_a_place_in_it():
    words = [
        *("hooks", "PreToolUse", "BeforeTool", "matcher", "if", "permissions", "permission", "deny", "tools"),
        *("exclude", "bash", "*", "", "(", "Write(a)", "Bash(a:*)", "hook", "Bash"),
    ]
    chance = random.Random(1)

    def value(depth):
        kind = chance.randrange(8 if depth else 3)
        if kind < 3:
            return chance.choice([*words, None, 1, True])
        inner = [value(depth - 1) for _ in range(chance.randrange(4))]
        return inner if kind < 5 else {chance.choice(words): each for each in inner}

    finders = (settings_flaws, hook_file_flaws, opencode.no_effect_flaws)
    finders += (lambda values: gemini.no_effect_flaws(values, ("BeforeTool",)),)
    for _ in range(300):
        lists = ("deny", "exclude", "bash", "PreToolUse", "BeforeTool")
        document = {
            top: {key: value(4) for key in lists} for top in ("hooks", "permissions", "permission", "tools")
        }
        for flaw in (flaw for find in finders for flaw in find(document)):
            place = document
            for step in flaw.mismatch.place:
                place = place[step]
            assert flaw.mismatch.fix
