"""pytest."""

from __future__ import annotations

import ast
import re
import shlex
import warnings
from collections.abc import Collection, Iterator, Sequence

from rerunner.proof.runners.runner import Framework, ReadsFile, any_line, as_argument, text_of

_SECTIONS = {
    "pytest.ini": "",
    ".pytest.ini": "",
    "pytest.toml": "",
    "pyproject.toml": "[tool.pytest",
    "setup.cfg": "[tool:pytest]",
    "tox.ini": "[pytest]",
}


def _evidence(paths: Collection[str], read: ReadsFile) -> list[str]:
    found = [
        f"config:{name}" for name, mark in _SECTIONS.items() if name in paths and mark in text_of(read, name)
    ]
    has_conftest = any(path.rpartition("/")[2] == "conftest.py" for path in paths)
    if has_conftest and (found or any(map(RUNNER.test_file.fullmatch, paths))):
        found.append("conftest.py")
    return found


def _node_ids(source: str, name: str) -> list[str]:
    """What pytest calls the tests that `name` means: `test_x`, `Class::test_x` or `test_x[case]`."""
    bare, bracket, case = name.partition("[")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            defined = list(_definitions(ast.parse(source), ""))
    except (SyntaxError, ValueError):
        # The project's Python may be newer than ours.
        last = re.escape(bare.rpartition("::")[2])
        return [name] if re.search(rf"\b(?:def|class) {last}\b", source) else []
    return [f"{found}{bracket}{case}" for found in defined if f"::{found}".endswith(f"::{bare}")]


def _definitions(node: ast.AST, prefix: str) -> Iterator[str]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield prefix + child.name
            if isinstance(child, ast.ClassDef):
                yield from _definitions(child, f"{prefix}{child.name}::")
        elif isinstance(child, ast.stmt):
            yield from _definitions(child, prefix)


def _command(files: Sequence[str], read: ReadsFile, name: str | None) -> str:
    targets = list(files)
    if name:
        targets = [f"{path}::{node}" for path in files for node in _node_ids(text_of(read, path), name)]
    quoted = ["'" + as_argument(target).replace("'", "'\\''") + "'" for target in targets]
    if name and not targets:
        quoted = [shlex.join([*map(as_argument, files), "-k", name])]
    return " ".join(["python3 -m pytest", *quoted, "-q"])


RUNNER = Framework(
    id="pytest",
    extensions=(".py",),
    test_file=re.compile(r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py"),
    evidence=_evidence,
    defines=lambda source, name: bool(_node_ids(source, name)),
    command=_command,
    ran=any_line(
        r"^=* ?(?:\d+ \w+, )*\d+ (?:x?passed|x?failed|errors?)\b.* in [\d.]+s",
        r"^_+ ERROR collecting ",
        r"^FAILED \S+::",
    ),
    ran_nothing=any_line(
        r"^=* ?(?:no tests ran|\d+ (?:skipped|deselected|warnings?)\b.*) in [\d.]+s",
        r"^ERROR: (?:file or directory not found|not found|usage):",
        r"^INTERNALERROR>",
        r"^Ran 0 tests in ",
    ),
    empty_exits=(5,),
)
