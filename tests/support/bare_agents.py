"""Starts a real agent directly, against a provider on loopback, and returns the requests that it sent."""

import hashlib
import json
import subprocess

from tests.support.provider import Provider
from tests.support.repos import clean_env

KEY = "made-up"


def claude_code(repo, respond=None, *args):
    with Provider(KEY, respond=respond) as provider:
        env = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": provider.url}
        env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}
        return _start(repo, provider, ["claude", "-p", "go", "--permission-mode", "default", *args], env)


def codex(repo, first_reply):
    """`first_reply` is an output item. The request after it is refused, which ends the run."""

    def respond(handler):
        if len(provider.requests) > 1:
            return handler.fail(400, "enough")
        events = [
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": first_reply},
            {"type": "response.completed", "response": {"id": "r"}},
        ]
        stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        return handler.send(200, stream.encode(), {"content-type": "text/event-stream"})

    with Provider(KEY, respond=respond) as provider:
        config = (
            'model_provider = "local"\n[model_providers.local]\nname = "local"\nenv_key = "LOCAL_KEY"\n'
            f'base_url = "{provider.url}/v1"\n[analytics]\nenabled = false\n[features]\nplugins = false\n'
            f'[projects."{repo.path}"]\ntrust_level = "trusted"\n'
        )
        repo.write({"../user-home/.codex/config.toml": config})
        return _start(repo, provider, ["codex", "exec", "-m", "gpt-5.5", "go"], {"LOCAL_KEY": KEY})


def gemini(repo, prompt="go"):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    repo.write({"../user-home/.gemini/settings.json": json.dumps(settings)})
    # It offers only the subagents that the user has accepted.
    files = repo.path.glob(".gemini/agents/*")
    accepted = {str(repo.path): {file.stem: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}}
    repo.write({"../user-home/.gemini/acknowledgments/agents.json": json.dumps(accepted)})
    with Provider(KEY, status=400) as provider:
        env = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": provider.url}
        env |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
        return _start(repo, provider, ["gemini", "-m", "gemini-2.5-pro", "-p", prompt], env)


def opencode(repo, respond=None):
    # Without these it installs packages into each of its folders.
    lock = json.dumps({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})
    for folder in (".opencode", "../user-home/.config/opencode"):
        repo.write({f"{folder}/node_modules/.keep": "", f"{folder}/package-lock.json": lock})
    with Provider(KEY, respond=respond) as provider:
        config = {"provider": {"anthropic": {"options": {"baseURL": f"{provider.url}/v1", "apiKey": KEY}}}}
        env = {f"OPENCODE_DISABLE_{name}": "1" for name in ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD")}
        env |= {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"}
        command = ["opencode", "run", "--title", "t", "-m", "anthropic/claude-sonnet-4-6", "go"]
        return _start(repo, provider, command, env)


def copilot(repo, calls=()):
    with Provider(KEY, calls) as provider:
        env = {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_ALLOW_ALL": "true"}
        env |= {"COPILOT_PROVIDER_TYPE": "anthropic", "COPILOT_PROVIDER_API_KEY": KEY}
        env |= {"COPILOT_PROVIDER_BASE_URL": provider.url}
        return _start(
            repo, provider, ["copilot", "--allow-all", "--model", "claude-sonnet-4.6", "-p", "go"], env
        )


def _start(repo, provider, command, env):
    done = subprocess.run(
        command,
        cwd=repo.path,
        env=clean_env(repo.path.parent, **env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=180,
    )
    print(done.stderr)
    bodies = [request.body for request in provider.requests if request.body]
    assert bodies, done.stdout
    return bodies
