"""`rerunner completion`: a shell's completion script, made from the parser itself."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence

from rerunner.cli.main import COMMANDS, build_parser
from rerunner.cli.output import PASSED, emit
from rerunner.common.records import record

EXAMPLES = ("rerunner completion fish > ~/.config/fish/completions/rerunner.fish",)


@record
class CommandSpec:
    path: tuple[str, ...]
    words: tuple[str, ...]  # its subcommands, or its argument's choices
    switches: tuple[str, ...]
    options: dict[str, tuple[str, ...]]  # each flag that takes a value, with its choices if it has any


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=SHELLS, help="the shell that will read the script")


def run(args: argparse.Namespace) -> int:
    emit(SHELLS[args.shell](list(_commands(build_parser(COMMANDS)))))
    return PASSED


def _commands(parser: argparse.ArgumentParser) -> Iterator[CommandSpec]:
    words: list[str] = []
    switches: list[str] = []
    options: dict[str, tuple[str, ...]] = {}
    # argparse has no public way to list a parser's arguments.
    for action in parser._actions:
        choices = tuple(map(str, action.choices or ()))
        flags = [flag for flag in action.option_strings if flag.startswith("--")]
        if action.help == argparse.SUPPRESS:
            continue
        if not action.option_strings:
            words += choices
        elif action.nargs == 0:
            switches += flags
        else:
            options |= dict.fromkeys(flags, choices)
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                yield from _commands(child)
    yield CommandSpec(tuple(parser.prog.split()), tuple(words), tuple(switches), options)


_BASH = """\
_rerunner() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} at=rerunner offers= i
  for ((i = 1; i < COMP_CWORD; i++)); do
    case "$at ${{COMP_WORDS[i]}}" in {paths}) at="$at ${{COMP_WORDS[i]}}" ;; esac
  done
  case "$at:$previous:$word" in
{cases}
  esac
  COMPREPLY=($(compgen -W "$offers" -- "$word"))
}}
complete -o default -F _rerunner rerunner"""


def _bash(commands: Sequence[CommandSpec]) -> str:
    cases = []
    for command in commands:
        at = " ".join(command.path)
        offers = {f"'{at}:{flag}:'*": choices for flag, choices in command.options.items()}
        offers[f"'{at}:'*:-*"] = (*command.switches, *command.options)
        offers[f"'{at}:'*"] = command.words
        cases += [f"    {pattern}) offers='{' '.join(words)}' ;;" for pattern, words in offers.items()]
    paths = "|".join(f"'{' '.join(command.path)}'" for command in commands)
    return _BASH.format(paths=paths, cases="\n".join(cases))


def _zsh(commands: Sequence[CommandSpec]) -> str:
    return (
        "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }\n"
        f"autoload -Uz bashcompinit && bashcompinit\n{_bash(commands)}"
    )


_FISH = """\
function __rerunner_at
    set -l at rerunner
    for word in (commandline -opc)[2..-1]
        contains -- "$at $word" {paths}; and set at "$at $word"
    end
    test "$at" = "$argv"
end
{rules}"""


def _fish(commands: Sequence[CommandSpec]) -> str:
    rules = []
    for command in commands:
        offers = [f"-f -a '{' '.join(command.words)}'"] if command.words else []
        offers += [f"-l {flag[2:]}" for flag in command.switches]
        for flag, choices in command.options.items():
            offers.append(f"-l {flag[2:]} " + (f"-x -a '{' '.join(choices)}'" if choices else "-r"))
        rules += [f"complete -c rerunner -n '__rerunner_at {' '.join(command.path)}' {o}" for o in offers]
    paths = " ".join(f"'{' '.join(command.path)}'" for command in commands)
    return _FISH.format(paths=paths, rules="\n".join(rules))


SHELLS = {"bash": _bash, "zsh": _zsh, "fish": _fish}
