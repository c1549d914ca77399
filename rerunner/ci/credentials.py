"""Which of the job's variables and files pay for the agents, and which are the forge's."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from rerunner import agents
from rerunner.common.errors import CannotRun
from rerunner.common.masking import MIN_SECRET_LENGTH
from rerunner.suite.variables import why_refused

_FORGE_TOKENS = ("GITHUB_TOKEN", "RERUNNER_GITLAB_TOKEN", "CI_JOB_TOKEN")


def credential_variables(agent_names: Iterable[str], environ: Mapping[str, str]) -> tuple[str, ...]:
    """The names of the variables that are set and that these agents' credentials are read from."""
    patterns = [agents.runner(name).credentials for name in agent_names if name in agents.AGENTS]
    return tuple(
        name
        for name, value in environ.items()
        if value and any(re.fullmatch(each, name) for each in patterns)
    )


def credential_files(agent_names: Iterable[str], environ: Mapping[str, str]) -> dict[str, str]:
    """From a variable's name to the content of the file that it must point at."""
    files: dict[str, str] = {}
    for name in filter(agents.AGENTS.__contains__, agent_names):
        # The review itself will say what is missing.
        with suppress(CannotRun):
            files |= agents.runner(name).access(environ).files
    return files


def is_the_jobs_own(name: str, environ: Mapping[str, str]) -> bool:
    """Whether a variable steers the job or holds the forge's token, under whatever name."""
    tokens = (environ.get(each, "").strip() for each in _FORGE_TOKENS)
    if any(len(token) >= MIN_SECRET_LENGTH and token in environ[name] for token in tokens):
        return True
    return why_refused(name) is not None and name not in credential_variables(agents.AGENTS, environ)
