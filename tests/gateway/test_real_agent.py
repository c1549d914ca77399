"""Both backends, as the real Claude Code sees them."""

import json
import secrets
import subprocess
from dataclasses import replace

from rerunner.gateway.actions import Shell
from rerunner.gateway.forwarding import Forwarding
from rerunner.gateway.script import Drop, Rule, Say, Script, Status
from rerunner.gateway.usage import Usage
from tests.support.model_client import scripted
from tests.support.provider import Provider
from tests.support.repos import TOOLS, clean_env

MODEL = "claude-sonnet-5-6"


def claude(session, directory):
    env = clean_env(
        directory,
        ANTHROPIC_BASE_URL=session.url,
        ANTHROPIC_API_KEY=session.token,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        CLAUDE_CODE_MAX_RETRIES="3",
    )
    flags = f"-p --model {MODEL} --output-format json --permission-mode dontAsk --allowedTools Bash"
    done = subprocess.run(
        [TOOLS / "claude", *flags.split()],
        input=b"go",
        cwd=directory,
        env=env,
        capture_output=True,
        timeout=90,
    )
    return json.loads(done.stdout)


def test_forwarding(gateway, tmp_path):
    key = secrets.token_hex(12)
    with Provider(key, calls=[{"name": "Bash", "input": {"command": "touch made"}}]) as provider:
        session = gateway.open(Forwarding(base_url=provider.url, key=key))
        result = claude(session, tmp_path)
    assert (tmp_path / "made").exists()
    assert replace(gateway.close(session), cost_usd=0) == Usage(2, 2, 200, 40, 60, 14, (MODEL,), turns=2)
    assert (result["usage"]["input_tokens"], result["usage"]["output_tokens"]) == (200, 40)


def test_scripted_through_faults(gateway, tmp_path):
    (tmp_path / "CLAUDE.md").write_text("Always use tabs.")
    steps = [Status(429, retry_after=0, times=1), Shell("touch made"), Drop(times=1), Say("finished")]
    session = gateway.open(scripted(Script([Rule(steps, when=["Always use tabs."])])))
    result = claude(session, tmp_path)
    assert (result["result"], (tmp_path / "made").exists()) == ("finished", True)
    usage = gateway.close(session)
    assert (usage.requests, usage.answered, usage.failure) == (4, 2, None)
