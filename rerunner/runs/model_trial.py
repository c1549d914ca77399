"""Tries whether a key can use a model, with the smallest request that every provider takes."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from rerunner import agents
from rerunner.agents.interface import ModelAccess
from rerunner.common.records import record
from rerunner.gateway.forwarding import Forwarding
from rerunner.model_client.client import ModelClient, NoAnswer
from rerunner.model_client.providers import APIS, PROVIDERS, Access

# The Responses API takes no lower limit.
_MAX_TOKENS = 16


@record
class ModelTrial:
    """What one request showed. "unknown" is all that says nothing certain of the key or the model."""

    outcome: Literal["works", "refused", "unknown"]
    detail: str
    fix: str | None = None


def try_agent_model(name: str, pin: str | None, access: ModelAccess) -> ModelTrial:
    """Asks the model that an agent would use, at the address and with the key that it would use."""
    agent = agents.find(name)
    if not access.forwarding or access.source in agent.own_logins:
        detail = f"The model was not tried: only {agent.title} itself can use {access.source}."
        return ModelTrial("unknown", detail)
    if not (model := agent.model_id(pin, access.env, access.source)):
        detail = f"The model was not tried: only {agent.title} knows which one it will ask for."
        return ModelTrial("unknown", detail, "Set `model` in the suite to a model's full name.")
    trial = _try(_as_access(access.forwarding, model, access.source), agent.title, "model")
    if trial.outcome == "refused" and not pin:
        return replace(trial, fix=f"{trial.fix} The suite pins none, so {agent.title}'s usual one was tried.")
    return trial


def try_judge_model(access: Access) -> ModelTrial:
    return _try(access, "the judge", "judge_model")


def _as_access(forwarding: Forwarding, model: str, variable: str) -> Access:
    protocol, key_header = APIS[forwarding.protocol]
    is_bearer = forwarding.bearer or key_header == "authorization"
    headers = {
        "content-type": "application/json",
        **(PROVIDERS["anthropic"].headers if forwarding.protocol == "anthropic" else {}),
        **{name.lower(): value for name, value in forwarding.headers.items()},
        **({"authorization": f"Bearer {forwarding.key}"} if is_bearer else {key_header: forwarding.key}),
    }
    secrets = (forwarding.key, *forwarding.headers.values())
    return Access(protocol, model, forwarding.base_url.rstrip("/"), headers, secrets, (variable,))


def _try(access: Access, user: str, field: str) -> ModelTrial:
    key, model = access.variables[0], f"`{access.model}`, for {user}"
    try:
        ModelClient(access).ask("Be brief.", "Say ok.", _MAX_TOKENS)
    except NoAnswer as error:
        said = str(error).rstrip(". ")
        # Proxies give a model that they do not serve a 400, and name it.
        is_unserved = error.status in (403, 404) or (error.cause == "rejected" and access.model in said)
        if error.cause == "account" or is_unserved:
            fix = f"Check {key} and its credit, or set `{field}` in the suite to one that it can use."
            return ModelTrial("refused", f"{key} cannot use {model} ({said}).", fix)
        return ModelTrial("unknown", f"It is not known whether {key} can use {model} ({said}).", "Try again.")
    return ModelTrial("works", f"{key} can use {model}.")
