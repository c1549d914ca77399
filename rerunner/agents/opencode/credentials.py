"""Finds the provider and key for OpenCode's model, and configures OpenCode to use the gateway."""

from __future__ import annotations

from collections.abc import Mapping

from rerunner.agents import AGENTS
from rerunner.agents.interface import LaunchInputs, ModelAccess
from rerunner.common.errors import CannotRun
from rerunner.common.records import record
from rerunner.common.values import Table
from rerunner.gateway.forwarding import Forwarding


@record
class _ModelProvider:
    """One model provider: its protocol, SDK package, variables and defaults."""

    protocol: str
    package: str
    keys: tuple[str, ...]
    url_variable: str
    default_url: str | None
    # The part of the address that the gateway's routes begin with.
    version: str
    default_model: str


_COMPATIBLE = "gateway"
_USUAL_MODEL = str(AGENTS["opencode"].model_id(None, {}))
_PROVIDERS = {
    "anthropic": _ModelProvider(
        "anthropic",
        "@ai-sdk/anthropic",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
        "/v1",
        _USUAL_MODEL,
    ),
    "openai": _ModelProvider(
        "responses",
        "@ai-sdk/openai",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        "https://api.openai.com/v1",
        "",
        "gpt-5.5",
    ),
    "google": _ModelProvider(
        "gemini",
        "@ai-sdk/google",
        ("GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
        "/v1beta",
        "gemini-2.5-pro",
    ),
    _COMPATIBLE: _ModelProvider(
        "chat",
        "@ai-sdk/openai-compatible",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        None,
        "",
        _USUAL_MODEL,
    ),
}
CREDENTIALS = "|".join(
    dict.fromkeys(
        name for provider in _PROVIDERS.values() for name in (*provider.keys, provider.url_variable)
    )
)


def access(environ: Mapping[str, str], model: str | None = None) -> ModelAccess:
    """Finds the key for the model's provider, or raises CannotRun."""
    prefix, slash, name = (model or "").partition("/")
    if model and not (prefix and slash and name):
        raise CannotRun(f"OpenCode cannot use the model {model!r}. Write it as provider/model.")
    candidates = [_PROVIDERS.get(prefix, _PROVIDERS[_COMPATIBLE])] if model else list(_PROVIDERS.values())
    for provider in candidates:
        url = environ.get(provider.url_variable) or provider.default_url
        for variable in provider.keys:
            if url and (key := environ.get(variable, "").strip()):
                forwarding = Forwarding(
                    protocol=provider.protocol,
                    base_url=url.rstrip("/").removesuffix(provider.version),
                    key=key,
                    bearer=variable == "OPENAI_API_KEY",
                )
                return ModelAccess(variable, forwarding)
    needed = " or ".join(dict.fromkeys(provider.keys[0] for provider in candidates))
    if not candidates[0].default_url:
        needed += f" to that provider's key, and {candidates[0].url_variable} to its Chat Completions address"
    subject = f"OpenCode with {model}" if model else "OpenCode"
    raise CannotRun(f"no credentials for {subject}. Set {needed}. `rerunner check` needs none.")


def connection(spec: LaunchInputs, model: str | None, agent_models: Mapping[str, str]) -> Table:
    """Returns the configuration that sends every model request to the gateway.

    One provider, at the gateway. An agent that is pinned to another provider gets the run's model.
    """
    forwarding = spec.access.forwarding if spec.access else None
    protocol = forwarding.protocol if forwarding else _PROVIDERS[_COMPATIBLE].protocol
    label, provider = next(entry for entry in _PROVIDERS.items() if entry[1].protocol == protocol)
    prefix, _, main = model.partition("/") if model else (label, "", provider.default_model)
    # What follows a `#` is a variant, such as a reasoning effort.
    main = (main or prefix).partition("#")[0]
    names = {
        agent: pin.removeprefix(f"{prefix}/") if forwarding and pin.startswith(f"{prefix}/") else main
        for agent, pin in agent_models.items()
    }
    package = {"provider": {"npm": provider.package}}
    models: Table = dict.fromkeys((main, *names.values()), package)
    if not forwarding:
        # Its tools depend on the model's name, and a script needs `write`. The request still names the pin.
        models = {"scripted": {**package, "options": {"model": main}}}
        main, names = "scripted", dict.fromkeys(names, "scripted")
    endpoint = spec.endpoint
    options = {"baseURL": endpoint.url + provider.version, "apiKey": endpoint.token} if endpoint else {}
    return {
        "model": f"{label}/{main}",
        "small_model": f"{label}/{main}",
        "agent": {agent: {"model": f"{label}/{name}"} for agent, name in names.items()},
        "enabled_providers": [label],
        "disabled_providers": [],
        "provider": {
            label: {
                "npm": provider.package,
                # Without usage in the stream, the gateway could not hold it to a budget.
                "options": {**options, "includeUsage": True},
                "models": models,
                "whitelist": list(models),
                "blacklist": [],
            }
        },
    }
