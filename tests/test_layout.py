import re
import subprocess
import sys

import pytest

from rerunner.agents import AGENTS
from rerunner.suite.variables import why_refused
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


ONE_MORE_AGENT = """
from rerunner.agents import AGENTS, Agent

AGENTS["new"] = Agent("New", "new", "new", "new-cli", "1.0.0", "NEW_KEY", "NEW.md", folder=".new")

from rerunner.agents.common_files import copy_places
from rerunner.agents.install import installable
from rerunner.agents.published.discovery import _AGENT_FOLDERS
from rerunner.agents.variables import LOGIN_FOLDERS
from rerunner.suite.values import CUSTOM_NAME
from rerunner.suite.variables import why_refused

assert "new" in installable(["all"])
assert why_refused("NEW_KEY", ["new"]) and not why_refused("NEW_KEY")
assert CUSTOM_NAME.read("new", ()) == "new"
assert ".new" in LOGIN_FOLDERS and ".new" in _AGENT_FOLDERS
assert "NEW.md" in copy_places("AGENTS.md") and ".new/rules/a.md" in copy_places(".claude/rules/a.md")
"""


def test_a_line_in_the_table_reaches_every_list_of_agents():
    subprocess.run([sys.executable, "-c", ONE_MORE_AGENT], check=True)


def test_what_ships_beside_the_package_keeps_no_list_of_agents():
    others = re.compile("|".join(name for name in AGENTS if name != "claude-code"), re.IGNORECASE)
    files = [PROJECT / name for name in ("Makefile", "Dockerfile", "action.yml")]
    files += [*PROJECT.glob("action/*.*"), *PROJECT.glob("templates/*/*")]
    assert [file.name for file in files if others.search(file.read_text())] == []


@pytest.mark.parametrize(
    "variable",
    [
        *("CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY", "OPENCODE_API_KEY", "CURSOR_API_KEY"),
        *("COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN", "COPILOT_PROVIDER_BASE_URL"),
    ],
)
def test_an_agents_own_key_is_kept_from_the_suites_steps(variable):
    assert why_refused(variable, AGENTS)
