"""Variables that a suite may not hand to its steps. A pull request can edit the suite."""

from __future__ import annotations

import re
from collections.abc import Iterable

from rerunner.agents.variables import provider_variables

_OF_A_PROVIDER = "is a model provider's key or address, which the code under test must not have"
_REFUSED = {
    "is a forge's token. Give the step a token of its own, with fewer rights, under another name": (
        r"(GITHUB|GH)_(ENTERPRISE_)?TOKEN|(GITLAB|GL|GLAB)_((API|ACCESS|PRIVATE)_)?TOKEN|RERUNNER_\w*TOKEN"
        r"|CI_(JOB_TOKEN|JOB_JWT\w*|REPOSITORY_URL|(REGISTRY|DEPLOY|DEPENDENCY_PROXY)_PASSWORD)"
        r"|ACTIONS_(RUNTIME|ID_TOKEN_REQUEST)_\w+"
    ),
    "is how the CI runner passes an action its inputs, keys included": r"INPUT_\w*(KEY|TOKEN)",
    "would let a step steer the CI job": r"GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)",
    "is set by Rerunner for each run": r"HOME|RERUNNER_(TASK|RUN|RUN_ID|RESULT)",
}


def why_refused(name: str, running: Iterable[str] = ()) -> str | None:
    """Says why no step may get a variable: in any review, or in one that runs these built-in agents."""
    refused = {_OF_A_PROVIDER: provider_variables(running), **_REFUSED}
    return next((why for why, names in refused.items() if re.fullmatch(names, name.upper())), None)
