"""Where a job's agent runs are made: on the runner itself, or in a container."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from rerunner import agents
from rerunner.agents.install import (
    IN_IMAGE,
    at_version,
    bin_directory,
    find_executable,
    install,
    is_installed,
    reachable_directory,
)
from rerunner.ci.inputs import Inputs
from rerunner.common.records import record
from rerunner.report.record import Report
from rerunner.report.store import replacing_output
from rerunner.review import Preview, Request, Untested, review
from rerunner.runs.cleanup import CleanupScope
from rerunner.runs.isolation import KINDS
from rerunner.runs.judging.access import judge_variables
from rerunner.runs.options import RunOptions
from rerunner.runs.records import Progress
from rerunner.suite.records import Suite

_LACKS_A_TOOL = (
    "The image lacks a tool that the suite needs. Either set `image` to a Dockerfile that adds it to ours, "
    "or set `runtime: host` to use the runner's own toolchain. On GitLab, change the job's image."
)


@record
class Watcher:
    """The callbacks that show a job's messages and progress."""

    say: Callable[[str], None]
    progress: Callable[[Progress], None]


def on_host(
    request: Request, preview: Preview, inputs: Inputs, cleanup: CleanupScope, watcher: Watcher
) -> Report:
    """Makes the runs on the runner itself."""
    cleanup.enter_context(replacing_output(inputs.out))
    in_image = bool(inputs.environ.get(IN_IMAGE))
    # A stranger's code gets a sandbox, and `user` is one only with a container around it.
    kinds = KINDS if not request.untrusted else ("bubblewrap", "user") if in_image else ("bubblewrap",)
    options = replace(
        run_options(inputs, cleanup, watcher),
        environ={**inputs.environ, "PATH": _path_with_agents(preview, inputs, watcher)},
        isolation=kinds,
        root_cause=inputs.root_cause,
    )
    try:
        report = review(request, options)
    except Untested as stop:
        report = stop.report
    return _with_advice(report) if in_image else report


def in_container(
    request: Request, preview: Preview, inputs: Inputs, cleanup: CleanupScope, watcher: Watcher
) -> Report:
    """Makes the runs in a container."""
    from rerunner.ci.container import ContainerJob, run_in_container

    assert preview.suite and request.base and request.head
    arguments = list(run_arguments(request, preview.suite, inputs))
    if request.untrusted:
        arguments.append("--untrusted")
    if inputs.root_cause:
        arguments.append("--root-cause")
    if inputs.shard:
        arguments.append("--shard={}/{}".format(*inputs.shard))
    job = ContainerJob(
        repository_root=request.repo,
        commits=(request.base, request.head, *preview.commits),
        base_sha=request.base,
        head_sha=request.head,
        arguments=tuple(arguments),
        variables=run_variables(preview.built_in_agents, preview.suite, inputs),
        agents=tuple(preview.built_in_agents),
        trusted=not request.untrusted,
    )
    return _with_advice(run_in_container(inputs, job, watcher.say))


RUNTIMES = {"host": on_host, "container": in_container}


def run_options(inputs: Inputs, cleanup: CleanupScope, watcher: Watcher) -> RunOptions:
    """The options that the inputs give to any runs on the runner."""
    return RunOptions(
        out=inputs.out,
        environ=inputs.environ,
        runs=inputs.runs,
        jobs=inputs.jobs,
        cache=inputs.cache,
        shard=inputs.shard,
        cleanup=cleanup,
        progress=watcher.progress,
    )


def run_arguments(request: Request, suite: Suite, inputs: Inputs) -> tuple[str, ...]:
    """The flags that the inputs give to any runs in a container."""
    flags = {"runs": [inputs.runs], "jobs": [inputs.jobs], "agent": request.agents, "path": request.paths}
    arguments = tuple(f"--{flag}={value}" for flag, values in flags.items() for value in values if value)
    return (*arguments, f"--suite={suite.path}") if request.suite else arguments


def run_variables(agent_names: Iterable[str], suite: Suite, inputs: Inputs) -> tuple[str, ...]:
    """Names the variables that runs in a container need."""
    from rerunner.ci.container import credential_variables

    return (
        *credential_variables(agent_names, inputs.environ),
        *judge_variables(suite, inputs.environ),
        *suite.pass_env,
        *suite.setup_env,
    )


def _path_with_agents(preview: Preview, inputs: Inputs, watcher: Watcher) -> str:
    """Installs those of the suite's agents that the runner lacks, outside the checkout."""
    search_path, version = inputs.environ.get("PATH", os.defpath), inputs.agent_version
    names = [name for name in preview.built_in_agents if version or not find_executable(name, search_path)]
    wanted = at_version(list(map(agents.find, names)), version) if names else []
    if not wanted:
        return search_path
    temporary = inputs.environ.get("RUNNER_TEMP")
    directory = Path(temporary, "rerunner-agents") if temporary else reachable_directory("agents")
    if missing := [agent for agent in wanted if not is_installed(agent, directory)]:
        watcher.say(f"Installing {', '.join(agent.title for agent in missing)}")
        install(missing, directory)
    return os.pathsep.join([str(bin_directory(directory)), search_path])


def _with_advice(report: Report) -> Report:
    """Adds a note on how to extend the image, if a task lacked a tool."""
    lacking = report.command_missing or any(task.not_run for task in report.tasks)
    return replace(report, notes=(_LACKS_A_TOOL, *report.notes)) if lacking else report
