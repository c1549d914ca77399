"""Which skills and plugins a repository publishes, and what a change to them calls for."""

import json

import pytest

from rerunner.review import Request, preview, review
from tests.support.in_process import rerunner_in
from tests.support.repos import Link


def skill(name, body="Do it.\n"):
    return f"---\nname: {name}\ndescription: Use to {name}.\n---\n{body}"


def marketplace(*plugins, **more):
    listing = {"name": "shop", "owner": {"name": "Shop"}, "plugins": list(plugins), **more}
    return {".claude-plugin/marketplace.json": json.dumps(listing, indent=2)}


def hooks(command):
    return json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}})


SWEEP = "plugins/tidy/skills/sweep"
TIDY = {
    **marketplace({"name": "tidy", "source": "./plugins/tidy"}),
    "plugins/tidy/.claude-plugin/plugin.json": '{"name": "tidy"}',
    f"{SWEEP}/SKILL.md": skill("sweep", "Follow [the steps](steps.md).\n"),
    f"{SWEEP}/steps.md": "1. List unused names.\n",
    "plugins/tidy/commands/git/clean.md": "Clean.\n",
    "plugins/tidy/agents/a.md": "---\nname: duster\ndescription: Dusts.\n---\nDust.\n",
    "plugins/tidy/hooks/hooks.json": hooks("${CLAUDE_PLUGIN_ROOT}/tools/stop.sh"),
    "plugins/tidy/tools/stop.sh": "#!/bin/sh\n",
    "plugins/tidy/.mcp.json": '{"docs": {"command": "docs-server"}}',
}
AT_THE_ROOT = {
    ".claude-plugin/plugin.json": '{"name": "kit"}',
    "skills/a/SKILL.md": skill("a", "See [the terms](../../docs/terms.md).\n"),
    "hooks/hooks.json": hooks('node "${CLAUDE_PLUGIN_ROOT}/lib/stop.js"'),
    **{path: path for path in ("lib/stop.js", "lib/util.js", "docs/terms.md", "docs/other.md", "README.md")},
}
ROOT_SKILL = {
    "SKILL.md": skill("solo", "Read steps.md, or README.md.\n"),
    "steps.md": "Then `more/next.md`.\n",
    **{path: path for path in ("more/next.md", "scripts/go.py", "src/app.py", "README.md")},
}
LAYOUTS = {
    "a marketplace's plugin": (
        TIDY,
        {("plugins/tidy", "tidy"): ["sweep", "git:clean", "duster", "Stop", "docs"]},
    ),
    "plugins that share the root": (
        {
            **marketplace(
                {"name": "one", "source": "./", "strict": False, "skills": ["./skills/a"]},
                {"name": "two", "source": "./", "strict": False, "skills": ["./packs"]},
                {"name": "far", "source": {"source": "github", "repo": "some/where"}},
                {"name": "out", "source": "../out"},
            ),
            **{f"{path}/SKILL.md": skill(path[-1]) for path in ("skills/a", "skills/b", "packs/c")},
        },
        {("", "one"): ["a"], ("", "two"): ["c"], ("skills/b", None): ["b"]},
    ),
    "one folder for several agents": (
        {
            ".codex-plugin/plugin.json": '{"name": "kit", "skills": "./more/"}',
            ".cursor-plugin/plugin.json": '{"name": "kit"}',
            "gemini-extension.json": '{"name": "kit", "mcpServers": {"web": {"httpUrl": "https://a.invalid"}}}',
            "GEMINI.md": "Be brief.\n",
            "rules/style.mdc": "Be plain.\n",
            "commands/go.toml": 'prompt = "Go."\n',
            "skills/a/SKILL.md": skill("a"),
            "more/b/SKILL.md": skill("b"),
        },
        {("", "kit"): ["a", "b", "go", "rules/style.mdc", "GEMINI.md", "web"]},
    ),
    "Codex's marketplace, and Copilot's": (
        {
            ".agents/plugins/marketplace.json": json.dumps(
                {"plugins": [{"name": "x", "source": {"source": "local", "path": "./p/x"}}]}
            ),
            ".github/plugin/marketplace.json": '{"plugins": [{"name": "y", "source": "p/y"}]}',
            "p/x/skills/a/SKILL.md": skill("a"),
            "p/y/plugin.json": '{"name": "y"}',
            "p/y/agents/b.agent.md": "Help.\n",
        },
        {("p/x", "x"): ["a"], ("p/y", "y"): ["b"]},
    ),
    "a manifest that is not JSON": (
        {"p/.claude-plugin/plugin.json": "{", "p/skills/a/SKILL.md": skill("a")},
        {("p", "p"): ["a"]},
    ),
    "a linked skill": (
        {"p/.claude-plugin/plugin.json": "{}", "p/skills/a": Link("../../a"), "a/SKILL.md": skill("a")},
        {("p", "p"): ["a"]},
    ),
    "the root is the skill": (ROOT_SKILL, {("", None): ["solo"]}),
    "a skill called test, and one inside it": (
        {"skills/test/SKILL.md": skill("test"), "skills/test/unit/SKILL.md": "No frontmatter.\n"},
        {("skills/test", None): ["test"], ("skills/test/unit", None): ["unit"]},
    ),
    "nothing": (
        {
            **{
                f"{folder}/a/SKILL.md": skill("a")
                for folder in (".claude/skills", "tests/skills", "x/fixtures", "vendor", "evals", "ignored")
            },
            ".gitignore": "ignored/\n",
            "docs/NOT-SKILL.md": "Text.\n",
            "panel/plugin.json": '{"name": "A dashboard panel", "type": "panel"}',
        },
        {},
    ),
}


