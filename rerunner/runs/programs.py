"""Finds the programs that a suite's commands start and that the runs would lack. No command is run."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from rerunner.agents.shell import SimpleCommand, simple_commands, unguarded_commands
from rerunner.common.errors import CannotRun
from rerunner.common.processes import execute, shell
from rerunner.common.records import record
from rerunner.common.text import last_lines
from rerunner.repo.tree import Tree
from rerunner.runs.isolation.sandbox import SandboxDir
from rerunner.runs.worker.workdir import WorkerConfig
from rerunner.suite.records import Suite, Task

# The shell answers for its own built-ins too. Names come on stdin, so that none is read as shell code.
_LOOK_UP = 'while IFS= read -r name; do command -v -- "$name" >/dev/null && echo "found $name"; done; exit 0'
_LOOK_UP_TIMEOUT_S = 60
# These put no program anywhere.
_INERT = frozenset(
    (":", "[", "cat", "cd", "echo", "exit", "false", "grep", "ls", "mkdir", "printf", "pwd", "rm", "set")
) | {"sleep", "test", "touch", "true"}
# A command with one of these words may provide a program to the commands after it.
_PROVIDING = frozenset(("activate", "add", "enable", "get", "i", "install", "prepare", "use"))
_PROVIDERS = frozenset((".", "alias", "cp", "eval", "ln", "make", "mv", "source", "tar", "unzip"))
_INTERPRETERS = frozenset(("bash", "sh", "zsh"))
_SETS_PATH = re.compile(r"\bPATH\+?=")


@record
class ProgramProblem:
    """A program that the runs would lack, or one that could not be checked."""

    is_certain: bool
    detail: str
    fix: str


@record
class _Step:
    """One shell command of the suite."""

    title: str
    script: str
    line: int
    # The steps whose work it finds in place, as title and script.
    after: tuple[tuple[str, str], ...]


def program_problems(
    suite: Suite, pairs: Sequence[tuple[Task, str]], tree: Tree, config: WorkerConfig, scratch: Path
) -> list[ProgramProblem]:
    """Looks in the runs' own sandbox for each program that these tasks and agents start."""
    steps = list(dict.fromkeys(step for task, agent in pairs for step in _steps(suite, task, agent)))
    started = {step: dict(_started(step)) for step in steps}
    names = {name for programs in started.values() for name in programs}
    found = _found(names, config, scratch)
    search_path = config.environment.every_step["PATH"]
    relative = [folder for folder in search_path.split(":") if not folder.startswith("/")]
    problems: dict[tuple[int, str], ProgramProblem] = {}
    for step, programs in started.items():
        place = f"{suite.path}:{step.line}: {step.title}"
        if unguarded_commands(step.script) is None:
            detail = f"{place} could not be read as a shell script, so its programs were not checked."
            problems[step.line, ""] = ProgramProblem(False, detail, "Look for an unclosed quote or bracket.")
        for name, provider in programs.items():
            if name in found or any(tree.resolve_file(os.path.normpath(f"./{f}/{name}")) for f in relative):
                continue
            problem = (
                _unchecked(place, name, provider)
                if provider
                else _missing(place, name, config.sandbox.name, search_path)
            )
            if problem.is_certain or (step.line, name) not in problems:
                problems[step.line, name] = problem
    return [problems[key] for key in sorted(problems)]


def _steps(suite: Suite, task: Task, agent: str) -> Iterator[_Step]:
    """The commands of one run, each with those that came before it."""
    custom = suite.custom_agents.get(agent)
    after: tuple[tuple[str, str], ...] = ()
    for field, owner, title, script in (
        ("setup", task.id, "`setup`", task.setup),
        ("smoke", task.id, "`smoke`", task.smoke),
        ("before_run", task.id, "`before_run`", task.before_run),
        ("command", agent, f"the custom agent `{agent}`", custom.command if custom else None),
        ("check", task.id, f"the check of `{task.id}`", task.check),
        ("after_run", task.id, "`after_run`", task.after_run),
    ):
        if script:
            yield _Step(title, script, suite.command_lines.get((field, owner), task.line), after)
            if field in ("setup", "before_run"):
                after += ((title, script),)


