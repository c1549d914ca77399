"""node:test, Jest and Vitest."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Collection, Sequence

from rerunner.proof.runners.runner import (
    Read,
    Runner,
    any_line,
    as_argument,
    by_project,
    exactly,
    in_folders,
    text_of,
)
from rerunner.repo.tree import join

_BUILT_IN = "node:test"
_IN_SCRIPT = {"vitest": r"\bvitest\b", "jest": r"\bjest\b", _BUILT_IN: r"\bnode\b.* --test\b"}
_PROGRAMS = {
    "vitest": ("vitest", "run"),
    "jest": ("jest", "--ci"),
    _BUILT_IN: ("node", "--test"),
}
# Not npx, which asks the registry for a program that is not installed.
_INSTALLED = 'PATH="$PWD/node_modules/.bin:$PATH"'
_EXTENSION = r"\.[cm]?[jt]sx?"


def _framework(read: Read, folder: str) -> str | None:
    """The one that package.json's test script starts, or else one that it depends on."""
    try:
        package = json.loads(text_of(read, join(folder, "package.json")))
        script = str(package.get("scripts", {}).get("test"))
        named = {*package, *package.get("dependencies", ()), *package.get("devDependencies", ())}
    except (ValueError, AttributeError, TypeError, RecursionError):
        return None
    started = [name for name, pattern in _IN_SCRIPT.items() if re.search(pattern, script)]
    return next(iter(started or [name for name in _PROGRAMS if name in named]), None)


def _evidence(paths: Collection[str], read: Read) -> list[str]:
    framework = _framework(read, "") if "package.json" in paths else None
    return [f"package.json:{framework}"] if framework else []


def _defines(source: str, name: str) -> bool:
    titles = re.findall(
        r"""\b(?:test|it|describe|suite)(?:\.\w+)*\s*\(\s*(["'`])((?:\\.|[^\\\n])*?)\1""", source
    )
    return any(re.sub(r"\\(.)", r"\1", title) == name for _, title in titles)


def _command(files: Sequence[str], read: Read, name: str | None) -> str:
    commands = {}
    for folder, inside in by_project(files, lambda folder: bool(_framework(read, folder))).items():
        built_in = inside and all(_BUILT_IN in text_of(read, join(folder, path)) for path in inside)
        framework = _BUILT_IN if built_in else _framework(read, folder) or _BUILT_IN
        commands[folder] = _start(framework, inside, name)
    return in_folders(commands)


def _start(framework: str, files: Sequence[str], name: str | None) -> str:
    words = list(_PROGRAMS[framework])
    if name and framework == _BUILT_IN:
        words.append(f"--test-name-pattern=^{exactly(name)}$")
    elif name:
        # These two match against the titles of the enclosing groups and the test, joined by spaces.
        words.append(f"--testNamePattern=(^| ){exactly(name)}( |$)")
    if files and framework == "jest":
        words.append("--runTestsByPath")
    command = shlex.join([*words, *map(as_argument, files)])
    return command if framework == _BUILT_IN else f"{_INSTALLED} {command}"


RUNNER = Runner(
    id="node",
    extensions=(".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"),
    test_file=re.compile(
        rf"(?:.*[._-]test|.*\.spec|(?:.*/)?(?:test|test-[^/]*|test/[^/]*|__tests__/[^/]*))(?<!\.d){_EXTENSION}"
    ),
    evidence=_evidence,
    defines=_defines,
    command=_command,
    ran=any_line(r"^[#\u2139] (?:pass|fail) [1-9]", r"^ *Tests:? .*\d+ (?:passed|failed)"),
    ran_nothing=any_line(
        r"^[#\u2139] pass 0$|^Could not find '",
        r"^No tests found|Your test suite must contain at least one test",
        r"^No test files found|No test suite found in file",
        r"^ *Tests:? +\d+ (?:skipped|todo)",
        r"^npm (?:error|ERR!) (?:Missing script|code ENOENT|npx canceled)",
        # The script that node was to start is missing, and not something that it imports.
        r"code: 'MODULE_NOT_FOUND',\s+requireStack: \[\]",
    ),
)
