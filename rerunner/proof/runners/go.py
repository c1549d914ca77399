"""`go test`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from rerunner.proof.runners.runner import (
    Framework,
    ReadsFile,
    any_line,
    by_project,
    exactly,
    in_folders,
    text_of,
)
from rerunner.repo.tree import join, parent


def _defines(source: str, name: str) -> bool:
    # What follows a slash is a subtest, whose name is only known when it runs.
    function = re.escape(name.partition("/")[0])
    return bool(re.search(rf"^func (?=Test|Example|Fuzz){function}\s*\(", source, re.MULTILINE))


def _command(files: Sequence[str], read: ReadsFile, name: str | None) -> str:
    modules = by_project(files, lambda folder: bool(text_of(read, join(folder, "go.mod"))))
    return in_folders({folder: _in_module(inside, name) for folder, inside in modules.items()})


def _in_module(files: Sequence[str], name: str | None) -> str:
    packages = sorted({f"./{parent(path)}".rstrip("/") for path in files}) or ["./..."]
    only = ["-run", "/".join(f"^{exactly(part)}$" for part in name.split("/"))] if name else []
    return shlex.join(["go", "test", *packages, *only, "-count=1", *(["-v"] if files else [])])


RUNNER = Framework(
    id="go",
    extensions=(".go",),
    test_file=re.compile(r".*_test\.go"),
    evidence=lambda paths, _: ["go.mod"] if "go.mod" in paths else [],
    defines=_defines,
    command=_command,
    ran=any_line(
        r"^--- (?:PASS|FAIL): ",
        # With -v, a package that skipped every test also says PASS and ok.
        r"(?<!PASS\n)^ok +\t\S+\t\S+(?:\tcoverage: [^\[\n]*)?$",
        r"^FAIL\t\S+\s(?:\[build failed\]|[\d.]+s)",
        r"^\S+\.go:\d+:\d+: ",
    ),
    ran_nothing=any_line(
        r"\[no test files\]|\[no tests to run\]|^--- SKIP: ",
        r"matched no packages|no Go files in |build constraints exclude all Go files",
        r"^stat .*: directory not found",
        r"cannot find main module|go\.mod file not found|does not contain main module",
    ),
)
