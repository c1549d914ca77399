"""Which files a shell command reads, as far as its text shows."""

from __future__ import annotations

import shlex

_READERS = {"cat", "head", "tail", "nl", "less", "more", "bat"}
# Their first argument is a pattern or a script.
_SEARCHERS = {"sed", "grep", "rg", "awk"}
_PUNCTUATION = "();<>|&\n"
MAX_COMMAND_CHARACTERS = 10_000


def files_read(command: str) -> list[str]:
    files: list[str] = []
    for words in _commands(command):
        arguments = [word for word in words[1:] if not word.startswith("-") and not word.isdecimal()]
        if words[0] in _READERS:
            files += arguments
        elif words[0] in _SEARCHERS:
            files += arguments[1:]
    return files


def _commands(command: str) -> list[list[str]]:
    lexer = shlex.shlex(command[:MAX_COMMAND_CHARACTERS], posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip(_PUNCTUATION):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:  # an open quote
        return []
    return [words for words in commands if words]
