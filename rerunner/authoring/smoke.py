"""The `smoke` commands that `init` writes.

Each shows in seconds that `setup` left a working toolchain. None runs a test or builds the project, so a
slow or flaky test cannot stop a review.
"""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence

from rerunner.proof.detection import Detection
from rerunner.proof.runners.node import version_command
from rerunner.proof.runners.runner import as_argument
from rerunner.repo.tree import Tree

_MOST_OPENED = 200


def smoke_command(tree: Tree, runner: Detection) -> str:
    """Returns the command that tries one runner's toolchain from the root."""
    return _COMMANDS[runner.id](tree, runner.test_files)


def _pytest(tree: Tree, test_files: Sequence[str]) -> str:
    """Collects one small file, which loads pytest's plugins, conftest.py and the code under test."""
    if not (path := _small_test_file(tree, test_files)):
        return "python3 -m pytest --version"
    file = shlex.quote(as_argument(path))
    # A pull request may remove the file, and a mined task may start before it. 5 is "no tests in it".
    return f"test ! -f {file} || python3 -m pytest --collect-only -q {file} || test $? = 5"


def _small_test_file(tree: Tree, test_files: Sequence[str]) -> str | None:
    """Picks a file near the top of the main test folder: deeper ones more often need an extra package."""
    # pytest reads a bracket or `::` in an argument as the choice of a test.
    plain = [path for path in test_files if path.isprintable() and "[" not in path and "::" not in path]
    main = [path for path in plain if path.startswith(("tests/", "test/"))] or plain
    nearest = sorted(main, key=lambda path: path.count("/"))[:_MOST_OPENED]
    with_tests = (path for path in nearest if b"def test" in tree.read(path))
    return min(with_tests, key=lambda path: (path.count("/"), tree.size(path)), default=None)


_COMMANDS: dict[str, Callable[[Tree, Sequence[str]], str]] = {
    "pytest": _pytest,
    "node": lambda tree, _: version_command(tree.read),
    # These two find every dependency, and compile nothing.
    "go": lambda *_: "go list -deps -test ./... > /dev/null",
    "cargo": lambda *_: "cargo tree --depth 0",
}
