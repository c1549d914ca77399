"""What `init` finds out about a repository. It runs none of its code."""

from __future__ import annotations

import re
from dataclasses import dataclass

from rerunner.agents import AGENTS, SHARED_HANDBOOK, loader
from rerunner.agents.install import installable
from rerunner.authoring.setup_steps import SetupStep, setup_steps
from rerunner.proof.detection import detect, test_command
from rerunner.proof.runners.runner import text_of
from rerunner.repo.git import git_text
from rerunner.repo.objects import Objects
from rerunner.repo.tree import Tree
from rerunner.suite.read import suite_in
from rerunner.suite.records import SUITE_FILE, Suite

# The first is assumed where nothing tells.
FORGES = {"github": ".github/workflows", "gitlab": ".gitlab-ci.yml"}
# These load or build the tests and run none, so that a slow or flaky test cannot stop a review.
_SMOKE = {
    # 5 is "no tests yet", as at the commit that a mined task may start from.
    "pytest": "python3 -m pytest --collect-only -q || test $? = 5",
    "go": "go test -run '^$' ./...",
    "cargo": "cargo test --no-run",
}
_MANIFESTS = {"node": "package.json", "go": "go.mod", "cargo": "Cargo.toml"}
_HOST = re.compile(r"(?:\w+://)?(?:[^/]*@)?([^/:]*)")


@dataclass(frozen=True)
class Project:
    # For the suite to name. Empty where no agent has files of its own.
    agents: tuple[str, ...]
    # Those that the checks would cover, and that the suite does not pay to run.
    other_agents: tuple[str, ...]
    # Those that will do the tasks: an existing suite's choice comes first.
    running: tuple[str, ...]
    # From a test runner's id to the command that runs all its tests.
    tests: dict[str, str]
    smoke_commands: tuple[str, ...]
    setup: tuple[SetupStep, ...]
    forge: str
    forge_evidence: str

    @property
    def setup_commands(self) -> list[str]:
        return [command for step in self.setup for command in step.commands]

    @property
    def smoke(self) -> str | None:
        commands = self.smoke_commands
        return " && ".join(f"({each})" if len(commands) > 1 else each for each in commands) or None

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(AGENTS[name].key for name in self.running if name in AGENTS))

    @property
    def lacking_in_image(self) -> list[str]:
        tools = {*self.tests, *(step.tool for step in self.setup)}
        if tools & {"uv", "poetry", "pip"}:
            tools.discard("pytest")
        return sorted(tools - {"node", "npm", "pip"})


def examine(tree: Tree, forge: str | None) -> Project:
    paths = [path for path in tree.under("") if tree.is_file(path)]
    tests = {found.id: test_command(found.id, [], tree.read) for found in detect(paths, tree.read)}
    agents = _agents_in_use(tree)
    running = (suite_in(tree, SUITE_FILE) or Suite(SUITE_FILE, agents=agents)).running(())
    others = tuple(name for name in AGENTS if name not in running and loader(name).present(tree))
    forge, evidence = (forge, "--forge") if forge else _forge(tree)
    smoke = tuple(command for runner in tests if (command := _smoke(tree, runner, tests[runner])))
    setup = setup_steps(tree, "pytest" in tests)
    return Project(agents, others, running, tests, smoke, setup, forge, evidence)


def _smoke(tree: Tree, runner: str, all_tests: str) -> str | None:
    """None for a project in a subfolder, whose tests cannot be started from the root."""
    if runner in _MANIFESTS and not tree.resolve_file(_MANIFESTS[runner]):
        return None
    # The project's own script knows its flags, and frameworks that we do not.
    if runner == "node" and re.search(r'"test"\s*:\s*"(?!echo )', text_of(tree.read, _MANIFESTS[runner])):
        return "npm test"
    return _SMOKE.get(runner, all_tests)


def _agents_in_use(tree: Tree) -> tuple[str, ...]:
    """Each costs money, so files deep in the tree, often fixtures, count only if the top has none."""
    own = {path: entry for path, entry in tree.entries.items() if path.split("/")[-1] != SHARED_HANDBOOK}
    top = {path: entry for path, entry in own.items() if "/" not in path or path.startswith(".")}
    for entries in (top, own):
        names_only = Tree(tree.root, entries, Objects(tree.root))
        if found := [name for name in AGENTS if loader(name).present(names_only)]:
            # One that CI cannot install would stop the others' runs too.
            return tuple(installable(found) or found)
    return ()


def _forge(tree: Tree) -> tuple[str, str]:
    remotes = [line.split()[:2] for line in git_text(tree.root, "remote", "-v").splitlines()]
    for name, *url in sorted(remotes, key=lambda remote: remote[0] != "origin"):
        host = _HOST.match("".join(url))
        for forge in FORGES:
            if host and forge in host[1].lower():
                return forge, f"the remote {name}"
    for forge, path in FORGES.items():
        if tree.resolve(path):
            return forge, path
    return next(iter(FORGES)), "assumed; --forge names another"