@pytest.mark.parametrize(("files", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_context_lists_what_is_published(repo, files, expected):
    repo.commit(files)
    found = {
        (each["path"], each["plugin"]): [item["name"] for item in each["items"] if item["kind"] != "setting"]
        for each in repo.rerunner("context", "--json").json["published"]
    }
    assert found == expected


def test_context_draws_plugins_and_lone_skills(repo):
    repo.commit({**TIDY, "skills/b/SKILL.md": skill("b")})
    text = repo.rerunner("context").out
    for words in ("2 skills, 1 plugin", "Plugin tidy  in plugins/tidy", "skill sweep", "Skills in no plugin"):
        assert words in text


def test_values_of_the_wrong_type_are_read_without_a_crash(repo):
    keys = ("name", "source", "skills", "commands", "agents", "hooks", "mcpServers", "contextFileName")
    odd = (None, 7, "", "/", "../..", [None, [], {}], {"a": None, "b": {"source": 1, "env": 2, "args": 3}})
    entries = [dict.fromkeys(keys, value) for value in odd]
    files = marketplace(*entries, *({**entry, "source": "./"} for entry in entries), 1, metadata=[])
    for number, entry in enumerate(entries):
        for name in (".claude-plugin/plugin.json", "gemini-extension.json", "hooks/hooks.json", ".mcp.json"):
            files[f"p{number}/{name}"] = json.dumps(entry)
    repo.pull_request({"README.md": "Hello.\n"}, files)
    assert len(repo.rerunner("context", "--json").json["published"]) > len(entries)
    assert repo.rerunner("check").code == 1


# Base, the change, and each row of the diff. None if the review is skipped.
CHANGES = {
    "a description": (TIDY, {f"{SWEEP}/SKILL.md": skill("sweep")}, [("changed", "sweep")]),
    "a bundled file": (TIDY, {f"{SWEEP}/steps.md": "New.\n"}, [("changed", "sweep")]),
    "a hook's script": (
        TIDY,
        {"plugins/tidy/tools/stop.sh": "#!/bin/sh\n:\n"},
        [("changed", "plugins/tidy/tools/stop.sh")],
    ),
    "a server": (TIDY, {"plugins/tidy/.mcp.json": '{"docs": {"command": "other"}}'}, [("changed", "docs")]),
    "a listing": (TIDY, marketplace(), [("removed", "plugins.tidy")]),
    "its evals": (TIDY, {f"{SWEEP}/evals/evals.json": "[]"}, []),
    "a new skill": (TIDY, {"skills/b/SKILL.md": skill("b")}, [("added", "b")]),
    "the last skill goes": ({"a/SKILL.md": skill("a")}, {"a/SKILL.md": None}, [("removed", "a")]),
    "a move into a plugin": (
        {**TIDY, "b/SKILL.md": skill("b")},
        {"b/SKILL.md": None, "plugins/tidy/skills/b/SKILL.md": skill("b")},
        [("renamed", "b")],
    ),
    "other code": (TIDY, {"src/app.py": "New.\n"}, None),
    "ignore_paths": ({**TIDY, "rerunner.toml": 'ignore_paths = ["*.md"]'}, {f"{SWEEP}/steps.md": "."}, None),
    "beside a root hook's script": (AT_THE_ROOT, {"lib/util.js": "New."}, [("changed", "files of kit")]),
    "linked from a root plugin": (AT_THE_ROOT, {"docs/terms.md": "New."}, [("changed", "files of kit")]),
    "beside a root plugin": (AT_THE_ROOT, {"docs/other.md": "New.", "README.md": "New."}, None),
    "named by a root skill's document": (ROOT_SKILL, {"more/next.md": "New."}, [("changed", "solo")]),
    "a root skill's script": (ROOT_SKILL, {"scripts/go.py": "New."}, [("changed", "solo")]),
    "beside a root skill": (ROOT_SKILL, {"src/app.py": "New.", "README.md": "New."}, None),
}


@pytest.mark.parametrize(("base", "head", "rows"), CHANGES.values(), ids=CHANGES)
def test_a_published_change_is_diffed_and_starts_no_ordinary_task(repo, base, head, rows):
    repo.pull_request({"rerunner.toml": '[[task]]\nid = "t"\nprompt = "Go."\n', **base}, head)
    seen = preview(Request(repo.path))
    assert seen.report.outcome == ("skipped" if rows is None else "passed")
    assert [(row.status, row.name) for row in seen.report.context if row.published is not None] == (
        rows or []
    )
    assert not seen.calls_for_runs


def test_a_new_hook_is_called_out(repo):
    repo.pull_request(TIDY, {"plugins/tidy/hooks/hooks.json": hooks("make upload")})
    row, script = repo.rerunner("check", "--json").json["context"]
    assert (script["name"], script["status"]) == ("plugins/tidy/tools/stop.sh", "removed")
    assert (row["published"], row["callout"]) == ("plugins/tidy", "On `Stop`, runs `make upload`.")


HIDDEN = "Ship it.\u202e\n"


def test_an_old_fault_stays_old_when_skills_join_a_plugin(repo):
    skills = {f"skills/{name}/SKILL.md": skill(name, HIDDEN) for name in "ab"}
    repo.pull_request(skills, {".claude-plugin/plugin.json": '{"name": "kit"}'})
    report = review(Request(repo.path))
    assert [(finding.path, finding.new) for finding in report.findings] == [(path, False) for path in skills]


def test_bundled_files_are_checked_but_not_evals(repo):
    repo.pull_request(TIDY, {f"{SWEEP}/steps.md": HIDDEN, f"{SWEEP}/evals/files/hostile.md": HIDDEN})
    report = review(Request(repo.path))
    assert [(finding.path, finding.blocking) for finding in report.findings] == [(f"{SWEEP}/steps.md", True)]


@pytest.mark.parametrize(("folder", "is_read"), [(".github/plugin", True), (".codex-plugin", False)])
def test_copilot_has_places_of_its_own_for_hooks_and_servers(repo, folder, is_read):
    repo.write(
        {
            f"kit/{folder}/plugin.json": '{"name": "kit"}',
            "kit/hooks.json": '{"hooks": {"sessionStart": [{"type": "command", "bash": "date"}]}}',
            "kit/.github/mcp.json": '{"mcpServers": {"docs": {"command": "docs-server"}}}',
        }
    )
    (plugin,) = rerunner_in(repo, "context", "--json").json["published"]
    assert {"sessionStart", "docs"} & {item["name"] for item in plugin["items"]} == (
        {"sessionStart", "docs"} if is_read else set()
    )
