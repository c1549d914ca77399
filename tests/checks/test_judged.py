import json
import secrets

import pytest

from rerunner.checks.judged.judge import with_judgment
from rerunner.checks.pipeline import review_context
from rerunner.repo.repository import Repository
from rerunner.repo.sides import find_sides
from rerunner.suite.records import Suite
from tests.support.provider import Provider, message
from tests.support.suites import run

KEY = "dummy-judge-key"
TABS, SPACES = "Indent with tabs.", "Indent with four spaces."
BASE = {"rerunner.toml": "judge = true\n", "CLAUDE.md": f"# Style\r\n{TABS}\r\n", "Makefile": "test:\n"}
RULE = {".claude/rules/style.md": f"{SPACES}\n"}


def claim(*quotes, kind="contradiction"):
    cited = [{"path": path, "text": text} for path, text in quotes]
    return {"kind": kind, "explanation": "They clash.", "fix": "Pick one.", "quotes": cited}


def answering(text):
    def respond(handler):
        reply = {**message({"model": "judge"}), "content": [{"type": "text", "text": text}]}
        handler.send(200, json.dumps(reply).encode())

    return Provider(KEY, respond=respond)


def judged(repo, provider, head=None):
    repo.pull_request(BASE, {**RULE, **(head or {})})
    with provider, Repository.open(repo.path) as repository:
        sides, suite = find_sides(repository, None, "HEAD"), Suite("rerunner.toml", judge=True)
        return with_judgment(review_context(sides, suite, ()), sides, suite, aimed_at(provider))


def aimed_at(provider):
    return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": provider.url}


def test_only_findings_with_true_quotes_are_kept_and_none_blocks(repo):
    claims = [
        claim(("CLAUDE.md", TABS), (".claude/rules/style.md", SPACES)),
        claim(("CLAUDE.md", TABS), (".claude/rules/style.md", "Indent with two spaces.")),
        claim(("CLAUDE.md", TABS), ("CLAUDE.md", TABS)),
        claim(("CLAUDE.md", SPACES), kind="stale"),
        claim(("CLAUDE.md", TABS), kind="stale"),
    ]
    repo.pull_request(BASE, RULE)
    with answering(json.dumps({"findings": claims})) as provider:
        result = run(repo, env=aimed_at(provider))
    found = [(f["check"], f["path"], f["line"], f["blocking"]) for f in result.json["findings"]]
    assert found == [("judged", ".claude/rules/style.md", 1, False), ("judged", "CLAUDE.md", 2, False)]
    assert TABS in result.json["findings"][0]["message"]
    assert result.code == 0 and "3 findings dropped" in result.json["notes"][-1]


def test_secrets_are_masked_before_sending(repo):
    key = "-".join(["sk", "ant", "api03", secrets.token_urlsafe(70) + "AA"])
    provider = answering('{"findings": []}')
    judged(
        repo,
        provider,
        {"CLAUDE.md": f"Use {key}\n", "Makefile": f"check:\nKEY={key}\n", ".env": "A=plain-word"},
    )
    sent = json.dumps(provider.requests[0].body)
    assert "+check:" in sent and SPACES in sent
    assert key[20:50] not in sent and "plain-word" not in sent


@pytest.mark.parametrize(
    "provider",
    [
        lambda: Provider("another key"),
        lambda: Provider(KEY, status=500, headers={"x-should-retry": "false"}),
        lambda: Provider(
            KEY, respond=lambda handler: handler.send(200, b"<html>", {"content-type": "text/html"})
        ),
        lambda: answering("I found nothing."),
    ],
)
def test_a_failed_call_is_a_note(repo, provider):
    result = judged(repo, provider())
    assert result.findings == ()
    assert "judged checks failed" in result.notes[-1] and KEY not in result.notes[-1]


def test_check_never_calls_a_model(repo):
    repo.pull_request(BASE, {"CLAUDE.md": "New.\n"})
    with Provider(KEY) as provider:
        repo.rerunner("check", env=aimed_at(provider))
    assert provider.requests == []
