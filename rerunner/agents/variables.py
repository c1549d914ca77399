"""The environment variables and folders that hold providers' credentials and addresses."""

from collections.abc import Iterable

from rerunner.agents import AGENTS, RESERVED_AGENTS

_OF_PROVIDERS = (
    r"ANTHROPIC_\w*(KEY|TOKEN|HEADERS|BASE_URL)|AWS_BEARER_TOKEN_BEDROCK"
    r"|(AZURE_)?OPENAI_\w*(KEY|TOKEN|BASE_URL)|GOOGLE_GEMINI_BASE_URL"
    r"|(GEMINI|GOOGLE|GOOGLE_GENERATIVE_AI|OPENROUTER)_API_KEY"
    r"|AWS_(SECRET_ACCESS_KEY|SESSION_TOKEN|WEB_IDENTITY_TOKEN_FILE|CONTAINER_\w+)"
    r"|GOOGLE_(APPLICATION_CREDENTIALS|GHA_CREDS_PATH)|CLOUDSDK_AUTH_\w+"
)
# Those that the action also takes as inputs.
KEY_INPUTS = ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
# Folders under HOME where an agent keeps its login beside its program.
LOGIN_FOLDERS = tuple(agent.home_folder or agent.folder for agent in AGENTS.values())


def provider_variables(running: Iterable[str] = ()) -> str:
    """A regular expression for the variables that no step may get in a review with these built-in agents."""
    agents = (AGENTS[name] for name in (*RESERVED_AGENTS, *running))
    own = (each for agent in agents for each in (agent.key, agent.private_variables) if each)
    return "|".join((_OF_PROVIDERS, *own))
