"""The real OpenCode under `rerunner run`."""

import json

import pytest

from rerunner.agents.opencode.credentials import access
from rerunner.common.errors import CannotRun
from tests.support import suites

pytestmark = pytest.mark.heavy


def test_a_run_shows_what_loaded_and_only_the_models_edits(repo):
    base = {
        "AGENTS.md": "Be brief.\n",
        "app/AGENTS.md": "Use tabs.\n",
        "app/a.txt": "a\n",
        "opencode.json": json.dumps({"model": "openai/gpt-5.5"}),
        ".opencode/agents/build.md": "---\ndescription: Builds.\n---\nBuild well.\n",
    }
    check = 'test "$(git status --porcelain --ignored)" = "?? done"'
    suite = suites.suite(agents=["opencode"], task={"check": check})
    suites.propose(repo, suite, base, {"AGENTS.md": "Be very brief.\n"})
    steps = [{"read": "app/a.txt"}, {"write": "done", "text": "x"}]

    result = suites.run(repo, suites.script(repo, {"steps": steps}))

    assert suites.outcomes(result) == ["passed", "passed"], suites.everything_written(repo, result)
    (run,) = suites.runs(result, "head")
    loaded = {file["path"]: file["why"] for file in run["loaded"]}
    assert loaded == {".opencode/agents/build.md": "start", "AGENTS.md": "start", "app/AGENTS.md": "touch"}
    assert (run["tools"], run["turns"], run["models"]) == ({"read": 1, "write": 1}, 3, ["gpt-5.5"])
    assert suites.kept(repo, run, "agent.diff").count("diff --git") == 1


@pytest.mark.parametrize(
    ("model", "environ", "protocol", "url"),
    [
        (None, {"ANTHROPIC_API_KEY": "k"}, "anthropic", "https://api.anthropic.com"),
        (None, {"OPENAI_API_KEY": "k"}, "responses", "https://api.openai.com/v1"),
        ("google/g", {"GEMINI_API_KEY": "k"}, "gemini", "https://generativelanguage.googleapis.com"),
        (
            "local/a/b",
            {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "http://x.test/v1/"},
            "chat",
            "http://x.test/v1",
        ),
    ],
)
def test_the_models_prefix_picks_the_provider(model, environ, protocol, url):
    forwarding = access(environ, model).forwarding
    assert (forwarding.protocol, forwarding.base_url) == (protocol, url)


def test_another_providers_key_is_not_sent_to_openai():
    with pytest.raises(CannotRun, match="OPENAI_BASE_URL"):
        access({"OPENAI_API_KEY": "k"}, "local/model")
