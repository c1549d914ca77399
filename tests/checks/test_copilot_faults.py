"""Copilot CLI's silent failures: each is a finding, each is seen in the real agent, and few may block."""

import json

import pytest

from rerunner.agents.copilot import loading
from rerunner.repo.repository import Repository
from tests.support import bare_agents

HANDBOOK = ".github/copilot-instructions.md"
SETTINGS = ".github/copilot/settings.json"
BASE = {HANDBOOK: "Be brief.\n", "src/api/x.ts": "x\n", "docs/style.md": "IMPORTED\n"}
BASE["guard.sh"] = 'touch "$1"\n'


def rule(name):
    return f".github/instructions/{name}.instructions.md"


def skill(name):
    return f".github/skills/{name}/SKILL.md"


def agent(name):
    return f".github/agents/{name}.agent.md"


def hook_file(name):
    return f".github/hooks/{name}.json"


def hooks(event="preToolUse", command="touch ran-MARK", **more):
    return json.dumps({"version": 1, "hooks": {event: [{"type": "command", "bash": command, **more}]}})


# Each file, and words of its finding. MARK becomes a word of the file's own.
SENT_WHOLE = {
    rule("blank"): ("\n---\napplyTo: src/**\n---\nMARK\n", "does not start on the first line"),
    rule("comment"): ("<!-- c -->\n---\napplyTo: src/**\n---\nMARK\n", "does not start on the first line"),
    rule("fence"): ("```instructions\n---\napplyTo: src/**\n---\nMARK\n```\n", "does not start on the first"),
    rule("open"): ("---\napplyTo: src/**\nMARK\n", "never closed"),
    rule("case"): ("---\napplyto: src/**\n---\nMARK\n", "Did you mean `applyTo`?"),
    rule("globs"): ("---\nglobs: src/**\n---\nMARK\n", "Did you mean `applyTo`?"),
    rule("number"): ("---\napplyTo: 3\n---\nMARK\n", "neither a text nor a list"),
    rule("plural"): ("---\nexcludeAgents: cloud-agent\n---\nMARK\n", "Did you mean `excludeAgent`?"),
    rule("reader"): ("---\nexcludeAgent: cli\n---\nMARK\n", "from documentation"),
    skill("typo"): (
        "---\nname: typo\ndescription: MARK\ndisable_model_invocation: true\n---\n",
        "ignores it",
    ),
}
LOST = {
    rule("folder"): ("---\napplyTo: src/\n---\nMARK\n", "Write `src/**`."),
    rule("rooted"): ("---\napplyTo: /src/**\n---\nMARK\n", "Write `src/**`."),
    rule("shallow"): ("---\napplyTo: src/*.ts\n---\nMARK\n", "Write `src/**/*.ts`."),
    rule("gone"): ("---\napplyTo: 'lib/**, **/*.{go,rs}'\n---\nMARK\n", "matches no file"),
    ".github/instructions/plain.md": ("MARK\n", "`.github/instructions/plain.instructions.md`"),
    ".github/stray.instructions.md": ("MARK\n", "`.github/instructions/stray.instructions.md`"),
    ".github/skills/flat.md": ("---\nname: flat\ndescription: MARK\n---\n", "flat/SKILL.md"),
    ".github/skills/low/skill.md": ("---\nname: low\ndescription: MARK\n---\n", "low/SKILL.md"),
    skill("bare"): ("MARK\n", "has no frontmatter"),
    skill("colon"): ("---\nname: colon\ndescription: MARK when: asked\n---\n", "needs quotes"),
    skill("hint"): ("---\nname: hint\ndescription: MARK\nargument-hint: [a] [b]\n---\n", "not valid YAML"),
    skill("list"): ("---\nname: list\ndescription: MARK\nargument-hint: [a]\n---\n", "the hint in quotes"),
    skill("long"): (f"---\nname: long\ndescription: MARK {'a' * 1024}\n---\n", "over 1,024"),
    agent("mute"): ("---\nname: MARK\n---\nBody.\n", "no `description`"),
    agent("colon"): ("---\ndescription: MARK when: asked\n---\nBody.\n", "needs quotes"),
    hook_file("event"): (hooks("pretooluse"), "Did you mean `preToolUse`?"),
    hook_file("foreign"): (hooks("userPromptSubmit"), "Did you mean `userPromptSubmitted`?"),
    hook_file("star"): (hooks(matcher="*"), "not a regular expression"),
    hook_file("empty"): (hooks(matcher=""), "is empty"),
    hook_file("claude"): (hooks(matcher="Read"), "Write `view`."),
    hook_file("timeout"): (hooks(timeoutSec="5"), "not a number"),
    hook_file("rule"): (hooks(matcher="bash(cat *)"), "permission rule"),
    hook_file("comment"): ("// Why.\n" + hooks(), "not valid JSON"),
    SETTINGS: ("// Why.\n" + hooks(), "not valid JSON"),
}
SOUND = {
    rule("good"): "---\napplyTo: '**/*.go, *.ts'\n---\nMARK\n",
    rule("unquoted"): "---\napplyTo: **/*.{ts,tsx}\ndescription: Use: often\n---\nMARK\n",
    rule("paths"): "---\npaths: [./src/**]\nexcludeAgent: code-review\n---\nMARK\n",
    rule("always"): "\n---\napplyTo: '**'\n---\nMARK\n",
    rule("example"): "# Rules\n\n```yaml\n---\napplyTo: src/**\n---\n```\nMARK\n",
    skill("good"): "---\nname: good\ndescription: 'MARK when: asked'\n---\nBody.\n",
    agent("good"): "---\ndescription: MARK\ntools: [read]\n---\nBody.\n",
    hook_file("good"): hooks(matcher="view|edit"),
    hook_file("upper"): hooks("PreToolUse", matcher="Read"),
    # Unlike the other agents, it starts a script that has no run bit.
    hook_file("script"): hooks(command="./guard.sh ran-MARK"),
    hook_file("all"): hooks("PreToolUse", matcher="*"),
}
FAULTY = SENT_WHOLE | LOST
TEXTS = {path: text for path, (text, _) in FAULTY.items()} | SOUND
MARKS = {path: f"MARK{number:03}" for number, path in enumerate(TEXTS)}
FILES = {path: text.replace("MARK", MARKS[path]) for path, text in TEXTS.items()}


