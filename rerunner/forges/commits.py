"""What both forges do about commits: check their ids and their approval, and let git fetch them."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping

from rerunner.common.errors import RerunnerError


def commit_id(value: str | None, source: str) -> str:
    """Returns `value` if it is a full commit id, or raises.

    It is about to reach git's command line and the API's paths.
    """
    if not value or not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value):
        raise RerunnerError(f"{source} must be a full commit id, not {(value or '')[:70]!r}.")
    return value


def require_reviewed(reviewed: str, head: str) -> None:
    """Raises unless head is the commit that the maintainer reviewed."""
    if reviewed.lower() != head:
        raise RerunnerError(
            f"the pull request has moved on: its head is {head}, not the reviewed {reviewed}. "
            "Review the new commits, then start again with that `sha`."
        )


def fetch_variables(environ: Mapping[str, str], server: str, user: str, token: str) -> dict[str, str]:
    """Git settings that send `token` to `server` alone, after those that the job already sets this way."""
    if not token or not server:
        return {}
    variables = {k: v for k, v in environ.items() if k.startswith(("GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"))}
    given = environ.get("GIT_CONFIG_COUNT", "")
    first = int(given) if given.isdecimal() else 0
    login = base64.b64encode(f"{user}:{token}".encode(errors="replace")).decode()
    # The empty value drops a header that the checkout kept: a server refuses two.
    for index, value in enumerate(("", f"Authorization: Basic {login}"), first):
        variables[f"GIT_CONFIG_KEY_{index}"] = f"http.{server.rstrip('/')}/.extraheader"
        variables[f"GIT_CONFIG_VALUE_{index}"] = value
    return {**variables, "GIT_CONFIG_COUNT": str(first + 2)}
