"""Makes a job's agent runs in a container, which gets only the commits and credentials that they need."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rerunner import agents
from rerunner.ci import image as images
from rerunner.ci.clean_copy import copy_commits
from rerunner.ci.docker import PROXY_SETTINGS, Docker, open_docker
from rerunner.ci.inputs import Inputs
from rerunner.common.errors import CannotRun
from rerunner.common.files import remove
from rerunner.common.masking import MIN_SECRET_LENGTH, mask
from rerunner.common.records import record
from rerunner.common.waits import waiting_for
from rerunner.repo.git import GitError
from rerunner.repo.names import names_at
from rerunner.repo.repository import Repository
from rerunner.repo.workspace import Snapshot
from rerunner.report.record import Report
from rerunner.report.render.json_format import load
from rerunner.runs.environment import CERTIFICATES
from rerunner.runs.records import INTERRUPTED
from rerunner.suite.variables import why_refused

# In the container. Only the last is open to the runs' users.
_PRIVATE, _OUT, _CERTIFICATES = "/job", "/out", "/certificates"
_CACHE = f"{_PRIVATE}/cache"
# These name places on the runner.
_NOT_PASSED = ("PATH", "TMPDIR", "RUNNER_TEMP", *CERTIFICATES)


@record
class ContainerJob:
    """The review to make in a container: its commits, arguments, variables and agents."""

    repository_root: Path
    # Every commit that the review reads.
    commits: tuple[str, ...]
    base_sha: str
    head_sha: str
    # Beside --repo, --out and the commits.
    arguments: tuple[str, ...]
    # Names only. The values are those of `Inputs.environ`.
    variables: tuple[str, ...]
    agents: tuple[str, ...]
    trusted: bool
    # The command and its commits, if it is not `run` on base and head.
    command: tuple[str, ...] = ()


def run_in_container(inputs: Inputs, job: ContainerJob, say: Callable[[str], None]) -> Report:
    """Runs Rerunner in a container, on a clean copy of the commits, and returns its report."""
    (inputs.out / "report.json").unlink(missing_ok=True)
    with open_docker(inputs.environ, say) as docker, Repository.open(job.repository_root) as repository:
        scratch = Path(tempfile.mkdtemp(prefix="rerunner-", dir=inputs.environ.get("RUNNER_TEMP") or None))
        try:
            image = _image(docker, inputs, job, repository, scratch)
            options, env = _prepare_mounts(inputs, job, repository, scratch, say)
            return _run(docker, inputs, job, image, options, env)
        except (GitError, OSError) as error:
            raise CannotRun(f"the container could not be set up ({error}). Try `runtime: host`.") from None
        finally:
            remove(scratch)


def _image(docker: Docker, inputs: Inputs, job: ContainerJob, repository: Repository, scratch: Path) -> str:
    """Pulls or builds the image that the inputs ask for, and returns its name."""
    if not inputs.image:
        return images.our_image(docker, inputs, job.agents)
    # A stranger's Dockerfile could replace the Rerunner that holds the key.
    commit = job.head_sha if job.trusted else job.base_sha
    if path := images.dockerfile_in(repository, commit, inputs.image):
        names = names_at(repository, job.base_sha)
        snapshot = Snapshot(repository.root, repository.tree(commit).entries, names=names)
        return images.extended_image(docker, inputs, job.agents, snapshot, path, scratch)
    if images.dockerfile_in(repository, job.head_sha, inputs.image):
        raise CannotRun(
            f"a fork's runs use base's `{inputs.image}`, which base lacks. Merge that file first."
        )
    return images.named_image(docker, inputs, inputs.image)


def _prepare_mounts(
    inputs: Inputs, job: ContainerJob, repository: Repository, scratch: Path, say: Callable[[str], None]
) -> tuple[list[str], dict[str, str]]:
    """Lays out what the container gets. Returns Docker's options for it, and the variables."""
    private, public = scratch / "private", scratch / "certificates"
    private.mkdir(mode=0o700)
    # Docker would make the mount point as root.
    (private / "cache").mkdir()
    with waiting_for("copying the commits for the container"):
        copy_commits(repository, job.commits, job.base_sha, job.head_sha, private / "repo")
    options = [f"--volume={private}:{_PRIVATE}", f"--volume={public}:{_CERTIFICATES}:ro"]
    # An earlier step may have written the suite. One that head has is read from head.
    if inputs.suite and job.trusted and inputs.suite.is_file() and not inputs.suite.is_symlink():
        suite = inputs.suite.resolve()
        if suite.is_relative_to(repository.root):
            copy = private / "repo" / suite.relative_to(repository.root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(suite, copy)
        else:
            options.append(f"--volume={suite}:{inputs.suite}:ro")
    env = _variables(inputs, job, say) | _certificates(inputs, public)
    for name, content in credential_files(job.agents, inputs.environ).items():
        (private / name).write_text(content, encoding="utf-8")
        env[name] = f"{_PRIVATE}/{name}"
    return options, env


def _variables(inputs: Inputs, job: ContainerJob, say: Callable[[str], None]) -> dict[str, str]:
    """Picks the variables that the container gets. The forge's token is never among them."""
    env = {}
    for name in dict.fromkeys((*job.variables, *PROXY_SETTINGS)):
        if name not in inputs.environ or name in _NOT_PASSED:
            continue
        if belongs_to_the_job(name, inputs.environ):
            say(f"`{name}` stays out of the container, as the forge's token and the job's controls do.")
        else:
            env[name] = inputs.environ[name]
    return env


def _certificates(inputs: Inputs, directory: Path) -> dict[str, str]:
    """Copies the runner's CA certificates for the container, and returns the variables that name them.

    The originals are often links to places that the container lacks.
    """
    directory.mkdir()
    env = {}
    for name in CERTIFICATES:
        source = inputs.environ.get(name, "")
        if os.path.isfile(source):
            shutil.copyfile(source, directory / name)
        elif os.path.isdir(source):
            (directory / name).mkdir()
            for file in filter(os.path.isfile, Path(source).iterdir()):
                with suppress(PermissionError):
                    shutil.copyfile(file, directory / name / file.name)
        else:
            continue
        env[name] = f"{_CERTIFICATES}/{name}"
    for path in (directory, *directory.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    return env


def _run(
    docker: Docker, inputs: Inputs, job: ContainerJob, image: str, options: list[str], env: dict[str, str]
) -> Report:
    """Starts the container, gives the files that it wrote back to the runner's user, and reads its report."""
    name = f"rerunner-{secrets.token_hex(6)}"
    as_root = ["run", "--rm", "--user=0:0", f"--volume={inputs.out}:{_OUT}"]
    written, caching = [_OUT], ["--no-cache"]
    # Runs made in one image say nothing of another, so without its id there is no cache.
    if inputs.cache and job.trusted and (image_id := images.image_id(docker, image)):
        as_root.append(f"--volume={inputs.cache}:{_CACHE}")
        written, caching = [_OUT, _CACHE], ["--cache-dir", _CACHE]
        env = {**env, "RERUNNER_IMAGE_ID": image_id}
    # Docker's own client must not be handed paths that exist only in the container, and they are no secret.
    paths = {key: value for key, value in env.items() if value != inputs.environ.get(key)}
    variables = [f"--env={key}={paths[key]}" if key in paths else f"--env={key}" for key in env]
    command, *sides = job.command or ("run", "--base", job.base_sha, "--head", job.head_sha)
    review = [command, "--repo", f"{_PRIVATE}/repo", *sides]
    ending = docker.call(
        *(*as_root, *options, *variables),
        *(f"--name={name}", "--init", "--network=host", "--entrypoint=rerunner", image),
        *(*review, "--out", _OUT, *caching, *job.arguments),
    )
    if ending.killed:
        docker.tidy("rm", "--force", name)
    # By reference, since a rootless engine shows the caller under another id.
    docker.tidy(
        *as_root, "--network=none", "--entrypoint=chown", image, "-hR", f"--reference={_OUT}", *written
    )
    if (file := inputs.out / "report.json").is_file():
        report = load(file.read_bytes(), str(file))
        if docker.interrupted and report.stop_reason != "interrupted":
            return replace(report, stop_reason="interrupted", reason=INTERRUPTED)
        return report
    raise CannotRun(
        f"the container ended with {ending.code} and wrote no report. Its image must be Rerunner's or built "
        f"on it; `runtime: host` needs none. Its last words:\n{mask(ending.last_lines, env.values())}"
    )


_FORGE_TOKENS = ("GITHUB_TOKEN", "RERUNNER_GITLAB_TOKEN", "CI_JOB_TOKEN")


def credential_variables(agent_names: Iterable[str], environ: Mapping[str, str]) -> tuple[str, ...]:
    """The names of the variables that are set and that these agents' credentials are read from."""
    patterns = [agents.runner(name).credentials for name in agent_names if name in agents.AGENTS]
    return tuple(
        name
        for name, value in environ.items()
        if value and any(re.fullmatch(each, name) for each in patterns)
    )


def credential_files(agent_names: Iterable[str], environ: Mapping[str, str]) -> dict[str, str]:
    """From a variable's name to the content of the file that it must point at."""
    files: dict[str, str] = {}
    for name in filter(agents.AGENTS.__contains__, agent_names):
        # The review itself will say what is missing.
        with suppress(CannotRun):
            files |= agents.runner(name).access(environ).files
    return files


def belongs_to_the_job(name: str, environ: Mapping[str, str]) -> bool:
    """Whether a variable steers the job or holds the forge's token, under whatever name."""
    tokens = (environ.get(each, "").strip() for each in _FORGE_TOKENS)
    if any(len(token) >= MIN_SECRET_LENGTH and token in environ[name] for token in tokens):
        return True
    return why_refused(name) is not None and name not in credential_variables(agents.AGENTS, environ)
