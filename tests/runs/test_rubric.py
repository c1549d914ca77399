"""A task's `rubric`, from the command line: the three APIs, a scripted judge, the cache and the budget."""

import json
import signal
import subprocess
import threading

import pytest

from tests.support.provider import Provider, message
from tests.support.repos import clean_env, command
from tests.support.suites import everything_written, out, propose, run, runs, script, suite, wait_until

KEY = "dummy-judge-key"
GREETS, POLITE = "It adds a greeting.", "It says that it is done."
RESULT = json.dumps({"answer": "All done.", "commands": ["make hello"], "cost_usd": 0.1})
AGENT = f"echo hello there > greeting; env > seen; echo '{RESULT}' > $RERUNNER_RESULT"
PRICES = {"m": {"input": 10, "output": 10}}


def rubric_suite(statements=(GREETS,), agent=AGENT, **fields):
    text = suite(agent, task={"rubric": list(statements)}, **{"judge_model": "m", "prices": PRICES, **fields})
    return text.replace('check = "test -f done"\n', "")


def reply(verdict="holds", quotes=("hello there",), absent_from=()):
    return json.dumps({"reason": "So.", "quotes": quotes, "absent_from": absent_from, "verdict": verdict})


def judge(say=lambda question: reply()):
    """Speaks all three APIs, and answers with what `say` makes of the request."""

    def respond(handler):
        text = say(json.dumps(handler.body))
        if handler.path == "/v1/messages":
            answer = {**message(handler.body), "content": [{"type": "text", "text": text}]}
            answer["usage"] = {"input_tokens": 900, "output_tokens": 100}
        elif handler.path == "/chat/completions":
            choice = {"message": {"content": text}, "finish_reason": "stop"}
            answer = {"choices": [choice], "usage": {"prompt_tokens": 900, "completion_tokens": 100}}
        else:
            assert handler.path == "/v1beta/models/m:generateContent"
            parts = [{"text": "Hm.", "thought": True}, {"text": text}]
            usage = {"promptTokenCount": 900, "candidatesTokenCount": 40, "thoughtsTokenCount": 60}
            candidate = {"content": {"parts": parts}, "finishReason": "STOP"}
            answer = {"candidates": [candidate], "usageMetadata": usage}
        handler.send(200, json.dumps(answer).encode())

    return Provider(KEY, respond=respond)


def aimed_at(provider, key=KEY):
    return {"OPENAI_API_KEY": key, "OPENAI_BASE_URL": provider.url}


def review(repo, provider, *args):
    provider.requests.clear()
    return run(repo, "--isolation=process", *args, env=aimed_at(provider), cache=True)


def grades(result):
    return [[grade["passed"] for grade in each["grades"]] for each in runs(result)]


@pytest.mark.parametrize(
    ("key", "url", "schema_at"),
    [
        ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "output_config"),
        ("OPENAI_API_KEY", "OPENAI_BASE_URL", "response_format"),
        ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "generationConfig"),
    ],
)
def test_any_providers_key_serves_and_the_judge_cannot_tell_the_sides_apart(repo, key, url, schema_at):
    propose(repo, rubric_suite(agent=AGENT.replace("> seen", ">&2")))
    with judge() as provider:
        result = run(repo, "--isolation=process", env={key: KEY, url: provider.url})
    assert [each["outcome"] for each in runs(result)] == ["passed", "passed"]
    base, head = (request.body for request in provider.requests)
    assert base == head and "absent_from" in json.dumps(base[schema_at])
    assert all(text in json.dumps(base) for text in (GREETS, "All done.", "$ make hello", "+hello there"))
    assert result.json["cost_usd"] == 0.22
    assert "The rubric took 2 judgments by `m`, for $0.02 of the cost." in result.json["notes"]
    written = everything_written(repo, result)
    assert "RERUNNER_RESULT=" in written and KEY not in written and f"{key}=" not in written


def test_a_missing_key_is_told_before_anything_runs(repo, tmp_path):
    propose(repo, rubric_suite(agent=f"touch {tmp_path}/ran", judge_model="gpt-5.4"))
    env = {"ANTHROPIC_API_KEY": KEY}
    said = "has a `rubric`, and there is no key for `gpt-5.4`. Set OPENAI_API_KEY."
    result = run(repo, "--isolation=process", env=env)
    assert result.code == 2 and said in result.err and not (tmp_path / "ran").exists()
    assert said in " ".join(run(repo, "--dry-run", env=env).json["notes"])
    doctor = repo.rerunner("doctor", env=env)
    assert doctor.code != 0 and "no key for `gpt-5.4`" in doctor.out


def test_a_refused_key_stops_the_review(repo):
    propose(repo, rubric_suite(runs=20))
    with judge() as provider:
        result = run(repo, "--isolation=process", "--jobs=1", env=aimed_at(provider, "mistyped-key"))
    assert result.code == 2 and "refused the judge's key: HTTP 401" in result.err
    assert "[40/40]" not in result.err and "mistyped-key" not in everything_written(repo, result)


