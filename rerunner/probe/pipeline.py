"""Runs `probe`: sees what the real agent sends to the model on each side, and compares our prediction."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace

from rerunner import agents
from rerunner.agents.install import install_versions
from rerunner.checks.pipeline import agents_in
from rerunner.common.errors import RerunnerError
from rerunner.common.masking import mask
from rerunner.context.change import OFFERED_KINDS
from rerunner.context.diff import diff
from rerunner.probe.record import AgentProbe, Difference, Disagreement, Probe, ServerSeen, SideProbe
from rerunner.repo.repository import Repository
from rerunner.repo.sides import Sides, find_sides, frozen, one_commit
from rerunner.report.record import Revision
from rerunner.review import Request
from rerunner.runs import plan, ready_agents
from rerunner.runs.engine import open_engine
from rerunner.runs.inputs import ReviewInputs, base_against_head
from rerunner.runs.options import RunOptions
from rerunner.runs.plan import Arm
from rerunner.runs.probing import ProbeResult, probe_task, run_probes
from rerunner.runs.records import SIDES
from rerunner.runs.server_tools import with_tool_changes
from rerunner.suite.read import load_suite
from rerunner.suite.records import SUITE_FILE, Suite
from rerunner.suite.variables import why_refused


def probe(
    request: Request,
    cwd: str,
    touch: Sequence[str],
    options: RunOptions,
    versions: Sequence[str] = (),
    say: Callable[[str], None] = lambda _: None,
) -> Probe:
    """Probes each agent on both sides, starting in `cwd` and reading the files in `touch`.

    With two `versions`, the sides are those versions of one agent, and both have head's files.
    """
    with Repository.open(request.repo) as repository:
        sides = _sides(repository, request, bool(versions))
        if cwd and not (sides.base.tree.is_dir(cwd) and sides.head.tree.is_dir(cwd)):
            raise RerunnerError(f"--cwd {cwd} must be a directory on both sides.")
        suite = load_suite(repository.root, sides.head.tree, request.suite) or Suite(SUITE_FILE)
        trees = sides.base.tree, sides.head.tree
        declared = request.agents or suite.agents or agents_in(*trees, custom=suite.custom_agents)
        names, notes = _probed(list(dict.fromkeys(map(suite.loads_like, declared))), bool(request.agents))
        inputs = base_against_head(sides, _for_built_in(suite, names), names)
        refs = sides.base.ref, sides.head.ref
        if versions:
            old, new = install_versions(names, versions, say)
            refs = old.title, new.title
            inputs = replace(
                inputs,
                base=replace(inputs.base, executables={old.agent: old.executable}),
                head=replace(inputs.head, executables={new.agent: new.executable}),
            )
        finder = ready_agents.AgentFinder(inputs, options)
        task = probe_task(cwd, _setup(inputs, cwd), len(touch))
        comparisons = list(plan.comparisons(inputs, [(task, name) for name in names], finder.ready))
        with open_engine(inputs, plan.agents_of(comparisons), options) as engine:
            seen = run_probes(engine, options, [arm for each in comparisons for arm in each.arms], touch)
        secrets = engine.secrets
        probes = []
        for each in comparisons:
            name = each.head.agent.name
            base, head = (_side(arm, seen[arm], touch, secrets) for arm in each.arms)
            rows = diff(sides, *(inputs.context(name, side, cwd) for side in SIDES))
            changes = tuple(with_tool_changes(row, seen[each.base], seen[each.head], secrets) for row in rows)
            differences = (
                _between(base, head, inputs.context(name, "head", cwd).by_chance) if versions else None
            )
            tested = agents.find(name).tested_version
            probes.append(AgentProbe(name, head.version, tested, base, head, changes, differences))
        return Probe(
            base=Revision(refs[0], sides.base.sha),
            head=Revision(refs[1], sides.head.sha),
            isolation=engine.worker_config.sandbox.name,
            agents=tuple(probes),
            notes=notes,
        )


def _sides(repository: Repository, request: Request, head_only: bool) -> Sides:
    if not head_only:
        return frozen(find_sides(repository, request.base, request.head))
    return one_commit(repository, request.head)


def _between(base: SideProbe, head: SideProbe, by_chance: Set[str]) -> tuple[Difference, ...] | None:
    """Lists what only one version put before the model, but no file that loads by chance."""

    def seen(side: SideProbe) -> set[tuple[str, str]]:
        return {
            *(("file", path) for path in side.loaded if path not in by_chance),
            *(("offer", name) for name in side.offered),
            *(("server", server.name) for server in side.mcp_servers if server.connected),
            *(("tool", f"{server.name} / {tool}") for server in side.mcp_servers for tool in server.tools),
        }

    if base.error or head.error:
        return None
    old, new = seen(base), seen(head)
    return tuple(Difference(*each, "base" if each in old else "head") for each in sorted(old ^ new))


def _for_built_in(suite: Suite, names: Sequence[str]) -> Suite:
    """A probe starts built-in agents alone, and with a scripted model they need none of their keys."""
    passed, for_setup = (
        tuple(variable for variable in variables if not why_refused(variable, names))
        for variables in (suite.pass_env, suite.setup_env)
    )
    return replace(suite, custom_agents={}, pass_env=passed, setup_env=for_setup)


def _probed(names: Sequence[str], asked_for: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Returns the agents that can be probed, and a note on each of the others."""
    left_out = {
        name: f"`{name}` cannot be probed: {reason} `rerunner context --agent {name}` predicts what it loads."
        for name in names
        if (reason := ready_agents.why_unscriptable(name))
    }
    if left_out and (asked_for or len(left_out) == len(names)):
        raise RerunnerError(" ".join(left_out.values()))
    return tuple(name for name in names if name not in left_out), tuple(left_out.values())


