"""Cursor's documented loading rules."""

import json

import pytest

from rerunner.agents import loader
from rerunner.repo.repository import Repository
from tests.support.repos import Link


def mdc(header, body="Do so.\n"):
    return f"---\n{header}\n---\n{body}"


def skill(name, more=""):
    return mdc(f"name: {name}\ndescription: Use it: often.\n{more}")


def load(repo, files, *touch, cwd=""):
    repo.write(files)
    with Repository.open(repo.path) as repository:
        return loader("cursor").load(repository.working_tree(ignored=True), cwd, touch)


def whens(context):
    return {item.name: item.when for item in context.items}


def test_frontmatter_decides_when_a_rule_loads(repo):
    rules = {
        "always.mdc": (mdc("globs: *.py\nalwaysApply: true # yes"), "start"),
        "deep/crlf.mdc": ("\ufeff" + mdc("alwaysApply: true").replace("\n", "\r\n"), "start"),
        "glob.mdc": (mdc("description: A\nglobs: *.ts\nalwaysApply: false"), "touch"),
        "asked.mdc": (mdc("description: Style: ours\nglobs:\nalwaysApply: false"), "use"),
        "manual.mdc": ("No frontmatter.\n", "never"),
        "quoted.mdc": (mdc('alwaysApply: "true"'), "never"),
        "plain.md": (mdc("alwaysApply: true"), "never"),
    }
    context = load(repo, {f".cursor/rules/{name}": text for name, (text, _) in rules.items()})
    assert whens(context) == {f".cursor/rules/{name}": when for name, (_, when) in rules.items()}
    assert {(problem.identity, problem.line) for problem in context.problems} == {
        ("alwaysApply", 2),
        ("extension", 1),
    }


@pytest.mark.parametrize(
    "globs",
    [
        "*.ts, src/*, **/*.{a,b} # note",
        '["*.ts", "src/*", "**/*.{a,b}"]',
        "[*.ts, src/*, **/*.{a,b}]",
        '"*.ts", "src/*", "**/*.{a,b}"',
        "\n  - *.ts\n  - src/*\n  - **/*.{a,b}",
    ],
)
def test_a_star_stays_within_one_segment(repo, globs):
    (rule,) = load(repo, {".cursor/rules/r.mdc": mdc(f"globs: {globs}")}).items
    paths = ("a.ts", "src/x", "x/y/z.b", "z.a", "lib/a.ts", "src/deep/x")
    assert [rule.triggers[0].fires(path) for path in paths] == [True] * 4 + [False] * 2


def test_nested_files_load_with_work_under_them(repo):
    files = dict.fromkeys(
        ("AGENTS.md", "CLAUDE.md", ".cursorrules", "a/AGENTS.md", "a/CLAUDE.md", "b/AGENTS.md"), "x"
    )
    files["a/.cursor/rules/r.mdc"] = mdc("alwaysApply: true", "See @notes.md, not `@CLAUDE.md`.\n")
    files["a/notes.md"] = "x"
    root = {"AGENTS.md", "CLAUDE.md", ".cursorrules"}
    nested = root | {"a/AGENTS.md", "a/.cursor/rules/r.mdc", "a/notes.md"}
    assert set(load(repo, files).loaded) == root
    assert set(load(repo, {}, "a/deep/f").loaded) == set(load(repo, {}, cwd="a").loaded) == nested


def test_a_linked_handbook_loads_once(repo):
    assert load(repo, {"AGENTS.md": "x", "CLAUDE.md": Link("AGENTS.md")}).loaded == ("AGENTS.md",)


def test_skills_come_from_four_folders(repo):
    files = {
        ".cursor/skills/group/a/SKILL.md": skill("a"),
        ".agents/skills/b/SKILL.md": skill("b", "paths: **/*.py"),
        ".claude/skills/c/SKILL.md": skill("c", "disable-model-invocation: true"),
        ".codex/skills/d/SKILL.md": skill("d"),
        "web/.agents/skills/e/SKILL.md": skill("e"),
        "web/.claude/skills/f/SKILL.md": skill("f"),
    }
    context = load(repo, files, "web/x.py")
    assert whens(context) == {"a": "use", "b": "touch", "c": "never", "d": "use", "e": "touch"}
    assert (context.loaded, context.problems) == ((), ())


def test_configuration_shows_its_powers(repo):
    files = {
        ".cursor/mcp.json": {"mcpServers": {"db": {"command": "db"}, "web": {"url": "https://w"}, "bad": {}}},
        ".cursor/cli.json": {"permissions": {"allow": ["Shell(ls)"]}, "model": "m"},
        ".cursor/hooks.json": {"hooks": {"stop": [{"command": "one"}]}},
        ".claude/settings.json": {"hooks": {"Stop": [{"hooks": [{"command": "two"}]}]}},
    }
    context = load(repo, {path: json.dumps(value) for path, value in files.items()})
    assert [name for name, when in whens(context).items() if when == "never"] == ["bad", "model"]
    assert [capability.subject for item in context.items for capability in item.capabilities] == [
        "db",
        "https://w",
        "Shell(ls)",
        "one",
        "two",
    ]


def test_what_is_not_documented_only_warns(repo):
    base = {".cursor/rules/r.mdc": mdc("alwaysApply: true", "@docs/a.md\n"), "docs/a.md": "x"}
    repo.pull_request(
        base, {"docs/a.md": None, ".cursor/mcp.json": "{,}", ".cursor/cli.json": '{"permissions": 1}'}
    )
    result = repo.rerunner("check", "--agent", "cursor", "--json")
    assert sorted((f["check"], f["path"], f["blocking"]) for f in result.json["findings"]) == [
        ("broken-import", ".cursor/rules/r.mdc", False),
        ("invalid-settings", ".cursor/cli.json", False),
        ("invalid-settings", ".cursor/mcp.json", False),
    ]
    assert result.code == 0
    assert "Cursor (from documentation, not run)" in repo.rerunner("context").out
