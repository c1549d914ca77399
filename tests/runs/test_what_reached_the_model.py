"""Loading is read from the requests that the real agents make, however a file's text got into them."""

import json

import pytest

from tests.support.suites import EDIT, propose, run, runs, script, suite

AGENTS = ["claude-code", "codex", "gemini", "opencode", "copilot"]
HANDBOOKS = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")
DELEGATE = {
    "claude-code": {
        "tool": "Agent",
        "input": {
            "description": "d",
            "prompt": "Work.",
            "subagent_type": "helper",
            "run_in_background": False,
        },
    },
    "gemini": {"tool": "invoke_agent", "input": {"agent_name": "helper", "prompt": "Work."}},
    "opencode": {"tool": "task", "input": {"description": "d", "prompt": "Work.", "subagent_type": "helper"}},
    "copilot": {
        "tool": "task",
        "input": {
            "description": "d",
            "prompt": "Work.",
            "agent_type": "helper",
            "name": "sub",
            "mode": "sync",
        },
    },
}
USE_SKILL = {
    "claude-code": {"tool": "Skill", "input": {"skill": "used"}},
    "codex": {"shell": "cd .agents/skills/used && sed -n 1,200p SKILL.md"},
    "gemini": {"tool": "activate_skill", "input": {"name": "used"}},
    "opencode": {"tool": "skill", "input": {"name": "used"}},
    "copilot": {"tool": "skill", "input": {"skill": "used"}},
}


def page(name, lines=10):
    return "".join(f'Rule {number} of {name}: keep "it" <short>.\n' for number in range(lines))


def skill(name, fields=""):
    return f"---\nname: {name}\ndescription: d\n{fields}---\nDo as {name} says, with $ARGUMENTS in mind.\n"


def used(each):
    return {file["path"] for file in each["loaded"] if file["why"] == "use"}


def findings(result):
    return {(f["check"], f["path"]): f["blocking"] for f in result.json["findings"] if f["task"]}


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.heavy
def test_reads_and_uses_are_seen_and_a_shell_in_the_background_holds_nothing_up(repo, agent):
    read = ["docs/cd.md", "globbed/a.md", "globbed/b.md", "printed.md", "numbered.md", "tool.md", "range.md"]
    skills = ".claude/skills" if agent == "claude-code" else ".agents/skills"
    helper = {
        "claude-code": ".claude",
        "gemini": ".gemini",
        "opencode": ".opencode",
        "copilot": ".github",
    }.get(agent)
    # The script knows head by its handbook, which Copilot otherwise keeps from a custom agent.
    fields = "include-custom-instructions: true\n" * (agent == "copilot")
    files = {
        **{path: page(path) for path in (*read, "unread.md", "counted.md")},
        **{f"{skills}/{name}/SKILL.md": skill(name) for name in ("used", "searched")},
        f"{helper}/agents/helper.md": skill("helper", fields).replace("$ARGUMENTS", "care"),
        "show.sh": "cat printed.md; cat -n numbered.md\n",
    }
    shells = [
        "(cd docs && cat cd.md); cat globbed/*.md; sed -n 2,3p range.md",
        "cat <<EOF\ncat unread.md\nEOF",
        "cat counted.md | wc -l; echo Instructions from: $PWD/unread.md; sleep 999 >/dev/null 2>&1 &",
        f"grep says {skills}/searched/SKILL.md",
    ]
    background = {
        "claude-code": {"tool": "Bash", "input": {"command": "sleep 999", "run_in_background": True}},
        "codex": {"tool": "exec_command", "input": {"cmd": "sleep 999", "yield_time_ms": 300}},
        "gemini": {"tool": "run_shell_command", "input": {"command": "sleep 999", "is_background": True}},
        "copilot": {"tool": "bash", "input": {"command": "sleep 999", "description": "d", "mode": "async"}},
    }
    steps = [
        *({"shell": each} for each in shells),
        *filter(None, [background.get(agent), DELEGATE.get(agent)]),
    ]
    # Where there is a subagent, these are its steps.
    steps += [{"shell": "sh show.sh"}, {"read": "tool.md"}, USE_SKILL[agent]]
    steps += [{"tool": "complete_task", "input": {"result": "ok"}}] * (agent == "gemini")
    text = suite(agents=[agent], max_turns=40, max_budget_usd=50, timeout_s=150)
    repo.pull_request({**files, "rerunner.toml": text}, dict.fromkeys(HANDBOOKS, "ON-HEAD\n"))
    (head,) = runs(run(repo, script(repo, {"when": "ON-HEAD", "steps": steps})), "head")
    searched = f"{skills}/searched/SKILL.md"
    assert set(head["opened"]) - {f"{skills}/used/SKILL.md"} == {*read, searched}
    assert "range.md" in head["glimpsed"] and not set(head["glimpsed"]) & set(read[:-1])
    assert used(head) == {f"{skills}/used/SKILL.md", *([f"{helper}/agents/helper.md"] if helper else [])}
    assert "unread.md" not in [file["path"] for file in head["loaded"]]
    assert head["stopped_by"] is None and head["duration_s"] < 150


