"""`no-effect` on subagents, roles and extensions. Each table is put to the check and to the real agent."""

import json
import re

import pytest

from rerunner.agents.codex.role_problems import KEYS
from rerunner.agents.gemini.subagents import TOOLS
from tests.support import bare_agents
from tests.support.provider import event, events, message


def subagent(name, fields):
    return f"---\nname: {name}\ndescription: OFFERED-{name}.\n{fields}\n---\nBODY-{name}.\n"


def skill(name, fields=""):
    return f"---\ndescription: A skill.\n{fields}\n---\nSKILL-{name}.\n"


def warnings(repo, *args):
    """The new findings of `no-effect`, by the stem of their file."""
    result = repo.rerunner("check", "--json", *args)
    assert result.code == 0, result.out
    found = {}
    for each in result.json["findings"]:
        if each["check"] == "no-effect" and each["new"]:
            others = re.findall("`([^`]+)`", each["message"].partition("The same goes for")[2])
            for path in (each["path"], *others):
                stem = path.rpartition("/")[2].partition(".")[0]
                found[stem] = found.get(stem, "") + f"{each['message']} {each['fix']}"
    return found


def assert_said(found, expected):
    expected = {name: words for name, words in expected.items() if words}
    assert found.keys() == expected.keys()
    assert {name: found[name] for name, words in expected.items() if words not in found[name]} == {}


def marked(marker, requests):
    return set(re.findall(rf"{marker}-([\w-]+)\.", json.dumps(requests)))


