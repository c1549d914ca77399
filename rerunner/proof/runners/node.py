"""node:test, Jest, Vitest, Mocha and Bun."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Collection, Sequence

from rerunner.common.records import record
from rerunner.proof.runners.runner import (
    Framework,
    ReadsFile,
    any_line,
    as_argument,
    by_project,
    exactly,
    in_folders,
    text_of,
)
from rerunner.repo.tree import join

_EXTENSION = r"\.[cm]?[jt]sx?"
# Flags of a test script without which its tests would not load.
_LOADING_FLAG = re.compile(
    r"(?<= )(?:(--(?:import|require|config|preload|(?:experimental-)?loader)|-r)[ =]['\"]?([^\s'\"]+)"
    r"|(--experimental-[\w-]+)(?!\S))"
)
_JEST_MODULES = "--experimental-vm-modules"


@record
class _Library:
    """A JavaScript test library: how to recognise it and how to start it."""

    name: str
    in_script: str
    start: tuple[str, ...]
    # Most match against the titles of the enclosing groups and the test, joined by spaces.
    name_flag: str = "--testNamePattern=(^| ){}( |$)"

    @property
    def is_package(self) -> bool:
        """Whether it is an npm package.

        The others are modules of their runtime, which a test file imports.
        """
        return ":" not in self.name


_NODE = _Library(
    "node:test", r"\b(?:node|tsx)\b[^&|;]* --test\b", ("node", "--test"), "--test-name-pattern=^{}$"
)
_JEST = _Library("jest", r"\bjest\b", ("jest", "--ci"))
_BUN = _Library("bun:test", r"\bbun test\b", ("bun", "test"), "--test-name-pattern=(^| ){}( |$)")
_FRAMEWORKS = (
    _Library("vitest", r"\bvitest\b", ("vitest", "run")),
    _JEST,
    _Library("mocha", r"\bmocha\b", ("mocha",), "--grep=(^| ){}( |$)"),
    _BUN,
    _NODE,
)


@record
class Package:
    """What a package.json says about its tests."""

    test_script: str = ""
    # Its dependencies, and the tools that it configures.
    named: frozenset[str] = frozenset()

    @classmethod
    def read(cls, read: ReadsFile, folder: str = "") -> Package:
        """Reads a folder's package.json. A missing or broken one gives an empty Package."""
        try:
            fields = json.loads(text_of(read, join(folder, "package.json")))
            named = {*fields, *fields.get("dependencies", ()), *fields.get("devDependencies", ())}
            return cls(str(fields.get("scripts", {}).get("test", "")), frozenset(named))
        except (ValueError, AttributeError, TypeError, RecursionError):
            return cls()

    @property
    def framework(self) -> _Library | None:
        """The test library that the test script starts, or else one that the package depends on."""
        started = [each for each in _FRAMEWORKS if re.search(each.in_script, self.test_script)]
        return next(iter(started or [each for each in _FRAMEWORKS if each.name in self.named]), None)

    def loading_flags(self, framework: _Library) -> list[str]:
        """Returns the test script's flags without which its tests would not load."""
        if not (started := re.search(f"{framework.in_script}[^&|;]*", self.test_script)):
            return []
        flags = [word for flag in _LOADING_FLAG.findall(started[0]) for word in flag if word]
        return ["--import", "tsx", *flags] if started[0].startswith("tsx") else flags


def _evidence(paths: Collection[str], read: ReadsFile) -> list[str]:
    framework = Package.read(read).framework if "package.json" in paths else None
    return [f"package.json:{framework.name}"] if framework else []


def _defines(source: str, name: str) -> bool:
    titles = re.findall(
        r"""\b(?:test|it|describe|suite)(?:\.\w+)*\s*\(\s*(["'`])((?:\\.|[^\\\n])*?)\1""", source
    )
    return any(re.sub(r"\\(.)", r"\1", title) == name for _, title in titles)