def check(repo, head, *flags, base=BASE):
    repo.pull_request(base, head)
    return repo.rerunner("check", "--json", *flags)


def blocked(result):
    return {each["path"] for each in result.json["findings"] if each["blocking"]}


def test_each_fault_is_found_and_only_the_clis_own_settings_block(repo):
    result = check(repo, FILES)
    assert (result.code, blocked(result)) == (1, {SETTINGS})
    # The report joins the faults that files share.
    with Repository(repo.path) as repository:
        problems = loading.load(repository.tree(repository.commit("HEAD"))).problems
    assert sorted(each.path for each in problems) == sorted(FAULTY)
    for each in problems:
        assert FAULTY[each.path][1] in f"{each.message} {each.fix}"


def test_what_works_or_is_meant_for_another_reader_is_silent(repo):
    others = {
        ".github/agents/README.md": "Our agents.\n",
        ".github/instructions/README.md": "Our rules.\n",
        ".gitignore": ".notes/\n",
        rule("notes"): "---\napplyTo: '**/.notes/plans/**'\n---\nBe brief.\n",
        agent("editor"): "---\ntarget: vscode\n---\nBody.\n",
        skill("manual"): "---\nname: manual\ndescription: By hand.\ndisable-model-invocation: true\n---\n",
    }
    head = {path: FILES[path] for path in SOUND} | others
    assert check(repo, head, "--agent", "copilot").json["findings"] == []


@pytest.mark.parametrize("declared", [False, True])
def test_what_only_the_cli_is_known_to_lose_blocks_once_it_is_declared(repo, declared):
    certain = {path: FILES[path] for path in (rule("blank"), skill("colon"), agent("mute"))}
    certain |= {HANDBOOK: "@docs/style.md\n"}
    certain[hook_file("comment")] = FILES[hook_file("comment")]
    advice = {path: FILES[path] for path in (rule("folder"), rule("reader"), hook_file("star"))}
    advice[".claude/skills/hint/SKILL.md"] = FILES[skill("hint")]
    advice[agent("free")] = "---\ndescription: Reads.\nallowedTools: [read]\n---\nBody.\n"
    head = {**certain, **advice}
    result = check(repo, head, *(("--agent", "copilot") if declared else ()))
    assert {each["path"] for each in result.json["findings"]} == {*certain, *advice}
    assert blocked(result) == (set(certain) if declared else set())
    assert any("Write `@../docs/style.md`" in each["fix"] for each in result.json["findings"])