def _started(step: _Step) -> Iterator[tuple[str, str | None]]:
    """Yields each program that a step needs, once, with what may provide it before then, if anything."""
    earlier = next((title for title, script in step.after if _may_install(script)), None)
    needed = {
        command.words[0] for command in unguarded_commands(step.script) or () if 0 not in command.expanded
    }
    own = "the command itself" if _SETS_PATH.search(step.script) else None
    mentioned = set[str]()
    for command in simple_commands(step.script) or ():
        name = command.words[0]
        # A relative path is the repository's own script, or something that a step or the agent makes.
        if name in needed and name.isprintable() and re.fullmatch(r"(/[^*?]*|[^/*?]+)", name):
            needed.remove(name)
            yield name, own or ("the command itself" if name in mentioned else earlier)
        if _provides(command):
            own = "the command itself"
        # As in `go build -o /tmp/tool && /tmp/tool`. A wrapper ends up here too, and makes nothing.
        if command.program in ("chmod", "curl", "wget") or "-o" in command.words:
            mentioned.update(form for word in command.words for form in (word, word.rpartition("/")[2]))


def _may_install(script: str) -> bool:
    commands = simple_commands(script)
    return commands is None or any(command.program not in _INERT for command in commands)


def _provides(command: SimpleCommand) -> bool:
    """Whether later commands of the same script may find a program that this one put in place."""
    if command.program in _INERT:
        return False
    is_own_script = "/" in command.words[0] and not command.words[0].startswith("/")
    runs_file = command.program in _INTERPRETERS and not {"-c", "-lc", "-ec"} & set(command.words)
    return (
        command.hides_commands
        or is_own_script
        or runs_file
        or command.program in _PROVIDERS
        or not _PROVIDING.isdisjoint(command.words)
    )


def _found(names: Collection[str], config: WorkerConfig, scratch: Path) -> set[str]:
    """Asks the runs' shell, in an empty workspace and HOME, which of `names` it can start."""
    if not names:
        return set()
    sandbox = config.sandbox
    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        sandbox_dir = SandboxDir(Path(directory), 0)
        for folder in ("workspace", "home", "tmp"):
            (sandbox_dir.directory / folder).mkdir()
        sandbox.hand_over(sandbox_dir)
        paths = sandbox.run_paths(sandbox_dir.directory)
        done = execute(
            sandbox.command(sandbox_dir, shell(_LOOK_UP), paths.workspace, False),
            # Not the suite's `pass_env`: with `BASH_ENV`, the shell would run a file.
            {"PATH": config.environment.every_step["PATH"], "HOME": str(paths.home)},
            _LOOK_UP_TIMEOUT_S,
            lambda: False,
            stdin="".join(f"{name}\n" for name in names).encode(),
        )
    if done.exit_code != 0:
        said = last_lines(done.stdout, 1) or "it said nothing"
        raise CannotRun(f"the shell does not work under {sandbox.name} isolation ({said}). Try another.")
    return {line.removeprefix("found ") for line in done.stdout.splitlines()}


def _missing(place: str, name: str, isolation: str, search_path: str) -> ProgramProblem:
    if outside := shutil.which(name, path=search_path):
        return ProgramProblem(
            True,
            f"{place} starts `{name}`, which is at {outside}, where {isolation} isolation cannot reach it.",
            "Put its installation's `bin` folder on PATH, or install it in `setup`.",
        )
    lack = "does not exist" if name.startswith("/") else "is not on the runs' PATH"
    return ProgramProblem(True, f"{place} starts `{name}`, which {lack}.", "Install it, or change that line.")


def _unchecked(place: str, name: str, provider: str) -> ProgramProblem:
    return ProgramProblem(
        False,
        f"{place} starts `{name}`, which could not be checked: it is not there yet, and {provider} may "
        "provide it.",
        "If not, install it. Of what `setup` installs in the workspace, only `.venv/bin` joins PATH.",
    )
