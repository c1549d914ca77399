"""Gets the image for the agent runs: ours, one that the user names, or theirs built on ours."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from rerunner import __version__
from rerunner.agents import AGENTS
from rerunner.agents.install import at_version
from rerunner.ci.docker import PROXY_SETTINGS, Docker
from rerunner.ci.inputs import Inputs
from rerunner.common.errors import CannotRun, RerunnerError
from rerunner.common.files import resource
from rerunner.repo.repository import Repository
from rerunner.repo.workspace import Snapshot, build_workspace

PUBLISHED = "ghcr.io/rerunner/action"
_FROM_OURS = re.compile(
    rf"^([ \t]*FROM[ \t]+(?:--\S+[ \t]+)*){re.escape(PUBLISHED)}(?::[\w.-]+)?(?:@\S+)?(?=\s|$)",
    re.IGNORECASE | re.MULTILINE,
)
_ARGUMENT = re.compile(r"^[ \t]*(?i:ARG)[ \t]+RERUNNER_IMAGE\b", re.MULTILINE)
_IMAGE_NAME = re.compile(r"[A-Za-z0-9][\w.:/@-]*")
_BUILT = "localhost/rerunner:"
_OR_HOST = "or set `runtime: host`."


def our_image(docker: Docker, inputs: Inputs, agents: Sequence[str]) -> str:
    """Pulls Rerunner's published image, or else builds it, and returns its name."""
    built_in = sorted({name for name in agents if name in AGENTS})
    version = inputs.agent_version if built_in else None
    try:
        at_version([AGENTS[name] for name in built_in], version)
    except RerunnerError as error:
        raise CannotRun(f"the input `agent-version` cannot be used: {error}") from None
    published = f"{PUBLISHED}:{__version__}"
    # The published image has the tested versions only.
    if not version:
        docker.say(f"Pulling {published}")
        if docker.call("pull", published, quiet=True).code == 0:
            return published
    source = Path(inputs.environ.get("GITHUB_ACTION_PATH") or resource())
    if not (source / "Dockerfile").is_file():
        raise CannotRun(f"{source} has no Dockerfile to build our image from. Set `image`, {_OR_HOST}")
    docker.say("Building Rerunner's image")
    arguments = [f"AGENTS={' '.join(built_in)}", f"AGENT_VERSION={version or ''}"]
    advice = f"Run the job again, {_OR_HOST}"
    return _build(docker, inputs, source / "Dockerfile", source, arguments, "Rerunner's image", advice)


def image_id(docker: Docker, image: str) -> str | None:
    """Returns an id of the image for cache keys, or None.

    An image that each job builds anew gets a new id every time, so its recipe stands for it.
    """
    if image.startswith(_BUILT):
        return image.partition("-")[0]
    ending = docker.call("image", "inspect", "--format={{.Id}}", image, quiet=True)
    found = re.search("[0-9a-f]{64}", ending.last_lines)
    return f"sha256:{found[0]}" if found and not ending.code else None


def dockerfile_in(repository: Repository, commit: str, image: str) -> str | None:
    """Returns the real path of the file that the input `image` names, if the commit has one."""
    return repository.tree(commit).resolve_file(PurePosixPath(image).as_posix())


def named_image(docker: Docker, inputs: Inputs, name: str) -> str:
    """Makes sure that the image that the user names is here, and pulls it if not."""
    if not _IMAGE_NAME.fullmatch(name) or re.search("(Docker|Container)file|\\.dockerfile$", name):
        raise CannotRun(
            f"the input `image` is `{name[:200]}`, which is neither an image's name nor a committed file. "
            "Give a Dockerfile's path from the repository's root."
        )
    if inputs.agent_version:
        docker.say(f"`agent-version` is not used: the agents are those in {name}.")
    # An earlier step may have built it.
    if docker.call("image", "inspect", name, quiet=True).code:
        advice = f"Check the name, log in to its registry in an earlier step, {_OR_HOST}"
        docker.require(f"the image `{name}` could not be pulled", "pull", name, advice=advice)
    return name


def extended_image(
    docker: Docker, inputs: Inputs, agents: Sequence[str], snapshot: Snapshot, path: str, scratch: Path
) -> str:
    """Builds the Dockerfile at `path`. Its context is the snapshot, never the checkout with its token."""
    context, dockerfile = scratch / "context", scratch / "Dockerfile"
    build_workspace(snapshot, context)
    text = (context / path).read_text(encoding="utf-8-sig", errors="replace")
    if not (_FROM_OURS.search(text) or _ARGUMENT.search(text)):
        raise CannotRun(f"{path} does not build on Rerunner's image. Start it with `FROM {PUBLISHED}:v1`.")
    ours = our_image(docker, inputs, agents)
    # The Rerunner inside must be the one that calls it, whichever tag the line names.
    dockerfile.write_text(_FROM_OURS.sub(lambda line: line[1] + ours, text), encoding="utf-8")
    docker.say(f"Building {path}")
    advice = f"Mend that file, {_OR_HOST}"
    return _build(docker, inputs, dockerfile, context, [f"RERUNNER_IMAGE={ours}"], path, advice)


def _build(
    docker: Docker,
    inputs: Inputs,
    dockerfile: Path,
    context: Path,
    arguments: Sequence[str],
    title: str,
    advice: str,
) -> str:
    """Builds a Dockerfile and returns the image's tag."""
    # The second half keeps jobs that share an engine from taking each other's tag.
    recipe = (dockerfile.read_bytes(), arguments)
    tag = _BUILT + "-".join(
        hashlib.sha256(repr(part).encode()).hexdigest()[:12] for part in (recipe, context)
    )
    # A bare name takes its value from the environment, which keeps a proxy's password off the command line.
    proxies = [name for name in PROXY_SETTINGS if name in inputs.environ]
    options = [f"--build-arg={each}" for each in (*arguments, *proxies)]
    words = ["build", "--network=host", f"--file={dockerfile}", f"--tag={tag}", *options, str(context)]
    docker.require(f"{title} did not build", *words, advice=advice)
    return tag