LIES = {
    "Invented quote.": {"say": reply(quotes=["hello there", "goodbye now"])},
    "Quotes the statement.": {"say": reply(quotes=["Quotes the statement."])},
    "No quote.": {"say": reply(quotes=[])},
    "Absence without a quote.": {"say": reply(quotes=[], absent_from=["diff"])},
    "Bad JSON.": {"say": reply()[:-1]},
    "Empty.": {"say": ""},
    "Silence.": {"hang": 0.01},
}


def test_a_scripted_judge_that_lies_makes_no_pass(repo):
    propose(repo, rubric_suite(LIES))
    rules = [{"judge": True, "when": statement, "steps": [step]} for statement, step in LIES.items()]
    result = run(repo, "--isolation=process", script(repo, *rules))
    assert grades(result) == [[None] * len(LIES)] * 2
    task = result.json["tasks"][0]
    assert (task["verdict"], task["base"]["passed"], task["head"]["passed"]) == ("INCONCLUSIVE", 0, 0)
    assert "“goodbye now”, which is not in the run" in runs(result)[0]["grades"][0]["detail"]


@pytest.mark.heavy
def test_a_script_can_show_a_regression_and_editing_its_judge_makes_no_run(repo):
    agent = f"cp CLAUDE.md style; echo '{RESULT}' > $RERUNNER_RESULT"
    propose(repo, rubric_suite(agent=agent, runs=3))
    fails = {"judge": True, "when": "very", "steps": [{"say": reply("fails", ["Be very brief."])}]}
    holds = {"judge": True, "steps": [{"status": 529, "times": 1}, {"say": reply(quotes=["All done"])}]}
    result = run(repo, "--isolation=process", script(repo, fails, holds), cache=True)
    assert result.json["tasks"][0]["verdict"] == "REGRESSED" and result.code == 0
    again = run(repo, "--isolation=process", script(repo, holds), cache=True)
    assert grades(again) == [[True]] * 6 and all(each["cached"] for each in runs(again))


@pytest.mark.heavy
def test_only_what_has_no_sound_judgment_is_asked_again(repo):
    propose(repo, rubric_suite([GREETS, POLITE]))
    broken = [POLITE]
    with judge(lambda asked: "{" if any(each in asked for each in broken) else reply()) as provider:

        def asked(*args):
            result = review(repo, provider, *args)
            bodies = [json.dumps(request.body) for request in provider.requests]
            return result, [sum(each in body for body in bodies) for each in (GREETS, POLITE)]

        result, counts = asked()
        assert (grades(result), counts) == ([[True, None]] * 2, [2, 2])
        broken.clear()
        result, counts = asked("--dry-run")
        assert counts == [0, 0] and any("need 2 judgments" in note for note in result.json["notes"])
        result, counts = asked()
        assert (grades(result), counts, result.json["cost_usd"]) == ([[True, True]] * 2, [0, 2], 0.02)
        result, counts = asked()
        assert (grades(result), counts, result.json["cost_usd"]) == ([[True, True]] * 2, [0, 0], 0)
        repo.commit({"rerunner.toml": rubric_suite([f"{GREETS} Kindly.", POLITE])})
        assert asked()[1] == [2, 0]
        # The other model's judgments must not stand in for one that fails.
        broken.append(POLITE)
        repo.commit({"rerunner.toml": rubric_suite([GREETS, POLITE], judge_model="other")})
        result, counts = asked()
    assert (grades(result), counts) == ([[True, None]] * 2, [2, 2])
    assert all(each["cached"] for each in runs(result))
    assert any("Give `other` a price" in note for note in result.json["notes"])


@pytest.mark.heavy
@pytest.mark.parametrize("flags", [(), ("--untrusted",)], ids=["own", "fork"])
def test_the_judge_stays_within_the_total(repo, flags):
    # A run costs $0.10 and a judgment $0.10. A question that is under way may cost nearly $0.50.
    prices = {"m": {"input": 100, "output": 100}}
    agent = AGENT.replace("env > seen; ", "")
    propose(repo, rubric_suite(agent=agent, runs=5, prices=prices, max_budget_usd=0.1, max_total_usd=1.1))
    with judge() as provider:
        result = run(repo, *flags, env=aimed_at(provider))
    assert result.json["stop_reason"] == "budget" and provider.requests
    assert result.json["cost_usd"] == pytest.approx(0.1 * (len(runs(result)) + len(provider.requests)))
    assert result.json["cost_usd"] <= 1.1


def test_runs_go_on_while_the_judge_is_silent_and_an_interrupt_ends_it(repo, tmp_path):
    propose(repo, rubric_suite(runs=2))
    release = threading.Event()
    with judge(lambda asked: release.wait(170) and reply()) as provider:
        words = command("run", "--isolation=process", "--jobs=1", "--out", out(repo))
        env = clean_env(tmp_path, **aimed_at(provider))
        with subprocess.Popen(words, cwd=repo.path, env=env, stdout=subprocess.DEVNULL) as process:
            try:
                # One worker has made all four runs, though none is judged yet.
                wait_until(lambda: len(provider.requests) == 4)
            finally:
                process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        report = json.loads((out(repo) / "report.json").read_text())
        assert [each["grades"][0]["passed"] for each in report["tasks"][0]["runs"]] == [None] * 4
        release.set()
        result = review(repo, provider)
    assert grades(result) == [[True]] * 4 and all(each["cached"] for each in runs(result))
