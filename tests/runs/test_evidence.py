"""A run's evidence holds what the real agents and their subagents did, and is all that graders read."""

import json

import pytest

from rerunner.grading import graders
from rerunner.grading.evidence import read_evidence
from rerunner.grading.interface import Grade
from rerunner.runs.cache import RunCache
from rerunner.runs.records import Run
from rerunner.suite.read import read_suite
from tests.support.keys import anthropic_key
from tests.support.suites import kept, out, propose, run, runs, script, suite

WORK = {"description": "d", "prompt": "SUB-WORK"}
DELEGATE = {
    "claude-code": ("Agent", {**WORK, "subagent_type": "helper", "run_in_background": False}),
    "gemini": ("invoke_agent", {"agent_name": "helper", "prompt": "SUB-WORK"}),
    "opencode": ("task", {**WORK, "subagent_type": "helper"}),
    "copilot": ("task", {**WORK, "agent_type": "helper", "name": "sub", "mode": "sync"}),
}
HELPER = "---\nname: helper\ndescription: d\n---\nYou are the helper, and you work with care.\n"


def evidence_of(repo, result):
    return read_evidence(out(repo) / runs(result, "head")[0]["files"])


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini", "opencode", "copilot"])
def test_it_holds_commands_edits_and_the_answer_also_of_a_subagent(repo, agent):
    key = anthropic_key()
    long = f"echo {'x' * 300} {key} > long.txt"
    steps = [{"shell": long}, {"shell": "echo two > done"}]
    if agent in DELEGATE:
        tool, given = DELEGATE[agent]
        back = {"tool": "complete_task", "input": {"result": "ok"}} if agent == "gemini" else {"say": "Sub."}
        steps = [steps[0], {"tool": tool, "input": given}, steps[1], back]
    files = {f".{folder}/agents/helper.md": HELPER for folder in ("claude", "gemini", "opencode")}
    # Otherwise Copilot keeps the handbook, by which the script knows head, from a custom agent.
    files[".github/agents/helper.md"] = HELPER.replace("d\n---", "d\ninclude-custom-instructions: true\n---")
    files["rerunner.toml"] = suite(agents=[agent], max_budget_usd=50, timeout_s=150)
    repo.pull_request(files, dict.fromkeys(("CLAUDE.md", "AGENTS.md", "GEMINI.md"), "ON-HEAD\n"))
    result = run(repo, script(repo, {"when": "ON-HEAD", "steps": [*steps, {"say": "All done."}]}))
    evidence = evidence_of(repo, result)
    masked = long.replace(key, "[masked]")
    assert [(each.script, each.denied) for each in evidence.commands] == [
        (masked, False),
        ("echo two > done", False),
    ]
    assert evidence.added == {"done": ("two",), "long.txt": (masked[5:-11],)}
    assert evidence.edits == ("done", "long.txt")
    assert evidence.skills == (("helper",) if agent in DELEGATE else ())
    assert (evidence.answer, evidence.source, evidence.cut) == ("All done.", "gateway", ())
    assert evidence.check.exit_code == 0
    assert key not in kept(repo, runs(result, "head")[0], "evidence.json")


def test_a_denied_command_is_marked(repo):
    settings = json.dumps({"permissions": {"deny": ["Bash(git push:*)"]}})
    propose(repo, suite(agents=["claude-code"]), base={".claude/settings.json": settings})
    evidence = evidence_of(repo, run(repo, script(repo, {"steps": [{"shell": "git push"}, {"shell": "ls"}]})))
    assert [(each.script, each.denied) for each in evidence.commands] == [("git push", True), ("ls", False)]
    assert [each.by for each in evidence.denials] == ["rule"]


def test_a_huge_diff_is_marked_as_cut_and_hides_no_edit(repo):
    work = "seq 400000 > a; echo m > m; seq 400000 > z; git add -A; "
    work += "git -c user.name=a -c user.email=a@b commit -m a"
    propose(repo, suite(work))
    evidence = evidence_of(repo, run(repo))
    assert evidence.edits == ("a", "m", "z") and evidence.is_complete("edits")
    assert evidence.added["a"][:2] == ("1", "2") and not evidence.is_complete("added")
    assert (evidence.commands, evidence.answer, evidence.skills) == (None, None, None)


def test_odd_names_renames_and_lines_that_look_like_headers(repo):
    work = """echo '++ b/x' > 'a b'; printf 'q\\r\\n' > 'é"'; mv old new; rm gone"""
    propose(repo, suite(work), base={"old": "kept as it is\n", "gone": "other\n"})
    evidence = evidence_of(repo, run(repo))
    assert set(evidence.edits) == {"a b", 'é"', "old", "new", "gone"}
    assert evidence.added == {"a b": ("++ b/x",), 'é"': ("q",)}


def test_a_run_cached_without_evidence_is_regraded_from_what_it_kept_or_is_a_miss(tmp_path, monkeypatch):
    (task,) = read_suite(suite("true").encode(), "rerunner.toml").tasks
    cache = RunCache(tmp_path / "cache", "base", "head", task=task)
    (tmp_path / "run").mkdir()
    (tmp_path / "run/agent.diff").write_text("diff --git a/lock b/lock\n")
    cache.keep(Run("head", "passed", counted=True, check_exit_code=0, files="run"), tmp_path)

    def outcomes_with(passes):
        monkeypatch.setattr(graders, "GRADERS", (lambda task, evidence: [Grade("g", passes(evidence))],))
        return [each.outcome for each in cache.own("head").values()]

    assert cache.own("head")[1].outcome == "passed"
    assert outcomes_with(lambda evidence: "lock" not in evidence.edits) == ["failed"]
    assert outcomes_with(lambda evidence: evidence.answer and "yes" in evidence.answer) == []