def _command(files: Sequence[str], read: ReadsFile, name: str | None) -> str:
    commands = {}
    projects = by_project(files, lambda folder: bool(Package.read(read, folder).framework))
    for folder, inside in projects.items():
        package = Package.read(read, folder)
        sources = [text_of(read, join(folder, path)) for path in inside]
        framework = _imported_by(sources) or package.framework or _NODE
        command = _shell_command(framework, read, folder, _arguments(framework, package, inside, name))
        if framework is _JEST and _JEST_MODULES in package.test_script:
            command = f"NODE_OPTIONS={_JEST_MODULES} {command}"
        commands[folder] = command
    return in_folders(commands)


def _imported_by(sources: Sequence[str]) -> _Library | None:
    built_in = (each for each in _FRAMEWORKS if sources and not each.is_package)
    return next((each for each in built_in if all(each.name in source for source in sources)), None)


def _arguments(framework: _Library, package: Package, files: Sequence[str], name: str | None) -> list[str]:
    words = [*framework.start, *package.loading_flags(framework)]
    if name:
        words.append(framework.name_flag.format(exactly(name)))
    if files and framework is _JEST:
        words.append("--runTestsByPath")
    # Bun takes a bare path for a filter, which other files can match too.
    return [*words, *(f"./{path}" if framework is _BUN else as_argument(path) for path in files)]


def _shell_command(framework: _Library, read: ReadsFile, folder: str, words: Sequence[str]) -> str:
    """Returns the shell command that starts a test library.

    It avoids npx, which asks the registry for a program that is not installed.
    """
    if _is_plug_and_play(read) and framework is not _BUN:
        # There is no node_modules, so only Yarn can find a package.
        at_root = [] if framework.name in Package.read(read, folder).named else ["--top-level"]
        through = ["yarn", "run", "--binaries-only", *at_root] if framework.is_package else ["yarn"]
        return shlex.join([*through, *words])
    if not framework.is_package:
        return shlex.join(words)
    # npm and Yarn install a workspace's programs at the root, which is where the `cd` came from.
    hoisted = ":$OLDPWD/node_modules/.bin" if folder else ""
    return f'PATH="$PWD/node_modules/.bin{hoisted}:$PATH" {shlex.join(words)}'


def is_modern_yarn(read: ReadsFile) -> bool:
    """Whether the lock file is that of Yarn 2 or later."""
    return "\n__metadata:" in text_of(read, "yarn.lock")


def _is_plug_and_play(read: ReadsFile) -> bool:
    settings = text_of(read, ".yarnrc.yml")
    return is_modern_yarn(read) and not re.search(r"(?m)^nodeLinker:\W*(?:node-modules|pnpm)", settings)


def version_command(read: ReadsFile) -> str:
    """Returns the command that prints the version of the root's test library, or else of Node.js."""
    package = Package.read(read)
    framework = package.framework or _NODE
    if framework.is_package and framework.name not in package.named:
        # The test script starts it in a workspace's package, or through another tool.
        framework = _NODE
    return _shell_command(framework, read, "", [framework.start[0], "--version"])


RUNNER = Framework(
    id="node",
    extensions=(".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"),
    test_file=re.compile(
        rf"(?:.*[._-]test|.*\.spec|(?:.*/)?(?:test|test-[^/]*|test/[^/]*|__tests__/[^/]*))(?<!\.d){_EXTENSION}"
    ),
    evidence=_evidence,
    defines=_defines,
    command=_command,
    ran=any_line(
        r"^[#\u2139] (?:pass|fail) [1-9]",
        r"^ *Tests:? .*\d+ (?:passed|failed)",
        r"^ +[1-9]\d* (?:pass|fail)(?:ing)?\b",
    ),
    ran_nothing=any_line(
        r"^[#\u2139] pass 0$|^Could not find '",
        r"^ +0 pass(?:ing)?\b|^Error: No test files found",
        r"^Test filter .* had no matches|^error: regex .* matched 0 tests",
        r"^No tests found|Your test suite must contain at least one test",
        r"^No test files found|No test suite found in file",
        r"^ *Tests:? +\d+ (?:skipped|todo)",
        r"^npm (?:error|ERR!) (?:Missing script|code ENOENT|npx canceled)",
        # The script that node was to start is missing, and not something that it imports.
        r"code: 'MODULE_NOT_FOUND',\s+requireStack: \[\]",
    ),
)
