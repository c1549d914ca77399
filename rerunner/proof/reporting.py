"""Makes the runners in a test command write machine-readable reports."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from rerunner.common.records import record

# A shell word with no command inside it, or one of the operators that our own commands use.
_TOKEN = re.compile(r""" *(&&|[()]|(?:'[^']*'|"(?:[^"\\`$]|\$(?!\())*"|\\.|\$(?!\()|[^\s'"\\`$&|;<>()#])+)""")
_OPERATORS = ("&&", "(", ")")
# What may stand before a runner's name: variables, and programs that only start it.
_LAUNCHER = re.compile(
    r"\w+=.*|(?:.*/)?python[\d.]*|-m|npx|yarn|pnpm|uv|poetry|run|exec|--binaries-only|--top-level", re.DOTALL
)
_OWN_REPORT = re.compile(r"--(?:test-)?reporter|--junit|--json|--outputFile|-[RO]$|no:junitxml")
_PYTEST_FLAGS = "--junitxml={}"
# A runner's first words, and the flags to put after them. `{}` is the report's path.
_FLAGS = {
    ("pytest",): _PYTEST_FLAGS,
    ("node", "--test"): "--test-reporter=spec --test-reporter-destination=stdout "
    "--test-reporter=junit --test-reporter-destination={}",
    ("jest",): "--json --outputFile={}",
    ("vitest", "run"): "--reporter=default --reporter=json --outputFile={}",
    ("mocha",): "--reporter=xunit --reporter-option=output={}",
    ("bun", "test"): "--reporter=junit --reporter-outfile={}",
    ("go", "test"): "-json",
    ("cargo", "test"): "",
}
# A project's settings can turn Cargo's line for each test into a dot.
_CARGO_VARIABLES = "CARGO_TERM_QUIET=false "


@record
class Reporting:
    """A test command as it is run, and where its reports will be."""

    script: str
    files: tuple[Path, ...]
    # Whether the command starts nothing but runners that report.
    is_complete: bool
    # Mocha prints no failure while it writes a report.
    hides_failures: bool


def with_reports(command: str, folder: Path) -> Reporting:
    """Adds each runner's flags for a report in `folder`.

    A command with a pipe, a redirection or the like is left alone, since it may read the runner's output.
    """
    script, files, is_complete = command, list[Path](), True
    for words in reversed(_simple_commands(command) or [[]]):
        if words and words[0][1] == "cd":
            continue
        start = next((at for at, word in enumerate(words) if not _LAUNCHER.fullmatch(word[1])), len(words))
        names = [word[1].rpartition("/")[2] for word in words[start : start + 2]]
        runner = next((each for each in _FLAGS if list(each) == names[: len(each)]), None)
        # A package's script may have a runner's name, and be anything.
        is_script = start and words[start - 1][1] in ("yarn", "pnpm") and runner != ("node", "--test")
        if not runner or is_script or any(_OWN_REPORT.match(word[1]) for word in words):
            is_complete = False
            continue
        if "{}" in _FLAGS[runner]:
            files.append(folder / f"report-{len(files)}")
        flags = _FLAGS[runner].format(*(shlex.quote(str(file)) for file in files[-1:]))
        begin, end = words[0].start(1), words[start + len(runner) - 1].end()
        variables = _CARGO_VARIABLES if runner[0] == "cargo" else ""
        script = f"{script[:begin]}{variables}{script[begin:end]} {flags}{script[end:]}"
    if not is_complete and "no:junitxml" not in command:
        # pytest alone can also be asked from behind a wrapper such as make.
        files.append(folder / "wrapped")
        flags = shlex.quote(_PYTEST_FLAGS.format(shlex.quote(str(files[-1]))))
        script = f'export PYTEST_ADDOPTS={flags}" $PYTEST_ADDOPTS"; {script}'
    return Reporting(script, tuple(files), is_complete, _FLAGS["mocha",].partition(" ")[0] in script)


def _simple_commands(command: str) -> Sequence[Sequence[re.Match[str]]]:
    """Splits a command line into its commands' words. Empty if it has other operators than ours."""
    commands: list[list[re.Match[str]]] = [[]]
    at = 0
    while token := _TOKEN.match(command, at):
        at = token.end()
        if token[1] in _OPERATORS:
            commands.append([])
        else:
            commands[-1].append(token)
    return [] if command[at:].strip() else [words for words in commands if words]
