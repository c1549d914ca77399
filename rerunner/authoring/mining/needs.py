"""Rejects a task that cannot be passed from its prompt, since its tests need what only the solution says."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from rerunner.authoring.mining.candidates import Unfit
from rerunner.authoring.mining.edits import FileEdit, MergedEdits, words_of
from rerunner.common.text import listed

_STRING = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\])*)\1""")
_REGEX = re.compile(r"[(,:=] ?/((?:\\.|[^/\\])+)/")
_PROSE = re.compile(r'"""[\s\S]*?"""|/\*[\s\S]*?\*/')
_COMMENT = re.compile(r"^\s*(?:#|//|\* ).*|\s(?:#|//) .*")
_TEST_TITLE = re.compile(r"""\b(?:it|test|describe|context|suite|Run)(?:\.\w+)*\(\s*(["'`]).*?\1""")
_PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|%(?:\(\w+\))?[-+#.\d]*[a-z]|\\[nrt]")
_WORD = re.compile(r"[\w-]*\w")
# Two texts share fewer characters, such as "is not", by chance.
_TELLING_LENGTH = 10
# The ways in which tests take a name from the code, and in which code offers one.
_TAKEN = re.compile(r"\.(\w+)|\bimport ([\w, ]+)|\{([\w, ]+)\} *(?:from|= *require)")
_OFFERED = re.compile(r"^\s*(\w+) = |(?:^|[{,])\s*(\w+):(?!:)|\.(\w+) = |\bas (\w+)")
# The same for an option, which the tests pass and the code reads.
_PASSED = re.compile(r"(?:^|[(,{])\s*(\w+)(?:=(?!=)|: )", re.MULTILINE)
_READ = re.compile(
    r"""\.(\w+)\b(?!\()|(?:\[|\.(?:get|pop)\()["'](\w+)["']|\{([\w, =]+)\}(?: = |\))|^\s+(\w+)=\w+,$"""
)


def refuse_unstated(prompt: str, edits: MergedEdits) -> None:
    """Raises Unfit if the tests need a name, a signature or an exact text that `prompt` does not give."""
    flat, named = " ".join(prompt.split()), words_of(prompt)
    missing = [
        *(phrase for phrase in edits.all_names if " ".join(phrase.split("`")[1].split()) not in flat),
        *(f"`{name}`" for name in sorted(_other_names(edits) - named)),
        *(f"the text `{text}`" for text in _texts(edits) if f" {text} " not in _spaced(prompt)),
    ]
    if missing:
        raise Unfit(f"its tests need what its prompt does not give: {listed([*dict.fromkeys(missing)], 3)}")


def _other_names(edits: MergedEdits) -> set[str]:
    """The new options, keys and attributes that the tests share with the solution.

    They have no definition that the prompt's list could point to.
    """
    solution = [line for edit in edits.solution if edit.is_code for line in _code(edit)]
    tests = [_STRING.sub("''", line) for edit in edits.tests for line in _code(edit)]
    offered = _names(_OFFERED, [_STRING.sub("''", line) for line in solution])
    shared = _names(_TAKEN, tests) & offered | _names(_PASSED, tests) & _names(_READ, solution)
    # A keyword that the solution passes to a call is a library's.
    foreign = _names(re.compile(r"\w\(.*?\b(\w+)=(?!=)"), solution) | {"self", "length", "true", "false"}
    return shared - foreign - words_of("\n".join(edit.old for edit in (*edits.solution, *edits.tests)))


def _names(pattern: re.Pattern[str], lines: Sequence[str]) -> set[str]:
    found = (group for line in lines for match in pattern.finditer(line) for group in match.groups())
    return words_of(" ".join(filter(None, found)))


def _texts(edits: MergedEdits) -> Iterator[str]:
    """Yields each flag and run of words that the solution's new strings share with the tests."""
    old = _spaced("\n".join(edit.old for edit in (*edits.solution, *edits.tests)))
    expected = [word for edit in edits.tests for text in _expected(edit) for word in (*_words(text), "")]
    matcher = SequenceMatcher(None, [], expected, autojunk=False)
    strings = (text for edit in edits.solution if edit.is_code for text in _strings(edit))
    for fixed in dict.fromkeys(part for text in strings for part in _PLACEHOLDER.split(text)):
        words = _words(fixed)
        matcher.set_seq1(words)
        start, _, size = matcher.find_longest_match()
        text = " ".join(words[start : start + size])
        is_telling = text.startswith("--") or (size > 1 and len(text) >= _TELLING_LENGTH)
        if is_telling and f" {text} " not in old:
            yield text


def _expected(edit: FileEdit) -> list[str]:
    """The texts that a test file may compare with. In a snapshot or a fixture, that is every line."""
    if "." in edit.path and not edit.is_code:
        return list(edit.added)
    return [*_strings(edit), *(text for line in _code(edit) for text in _REGEX.findall(line))]


def _strings(edit: FileEdit) -> list[str]:
    lines = (line for line in _code(edit) if not re.search(r"^\s*(?:import|export .* from)|require\(", line))
    return [text for line in lines for _, text in _STRING.findall(line)]


def _code(edit: FileEdit) -> list[str]:
    """The added lines without comments, docstrings and the titles of tests."""
    text = edit.new or "\n".join(edit.added)
    prose = {
        line.strip()
        for block in _PROSE.finditer(text)
        if not text[text.rfind("\n", 0, block.start()) + 1 : block.start()].strip()
        for line in block[0].splitlines()
    }
    return [_TEST_TITLE.sub("", _COMMENT.sub("", line)) for line in edit.added if line.strip() not in prose]


def _words(text: str) -> list[str]:
    return _WORD.findall(re.sub(r"\\[nrtsb]", " ", text))


def _spaced(text: str) -> str:
    return f" {' '.join(_words(text))} "
