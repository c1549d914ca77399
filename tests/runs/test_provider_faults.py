"""Each API against each refusal and stall. Bar an overflow, none is counted against the agent or cached."""

import json
import re
import sys
from collections import Counter

import pytest

from rerunner import agents
from tests.support.faulty_provider import CLIENT, FaultyProvider, words
from tests.support.repos import clean_env
from tests.support.suites import out, run, runs, suite

pytestmark = pytest.mark.heavy

MODELS = {"anthropic": "anthropic/m", "chat": "local/m", "responses": "openai/m", "gemini": "google/m"}
each_protocol = pytest.mark.parametrize("protocol", MODELS)
REFUSALS = [
    "400",
    "404",
    "422",
    "forbidden",
    "proxy-bad-key",
    "proxy-bad-model",
    "login-page",
    "400-in-stream",
]
ACCOUNT = ["bad-key", "no-credit", "spend-cap", "proxy-budget", "spend-cap-in-stream"]
OVERFLOWS = ["overflow", "llama-overflow", "overflow-in-stream"]
OUTAGES = ["rate-limit", "overloaded", "overloaded-in-stream", "dropped"]
STALLS = ["silent", "stalled", "pings"]
# Settings that only save waiting: one retry in place of two, and at once.
HURRY = """from rerunner.runs.scheduling import provider_faults, scheduler
scheduler.BACKOFF_S = (0,)
provider_faults.PATIENCE_S = {}
"""


@pytest.fixture
def review(repo, tmp_path):
    """Reviews with the small client, and with the cache on."""
    (folder := tmp_path / "bin").mkdir()
    (folder / "opencode").write_text(f"#!{sys.executable} -IS\n{CLIENT}")
    (folder / "opencode").chmod(0o755)

    def review(provider, *args, patience_s=600, real=False, env=None):
        (folder / "sitecustomize.py").write_text(HURRY.format(patience_s))
        env = {**(env or provider.env), "PYTHONPATH": str(folder)}
        if not real:
            env["PATH"] = f"{folder}:{clean_env(tmp_path)['PATH']}"
        return run(repo, "--isolation=process", *args, env=env, cache=True)

    return review


def propose(repo, protocol, prompts=("go",), head="HEAD-SIDE\n", **fields):
    tasks = [{"id": f"t{number}", "prompt": prompt} for number, prompt in enumerate(prompts)]
    text = suite(agents=["opencode"], model=MODELS[protocol], tasks=tasks, **fields)
    repo.pull_request({"AGENTS.md": "BASE-SIDE\n", "rerunner.toml": text}, {"AGENTS.md": head})


def cached(tmp_path):
    """The runs in the cache, as (side, outcome)."""
    values = [json.loads(path.read_text())["value"] for path in tmp_path.rglob("entry.json")]
    return Counter((each["side"], each["outcome"]) for each in values if "outcome" in each)


def named_in(text):
    return re.search(r"fault=([\w-]+)", text)[1]


def report(repo):
    return json.loads((out(repo) / "report.json").read_text())


def headline(repo):
    return re.search(r"^[⛔⚠❔✅].*", (out(repo) / "report.md").read_text(), re.MULTILINE)[0]


@each_protocol
def test_a_provider_that_refuses_everyone_stops_the_review(repo, tmp_path, review, protocol):
    propose(repo, protocol, runs=10)
    for fault in (*REFUSALS, *ACCOUNT, "overflow"):
        with FaultyProvider(protocol, lambda text, step, fault=fault: fault) as provider:
            result = review(provider)
        assert (result.code, report(repo)["stop_reason"]) == (2, "refused"), fault
        assert words(protocol, fault) in " ".join(result.err.split()), fault
        assert not any(each["counted"] for each in report(repo)["tasks"][0]["runs"]), fault
        assert len(provider.requests) <= 6, fault
        assert "✅" not in headline(repo) and not list(tmp_path.rglob("entry.json")), fault


@each_protocol
def test_a_fault_in_mid_run_counts_only_if_it_is_an_overflow(repo, tmp_path, review, protocol):
    lost = [f"fault={fault}" for fault in (*REFUSALS, *OUTAGES)] + [
        "fault=400 shrugs",
        "fault=overloaded delegates",
    ]
    propose(repo, protocol, [*lost, *(f"fault={fault}" for fault in OVERFLOWS)])

    def fault(text, step):
        spared = "delegates" in text and "subagent" not in text
        return named_in(text) if step and "HEAD-SIDE" in text and not spared else None

    with FaultyProvider(protocol, fault) as provider:
        result = review(provider)
    heads = [runs(result, "head", number)[0] for number in range(len(lost) + len(OVERFLOWS))]
    assert {
        prompt: (each["counted"], each["attempts"]) for prompt, each in zip(lost, heads, strict=False)
    } == (dict.fromkeys(lost, (False, 2)))
    for name, each in zip(OVERFLOWS, heads[len(lost) :], strict=True):
        assert (each["outcome"], each["counted"], each["attempts"]) == ("errored", True, 1), name
        assert words(protocol, name) in each["error"]
    assert cached(tmp_path)["head", "errored"] == len(OVERFLOWS) and not cached(tmp_path)["head", "failed"]
    assert result.code == 0 and "✅" not in headline(repo)


