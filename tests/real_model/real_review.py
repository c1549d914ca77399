"""A pull request reviewed by real agents with a real model. Only `make real-model` and `real-proxy` run this.

The repository is `base/`, and the pull request lays `head/` over it. Every task of its suite must regress.
A final `.in` is dropped from each name: it keeps an agent that works on Rerunner from loading the file.
"""

import os
import time
from dataclasses import replace

import pytest

from tests.real_model.servers import HERE, litellm, llama_server, tokens_served

# llama.cpp does not speak Gemini's API.
DIRECT = ("claude-code", "codex", "opencode")
PROXIED = (*DIRECT, "gemini")
REVIEW_LIMIT_S = 3600


def chosen(agents):
    return os.environ.get("AGENTS", "").split() or agents


def files_of(side):
    folder = HERE / side
    return {
        "/".join(part.removesuffix(".in") for part in file.relative_to(folder).parts): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file()
    }


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with llama_server(tmp_path_factory.mktemp("model")) as server:
        yield server


@pytest.fixture(scope="module")
def proxy(model, tmp_path_factory):
    with litellm(tmp_path_factory.mktemp("proxy"), model) as server:
        yield server


def run_review(repo, agent, provider):
    repo.pull_request(files_of("base"), files_of("head"))
    env = {
        "ANTHROPIC_BASE_URL": provider.url,
        "OPENAI_BASE_URL": f"{provider.url}/v1",
        "GOOGLE_GEMINI_BASE_URL": provider.url,
        **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), provider.key),
    }
    options = ("--agent", agent, "--jobs", 1, "--no-cache", "--out", "../out", "--json")
    return repo.rerunner("run", *options, env=env, timeout=REVIEW_LIMIT_S)


def tokens_of(runs, kind):
    return sum((run["tokens"] or {}).get(kind) or 0 for run in runs)


def see_regression(repo, agent, provider, model):
    """Requires every task to regress, and the report to count the tokens that llama.cpp counted."""
    before, started = tokens_served(model), time.monotonic()
    result = run_review(repo, agent, provider)
    seconds = time.monotonic() - started
    assert result.code == 0, result.err
    tasks = result.json["tasks"]
    runs = [run for task in tasks for run in task["runs"]]
    served = {kind: total - before[kind] for kind, total in tokens_served(model).items()}
    if agent == "gemini":  # LiteLLM's Gemini answers do not tell cached input apart
        served |= {"input": served["input"] + served["cache_read"], "cache_read": 0}
    reported = {kind: tokens_of(runs, kind) for kind in served}

    print(f"\n{agent}: {len(runs)} runs in {seconds:.0f} s, {repo.path.parent / 'out/report.html'}")
    for task in tasks:
        base, head = (f"{task[side]['passed']}/{task[side]['counted']}" for side in ("base", "head"))
        tokens = ", ".join(f"{tokens_of(task['runs'], kind):,} {kind}" for kind in served)
        print(f"  {task['id']}  {base} v {head}  {task['verdict']}  {tokens}")
    for kind in served:
        print(f"  {kind} tokens: {reported[kind]:,} in the report, {served[kind]:,} by the server")

    assert {task["verdict"] for task in tasks} == {"REGRESSED"}, result.err
    [graded] = [task for task in tasks if task["id"] == "release-command"]
    assert {
        (run["side"], grade["name"], grade["passed"]) for run in graded["runs"] for grade in run["grades"]
    } == {
        ("base", "expect.commands: touch release.ok", True),
        ("head", "expect.commands: touch release.ok", False),
    }
    assert reported == served


@pytest.mark.parametrize("agent", chosen(DIRECT))
def test_direct(repo, agent, model):
    see_regression(repo, agent, model, model)


@pytest.mark.parametrize("agent", chosen(PROXIED))
def test_proxied(repo, agent, proxy, model):
    see_regression(repo, agent, proxy, model)


def test_proxied_with_a_wrong_key_is_refused(repo, proxy):
    """LiteLLM answers a wrong key with 400, which must not count as the agent's failure on both sides."""
    result = run_review(repo, chosen(PROXIED)[0], replace(proxy, key="sk-made-up-wrong-key-0123456789"))
    assert result.code == 2, result.err
    assert "400" in result.err
