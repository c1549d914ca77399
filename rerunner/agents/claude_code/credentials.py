"""Finds Claude Code's credentials in the environment, in the order that it prefers them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from rerunner.agents.interface import ModelAccess
from rerunner.common.errors import CannotRun
from rerunner.common.values import json_object
from rerunner.gateway.forwarding import Forwarding

OAUTH_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", OAUTH_TOKEN)
_MODEL_VARIABLES = "ANTHROPIC_MODEL|ANTHROPIC_SMALL_FAST_MODEL.*|ANTHROPIC_DEFAULT_.*_MODEL"
# Cloud requests are signed by the agent's own SDK, so the gateway cannot stand in between.
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "AWS_.*|ANTHROPIC_BEDROCK_.*|CLAUDE_CODE_SKIP_BEDROCK_AUTH",
    "CLAUDE_CODE_USE_VERTEX": "ANTHROPIC_VERTEX_.*|VERTEX_REGION_.*|CLOUD_ML_REGION|GCLOUD_PROJECT"
    "|GOOGLE_CLOUD_.*PROJECT|CLAUDE_CODE_SKIP_VERTEX_AUTH",
}
# A variable that names a file, and where that file is under HOME when the variable is not set.
_CLOUD_FILES: dict[str, dict[str, str | None]] = {
    "CLAUDE_CODE_USE_BEDROCK": {
        "AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials",
        "AWS_CONFIG_FILE": ".aws/config",
        "AWS_WEB_IDENTITY_TOKEN_FILE": None,
    },
    "CLAUDE_CODE_USE_VERTEX": {
        "GOOGLE_APPLICATION_CREDENTIALS": ".config/gcloud/application_default_credentials.json"
    },
}
CREDENTIALS = "|".join(
    [
        *_KEYS,
        "ANTHROPIC_BASE_URL|ANTHROPIC_CUSTOM_HEADERS",
        _MODEL_VARIABLES,
        *_CLOUDS,
        *_CLOUDS.values(),
        *(name for files in _CLOUD_FILES.values() for name in files),
    ]
)
_SECRET_NAME = re.compile("key|token|secret", re.IGNORECASE)


def access(environ: Mapping[str, str], model: str | None = None) -> ModelAccess:
    """Returns the model access for Bedrock, Vertex, an API key or a subscription's token."""
    for switch in _CLOUDS:
        if environ.get(switch, "").lower() in ("1", "true", "yes", "on"):
            return _cloud(switch, environ)
    for name in _KEYS:
        if key := environ.get(name, "").strip():
            return _through_gateway(name, key, environ)
    raise CannotRun(
        "no credentials for Claude Code. Set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN (from "
        "`claude setup-token`), or CLAUDE_CODE_USE_BEDROCK=1 or CLAUDE_CODE_USE_VERTEX=1 with that cloud's "
        "credentials. `rerunner check` needs none."
    )


def _through_gateway(name: str, key: str, environ: Mapping[str, str]) -> ModelAccess:
    if not re.fullmatch("[!-~]+", key):
        raise CannotRun(f"{name} holds a space or a character that no key has. Set it again.")
    lines = (line.partition(":") for line in environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines())
    headers = {header.strip(): value.strip() for header, colon, value in lines if colon}
    forwarding = Forwarding(
        protocol="anthropic",
        base_url=environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com",
        key=key,
        bearer=name != "ANTHROPIC_API_KEY",
        headers=headers,
    )
    return ModelAccess(name, forwarding, env=_matching(_MODEL_VARIABLES, environ))


def _cloud(switch: str, environ: Mapping[str, str]) -> ModelAccess:
    env = {switch: "1", **_matching(f"{_CLOUDS[switch]}|{_MODEL_VARIABLES}", environ)}
    files = {}
    for name, default in _CLOUD_FILES[switch].items():
        env.pop(name, None)
        if given := environ.get(name):
            files[name] = _read(name, Path(given))
        elif default and (path := Path.home() / default).is_file():
            files[name] = _read(name, path)
    secrets = [value for name, value in env.items() if _SECRET_NAME.search(name)]
    secrets += [secret for text in files.values() for secret in _secrets_in(text)]
    return ModelAccess(switch, env=env, files=files, secrets=tuple(secrets))


def _matching(pattern: str, environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if value and re.fullmatch(pattern, name)}


def _read(name: str, path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise CannotRun(f"{name} names {path}, which cannot be read: {error.strerror}.") from None


def _secrets_in(text: str) -> list[str]:
    """The secret values of a JSON or INI credentials file, or the whole of a bare token."""
    fields = json_object(text) or dict(re.findall(r"^\s*(\w+)\s*=\s*(\S+)", text, re.MULTILINE))
    if not fields:
        return [text.strip()]
    return [str(value) for name, value in fields.items() if _SECRET_NAME.search(name) and "uri" not in name]