def _setup(inputs: ReviewInputs, cwd: str) -> str | None:
    """Picks a task's `setup` if there is an MCP server. It can be slow, and nothing else needs it."""
    contexts = (inputs.context(name, side, cwd) for name in inputs.agents for side in SIDES)
    has_servers = any(item.kind == "mcp_server" for context in contexts for item in context.items)
    return next((task.setup for task in inputs.suite.tasks if task.setup and has_servers), None)


def _side(arm: Arm, seen: ProbeResult, touch: Sequence[str], secrets: Sequence[str]) -> SideProbe:
    """Compares what one side's probe run showed with what we predicted."""
    name, cwd, tree = arm.agent.name, arm.task.cwd, arm.tree
    context = arm.variant.context(name, cwd)
    predicted = arm.variant.loaded_after(name, cwd, touch)
    # A touched file reaches the model by being read, whether or not it would have loaded.
    read = {tree.resolve_file(path) for path in touch} & set(predicted)
    loaded = sorted({file.path for file in seen.loaded} | {path for path in read if path and not seen.error})
    ours = {item.name for item in context.items if item.kind in OFFERED_KINDS}
    offered = sorted(ours.intersection(seen.offer.names))
    expected = {item.name for item in context.items if item.kind in OFFERED_KINDS and item.when == "use"}
    servers = tuple(
        ServerSeen(
            item.name,
            seen.servers.get(item.name, bool(seen.offer.of_server(item.name))),
            {tool: mask(text, secrets) for tool, text in seen.offer.of_server(item.name).items()},
        )
        for item in context.items
        if item.kind == "mcp_server" and item.when != "never"
    )
    disagreements = (
        *_differences("file", set(predicted) - context.by_chance, set(loaded) - context.by_chance),
        *_differences("offer", expected, set(offered)),
    )
    result = SideProbe(
        tuple(loaded),
        tuple(sorted(predicted)),
        tuple(offered),
        servers,
        disagreements,
        None,
        arm.agent.version,
    )
    return replace(result, disagreements=(), error=mask(seen.error, secrets)) if seen.error else result


def _differences(kind: str, predicted: set[str], observed: set[str]) -> Iterator[Disagreement]:
    """Yields each name that was predicted but not observed, or the reverse."""
    for name in sorted(predicted ^ observed):
        yield Disagreement(kind, name, predicted=name in predicted, observed=name in observed)
