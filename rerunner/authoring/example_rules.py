"""The `expect` and `avoid` entries that `init` shows in comments, taken from the project's own tools."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rerunner.authoring.setup_steps import SetupStep, node_manager
from rerunner.common.records import record
from rerunner.context.package_scripts import MANIFEST, read_manifest
from rerunner.proof.runners.runner import text_of
from rerunner.repo.tree import Tree

# A file, what it must hold, and the entry. A Python tool gets a regular expression, since it is as often
# started by `uv run` or `python -m` as by its name.
_LINTERS = (
    ("Makefile", r"^lint *:", "make lint"),
    ("justfile", r"^lint\b.*:", "just lint"),
    ("ruff.toml", "", r"/\bruff check\b/"),
    (".ruff.toml", "", r"/\bruff check\b/"),
    ("pyproject.toml", r"^\[tool\.ruff", r"/\bruff check\b/"),
    (".flake8", "", r"/\bflake8( |$)/"),
    (".golangci.yml", "", "golangci-lint run"),
    (".golangci.yaml", "", "golangci-lint run"),
    ("go.mod", "", "go vet"),
    ("Cargo.toml", "", "cargo clippy"),
    (".rubocop.yml", "", r"/\brubocop( |$)/"),
    (".pre-commit-config.yaml", "", r"/\bpre-commit run\b/"),
)
_TESTS = {"pytest": r"/\bpytest( |$)/", "go": "go test", "cargo": "cargo test"}
# By the project's package manager, the command that would go round it.
_WRONG_INSTALLS = {
    **dict.fromkeys(("pnpm", "yarn", "bun"), "npm install"),
    **dict.fromkeys(("uv", "poetry"), "pip install"),
}
_ANY_LINT, _ANY_TEST = "make lint", "make test"


@record
class ExampleRules:
    """Entries that would suit the project. Each is a constant: no text of the repository is in one."""

    lint: str
    test: str
    avoided_commands: tuple[str, ...]
    avoided_edits: tuple[str, ...]


def example_rules(tree: Tree, runners: Sequence[str], setup: Sequence[SetupStep]) -> ExampleRules:
    """Finds the project's lint and test commands, and what its package manager rules out."""
    wrong = [_WRONG_INSTALLS[step.tool] for step in setup if step.tool in _WRONG_INSTALLS]
    locks = [step.evidence for step in setup if re.search("lock|shrinkwrap", step.evidence)]
    return ExampleRules(
        lint=next(_linters(tree), _ANY_LINT),
        test=next(_tests(tree, runners), _ANY_TEST),
        avoided_commands=("git push", *wrong),
        avoided_edits=tuple(locks or ["LICENSE*"]),
    )


def _linters(tree: Tree) -> Iterator[str]:
    yield from _script(tree, "lint")
    for name, sign, entry in _LINTERS:
        if (path := tree.resolve_file(name)) and re.search(sign, text_of(tree.read, path), re.MULTILINE):
            yield entry


def _tests(tree: Tree, runners: Sequence[str]) -> Iterator[str]:
    for runner in runners:
        if runner in _TESTS:
            yield _TESTS[runner]
        else:
            yield from _script(tree, "test")


def _script(tree: Tree, name: str) -> Iterator[str]:
    """Yields the entry for a script of package.json, if it has that script."""
    manifest = read_manifest(tree, MANIFEST)
    if manifest and name in manifest.scripts:
        manager = node_manager(tree)
        needs_run = manager == "npm" and name != "test"
        yield f"npm run {name}" if needs_run else rf"/^{manager} (run )?{name}\b/"
