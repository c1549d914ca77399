"""Finds the provider and key for Copilot's model, and aims Copilot at the gateway.

A GitHub token is never used: Copilot would have to hold it, beside the code under test.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from rerunner.agents import AGENTS
from rerunner.agents.interface import Endpoint, LaunchInputs, ModelAccess
from rerunner.common.errors import CannotRun
from rerunner.gateway.forwarding import Forwarding
from rerunner.gateway.prices import price_of

SCRIPTED_PROTOCOL = "chat"
CREDENTIALS = (
    "(?:ANTHROPIC|OPENAI)_(?:API_KEY|BASE_URL)"
    "|COPILOT_(?:MODEL|PROVIDER_(?:BASE_URL|TYPE|WIRE_API|API_KEY|BEARER_TOKEN))"
)

_AGENT = AGENTS["copilot"]
_USUAL_MODEL = str(_AGENT.usual_model)
_MODEL = _AGENT.model_variable
_OWN_URL = "COPILOT_PROVIDER_BASE_URL"
_OWN_KEYS = ("COPILOT_PROVIDER_BEARER_TOKEN", "COPILOT_PROVIDER_API_KEY")
# For each of the gateway's protocols, Copilot's provider type and wire API.
_WIRES = {
    "anthropic": ("anthropic", "completions"),
    "chat": ("openai", "completions"),
    "responses": ("openai", "responses"),
}
_OPENAI_MODEL = re.compile(r"gpt-(?!oss)|o\d|codex-")


def access(environ: Mapping[str, str], model: str | None = None) -> ModelAccess:
    """Finds the provider that Copilot's own variables name, or else the model's. Raises CannotRun."""
    given = {name: value.strip() for name, value in environ.items() if value.strip()}
    env = {_MODEL: given[_MODEL]} if _MODEL in given else {}
    found = _own_provider(given) if _OWN_URL in given else _provider_of(model or env.get(_MODEL), given)
    return replace(found, env=env)


def connection(spec: LaunchInputs, endpoint: Endpoint, setting: str | None) -> dict[str, str]:
    """Returns the variables that send every model request to the gateway. `setting`: the project's model."""
    found = spec.access or ModelAccess(_AGENT.key)
    kind, wire = _WIRES[found.forwarding.protocol if found.forwarding else SCRIPTED_PROTOCOL]
    model = str(_AGENT.model_id(spec.model or setting, found.env, found.source))
    return {
        _OWN_URL: endpoint.url,
        "COPILOT_PROVIDER_API_KEY": endpoint.token,
        "COPILOT_PROVIDER_TYPE": kind,
        "COPILOT_PROVIDER_WIRE_API": wire,
        # Its tools depend on the model, and a script needs `create`. The request still names the pin.
        _MODEL: model if found.forwarding else _USUAL_MODEL,
        "COPILOT_PROVIDER_WIRE_MODEL": model,
    }


def _provider_of(model: str | None, given: Mapping[str, str]) -> ModelAccess:
    name = model or _USUAL_MODEL
    protocol = _protocol_of(name)
    if protocol == "anthropic":
        variable = "ANTHROPIC_API_KEY"
        url = _without_version(given.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com"))
    elif protocol == "responses" or "OPENAI_BASE_URL" in given:
        variable, url = "OPENAI_API_KEY", given.get("OPENAI_BASE_URL", "https://api.openai.com/v1")
    else:
        remedy = f"{_OWN_URL} to its provider's address and {_OWN_KEYS[1]} to the key"
        raise _no_credentials(name, f"{remedy}, or the suite's `model` to one of Anthropic's or OpenAI's")
    if variable not in given:
        other = "" if model else ", or OPENAI_API_KEY with one of OpenAI's models as `model`"
        raise _no_credentials(name, variable + other)
    forwarding = Forwarding(
        protocol=protocol,
        base_url=url,
        key=given[variable],
        bearer=protocol != "anthropic",
        served_as=partial(_served_as, protocol),
    )
    return ModelAccess(variable, forwarding)


def _protocol_of(model: str) -> str:
    if model.startswith("claude-"):
        return "anthropic"
    return "responses" if _OPENAI_MODEL.match(model) else "chat"


def _served_as(protocol: str, pin: str) -> str | None:
    """The provider's name for a subagent's model, which may be written as `Claude Haiku 4.5 (copilot)`.

    None for another provider's, and for one without a price, which would escape the budget.
    """
    name = str(_AGENT.model_id("-".join(pin.partition("(")[0].lower().split()), {}))
    return name if _protocol_of(name) == protocol != "chat" and price_of(name, {}) else None


def _own_provider(given: Mapping[str, str]) -> ModelAccess:
    kind = given.get("COPILOT_PROVIDER_TYPE", "openai").lower()
    wire = given.get("COPILOT_PROVIDER_WIRE_API", "completions").lower()
    if kind not in ("anthropic", "openai"):
        raise CannotRun(
            f"COPILOT_PROVIDER_TYPE is {kind!r}, and the gateway serves `openai` and `anthropic`. "
            f"For Azure, use `openai` with a {_OWN_URL} that ends in /openai/v1."
        )
    protocols = {pair: name for name, pair in _WIRES.items()}
    if not (protocol := "anthropic" if kind == "anthropic" else protocols.get((kind, wire))):
        raise CannotRun(f"COPILOT_PROVIDER_WIRE_API is {wire!r}. Set it to `completions` or `responses`.")
    # No other variable's key is taken: it was not meant for this address.
    if not (variable := next((name for name in _OWN_KEYS if name in given), None)):
        raise _no_credentials(_OWN_URL, f"{_OWN_KEYS[1]}, to any word if that provider needs no key")
    forwarding = Forwarding(
        protocol=protocol,
        base_url=_without_version(given[_OWN_URL]) if kind == "anthropic" else given[_OWN_URL],
        key=given[variable],
        bearer=kind == "openai" or variable == _OWN_KEYS[0],
    )
    return ModelAccess(variable, forwarding)


def _without_version(url: str) -> str:
    return url.rstrip("/").removesuffix("/v1")


def _no_credentials(subject: str, remedy: str) -> CannotRun:
    return CannotRun(
        f"no credentials for Copilot CLI with {subject}. Set {remedy}. "
        "A GitHub token is not used, as the run could read it. `rerunner check` needs none."
    )
