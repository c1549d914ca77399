"""Variables that a suite may not hand to its steps. A pull request can edit the suite."""

from __future__ import annotations

import re

from rerunner.agents.variables import PROVIDER_VARIABLES

_REFUSED = {
    "is a model provider's key or address, which the code under test must not have": PROVIDER_VARIABLES,
    "is a forge's token. Give the step a token of its own, with fewer rights, under another name": (
        r"(GITHUB|GH)_(ENTERPRISE_)?TOKEN|(GITLAB|GL|GLAB)_((API|ACCESS|PRIVATE)_)?TOKEN|RERUNNER_\w*TOKEN"
        r"|CI_(JOB_TOKEN|JOB_JWT\w*|REPOSITORY_URL|(REGISTRY|DEPLOY|DEPENDENCY_PROXY)_PASSWORD)"
        r"|ACTIONS_(RUNTIME|ID_TOKEN_REQUEST)_\w+"
    ),
    "is how the CI runner passes an action its inputs, keys included": r"INPUT_\w*(KEY|TOKEN)",
    "would let a step steer the CI job": r"GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)",
    "is set by Rerunner for each run": r"HOME|RERUNNER_(TASK|RUN|RUN_ID|RESULT|INSTALL|EVIDENCE|START)",
}


def why_refused(name: str) -> str | None:
    return next((why for why, names in _REFUSED.items() if re.fullmatch(names, name.upper())), None)
