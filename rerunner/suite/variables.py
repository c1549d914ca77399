"""Variables that a suite may not hand to its steps. A pull request can edit the suite."""

from __future__ import annotations

import re

_REFUSED = {
    "is a model provider's key or address, which the code under test must not have": (
        r"ANTHROPIC_\w*(KEY|TOKEN|HEADERS|BASE_URL)|CLAUDE_CODE_\w*TOKEN|AWS_BEARER_TOKEN_BEDROCK"
        r"|(AZURE_)?OPENAI_\w*(KEY|TOKEN|BASE_URL)|GOOGLE_GEMINI_BASE_URL"
        r"|(CODEX|GEMINI|GOOGLE|GOOGLE_GENERATIVE_AI|CURSOR|OPENCODE|OPENROUTER)_API_KEY"
        r"|AWS_(SECRET_ACCESS_KEY|SESSION_TOKEN|WEB_IDENTITY_TOKEN_FILE|CONTAINER_\w+)"
        r"|GOOGLE_(APPLICATION_CREDENTIALS|GHA_CREDS_PATH)|CLOUDSDK_AUTH_\w+"
    ),
    "is a forge's token. Give the step a token of its own, with fewer rights, under another name": (
        r"(GITHUB|GH)_(ENTERPRISE_)?TOKEN|(GITLAB|GL|GLAB)_((API|ACCESS|PRIVATE)_)?TOKEN|RERUNNER_\w*TOKEN"
        r"|CI_(JOB_TOKEN|JOB_JWT\w*|REPOSITORY_URL|(REGISTRY|DEPLOY|DEPENDENCY_PROXY)_PASSWORD)"
        r"|ACTIONS_(RUNTIME|ID_TOKEN_REQUEST)_\w+"
    ),
    "is how the CI runner passes an action its inputs, keys included": r"INPUT_\w*(KEY|TOKEN)",
    "would let a step steer the CI job": r"GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)",
    "is set by Rerunner for each run": r"HOME|RERUNNER_(TASK|RUN|RUN_ID|RESULT)",
}


def why_refused(name: str) -> str | None:
    return next((why for why, names in _REFUSED.items() if re.fullmatch(names, name.upper())), None)
