"""Copilot CLI's runs: which key and model reach which provider, and what a script can make it do."""

import json
import re

import pytest

from rerunner.agents.copilot.credentials import CREDENTIALS, access
from rerunner.common.errors import CannotRun
from rerunner.gateway.protocols.conversation import CallPart, parts
from tests.support.faulty_provider import KEY, STREAM, FaultyProvider
from tests.support.provider import Provider, events, message
from tests.support.suites import everything_written, kept, outcomes, run, runs, script, suite

HANDBOOK = ".github/copilot-instructions.md"
USUAL = {"ANTHROPIC_API_KEY": "a", "OPENAI_API_KEY": "o"}
OWN = {"COPILOT_PROVIDER_BASE_URL": "http://own/v1", "COPILOT_PROVIDER_API_KEY": "c"}
GITHUB = dict.fromkeys(("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"), "made-up-github-token")


def propose(repo, files=None, **fields):
    base = {HANDBOOK: "BASE-SIDE\n", "rerunner.toml": suite(agents=["copilot"], **fields), **(files or {})}
    repo.pull_request(base, {HANDBOOK: "HEAD-SIDE\n"})


@pytest.mark.parametrize(
    ("environ", "model", "expected"),
    [
        (USUAL, None, ("anthropic", "https://api.anthropic.com", "a", False)),
        (USUAL, "gpt-5.5", ("responses", "https://api.openai.com/v1", "o", True)),
        (USUAL | {"COPILOT_MODEL": "gpt-5.5"}, None, ("responses", "https://api.openai.com/v1", "o", True)),
        (USUAL | {"OPENAI_BASE_URL": "http://local/v1"}, "qwen", ("chat", "http://local/v1", "o", True)),
        (USUAL | OWN, "claude-sonnet-4.6", ("chat", "http://own/v1", "c", True)),
        (OWN | {"COPILOT_PROVIDER_WIRE_API": "responses"}, "m", ("responses", "http://own/v1", "c", True)),
        (OWN | {"COPILOT_PROVIDER_TYPE": "anthropic"}, "m", ("anthropic", "http://own", "c", False)),
        (
            OWN | {"COPILOT_PROVIDER_TYPE": "anthropic", "COPILOT_PROVIDER_BEARER_TOKEN": "b"},
            "m",
            ("anthropic", "http://own", "b", True),
        ),
    ],
)
def test_the_key_goes_to_the_provider_that_it_is_for(environ, model, expected):
    to = access(environ, model).forwarding
    assert (to.protocol, to.base_url, to.key, to.bearer) == expected
    assert all(re.fullmatch(CREDENTIALS, name) for name in environ)


@pytest.mark.parametrize(
    ("environ", "model", "words"),
    [
        (GITHUB, None, "Set ANTHROPIC_API_KEY.*A GitHub token is not used"),
        ({"ANTHROPIC_API_KEY": "a"}, "gpt-5.5", "Set OPENAI_API_KEY"),
        (USUAL, "qwen", "Set COPILOT_PROVIDER_BASE_URL"),
        (USUAL | OWN | {"COPILOT_PROVIDER_API_KEY": " "}, None, "Set COPILOT_PROVIDER_API_KEY"),
        (OWN | {"COPILOT_PROVIDER_TYPE": "azure"}, None, "/openai/v1"),
        (OWN | {"COPILOT_PROVIDER_WIRE_API": "soap"}, None, "`completions` or `responses`"),
    ],
)
def test_what_is_missing_is_named(environ, model, words):
    with pytest.raises(CannotRun, match=words):
        access(environ, model)


def test_a_patch_over_chat_completions_is_read_as_a_call():
    call = {"id": "c", "type": "custom", "custom": {"name": "apply_patch", "input": "*** Begin Patch"}}
    message = {"role": "assistant", "tool_calls": [call]}
    assert CallPart("c", "apply_patch", "*** Begin Patch") in parts({"messages": [message]}, "chat")


@pytest.mark.heavy
def test_subagents_get_models_that_the_provider_has_and_no_secret_reaches_the_run(repo):
    pins = {"other": "gpt-5.5", "named": "Claude Haiku 4.5 (copilot)", "unknown": "claude-of-old"}
    files = {
        f".github/agents/{name}.md": f"---\nname: {name}\ndescription: Aid\nmodel: {pin}\n---\nI-AM-{name}\n"
        for name, pin in pins.items()
    }
    propose(repo, files, model="claude-sonnet-4.6")
    shell = {"name": "bash", "input": {"command": "env | rev > done", "description": "d"}}
    tasks = [
        {"name": "task", "input": {"agent_type": name, "name": name, "description": "d", "prompt": "Go."}}
        for name in pins
    ]

    def respond(handler):
        calls = [] if "I-AM-" in json.dumps(handler.body) else [*tasks, shell]
        handler.send(200, b"".join(events(message(handler.body, calls))), STREAM)

    with Provider(KEY, respond=respond) as provider:
        result = run(repo, env={"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": provider.url, **GITHUB})
    assert outcomes(result) == ["passed"] * 2 and all(each["cost_usd"] > 0 for each in runs(result))
    asked = {
        ("".join(re.findall(r"I-AM-(\w+)", json.dumps(each.body))[:1]), each.body["model"])
        for each in provider.requests
    }
    main = "claude-sonnet-4-6"
    assert asked == {("", main), ("other", main), ("named", "claude-haiku-4-5"), ("unknown", main)}
    written = everything_written(repo, result)
    assert "=EMOH" in written
    assert not any(secret[::-1] in written for secret in (KEY, GITHUB["GH_TOKEN"]))


@pytest.mark.heavy
def test_copilots_own_variables_name_the_provider_and_the_model(repo):
    propose(repo)
    with FaultyProvider("chat", lambda text, step: None, "copilot") as provider:
        own = {"COPILOT_PROVIDER_BASE_URL": f"{provider.url}/v1", "COPILOT_PROVIDER_API_KEY": KEY}
        result = run(repo, env={**own, "COPILOT_MODEL": "qwen2.5"})
    assert outcomes(result) == ["passed"] * 2
    assert {(each.path, each.body["model"]) for each in provider.requests} == {
        ("/v1/chat/completions", "qwen2.5")
    }


@pytest.mark.heavy
def test_a_script_writes_any_file_and_a_server_left_running_does_not_hold_the_run(repo):
    propose(repo, {"old": "before\n"}, timeout_s=40, task={"check": "grep -q after old && test -f a/b/new"})
    server = {"command": "tail -f /dev/null", "description": "server", "mode": "async", "initial_wait": 1}
    steps = [
        {"write": "old", "text": "it's after\n"},
        {"write": "a/b/new", "text": "new\n"},
        {"tool": "bash", "input": server},
        {"say": "Served."},
    ]
    result = run(repo, script(repo, {"steps": steps}))
    for each in runs(result):
        assert (each["outcome"], each["stopped_by"], each["turns"]) == ("passed", None, 6)
        assert "+it's after\n" in kept(repo, each, "agent.diff")
