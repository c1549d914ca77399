"""What `init` finds out about a repository. It runs none of its code."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from rerunner.agents import AGENTS, SHARED_HANDBOOK, loader
from rerunner.agents import runner as agent_runner
from rerunner.agents.install import installable
from rerunner.authoring.example_rules import ExampleRules, example_rules
from rerunner.authoring.existing_evals import ExistingEvals, existing_evals
from rerunner.authoring.setup_steps import SetupStep, node_manager, setup_steps
from rerunner.authoring.smoke import smoke_command
from rerunner.authoring.starter_tasks import StarterTask, starter_tasks
from rerunner.common.errors import CannotRun
from rerunner.common.records import record
from rerunner.proof.detection import Detection, detect, runner_of, test_command
from rerunner.proof.runners import RUNNERS
from rerunner.proof.runners.node import Package
from rerunner.repo.git import git_text
from rerunner.repo.objects import Objects
from rerunner.repo.tree import Tree
from rerunner.suite.read import suite_in
from rerunner.suite.records import SUITE_FILE, Suite

# The first is assumed where nothing tells.
FORGES = {"github": ".github/workflows", "gitlab": ".gitlab-ci.yml"}
_ANY_CHECK = "make test"
_MODEL_NAME = re.compile(r"\w[\w.:/@#\[\]-]{0,199}")
_HOST = re.compile(r"(?:\w+://)?(?:[^/]*@)?([^/:]*)")


@record
class Project:
    """A repository's agents, test runners, setup commands and forge, and the tasks that suit it."""

    # For the suite to name. Empty where no agent has files of its own.
    agents: tuple[str, ...]
    # Those that the checks would cover, and that the suite does not pay to run.
    other_agents: tuple[str, ...]
    # Those that will do the tasks: an existing suite's choice comes first.
    running: tuple[str, ...]
    # Those of them that are not custom agents.
    built_in: tuple[str, ...]
    # The model to pin for each of those, where one is known.
    models: Mapping[str, str]
    runners: tuple[str, ...]
    # Files of tests alone, which `mine` can hold back from an agent.
    has_test_files: bool
    example_check: str
    smoke_commands: tuple[str, ...]
    setup: tuple[SetupStep, ...]
    tasks: tuple[StarterTask, ...]
    rules: ExampleRules
    evals: ExistingEvals
    forge: str
    forge_evidence: str

    @property
    def setup_commands(self) -> list[str]:
        return [command for step in self.setup for command in step.commands]

    @property
    def smoke(self) -> str | None:
        """One command that tries every toolchain, if there is any."""
        commands = self.smoke_commands
        return " && ".join(f"({each})" if len(commands) > 1 else each for each in commands) or None

    @property
    def keys(self) -> list[str]:
        """The variables that hold the running agents' keys."""
        return list(dict.fromkeys(_key(name, self.models.get(name)) for name in self.built_in))

    @property
    def lacking_in_image(self) -> list[str]:
        """The tools that the project needs and Rerunner's image lacks."""
        tools = {*self.runners, *(step.tool for step in self.setup)}
        if tools & {"uv", "poetry", "pip"}:
            tools.discard("pytest")
        if "bun --version" in self.smoke_commands:
            tools.add("bun")
        return sorted(tools - {"node", "npm", "pip"})


def examine(tree: Tree, forge: str | None) -> Project:
    """Reads a Project from a repository's files. `forge` overrides the one that its remotes suggest."""
    paths = [path for path in tree.under("") if tree.is_file(path)]
    found = detect(paths, tree.read)
    runners = tuple(each.id for each in found)
    at_root = _startable_from_root(tree, paths, found)
    agents = _agents_in_use(tree)
    suite = suite_in(tree, SUITE_FILE) or Suite(SUITE_FILE, agents=agents)
    running = suite.running(())
    built_in = tuple(name for name in running if name not in suite.custom_agents)
    forge, evidence = (forge, "--forge") if forge else _forge(tree)
    evals = existing_evals(tree)
    # With evals and no handbook, the skills are all there is to test, and none of it needs the code.
    only_publishes = bool(evals.patterns) and not any(loader(name).present(tree) for name in AGENTS)
    setup = () if only_publishes else setup_steps(tree, "pytest" in runners)
    at_root = [] if only_publishes else at_root
    return Project(
        agents=agents,
        other_agents=tuple(name for name in AGENTS if name not in running and loader(name).present(tree)),
        running=running,
        built_in=built_in,
        models={name: model for name in built_in if (model := _model(tree, name))},
        runners=runners,
        has_test_files=any(map(runner_of, paths)),
        example_check=_all_tests(tree, at_root[0]) if at_root else _ANY_CHECK,
        smoke_commands=tuple(smoke_command(tree, each) for each in found if each.id in at_root),
        setup=setup,
        tasks=() if only_publishes else starter_tasks(tree),
        evals=evals,
        rules=example_rules(tree, at_root, setup),
        forge=forge,
        forge_evidence=evidence,
    )


def _startable_from_root(tree: Tree, paths: Sequence[str], found: Sequence[Detection]) -> list[str]:
    """Lists the runners that start from the root, most tests first.

    No set-up covers a subfolder's project or a few stray test files.
    """
    ranked = [each.id for each in sorted(found, key=lambda each: -len(each.test_files))]
    needs_no_configuration = {"pytest", *(["node"] if tree.resolve_file("package.json") else [])}
    return [
        runner
        for runner in ranked
        if RUNNERS[runner].evidence(paths, tree.read)
        or (runner == ranked[0] and runner in needs_no_configuration)
    ]


def _all_tests(tree: Tree, runner: str) -> str:
    """Returns the command that runs all of a runner's tests."""
    script = Package.read(tree.read).test_script if runner == "node" else ""
    # The project's own script knows its flags, and frameworks that we do not. `npm init` leaves an echo.
    if not script or script.startswith("echo "):
        return test_command(runner, [], tree.read)
    manager = node_manager(tree)
    return "bun run test" if manager == "bun" else f"{manager} test"


def _agents_in_use(tree: Tree) -> tuple[str, ...]:
    """Lists the agents that have files of their own here.

    Each costs money, so files deep in the tree, often fixtures, count only if the top has none.
    """
    own = {path: entry for path, entry in tree.entries.items() if path.split("/")[-1] != SHARED_HANDBOOK}
    top = {path: entry for path, entry in own.items() if "/" not in path or path.startswith(".")}
    for entries in (top, own):
        names_only = Tree(tree.root, entries, Objects(tree.root))
        if found := [name for name in AGENTS if loader(name).present(names_only)]:
            # One that CI cannot install would stop the others' runs too.
            return tuple(installable(found) or found)
    return ()


def _model(tree: Tree, agent: str) -> str | None:
    """Chooses the model that the team uses: the one in the agent's settings, or else the agent's default."""
    own = loader(agent).load(tree).model
    return own if own and _MODEL_NAME.fullmatch(own) else AGENTS[agent].usual_model


def _key(agent: str, model: str | None) -> str:
    """The variable for an agent's key. For one that serves several providers, the model decides."""
    usual = AGENTS[agent].key
    for variable in (usual, *(each.key for each in AGENTS.values())):
        with suppress(CannotRun):
            agent_runner(agent).access({variable: "stand-in-for-a-key"}, model)
            return variable
    return usual


def _forge(tree: Tree) -> tuple[str, str]:
    """Guesses the forge, and returns it with the evidence."""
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
