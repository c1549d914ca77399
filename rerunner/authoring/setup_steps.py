"""Reads from the lock files at the root how a project's dependencies are installed."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator
from itertools import islice

import tomli

from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.common.values import Table, as_dict, as_texts, at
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
# Files that tell the package manager where there is no lock file.
_NODE_SETTINGS = {"pnpm-workspace.yaml": "pnpm", ".yarnrc.yml": "yarn"}
_REQUIREMENTS = re.compile(
    r"((dev|tests?|testing)[-_]|tests?/)?requirements([-_/](base|dev|tests?|testing))?\.txt"
)
# The names of the extras and dependency groups that tests usually need.
_FOR_TESTS = ("dev", "test", "tests", "testing")
_SET_TABLES = (("project", "optional-dependencies"), ("dependency-groups",), ("tool", "poetry", "group"))
_PYTEST = re.compile(r"""['"]pytest\b""")
_CARGO_NEEDS = ("dependencies", "dev-dependencies", "build-dependencies", "target", "workspace")
_VENV = "python3 -m venv .venv"
_PIP = ".venv/bin/pip install"


@record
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
    named = str(manifest.get("packageManager")).partition("@")[0]
    declared = named if any(named == tool for _, tool, _ in _NODE_LOCKS) else None
    for lock, tool, command in _NODE_LOCKS:
        # A project that changed its package manager may still have the old one's lock file.
        if tree.resolve_file(lock) and declared in (None, tool):
            is_modern = tool == "yarn" and is_modern_yarn(tree.read)
            yield SetupStep(tool, lock, ("yarn install --immutable" if is_modern else command,))
    for path, tool in _NODE_SETTINGS.items():
        if tree.resolve_file(path) and not declared:
            yield SetupStep(tool, path, (f"{tool} install",))
    yield SetupStep(declared or "npm", "package.json", (f"{declared or 'npm'} install",))


def _python(tree: Tree, needs_pytest: bool) -> Iterator[SetupStep]:
    manifest = _document(tree, "pyproject.toml")
    for tool, commands in (("uv", _uv), ("poetry", _poetry)):
        if tree.resolve_file(lock := f"{tool}.lock"):
            yield SetupStep(tool, lock, tuple(commands(tree, manifest, needs_pytest)))
    if as_dict(manifest, "tool", "poetry"):
        yield SetupStep("poetry", "pyproject.toml", tuple(_poetry(tree, manifest, needs_pytest)))
    if as_dict(manifest, "tool", "uv") and "project" in manifest:
        yield SetupStep("uv", "pyproject.toml", tuple(_uv(tree, manifest, needs_pytest)))
    yield from _pip(tree, manifest, needs_pytest)


def _uv(tree: Tree, manifest: Table, needs_pytest: bool) -> Iterator[str]:
    settings, project = as_dict(manifest, "tool", "uv"), as_dict(manifest, "project")
    extras, groups = as_dict(project, "optional-dependencies"), as_dict(manifest, "dependency-groups")
    default = settings.get("default-groups", ["dev"])
    by_default = list(groups) if default == "all" else as_texts(default)
    wanted_extras, wanted_groups = _for_tests(extras, manifest), _for_tests(groups, manifest)
    words = ["uv", "sync", *(["--frozen"] if tree.resolve_file("uv.lock") else [])]
    if "workspace" in settings and not (project.get("dependencies") or _is_dynamic(project)):
        # The root only holds the workspace together, so it would install none of the members.
        words.append("--all-packages")
    words += [f"--extra={name}" for name in wanted_extras]
    words += [f"--group={name}" for name in wanted_groups if name not in by_default]
    yield shlex.join(words)
    declared = [project.get("dependencies"), settings.get("dev-dependencies"), extras, groups]
    if needs_pytest and not _names_pytest(declared):
        yield "uv pip install pytest"


def _poetry(tree: Tree, manifest: Table, needs_pytest: bool) -> Iterator[str]:
    settings, project = as_dict(manifest, "tool", "poetry"), as_dict(manifest, "project")
    extras = as_dict(project, "optional-dependencies") or as_dict(settings, "extras")
    groups = as_dict(settings, "group")
    optional = {name: group for name, group in groups.items() if as_dict(group).get("optional")}
    words = ["poetry", "install", "--no-interaction"]
    words += [f"--extras={name}" for name in _for_tests(extras, manifest)]
    words += [f"--with={name}" for name in _for_tests(optional, manifest)]
    module = re.sub(r"[-.]", "_", str(project.get("name") or settings.get("name"))).lower()
    has_module = any(tree.resolve(f"{top}{module}{end}") for top in ("", "src/") for end in ("", ".py"))
    if not (has_module or settings.get("packages") or settings.get("package-mode") is False):
        # Poetry 2 fails on an application that has no package to install.
        words.append("--no-root")
    # Poetry uses a .venv that exists, and otherwise makes one outside the workspace.
    yield from (_VENV, shlex.join(words))
    if needs_pytest and not _names_pytest([project, settings, manifest.get("dependency-groups")]):
        yield f"{_PIP} pytest"


def _pip(tree: Tree, manifest: Table, needs_pytest: bool) -> Iterator[SetupStep]:
    project = as_dict(manifest, "project")
    lists = [
        path
        for path in sorted(filter(_REQUIREMENTS.fullmatch, tree.entries))
        if re.search(r"(?m)^\s*[^#\s]", _text(tree, path))
    ]
    wanted = [f"-r {path}" for path in lists]
    extras = _for_tests(as_dict(project, "optional-dependencies") or _setuptools_extras(tree), manifest)
    has_needs = project.get("dependencies") or extras or _is_dynamic(project)
    is_package = "build-system" in manifest or tree.is_dir("src")
    package = "setup.py" if tree.resolve_file("setup.py") else None
    if (project or "[metadata]" in _text(tree, "setup.cfg")) and manifest and (has_needs or is_package):
        package = "pyproject.toml"
    if package:
        wanted.append(f'-e ".[{",".join(extras)}]"' if extras else "-e .")
    if groups := _for_tests(as_dict(manifest, "dependency-groups"), manifest):
        # The pip that comes with most Pythons does not know `--group`.
        wanted += ['"pip>=25.1"', shlex.join(f"--group={name}" for name in groups)]
    if wanted:
        # One by one: a list with hashes takes nothing beside it.
        installs = [f"{_PIP} {each}" for each in wanted + ["pytest"] * needs_pytest]
        yield SetupStep("pip", package or next(iter(lists), "pyproject.toml"), (_VENV, *installs))


def _setuptools_extras(tree: Tree) -> Table:
    """Finds the usual test extras by name in setup.py and setup.cfg. pip only warns of one that is none."""
    code = _text(tree, "setup.py").partition("extras_require")[2]
    section = _text(tree, "setup.cfg").partition("[options.extras_require]")[2].partition("\n[")[0]
    names = re.findall(r"""['"](\w+)['"]\s*:""", code) + re.findall(r"(?m)^(\w+) *=", section)
    return dict.fromkeys(names)


def _for_tests(sets: Table, manifest: Table) -> list[str]:
    """Picks the extras or groups that tests need: by their names, and else the first that holds pytest."""
    named = [name for name in _FOR_TESTS if name in sets]
    if _names_pytest([at(manifest, *table, name) for table in _SET_TABLES for name in _FOR_TESTS]):
        return named
    others = (name for name in sets if re.fullmatch(r"[\w.-]+", name) and _names_pytest(sets[name]))
    return [*named, *islice(others, 1)]


def _names_pytest(requirements: object) -> bool:
    """Whether pytest, or a plugin that brings it, is anywhere in this part of a manifest."""
    return bool(_PYTEST.search(repr(requirements)))


def _is_dynamic(project: Table) -> bool:
    """Whether the build backend works out the project's dependencies."""
    return "dependencies" in as_texts(project.get("dynamic"))


def _go(tree: Tree) -> Iterator[SetupStep]:
    if tree.resolve_file("vendor/modules.txt"):
        return
    if re.search(r"(?m)^require\b", _text(tree, "go.mod")):
        yield SetupStep("go", "go.mod", ("go mod download",))
    if tree.resolve_file("go.work"):
        yield SetupStep("go", "go.work", ("go mod download",))


def _cargo(tree: Tree) -> Iterator[SetupStep]:
    if re.search(r"(?m)^source = ", _text(tree, "Cargo.lock")):
        yield SetupStep("cargo", "Cargo.lock", ("cargo fetch --locked",))
    manifest = _document(tree, "Cargo.toml")
    if not tree.resolve_file("Cargo.lock") and any(map(manifest.get, _CARGO_NEEDS)):
        yield SetupStep("cargo", "Cargo.toml", ("cargo fetch",))


def _text(tree: Tree, path: str) -> str:
    return text_of(tree.read, tree.resolve_file(path) or "")


def _document(tree: Tree, path: str) -> Table:
    """Parses a JSON or TOML manifest. A missing or blank one gives an empty table."""
    if not (text := _text(tree, path)).strip():
        return {}
    try:
        document = json.loads(text) if path.endswith(".json") else tomli.loads(text)
    except (ValueError, RecursionError) as error:
        raise RerunnerError(f"{path} cannot be read: {error}. Mend it, then try again.") from None
    return as_dict(document)
