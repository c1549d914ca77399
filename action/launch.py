"""Installs what this review needs under RUNNER_TEMP, then becomes `rerunner ci`. Standard library only."""

import os
import re
import secrets
import subprocess
import sys
import tempfile
import venv
from importlib import metadata
from pathlib import Path

ACTION = Path(__file__).resolve().parents[1]
PINS = ACTION / "requirements.txt"
# Most of the install time, and of no use unless the agent runs on this machine.
ONLY_FOR_RUNS = (
    "anthropic",
    "GitPython",
    "mcp",
    "numpy",
    "psutil",
    "pydantic",
    "regex",
    "scipy",
    "tree-sitter",
    "tree-sitter-bash",
)
CANNOT_START = 2
# The user's settings for their own Python would send our packages elsewhere. Keys are not pip's business.
_NOT_FOR_PIP = re.compile(r"PYTHON.*|PIP_(USER|TARGET|PREFIX|ROOT|CONSTRAINT|REQUIRE_\w+)|RERUNNER_.*")


def main() -> None:
    """Installs the light dependencies, and the rest if agents will run here, then starts the review."""
    temporary = Path(os.environ["RUNNER_TEMP"])
    name_artifact(os.environ.get("RERUNNER_OUT") or str(temporary / "rerunner-out"))
    home = Path(tempfile.mkdtemp(prefix="rerunner-action-", dir=temporary))
    python = make_venv(home / "venv")
    # Bytecode goes under `home`, because the action may itself be part of the checkout.
    ci = [str(python), "-I", "-X", f"pycache_prefix={home / 'bytecode'}", "-m", "rerunner", "ci"]

    install(python, "--constraint", str(PINS), *light_dependencies())
    # If planning fails, the review meets the same fault and reports it.
    plan = subprocess.run([*ci, "--plan"], capture_output=True, text=True, errors="replace")
    if plan.stdout.strip() not in ("checks", "container"):
        install(python, "--no-deps", "--requirement", str(PINS))
    os.execv(python, ci)


def name_artifact(folder: str) -> None:
    """Writes the step's outputs that name the report's artifact and folder."""
    # The jobs of a matrix share one namespace, and only a shard's variables tell it from the others.
    # A shard that is run again must replace its first artifact.
    shard = "-of-".join(re.findall("[0-9]+", os.environ.get("RERUNNER_SHARD", "")))
    name = f"shard-{shard}" if shard else f"report-{secrets.token_hex(4)}"
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        outputs.write(f"artifact=rerunner-{name}\nfolder={folder}\n")


def make_venv(directory: Path) -> Path:
    """Makes a virtual environment and returns its Python.

    Rerunner is imported from the action's own folder, which spares building a wheel.
    """
    venv.create(directory, symlinks=True, with_pip=not can_borrow_pip())
    (site_packages,) = directory.glob("lib/python*/site-packages")
    (site_packages / "rerunner.pth").write_text(f"{ACTION}\n", encoding="utf-8")
    return directory / "bin" / "python"


def can_borrow_pip() -> bool:
    """Whether our own pip can install into the venv, as it can from 22.3.

    Giving the venv its own takes seconds.
    """
    try:
        return tuple(map(int, re.findall(r"\d+", metadata.version("pip"))[:2])) >= (22, 3)
    except metadata.PackageNotFoundError:
        return False


def light_dependencies() -> list[str]:
    """Lists the dependencies in pyproject.toml that a job with no agent runs needs."""
    # Python 3.10 has no TOML parser.
    project = (ACTION / "pyproject.toml").read_text(encoding="utf-8")
    listed = project.partition("\ndependencies = [")[2].partition("\n]")[0]
    return [name for name in re.findall(r'^ *"([\w.-]+)', listed, re.MULTILINE) if name not in ONLY_FOR_RUNS]


def install(python: Path, *wanted: str) -> None:
    """Runs `pip install` for the venv, without the user's Python settings and without keys."""
    borrowed = [sys.executable, "-I", "-m", "pip", "--python", str(python)]
    pip = borrowed if can_borrow_pip() else [str(python), "-I", "-m", "pip"]
    environ = {name: value for name, value in os.environ.items() if not _NOT_FOR_PIP.fullmatch(name)}
    quietly = ["--quiet", "--disable-pip-version-check", "--no-warn-script-location", "--no-input"]
    command = [*pip, "install", *quietly, "--no-user", "--no-compile", "--prefer-binary", *wanted]
    subprocess.run(command, cwd=python.parent, env=environ, check=True)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError:
        print(
            "::error::Rerunner could not install its dependencies. It needs pip or the venv module "
            "(python3-venv on Debian), and a package index: PyPI, or a mirror in PIP_INDEX_URL."
        )
        sys.exit(CANNOT_START)