@pytest.mark.parametrize(
    ("text", "code"),
    [("@../docs/style.md\n", 1), ("<!--\n@../docs/style.md\n-->\n", 0), ("Ask (@../docs/style.md).\n", 0)],
)
def test_a_lost_import_blocks_an_undeclared_team_only_if_every_reader_misses_it(repo, text, code):
    result = check(repo, {"docs/style.md": None}, base={**BASE, HANDBOOK: text})
    assert (result.code, [each["check"] for each in result.json["findings"]]) == (code, ["broken-import"])


def test_a_handbook_saved_as_utf_16_warns(repo):
    result = check(repo, {HANDBOOK: "Be brief.\n".encode("utf-16")})
    assert result.code == 0 and "Save it as UTF-8." in [each["fix"] for each in result.json["findings"]]


def test_a_fault_that_base_had_does_not_block(repo):
    base = {**BASE, skill("colon"): FILES[skill("colon")]}
    result = check(repo, {skill("colon"): FILES[skill("colon")] + "More.\n"}, "--agent", "copilot", base=base)
    assert (result.code, [each["new"] for each in result.json["findings"]]) == (0, [False])


def test_moving_the_folder_of_a_pattern_is_noticed(repo):
    base = {**BASE, rule("api"): "---\napplyTo: src/api/**\n---\nBe strict.\n"}
    result = check(repo, {"src/api/x.ts": None, "src/http/x.ts": "x\n"}, base=base)
    (finding,) = [each for each in result.json["findings"] if each["check"] == "no-effect"]
    assert (result.code, finding["new"], finding["line"]) == (0, True, 2)
    assert "`src/api/**` in `applyTo` matches no file" in finding["message"]


def test_a_new_mcp_file_hides_the_other(repo):
    base = {**BASE, ".github/mcp.json": json.dumps({"mcpServers": {"a": {"command": "a"}}})}
    result = check(repo, {".mcp.json": json.dumps({"mcpServers": {"b": {"command": "b"}}})}, base=base)
    (finding,) = result.json["findings"]
    assert (result.code, finding["path"], finding["new"]) == (0, ".github/mcp.json", True)


def test_the_editors_layout_and_settings_that_do_nothing_warn(repo):
    head = {".github/mcp.json": {"servers": {"a": {"command": "a"}}}}
    head[SETTINGS] = {"disabledSkills": ["a"], "disableAllHook": True, "newThing": 1}
    result = check(repo, {path: json.dumps(value) for path, value in head.items()}, "--agent", "copilot")
    named = sorted(each["message"].split("`")[1] for each in result.json["findings"])
    assert (result.code, named) == (0, ["disableAllHook", "disabledSkills", "servers"])


def test_other_readers_are_shown_as_from_documentation_and_never_block(repo):
    prompt = ".github/prompts/ship.prompt.md"
    head = {prompt: "---\nagent: [\n---\nSee [it](../gone.md).\n", rule("paths"): FILES[rule("paths")]}
    result = check(repo, head, "--agent", "copilot")
    assert (result.code, [each["path"] for each in result.json["findings"]]) == (0, [prompt])
    shown = repo.rerunner("context", "--agent", "copilot", "--json").out
    assert "the editor runs it as /ship (from documentation, not run)" in shown
    assert "not for code review (from documentation, not run)" in shown


def test_a_prompt_file_is_shown_as_changed_and_starts_no_run(repo):
    prompt = ".github/prompts/ship.prompt.md"
    suite = 'agents = ["copilot"]\n[[task]]\nid = "a"\nprompt = "Go."\ncheck = "false"\n'
    repo.pull_request({**BASE, "rerunner.toml": suite}, {prompt: "Ship \u202eit.\n"})
    result = repo.rerunner("run", "--json")
    assert (result.code, result.json["tasks"]) == (0, [])
    (change,) = [each for each in result.json["context"] if each["status"] != "unchanged"]
    assert change["path"] == prompt and change["detail"].endswith("(from documentation, not run)")
    assert [(each["check"], each["blocking"]) for each in result.json["findings"]] == [
        ("hidden-unicode", False)
    ]


@pytest.mark.heavy
def test_the_real_agent_does_what_the_findings_say(repo):
    repo.pull_request(BASE, {**FILES, HANDBOOK: "@docs/style.md\n"})
    view = {"name": "view", "input": {"path": str(repo.path / "src/api/x.ts")}}
    first, second = map(json.dumps, bare_agents.copilot(repo, [view]))
    ran = " ".join(file.name for file in repo.path.glob("ran-*"))
    assert {path for path in FAULTY if MARKS[path] in first} == set(SENT_WHOLE)
    assert {path for path in FILES if MARKS[path] not in second + ran} == set(LOST)
    assert "IMPORTED" not in second