@each_protocol
def test_a_timeout_is_the_agents_only_if_the_provider_kept_up(repo, tmp_path, review, protocol):
    lost = [*(f"fault={fault}" for fault in STALLS), "fault=rate-limit waits", "fault=twice waits dawdles"]
    propose(repo, protocol, [*lost, "fault=none dawdles"], timeout_s=5)
    asked = Counter()

    def fault(text, step):
        if not step or "HEAD-SIDE" not in text or (name := named_in(text)) == "none":
            return None
        asked[name] += 1
        return name if name != "twice" else "rate-limit" if asked[name] % 3 else None

    with FaultyProvider(protocol, fault) as provider:
        result = review(provider, "--jobs=8")
    *others, dawdled = (runs(result, "head", number)[0] for number in range(len(lost) + 1))
    assert [prompt for prompt, each in zip(lost, others, strict=True) if each["counted"]] == []
    assert (dawdled["outcome"], dawdled["stopped_by"], dawdled["counted"]) == ("failed", "timeout", True)
    assert {key: count for key, count in cached(tmp_path).items() if key[0] == "head"} == {
        ("head", "failed"): 1
    }
    assert "✅" not in headline(repo)


@each_protocol
def test_a_refusal_of_head_alone_is_heads_failure(repo, tmp_path, review, protocol):
    faults = ["404", "forbidden", "overflow"]
    propose(repo, protocol, [f"fault={fault}" for fault in faults], runs=3)
    with FaultyProvider(
        protocol, lambda text, step: named_in(text) if "HEAD-SIDE" in text else None
    ) as provider:
        result = review(provider)
    assert [task["verdict"] for task in result.json["tasks"]] == ["REGRESSED"] * len(faults)
    for number, fault in enumerate(faults):
        assert all(
            each["refused"] and words(protocol, fault) in each["error"]
            for each in runs(result, "head", number)
        )
        assert len(runs(result, "base", number)) == 3
    assert "refused its first request" in (out(repo) / "report.md").read_text()
    assert set(cached(tmp_path)) == {("base", "passed")}


def test_a_base_that_is_all_cached_is_tried_afresh(repo, tmp_path, review):
    propose(repo, "chat")
    with FaultyProvider("chat", lambda text, step: None) as provider:
        assert review(provider).code == 0
        before = cached(tmp_path)
        repo.commit({"AGENTS.md": "HEAD-SIDE, edited\n"})
        provider.fault = lambda text, step: "400"
        provider.requests.clear()
        assert review(provider).code == 2
    assert ["BASE-SIDE" in json.dumps(each.body) for each in provider.requests] == [False, True]
    assert cached(tmp_path) == before


@pytest.mark.parametrize("side", ["BASE", "HEAD"])
def test_one_stray_refusal_costs_only_an_attempt(repo, review, side):
    propose(repo, "chat")
    once = iter(["400"])
    with FaultyProvider("chat", lambda text, step: next(once, None) if side in text else None) as provider:
        result = review(provider)
    assert {each["side"].upper(): (each["outcome"], each["attempts"]) for each in runs(result)} == {
        "BASE": ("passed", 1),
        "HEAD": ("passed", 1),
        side: ("passed", 2),
    }


def test_a_refusal_does_not_count_if_base_cannot_be_tried(repo, review):
    propose(repo, "chat")
    with FaultyProvider(
        "chat", lambda text, step: "400" if "HEAD-SIDE" in text else "overloaded"
    ) as provider:
        result = review(provider)
    assert [each["counted"] for each in runs(result)] == [False, False]


@pytest.mark.parametrize("credit_runs_out", [False, True])
def test_root_cause_trials_are_checked_against_base_too(repo, review, credit_runs_out):
    propose(repo, "chat", head="BASE-SIDE\n\n# One\n\nHUGE\n\n# Two\n\nSmall.\n", runs=3)
    with FaultyProvider(
        "chat", lambda text, step: "overflow" if step and "HUGE" in text else None
    ) as provider:
        assert review(provider).json["tasks"][0]["verdict"] == "REGRESSED"
        provider.fault = lambda text, step: "400" if credit_runs_out or "HUGE" in text else None
        task = review(provider, "--root-cause").json["tasks"][0]
    causes = [row["piece"] for row in task["root_cause"] if row["likely_cause"]]
    if credit_runs_out:
        assert not causes and words("chat", "400") in task["root_cause_summary"]
    else:
        assert len(causes) == 1 and "One" in causes[0]


