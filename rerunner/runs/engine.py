"""Opens all that it takes to make runs: the sandbox, the gateway and the worker pool."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field
from functools import partial
from pathlib import Path

from rerunner.common.records import record
from rerunner.gateway.script import Script
from rerunner.gateway.server import Gateway
from rerunner.model_client.providers import Access
from rerunner.repo.git import git_text
from rerunner.runs.environment import environment
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.isolation.choice import choose
from rerunner.runs.isolation.sandbox import Visibility
from rerunner.runs.isolation.toolchains import SYSTEM_DIRECTORIES, toolchain_paths
from rerunner.runs.judging.judge import Judge
from rerunner.runs.judging.queue import JudgeQueue
from rerunner.runs.options import RunOptions
from rerunner.runs.package_cache import PackageCache
from rerunner.runs.plan import Arm, PendingRun
from rerunner.runs.ready_agents import ReadyAgent
from rerunner.runs.results.run_file import keep
from rerunner.runs.scheduling.attempt import Attempt
from rerunner.runs.scheduling.budget import Budget
from rerunner.runs.scheduling.pool import Worker, WorkerPool
from rerunner.runs.scheduling.preparation import Preparation
from rerunner.runs.scheduling.scheduler import Scheduler
from rerunner.runs.unpacked import UnpackedPrograms
from rerunner.runs.worker.workdir import WorkerConfig
from rerunner.suite.records import Suite

# Each job may run a test suite, and a provider's rate limit soon bites beyond this.
_MOST_DEFAULT_JOBS = 4


@record
class RunEngine:
    """An open sandbox, gateway and worker pool, from which schedulers are made."""

    inputs: ReviewInputs
    scratch: Path
    worker_config: WorkerConfig
    preparation: Preparation
    _programs: UnpackedPrograms = field(repr=False)
    _gateway: Gateway = field(repr=False)
    _pool: WorkerPool = field(repr=False)

    @property
    def secrets(self) -> tuple[str, ...]:
        return self.worker_config.secrets

    def judge(self, source: Access | Script) -> Judge:
        return Judge(self.inputs.suite, source, self._gateway, self.secrets)

    def scheduler(
        self,
        options: RunOptions,
        budget: Budget | None = None,
        judging: JudgeQueue | None = None,
        on_request: Callable[[Arm, dict[str, object]], None] | None = None,
    ) -> Scheduler:
        """Makes a scheduler. With `on_request`, which gets each model request, its runs are probes."""

        def start_attempt(pending: PendingRun, worker: Worker) -> Attempt:
            run_paths = self.worker_config.sandbox.run_paths(worker.directory)
            program = self._programs.variables(pending.arm.agent, run_paths)
            listener = partial(on_request, pending.arm) if on_request else None
            attempt = Attempt(pending, self.inputs, self._gateway, options.script, run_paths, listener)
            job = attempt.job(self.preparation.template(pending.arm), options.out, program)
            self._pool.start(worker, job, f"{pending.arm.task.id} {pending.arm.side} {pending.number}")
            return attempt

        on_end = partial(keep, out=options.out, secrets=self.secrets)
        return Scheduler(self._pool, options, start_attempt, on_end, budget, judging)


@contextmanager
def open_engine(
    inputs: ReviewInputs, agents: Sequence[ReadyAgent], options: RunOptions, judge: Access | None = None
) -> Iterator[RunEngine]:
    """Starts the sandbox, the gateway and the pool, and stops them on exit."""
    scratch = options.cleanup.make_scratch()
    programs = UnpackedPrograms(agents, scratch, options.environ.get("PATH", ""))
    root = inputs.repository.root
    config = worker_config(inputs.suite, root, agents, options, scratch, judge, programs.folders.values())
    jobs = options.jobs or min(_MOST_DEFAULT_JOBS, os.cpu_count() or 1)
    # `after_run` can outlast the engine.
    options.cleanup.enter_context(config.sandbox.guard(scratch))
    with Gateway() as gateway, WorkerPool(jobs, scratch, config, options.cleanup) as pool:
        preparation = Preparation(pool, options, scratch, agents, PackageCache(inputs, options), inputs.suite)
        yield RunEngine(inputs, scratch, config, preparation, programs, gateway, pool)


def worker_config(
    suite: Suite,
    root: Path,
    agents: Sequence[ReadyAgent],
    options: RunOptions,
    scratch: Path,
    judge: Access | None,
    unpacked: Iterable[Path] = (),
) -> WorkerConfig:
    """Chooses the workers' sandbox, their environment and the secrets that they must mask."""
    env = environment(options.environ, suite.pass_env, suite.setup_env)
    # A worktree keeps its history, and its credentials, in the main checkout.
    git_directory = root / git_text(root, "rev-parse", "--git-common-dir")
    hidden = _private([root, git_directory, Path.home(), options.out, options.cache or options.out])
    installed = [str(Path(agent.command).parent) for agent in agents if agent.runner]
    search = {**env.every_step, "PATH": os.pathsep.join([env.every_step["PATH"], *installed])}
    toolchains = toolchain_paths(search, env.certificates, [*hidden, scratch])
    view = Visibility((*toolchains, *unpacked), hidden, nests=suite.permissions == "project")
    secrets = (
        *env.secrets,
        *(secret for agent in agents for secret in agent.secrets),
        *(judge.secrets if judge else ()),
    )
    return WorkerConfig(choose(options.isolation, view, scratch), env, secrets)


def _private(paths: Sequence[Path]) -> tuple[Path, ...]:
    """Resolves the directories to hide, less those that all need (some containers set HOME to / or /tmp)."""
    shared = {Path("/"), Path("/tmp"), Path(tempfile.gettempdir()).resolve(), *SYSTEM_DIRECTORIES}
    return tuple(
        dict.fromkeys(real for path in paths if (real := path.resolve()).is_dir() and real not in shared)
    )