def starting(tool, names):
    """A model that starts all these subagents in its first turn."""

    def respond(handler):
        reply = events(message(handler.body))
        if "TASK-" not in json.dumps(handler.body["messages"]):
            reply = reply[:1]
            for index, name in enumerate(names):
                call = json.dumps({"description": "d", "prompt": f"TASK-{index}", "subagent_type": name})
                block = {"type": "tool_use", "id": f"toolu_{index}", "name": tool, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": call}
                reply += [
                    event("content_block_start", index=index, content_block=block),
                    event("content_block_delta", index=index, delta=delta),
                    event("content_block_stop", index=index),
                ]
            stop = event("message_delta", delta={"stop_reason": "tool_use"}, usage={"output_tokens": 1})
            reply += [stop, event("message_stop")]
        handler.send(200, b"".join(reply), {"content-type": "text/event-stream"})

    return respond


def by_subagent(requests):
    return {name: body for body in requests for name in marked("BODY", body.get("system"))}


def tools_among(body, *names):
    """None for a subagent that never started."""
    given = [tool["name"] for tool in body.get("tools", ())] if body else None
    return None if given is None else " ".join(name for name in names if name in given)


# Fields, the tools that the subagent gets, and words of the warning.
CLAUDE_CODE = {
    "right": ("tools: Read\ncolour: red\nmode: subagent\nnewField: 1", "Read", None),
    "rules": ("tools: Bash(git diff:*) Read, NewTool, mcp__db__query", "Read Bash", None),
    "shared": ("tools: [Read, read_file]\nallowed-tools: Read", "Read", None),
    "denied": ("disallowedTools: Bash", "Read", None),
    "camel": ("allowedTools: Read", "Read Bash", "gets every tool"),
    "hyphen": ("allowed-tools: Read", "Read Bash", "Rename the key to `tools`"),
    "capital": ("Tools: Read", "Read Bash", "gets every tool"),
    "readonly": ("readonly: true", "Read Bash", "gets every tool"),
    "permission": ("permission:\n  bash: deny", "Read Bash", "gets every tool"),
    "deny-key": ("disallowed-tools: Bash", "Read Bash", "`disallowedTools`"),
    "deny-name": ("disallowedTools: bash", "Read Bash", "keeps `Bash`"),
    "foreign": ("tools: read_file, shell", None, "refuses to start"),
    "all": ("tools: all", None, "refuses to start"),
    "partly": ("tools: Read, Shell", "Read", "goes without `Bash`"),
    "map": ("tools:\n  read: true", "", "no tools"),
    "blank": ("tools:", "", "no tools"),
    "guard": ("hooks:\n  PreToolUse:\n    - command: ls", None, "drops this subagent"),
    "hook-list": ("hooks: [ls]", None, "drops this subagent"),
    "other-hook": ("hooks:\n  Stop: ls", "Read Bash", None),
    "singular": ("tools: Read\nskill: plain", "Read", "Rename the key to `skills`"),
    "preloads": ("tools: Read\nskills: [plain, label, quiet, 'git:land', personal]", "Read", None),
    "hidden": ("tools: Read\nskills: [manual]", "Read", "`disable-model-invocation`"),
    "off": ("tools: Read\nskills: [unwanted]", "Read", "`skillOverrides`"),
    "scoped": ("tools: Read\nskills: [web]", "Read", "`paths`"),
    "typo": ("tools: Read\nskills: plains", "Read", "Write `plain`"),
    "renamed": ("tools: Read\nskills: [before]", "Read", "without the skill `before`"),
}
IN_A_PLUGIN = {
    **{
        f"kit-{name}": CLAUDE_CODE[name]
        for name in ("right", "camel", "deny-key", "deny-name", "foreign", "partly", "map", "blank")
    },
    "kit-preloads": ("tools: Read\nskills: [one, 'kit:two']", "Read", None),
    "kit-hidden": ("tools: Read\nskills: ['kit:three']", "Read", "`disable-model-invocation`"),
}


def test_claude_code(repo):
    agents = {f".claude/agents/{name}.md": subagent(name, case[0]) for name, case in CLAUDE_CODE.items()}
    skills = {
        "plain": "",
        "after": "",
        "folder": "name: label",
        "quiet": "user-invocable: false",
        "manual": "disable-model-invocation: true",
        "unwanted": "",
        "web": "paths: [web]",
    }
    repo.pull_request(
        {
            ".claude/agents/renamed.md": agents[".claude/agents/renamed.md"],
            ".claude/skills/before/SKILL.md": skill("before"),
        },
        {
            **agents,
            **{f".claude/skills/{name}/SKILL.md": skill(name, fields) for name, fields in skills.items()},
            ".claude/skills/before/SKILL.md": None,
            ".claude/commands/git/land.md": skill("land"),
            ".claude/settings.json": json.dumps({"skillOverrides": {"unwanted": "off"}}),
            ".claude/agents/colon.md": subagent("a:b", ""),
            ".claude/agents/agent.mdx": subagent("agent", ""),
            ".claude/commands/command.mdc": subagent("command", ""),
            ".claude/rules/read.md": "RULE-read. See terms.txt.\n",
            **{f".claude/rules/{name}": "RULE-unread.\n" for name in ("cursor.mdc", "upper.MD", "text.rst")},
            **{f".claude/rules/{name}": "RULE-unread.\n" for name in ("read.mdc", "terms.txt", "README.txt")},
            "kit/.claude-plugin/plugin.json": json.dumps({"name": "kit"}),
            **{f"kit/agents/{name}.md": subagent(name, case[0]) for name, case in IN_A_PLUGIN.items()},
            **{f"kit/skills/{name}/SKILL.md": skill(name) for name in ("one", "two")},
            "kit/skills/three/SKILL.md": skill("three", skills["manual"]),
        },
    )
    cases = CLAUDE_CODE | IN_A_PLUGIN
    misnamed = dict.fromkeys(("agent", "command", "cursor", "upper", "text"), "reads only `.md`")

    assert_said(
        warnings(repo), {name: case[2] for name, case in cases.items()} | misnamed | {"colon": "colon"}
    )

    names = [f"kit:{name}" if name.startswith("kit-") else name for name in cases]
    requests = bare_agents.claude_code(repo, starting("Agent", names), "--plugin-dir", "kit")
    started = by_subagent(requests)
    assert {name: tools_among(started.get(name), "Read", "Bash") for name in cases} == {
        name: case[1] for name, case in cases.items()
    }
    preloaded = {name: marked("SKILL", body) for name, body in started.items() if marked("SKILL", body)}
    assert preloaded == {"preloads": {"plain", "folder", "quiet", "land"}, "kit-preloads": {"one", "two"}}
    assert marked("OFFERED", requests[0]) == cases.keys() - {"guard", "hook-list"}
    assert "OFFERED-a:b" not in json.dumps(requests[0])
    assert marked("RULE", requests[0]) == {"read"}


GEMINI = {
    "right": (f"tools: {json.dumps([*TOOLS, 'mcp_db_*', 'mcp_db_run_query', '*'])}\nmax_turns: 3", None),
    "foreign": ("tools: [Read, Bash]", "`read_file` for `Read`, `run_shell_command` for `Bash`"),
    "server": ("tools: [mcp__db__query]", "`mcp_SERVER_TOOL`"),
    "text": ("tools: read_file, glob", "not a list"),
    "extra": ("color: red", "Remove `color`"),
    "camel": ("maxTurns: 3", "`max_turns`"),
    "typed": ("temperature: low", "a number"),
    "yaml": ("model: a: b", "not a YAML mapping"),
}


@pytest.mark.heavy
def test_gemini(repo):
    files = {f".gemini/agents/{name}.md": subagent(name, case[0]) for name, case in GEMINI.items()}
    files |= {".gemini/agents/README.md": "Our agents.\n", ".gemini/agents/other.mdc": subagent("other", "")}
    files |= {
        ".gemini/commands/ship.md": "BODY-ship.\n",
        ".gemini/commands/land.toml": 'prompt = "BODY-land."',
    }
    repo.pull_request({}, files)
    misnamed = {"other": "only `.md`", "ship": "only `.toml`"}

    assert_said(warnings(repo), {name: case[1] for name, case in GEMINI.items()} | misnamed)
    requests = [*bare_agents.gemini(repo, "/ship"), *bare_agents.gemini(repo, "/land")]
    assert (marked("OFFERED", requests), marked("BODY", requests)) == ({"right"}, {"land"})


OPENCODE = {
    "right": ("permission:\n  bash: deny\n  Bash: deny\nreasoningEffort: low", "edit", None),
    "legacy": ("tools:\n  write: false", "bash", None),
    "star": ("permission:\n  bash:\n    *: deny\n  edit: deny", "bash edit", "cannot read this frontmatter"),
    "camel": ("allowedTools: [read]", "bash edit", "keeps every tool"),
    "plural": ("permissions:\n  bash: deny", "bash edit", "Rename the key to `permission`"),
    "capital": ("tools:\n  Bash: false", "bash edit", "Write `bash` for `Bash`"),
    "write": ("permission:\n  write: deny", "bash edit", "Write `edit` for `write`"),
}


@pytest.mark.heavy
def test_opencode(repo):
    files = {f".opencode/agents/{name}.md": subagent(name, case[0]) for name, case in OPENCODE.items()}
    repo.pull_request({}, files | {".opencode/agents/other.mdc": subagent("other", "")})

    assert_said(warnings(repo), {name: case[2] for name, case in OPENCODE.items()} | {"other": "only `.md`"})

    requests = bare_agents.opencode(repo, starting("task", OPENCODE))
    assert {name: tools_among(body, "bash", "edit") for name, body in by_subagent(requests).items()} == {
        name: case[1] for name, case in OPENCODE.items()
    }
    assert marked("OFFERED", requests[0]) == OPENCODE.keys() - {"star"}


def role(name, more="", without=None):
    fields = {"name": name, "description": f"OFFERED-{name}.", "developer_instructions": "Work."}
    return "".join(f'{key} = "{value}"\n' for key, value in fields.items() if key != without) + more


CODEX = {
    "right": (role("right", 'model = "gpt-5.5"\nnickname_candidates = ["Ann"]\n[tools]\nnew = 1\n'), None),
    "declared": ('model = "gpt-5.5"\n', None),
    "extra": (role("extra", 'summary = "x"\n'), "`summary`"),
    "effort": (role("effort", 'reasoning_effort = "low"\n'), "`model_reasoning_effort`"),
    "list": (role("list", 'tools = ["Read"]\n'), "`tools`"),
    "word": (role("word", 'sandbox_mode = "readonly"\n'), "read-only"),
    "toml": (role("toml", "model =\n"), "not valid TOML"),
    "nameless": (role("nameless", without="name"), "no `name`"),
    "mute": (role("mute", without="description"), "no `description`"),
    "idle": (role("idle", without="developer_instructions"), "no `developer_instructions`"),
    "twin": (role("twin").replace('"twin"', '"right"'), "same name"),
}
SEARCH = {"type": "tool_search_call", "call_id": "c", "execution": "client", "arguments": {"query": "spawn"}}


@pytest.mark.heavy
def test_codex(repo, capsys):
    config = "[agents]\nmax_depth = 1\n" + "".join(
        f'[agents.{name}]\ndescription = "OFFERED-{name}."\nconfig_file = "agents/{name}.toml"\n'
        for name in ("declared", "gone")
    )
    files = {f".codex/agents/{name}.toml": case[0] for name, case in CODEX.items()}
    files |= {".codex/agents/other.md": subagent("other", ""), ".codex/rules/prose.md": "OFFERED-prose.\n"}
    repo.pull_request({}, files | {".codex/config.toml": config})
    others = {"config": "does not exist", "other": "only `.toml`", "prose": "only `.rules`"}

    assert_said(warnings(repo), {name: case[1] for name, case in CODEX.items()} | others)

    # Codex tells a key that it does not know from one with a wrong value.
    repo.write({f".codex/agents/key-{key}.toml": f"{key} = 1\n" for key in KEYS})
    assert marked("OFFERED", bare_agents.codex(repo, SEARCH)) == {"right", "declared"}
    unknown = set(re.findall(r"unknown field `(\w+)`", capsys.readouterr().out))
    assert unknown == {"summary", "reasoning_effort"}


def test_cursor_rule_with_another_extension(repo):
    repo.pull_request({}, {".cursor/rules/style.txt": "Be brief.\n", ".cursor/rules/data.json": "{}"})

    assert_said(warnings(repo), {"style": "Rename it to `style.mdc`"})


def test_an_old_fault_stays_old_in_an_edited_file(repo):
    text = subagent("a", "allowedTools: Read\nskills: [personal]")
    repo.pull_request({".claude/agents/a.md": text}, {".claude/agents/a.md": f"{text}More.\n"})

    assert warnings(repo) == {}
