import re

from rerunner.agents import AGENTS
from tests.support.repos import PROJECT

# The judged checks and mined prompts call a provider's API, which is a model and no agent.
MAY_NAME_AN_AGENT = (
    "rerunner/agents/",
    "rerunner/gateway/protocols/",
    "rerunner/model_client/",
    "rerunner/checks/judged/",
    "rerunner/authoring/mining/prompt.py",
    # They read one agent's format of evals, for all agents to run.
    "rerunner/suite/evals/plugin_",
)


def test_only_the_agents_own_modules_name_an_agent():
    names = re.compile("|".join(name.split("-")[0] for name in AGENTS), re.IGNORECASE)
    files = [*PROJECT.glob("rerunner/**/*.py"), *PROJECT.glob("templates/*.j2")]
    naming = [str(file.relative_to(PROJECT)) for file in files if names.search(file.read_text())]
    assert naming and [path for path in naming if not path.startswith(MAY_NAME_AN_AGENT)] == []