@each_protocol
def test_a_slow_provider_is_waited_for(repo, review, protocol):
    propose(repo, protocol)
    with FaultyProvider(protocol, lambda text, step: None if step else 1.5) as provider:
        result = review(provider, patience_s=0.5)
    assert [(each["outcome"], each["attempts"]) for each in runs(result)] == [("passed", 1)] * 2


def test_a_live_server_whose_model_never_answers_ends_the_review_at_the_time_limit(repo, review):
    propose(repo, "chat", runs=50, timeout_s=3)
    with FaultyProvider("chat", lambda text, step: "silent") as provider:
        result = review(provider, patience_s=1)
    assert (result.code, result.json["stop_reason"]) == (0, "outage")
    assert len(runs(result)) < 6 and not any(each["counted"] for each in runs(result))


REAL = {
    "claude-code": ("anthropic", "sonnet"),
    "codex": ("responses", "gpt-5.5"),
    "gemini": ("gemini", "gemini-2.5-pro"),
    "opencode": ("chat", "local/m"),
    "copilot": ("anthropic", "claude-sonnet-4-6"),
}


@pytest.mark.parametrize("agent", REAL)
def test_real_agents(repo, tmp_path, review, agent):
    (protocol, model), handbook = REAL[agent], agents.AGENTS[agent].handbook
    tasks = [{"id": "later", "prompt": "fault=400-in-stream"}, {"id": "full", "prompt": "Fill the context."}]
    text = suite(agents=[agent], model=model, tasks=tasks)
    repo.pull_request({handbook: "BASE-SIDE\n", "rerunner.toml": text}, {handbook: "HEAD-SIDE\n"})

    def fault(text, step):
        # A request to compact the conversation may hold neither the handbook nor the prompt.
        if step and "BASE-SIDE" not in text:
            return named_in(text) if "fault=" in text else "overflow"
        return None

    with FaultyProvider(protocol, lambda text, step: "spend-cap", agent) as provider:
        result = review(provider, "--jobs=1", real=True)
        assert result.code == 2 and words(protocol, "spend-cap") in " ".join(result.err.split())
        assert not cached(tmp_path) and len(provider.requests) <= 4, "it is not waited out as a rate limit"
        provider.fault = fault
        result = review(provider, real=True)
    later, full = (runs(result, "head", number)[0] for number in range(2))
    assert (later["counted"], full["counted"]) == (False, True)
    assert words(protocol, "overflow") in full["error"]
    assert cached(tmp_path) == {("base", "passed"): 2, ("head", "errored"): 1}


def test_an_agent_that_connects_directly_is_classified_by_its_own_account(repo, tmp_path, review):
    """Claude Code on Vertex, without Google's token exchange."""
    tasks = [{"id": "first", "prompt": "fault=overflow"}, {"id": "later", "prompt": "fault=400"}]
    tasks.append({"id": "stall", "prompt": "fault=silent", "timeout_s": 8})
    base = {"CLAUDE.md": "BASE-SIDE\n", "rerunner.toml": suite(tasks=tasks)}
    repo.pull_request(base, {"CLAUDE.md": "HEAD-SIDE\n"})

    def fault(text, step):
        return named_in(text) if "HEAD-SIDE" in text and (step or "fault=overflow" in text) else None

    with FaultyProvider("anthropic", lambda text, step: "400", "claude-code") as provider:
        provider.key = ""
        env = {
            "CLAUDE_CODE_USE_VERTEX": "1",
            "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
            "CLOUD_ML_REGION": "us-east5",
            "ANTHROPIC_VERTEX_PROJECT_ID": "p",
            "ANTHROPIC_VERTEX_BASE_URL": provider.url,
        }
        result = review(provider, real=True, env=env)
        assert result.code == 2 and words("anthropic", "400") in " ".join(result.err.split())
        assert not cached(tmp_path)
        provider.fault = fault
        result = review(provider, real=True, env=env)
    assert result.json["agents"][0]["connection"] == "direct"
    heads = [runs(result, "head", number)[0] for number in range(3)]
    assert [(each["counted"], each["refused"]) for each in heads] == [(True, True), *[(False, False)] * 2]
    assert {side for side, _ in cached(tmp_path)} == {"base"}
