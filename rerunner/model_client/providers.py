"""Chooses the provider to ask, from `judge_model` and the keys that the environment holds."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import field

from rerunner.common.errors import CannotRun
from rerunner.common.records import record
from rerunner.model_client.protocols import CHAT_COMPLETIONS, GENERATE_CONTENT, MESSAGES, RESPONSES, Protocol


@record
class Provider:
    """One company's API, which proxies and local servers also speak."""

    protocol: Protocol
    # From a variable that may hold the key to the header that carries it.
    keys: Mapping[str, str]
    url_variable: str
    default_url: str
    default_model: str
    # A regular expression for how its own models' names begin.
    own_models: str
    headers: Mapping[str, str] = field(default_factory=dict)
    # Holds more headers, a `Name: value` on each line.
    headers_variable: str = ""


DEFAULT_PROVIDER = "anthropic"
# With several keys and nothing else to go by, the first is used.
PROVIDERS = {
    "anthropic": Provider(
        MESSAGES,
        {"ANTHROPIC_API_KEY": "x-api-key", "ANTHROPIC_AUTH_TOKEN": "authorization"},
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
        "claude-sonnet-5-6",
        "claude",
        {"anthropic-version": "2023-06-01"},
        "ANTHROPIC_CUSTOM_HEADERS",
    ),
    "openai": Provider(
        CHAT_COMPLETIONS,
        {"OPENAI_API_KEY": "authorization", "CODEX_API_KEY": "authorization"},
        "OPENAI_BASE_URL",
        "https://api.openai.com/v1",
        "gpt-5.4",
        r"gpt|chatgpt|o\d",
    ),
    "gemini": Provider(
        GENERATE_CONTENT,
        {"GEMINI_API_KEY": "x-goog-api-key", "GOOGLE_GENERATIVE_AI_API_KEY": "x-goog-api-key"},
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
        "gemini-3.5-flash",
        "(models/)?gemini",
    ),
}
# By the gateway's name for an API: how to ask, and the header for a key that is no bearer token.
APIS = {
    "anthropic": (MESSAGES, "x-api-key"),
    "chat": (CHAT_COMPLETIONS, "authorization"),
    "responses": (RESPONSES, "authorization"),
    "gemini": (GENERATE_CONTENT, "x-goog-api-key"),
}


@record
class Access:
    """A model, its address, and the key to ask it with."""

    protocol: Protocol
    model: str
    url: str
    headers: Mapping[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    # The variables that it was read from. The first holds the key.
    variables: tuple[str, ...]


def find_access(environ: Mapping[str, str], model: str | None) -> Access:
    """The access to `model`, or to the default model of a provider. Raises CannotRun if no key serves."""
    given = {name: value.strip() for name, value in environ.items() if value.strip()}
    wanted, model = _providers_for(model, given)
    for provider in wanted:
        if any(name in given for name in provider.keys):
            return _access(provider, model or provider.default_model, given)
    names = " or ".join(dict.fromkeys(next(iter(provider.keys)) for provider in wanted))
    raise CannotRun(f"there is no key for {f'`{model}`' if model else 'the judge'}. Set {names}.")


def _providers_for(model: str | None, given: Mapping[str, str]) -> tuple[list[Provider], str | None]:
    """The providers that may serve a model, best first, and its name without a `provider:` in front."""
    if not model:
        return list(PROVIDERS.values()), None
    prefix, colon, rest = model.partition(":")
    if colon and prefix in PROVIDERS:
        return [PROVIDERS[prefix]], rest
    own = [provider for provider in PROVIDERS.values() if re.match(provider.own_models, model)]
    # A proxy or a local server may serve any model.
    proxies = [provider for provider in PROVIDERS.values() if provider.url_variable in given]
    return [*own, *proxies, *(() if own else PROVIDERS.values())], model


def _access(provider: Provider, model: str, given: Mapping[str, str]) -> Access:
    keys = [name for name in provider.keys if name in given]
    for name in keys:
        if not (given[name].isascii() and given[name].isprintable()):
            raise CannotRun(f"{name} holds a character that no key has. Set it again.")
    lines = (line.partition(":") for line in given.get(provider.headers_variable, "").splitlines())
    custom = {name.strip().lower(): value.strip() for name, colon, value in lines if colon}
    carried = {
        provider.keys[name]: f"Bearer {given[name]}"
        if provider.keys[name] == "authorization"
        else given[name]
        for name in reversed(keys)
    }
    return Access(
        provider.protocol,
        model,
        given.get(provider.url_variable, provider.default_url).rstrip("/"),
        {"content-type": "application/json", **provider.headers, **carried, **custom},
        (*(given[name] for name in keys), *custom.values()),
        (*keys, *(name for name in (provider.url_variable, provider.headers_variable) if name in given)),
    )


def loopback_access(url: str, token: str, model: str) -> Access:
    """The access to a session of the gateway that speaks the Messages API, which is its default."""
    return _access(PROVIDERS["anthropic"], model, {"ANTHROPIC_API_KEY": token, "ANTHROPIC_BASE_URL": url})