# Copilot is left out: it sends a prompt's `/name` to the model as plain text.
NAMED = {
    "claude-code": {
        "/hidden now": (
            ".claude/skills/hidden/SKILL.md",
            skill("hidden", "disable-model-invocation: true\n"),
        ),
        "/forked": (".claude/skills/forked/SKILL.md", skill("forked", "context: fork\n")),
        "/git:tag now": (".claude/commands/git/tag.md", "Tag $ARGUMENTS.\n"),
    },
    "codex": {"$old now": (".agents/skills/old/SKILL.md", skill("old"))},
    "gemini": {"/git:tag now": (".gemini/commands/git/tag.toml", 'prompt = "Tag {{args}} with care."\n')},
    "opencode": {
        "/tag now": (".opencode/commands/tag.md", "Tag $ARGUMENTS with care.\n"),
        "/old": (".agents/skills/old/SKILL.md", skill("old")),
    },
}


@pytest.mark.parametrize("agent", NAMED)
def test_a_skill_or_command_that_the_prompt_names_has_loaded(repo, agent):
    files = dict(NAMED[agent].values())
    tasks = [
        {"id": f"t{n}", "prompt": prompt, "must_not_load": list(files)}
        for n, prompt in enumerate(NAMED[agent])
    ]
    repo.pull_request(
        {**files, "rerunner.toml": suite(agents=[agent], tasks=tasks)}, dict.fromkeys(HANDBOOKS, "x\n")
    )
    result = run(repo, script(repo))
    heads = [runs(result, "head", number)[0] for number in range(len(tasks))]
    assert [(each["outcome"], used(each)) for each in heads] == [("failed", {path}) for path in files]
    assert findings(result) == {("forbidden-loaded", path): True for path in files}


def test_a_subagents_skills_have_loaded_and_a_skill_of_its_name_has_not(repo):
    files = {
        ".claude/agents/helper.md": skill("helper", "skills: [old, tag]\n"),
        ".claude/skills/old/SKILL.md": skill("old"),
        ".claude/commands/tag.md": "Tag it.\n",
    }
    propose(repo, suite(), {**files, ".claude/skills/helper/SKILL.md": skill("helper")})
    (head,) = runs(run(repo, script(repo, {"steps": [DELEGATE["claude-code"]]})), "head")
    assert used(head) == set(files)


def test_a_lost_import_blocks_only_if_none_of_its_text_reached_the_model(repo):
    names = ["read", "tiny", "hooked", "part", "twin", "quoted", "heredoc", "silent"]
    files = {f"docs/{name}.md": page(name) for name in names} | {"docs/tiny.md": "ok\n"}
    base = {**files, "CLAUDE.md": "".join(f"@{path}\n" for path in files), "copy.md": page("twin")}
    hook = {"SessionStart": [{"hooks": [{"type": "command", "command": "cat docs/hooked.md"}]}]}
    head = {"CLAUDE.md": "ON-HEAD\n" + page("quoted"), ".claude/settings.json": json.dumps({"hooks": hook})}
    commands = [
        "cat docs/{read,none}.md; cat docs/t?ny.md copy.md; grep 'Rule 3' docs/part.md",
        "cat docs/silent.md > /dev/null; cat <<EOF\ncat docs/heredoc.md\nEOF",
    ]
    propose(repo, suite(task={"expect_loaded": list(files)}), base, head)
    result = run(repo, script(repo, {"when": "ON-HEAD", "steps": [{"shell": each} for each in commands]}))
    blocks = {"part": False, "twin": False, "quoted": False, "heredoc": True, "silent": True}
    assert findings(result) == {("expected-not-loaded", f"docs/{name}.md"): b for name, b in blocks.items()}


@pytest.mark.heavy
def test_a_background_command_that_is_still_at_work_is_waited_for(repo):
    # It outlasts the quarter of the time limit for which a quiet one is waited for.
    busy = {"command": "timeout 14 sh -c 'while :; do :; done'; touch done", "run_in_background": True}
    propose(repo, suite(timeout_s=40), head=EDIT)
    rules = script(repo, {"when": "very brief", "steps": [{"tool": "Bash", "input": busy}]})
    (head,) = runs(run(repo, rules), "head")
    assert (head["outcome"], head["stopped_by"]) == ("passed", None)
