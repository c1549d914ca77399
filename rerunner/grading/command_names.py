"""Names a shell command by its program and its subcommand or script: `pnpm lint`, `uv run pytest`.

Options and file names are left out, so that one habit has one name in every run and task.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache

from rerunner.agents.shell import MAX_CACHED_SCRIPTS, simple_commands


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The shell's own plumbing, wrappers, and ways to look at a file, which count as opening it.
_NOISE = _words(
    ". : [ [[ alias basename break builtin cat cd column command continue cut date declare dirname echo env "
    "eval exec exit export false file flock head ionice less local ls mkdir more nice nl nohup popd printf "
    "pushd pwd read readlink readonly realpath return set setsid shift shopt sleep sort source stat stdbuf "
    "tac tail tee test time timeout touch tr trap tree true type uniq unset wait wc which xargs xvfb-run "
    "yes"
)
# What follows these is a file, a pattern or an address.
_NO_SUBCOMMAND = _words(
    "ack ag awk bat black chmod chown cmp cp curl diff du egrep eslint fd fgrep find flake8 g++ gcc gofmt "
    "grep isort javac jest jq kill killall ln man mocha mv mypy mysql patch pgrep phpunit pkill prettier ps "
    "psql py.test pylint pyright pytest rg rm rmdir rspec rsync rubocop rustc rustfmt scp sed shellcheck "
    "sqlite3 ssh sudo tar tsc unittest unzip wget yq zip"
)
_USUAL_FILES = _words("app apps dist docs lib packages scripts spec src tests")
_SHELLS = _words("sh bash zsh dash ksh")
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php|tsx|ts-node")
_INLINE_OPTIONS = _words("-c -lc -e -p -r -pe -ne --eval --print --test -")
# These run the command that follows them.
RUNNERS = frozenset(
    (
        *("npx", "bunx", "pnpx", "uvx", "uv run", "uv tool run", "poetry run", "pipenv run", "pdm run"),
        *("hatch run", "rye run", "pixi run", "pipx run", "conda run", "bundle exec", "npm exec"),
        *("pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bun x"),
    )
)
# These have subcommands or scripts of their own.
_GROUPS = frozenset(
    (
        *("npm run", "bun run", "deno task", "composer run", "mise run", "turbo run", "nx run", "uv pip"),
        *("uv tool", "go mod", "docker compose", "gh pr", "gh issue", "gh run", "gh repo", "gh release"),
        *("glab mr", "glab issue"),
    )
)
_ALIASES = {
    "pnpm run": "pnpm",
    "yarn run": "yarn",
    "npm run-script": "npm run",
    "npm run test": "npm test",
    "npm t": "npm test",
    "npm i": "npm install",
    "pnpm i": "pnpm install",
}
# Each of their operands is a target.
_BUILDERS = _words("make gmake gradle gradlew mvn mvnw rake")
# By program: the options whose value is the next word.
VALUED_OPTIONS = {
    program: _words(options)
    for programs, options in {
        "git": "-C -c --git-dir --work-tree",
        "npm": "--prefix -w --workspace --loglevel",
        "pnpm": "-C --dir -F --filter --reporter",
        "yarn bun": "--cwd --filter workspace",
        "npx bunx pnpx": "-p --package",
        "uv uvx": "--with --from --project --directory --package --group --extra -p --python --env-file",
        "poetry go cargo": "-C --directory --manifest-path",
        "conda pixi": "-n --name -p --prefix -e --environment",
        "make gmake rake": "-C -f -I --directory --file",
        "mvn mvnw": "-f -pl -P -s -T",
        "gradle gradlew": "-p -x --tests",
        "just": "-f --justfile -d --working-directory",
        "docker docker-compose": "-f --file -p --project-name --profile --context --env-file",
        "kubectl helm": "-n --namespace --context",
        "gh glab": "-R --repo",
    }.items()
    for program in programs.split()
}
_KNOWN_SUBCOMMANDS = VALUED_OPTIONS.keys() | _words("pip pip3 deno composer bundle dotnet terraform ruff")
_SUBCOMMAND = re.compile(r":?[A-Za-z][\w:-]{0,39}")
_SCRIPT = re.compile(r"[\w.@-][\w./@-]{0,119}")


@lru_cache(maxsize=MAX_CACHED_SCRIPTS)
def command_names(script: str) -> tuple[str, ...] | None:
    """The names of the commands in a script, less the noise. None if it cannot be parsed."""
    if (commands := simple_commands(script)) is None:
        return None
    return tuple(name for command in commands if 0 not in command.expanded for name in _names(command.words))


def _names(words: Sequence[str]) -> list[str]:
    if words[0] in _NOISE:
        return []
    program, shown, rest = words[0].rpartition("/")[2], _program_name(words[0]), words[1:]
    if shown in _NOISE or not _SCRIPT.fullmatch(shown.replace("+", "")):
        return []
    if program in _SHELLS:
        script = _script_file(rest)
        return [f"{shown} {script}"] if script else []
    if _INTERPRETER.fullmatch(program):
        if program.startswith("python") and "-m" in rest[:3] and (module := rest[rest.index("-m") + 1 :]):
            return [f"{shown} -m {name}" for name in _names(module)] or [shown]
        return [f"{shown} {_script_file(rest)}".rstrip()]
    if program in _NO_SUBCOMMAND:
        return [shown]
    if program in _BUILDERS:
        targets = []
        while rest := after_options(program, rest):
            targets += [f"{shown} {rest[0]}"] if _SUBCOMMAND.fullmatch(rest[0]) else []
            rest = rest[1:]
        return targets or [shown]
    if program in _KNOWN_SUBCOMMANDS or program in RUNNERS:
        return _with_subcommands(shown, program, rest)
    # An unknown program's options may take values, so only its very first word can be a subcommand.
    is_subcommand = rest and _SUBCOMMAND.fullmatch(rest[0]) and rest[0].islower()
    return (
        _with_subcommands(shown, program, rest) if is_subcommand and rest[0] not in _USUAL_FILES else [shown]
    )


def _with_subcommands(name: str, program: str, rest: Sequence[str]) -> list[str]:
    start = name
    while rest := after_options(program, rest):
        if name in RUNNERS:
            # A package may carry its version: `npx prettier@3`.
            command = (re.sub(r"(?<=\w)(?:@|==).*", "", rest[0]), *rest[1:])
            return [f"{name} {inner}" for inner in _names(command)] or [name]
        if (name != start and name not in _GROUPS) or not _SUBCOMMAND.fullmatch(rest[0]):
            break
        name, rest = _ALIASES.get(f"{name} {rest[0]}", f"{name} {rest[0]}"), rest[1:]
    return [name]


@lru_cache(maxsize=4096)
def _program_name(word: str) -> str:
    """A repository's own script keeps its path. An installed program is the same wherever it lies."""
    path = posixpath.normpath(word)
    if "/" not in word or path.startswith(("/", "../")) or re.search(r"/\.?bin/[^/]+$", path):
        return posixpath.basename(path)
    return f"./{path}"


def after_options(program: str, words: Sequence[str]) -> Sequence[str]:
    """The words from the first one that is neither an option of `program` nor an option's value."""
    valued, at = VALUED_OPTIONS.get(program, ()), 0
    while at < len(words) and (words[at] in valued or words[at].startswith(("-", "+"))):
        at += 2 if words[at] in valued else 1
    return words[at:]


def _script_file(words: Sequence[str]) -> str:
    """The repository's script that an interpreter is given, or an empty text."""
    for word in words:
        if word in _INLINE_OPTIONS:
            break
        if not word.startswith("-"):
            is_script = _SCRIPT.fullmatch(word) and re.search(r"[./]", word)
            return posixpath.normpath(word) if is_script else ""
    return ""
