"""Builds the environment of a run's steps. A variable of the caller's passes only if it is named."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from rerunner.common.records import record
from rerunner.runs.isolation.toolchains import toolchain_variables

PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("GIT_SSL_CAINFO", "PIP_CERT", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO"),
)


@record
class Environment:
    """The variables for a run's steps, and the values among them that must be masked."""

    every_step: Mapping[str, str] = field(repr=False)
    setup_only: Mapping[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @property
    def setup_secrets(self) -> list[str]:
        """What no file kept from `setup` may hold: its own variables' values, and the passwords in URLs."""
        shared = self.every_step.values()
        return [*self.setup_only.values(), *(secret for secret in self.secrets if secret not in shared)]

    @property
    def certificates(self) -> list[Path]:
        return [Path(self.every_step[name]) for name in CERTIFICATES if name in self.every_step]


def environment(environ: Mapping[str, str], pass_env: Sequence[str], setup_env: Sequence[str]) -> Environment:
    """Builds a run's environment from the caller's `environ` and the names that the suite passes on."""

    def taken(names: Sequence[str]) -> dict[str, str]:
        return {name: environ[name] for name in names if name in environ}

    passed, setup_only, proxies = taken(pass_env), taken(setup_env), taken(PROXIES)
    every_step = {
        "PATH": environ.get("PATH", os.defpath),
        "LANG": environ.get("LANG", "C.UTF-8"),
        "USER": "agent",
        "TERM": "dumb",
        **toolchain_variables(environ),
        **taken(CERTIFICATES),
        **proxies,
        **_proxy_exceptions(environ, bool(proxies)),
        **passed,
    }
    values = [*passed.values(), *setup_only.values()]
    passwords = [password for url in (*values, *proxies.values()) for password in _passwords(url)]
    return Environment(every_step, setup_only, (*values, *passwords))


def _proxy_exceptions(environ: Mapping[str, str], proxied: bool) -> dict[str, str]:
    """Adds loopback to `NO_PROXY`, since a proxy cannot reach the gateway there."""
    given = environ.get("no_proxy") or environ.get("NO_PROXY")
    hosts = ",".join(filter(None, [given, "127.0.0.1,localhost" if proxied and given != "*" else None]))
    return {"NO_PROXY": hosts, "no_proxy": hosts} if hosts else {}


def _passwords(url: str) -> list[str]:
    """Extracts a URL's password, as written and decoded."""
    try:
        password = urlsplit(url).password
    except ValueError:
        return []
    return [password, unquote(password)] if password else []
