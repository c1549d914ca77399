"""What `doctor` and a dry run say of the programs that a suite starts, and of its models."""

import json

import pytest

from rerunner.agents import runner
from rerunner.agents.shell import unguarded_commands
from rerunner.runs.model_trial import try_agent_model
from tests.support.provider import Provider
from tests.support.suites import propose, run, suite


def doctor(repo, check, *args, env=None):
    result = repo.rerunner("doctor", "--json", *args, env=env)
    return result.code, [
        (each["status"], each["detail"]) for each in result.json["checks"] if each["check"] == check
    ]


@pytest.mark.parametrize(
    ("script", "needed"),
    [
        ("x && y | z", "x y z"),
        ("X=1 timeout 5 bash -c 'x || y; z'", "timeout bash z"),
        ("for d in a b; do (cd $d && x); done", "cd x"),
        ("x || exit 1", "x exit"),
        ("x || exit 0", ""),
        ("x 2>/dev/null || true", ""),
        ("if [ -f a ]; then x; fi; y", "y"),
        ("command -v x >/dev/null || exit 0\nx", ""),
        ("which x && x", "which"),
        ("[ -f a ] && x && y\nz", "z"),
        ("test -f done && x", "test x"),
        ("f() { x; }; f; ! y", ""),
        ("cat <<EOF\nx\nEOF", "cat"),
    ],
)
def test_only_what_a_script_cannot_do_without_is_needed(script, needed):
    assert [each.words[0] for each in unguarded_commands(script)] == needed.split()


def test_each_missing_program_is_named_with_its_line_and_nothing_is_run(repo, tmp_path):
    steps = {
        "setup": f"touch {tmp_path}/ran",
        "smoke": "no-smoke",
        "before_run": "true",
        "after_run": "/no/after",
    }
    text = suite("env A=1 no-agent", task={"check": "git status && no-check", "before_run": "cd ."}, **steps)
    propose(repo, text)
    code, found = doctor(repo, "programs", "--isolation=process")
    assert code == 1 and {status for status, _ in found} == {"missing"}
    for (_, detail), name in zip(found, ("no-smoke", "/no/after", "no-agent", "no-check"), strict=True):
        line = next(n for n, each in enumerate(text.splitlines(), 1) if name in each)
        assert detail.startswith(f"rerunner.toml:{line}: ") and f"`{name}`" in detail
    report = run(repo, "--dry-run", "--isolation=process").json
    obstacles = report["forecast"]["obstacles"]
    assert all(each.startswith(detail) for each, (_, detail) in zip(obstacles, found, strict=True))
    assert "The review would fail: " + obstacles[0] in report["notes"]
    assert not (tmp_path / "ran").exists()


def test_what_may_yet_be_there_is_no_alarm(repo):
    tasks = [
        {
            "id": "own",
            "check": "source x; [[ -f a ]]; shopt -s extglob; ./scripts/test.sh; $TOOL; no-a || true",
        },
        {"id": "installed", "setup": "./bootstrap.sh", "check": "no-b"},
        {"id": "same", "setup": "git install && no-c"},
        {"id": "path", "check": "PATH=bin:$PATH no-d"},
        {"id": "broken", "check": "echo 'a"},
    ]
    repo.commit({"rerunner.toml": suite("true", tasks=tasks)})
    code, found = doctor(repo, "programs")
    assert (code, [status for status, _ in found]) == (0, ["warning"] * 4)
    for (_, detail), name in zip(found, ("no-b", "no-c", "no-d"), strict=False):
        assert f"`{name}`, which could not be checked" in detail


@pytest.mark.heavy
def test_a_program_that_the_sandbox_hides_is_missing(repo):
    repo.commit({"rerunner.toml": suite("true", setup=str(repo.path / "tool")), "tool": "#!/bin/sh\n"})
    (repo.path / "tool").chmod(0o755)
    assert doctor(repo, "programs", "--isolation=process")[0] == 0
    code, [(_, detail)] = doctor(repo, "programs", "--isolation=bubblewrap")
    assert code == 1 and "bubblewrap isolation cannot reach it" in detail


def aimed_at(provider, key="made-up-key"):
    return {"ANTHROPIC_API_KEY": key, "ANTHROPIC_BASE_URL": provider.url}


def test_the_model_is_tried_only_if_asked(repo):
    propose(repo, suite(model="sonnet"))
    with Provider("made-up-key") as provider:
        assert doctor(repo, "model", env=aimed_at(provider)) == (0, [])
        run(repo, "--dry-run", env=aimed_at(provider))
        run(repo, "--dry-run", "--try-model", env={"ANTHROPIC_BASE_URL": provider.url})
        assert provider.requests == []
        code, [(status, _)] = doctor(repo, "model", "--try-model", env=aimed_at(provider))
        [request] = provider.requests
        assert (code, status, request.body["model"], request.body["max_tokens"]) == (
            0,
            "ok",
            "claude-sonnet-5-6",
            16,
        )
        code, [(_, detail)] = doctor(repo, "model", "--try-model", env=aimed_at(provider, "mistyped-key"))
        assert code == 1 and "HTTP 401" in detail and "mistyped-key" not in detail
        provider.status = 404
        [obstacle] = run(repo, "--dry-run", "--try-model", env=aimed_at(provider)).json["forecast"][
            "obstacles"
        ]
        assert "ANTHROPIC_API_KEY cannot use `claude-sonnet-5-6`" in obstacle
        provider.status = 400
        code, [(status, _)] = doctor(repo, "model", "--try-model", env=aimed_at(provider))
        assert (code, status) == (0, "warning")


@pytest.mark.parametrize(
    ("agent", "model", "variables", "path"),
    [
        ("codex", "m", ("OPENAI_API_KEY", "OPENAI_BASE_URL"), "/responses"),
        ("opencode", "local/m", ("OPENAI_API_KEY", "OPENAI_BASE_URL"), "/chat/completions"),
        ("gemini", "m", ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"), "/v1beta/models/m:generateContent"),
    ],
)
def test_each_agents_model_is_tried_through_its_own_api(agent, model, variables, path):
    reply = json.dumps({"output": [], "choices": [{"message": {}}]}).encode()
    with Provider("made-up-key", respond=lambda handler: handler.send(200, reply)) as provider:
        access = runner(agent).access(dict(zip(variables, (provider.key, provider.url), strict=True)), model)
        assert try_agent_model(agent, model, access).outcome == "works"
    [request] = provider.requests
    assert (request.path, request.body.get("model", "m")) == (path, "m")


@pytest.mark.parametrize("step", ["setup", "smoke"])
def test_a_step_that_fails_is_named_with_its_line(repo, step):
    text = suite("true", task={step: "exit 7"}, setup="true", smoke="true")
    propose(repo, text)
    [line] = [number for number, each in enumerate(text.splitlines(), 1) if "exit 7" in each]
    result = repo.rerunner("run", "--no-cache")
    assert result.code == 2 and f"The command is at rerunner.toml:{line}." in result.err
