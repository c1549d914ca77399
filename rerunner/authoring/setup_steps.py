"""Reads from the lock files at the root how a project's dependencies are installed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tomli

from rerunner.common.errors import RerunnerError
from rerunner.common.values import as_dict
from rerunner.proof.runners.node import is_modern_yarn
from rerunner.proof.runners.runner import text_of
from rerunner.repo.tree import Tree

_NODE_LOCKS = (
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci"),
    ("npm-shrinkwrap.json", "npm", "npm ci"),
)
_REQUIREMENTS = re.compile(r"((dev|tests?)[-_])?requirements([-_/](base|dev|tests?))?\.txt")
_TEST_EXTRAS = ("dev", "test", "tests", "testing")
_VENV = "python3 -m venv .venv"


@dataclass(frozen=True)
class SetupStep:
    """The commands that install one language's dependencies."""

    tool: str
    # The file that calls for it.
    evidence: str
    commands: tuple[str, ...]


def setup_steps(tree: Tree, needs_pytest: bool) -> tuple[SetupStep, ...]:
    """Finds the project's setup steps.

    At most one for each language, and none for a language with nothing to install.
    """
    found = (_node(tree), _python(tree, needs_pytest), _go(tree), _cargo(tree))
    return tuple(step for steps in found if (step := next(steps, None)))


def node_manager(tree: Tree) -> str:
    """Names the project's Node package manager, by default npm."""
    return next((step.tool for step in _node(tree)), "npm")


def _node(tree: Tree) -> Iterator[SetupStep]:
    manifest = _document(tree, "package.json")
    fields = ("dependencies", "devDependencies", "optionalDependencies", "workspaces")
    if not (any(map(manifest.get, fields)) or tree.resolve_file("pnpm-workspace.yaml")):
        return
    for lock, tool, command in _NODE_LOCKS:
        if tree.resolve_file(lock):
            is_modern = tool == "yarn" and is_modern_yarn(tree.read)
            yield SetupStep(tool, lock, ("yarn install --immutable" if is_modern else command,))
    yield SetupStep("npm", "package.json", ("npm install",))


def _python(tree: Tree, needs_pytest: bool) -> Iterator[SetupStep]:
    manifest = _document(tree, "pyproject.toml")
    project = as_dict(manifest, "project")
    extras = [name for name in _TEST_EXTRAS if name in as_dict(project, "optional-dependencies")]
    if tree.resolve_file("uv.lock"):
        sync = " ".join(["uv sync --frozen", *(f"--extra {name}" for name in extras)])
        yield SetupStep("uv", "uv.lock", (sync,))
    if tree.resolve_file("poetry.lock") or as_dict(manifest, "tool", "poetry"):
        install = " ".join(["poetry install --no-interaction", *(f"--extras {name}" for name in extras)])
        evidence = "poetry.lock" if tree.resolve_file("poetry.lock") else "pyproject.toml"
        yield SetupStep("poetry", evidence, (_VENV, install))

    lists = [
        path
        for path in sorted(filter(_REQUIREMENTS.fullmatch, tree.entries))
        if re.search(r"(?m)^\s*[^#\s]", _text(tree, path))
    ]
    wanted = [f"-r {path}" for path in lists]
    has_needs = project.get("dependencies") or extras or (project and tree.is_dir("src"))
    package = "pyproject.toml" if has_needs else tree.resolve_file("setup.py") and "setup.py"
    if package:
        wanted.append(f'-e ".[{",".join(extras)}]"' if extras else "-e .")
    if wanted:
        # One by one: a list with hashes takes nothing beside it.
        installs = [f".venv/bin/pip install {each}" for each in wanted + ["pytest"] * needs_pytest]
        yield SetupStep("pip", package or lists[0], (_VENV, *installs))


def _go(tree: Tree) -> Iterator[SetupStep]:
    if re.search(r"(?m)^require\b", _text(tree, "go.mod")) and not tree.resolve_file("vendor/modules.txt"):
        yield SetupStep("go", "go.mod", ("go mod download",))


def _cargo(tree: Tree) -> Iterator[SetupStep]:
    if re.search(r"(?m)^source = ", _text(tree, "Cargo.lock")):
        yield SetupStep("cargo", "Cargo.lock", ("cargo fetch --locked",))
    manifest = _document(tree, "Cargo.toml")
    if not tree.resolve_file("Cargo.lock") and any(
        map(manifest.get, ("dependencies", "dev-dependencies", "workspace"))
    ):
        yield SetupStep("cargo", "Cargo.toml", ("cargo fetch",))


def _text(tree: Tree, path: str) -> str:
    return text_of(tree.read, tree.resolve_file(path) or "")


def _document(tree: Tree, path: str) -> dict[str, Any]:
    """Parses a JSON or TOML manifest. A missing or blank one gives an empty table."""
    if not (text := _text(tree, path)).strip():
        return {}
    try:
        document = json.loads(text) if path.endswith(".json") else tomli.loads(text)
    except (ValueError, RecursionError) as error:
        raise RerunnerError(f"{path} cannot be read: {error}. Mend it, then try again.") from None
    return as_dict(document)
