"""Parses a shell script that an agent ran into its simple commands."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import compress, count, dropwhile
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_SCRIPT_CHARACTERS = 200_000
MAX_CACHED_SCRIPTS = 2**17
_MAX_NESTING = 16
_NO_PLACES = frozenset[int]()
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
_COMMANDS = ("command", "declaration_command", "unset_command")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
# Their commands may not run, so a `cd` in them leaves the folder unknown.
_BRANCHES = ("if_statement", "case_statement", "for_statement", "c_style_for_statement", "while_statement")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_BACKTICKS = re.compile(r"(?<!\\)`([^`]*)`")
_HERE_DOCUMENT = re.compile(
    r"""(?<!<)<<(?P<dash>-?)[ \t]*(?P<quote>['"]?)(?P<end>\w+)(?P=quote)(?![^\s;|&)])"""
)
# Most scripts are plain words between operators, and splitting those is far quicker than the grammar.
_PLAIN_TOKEN = re.compile(
    r"""[ ]*(?:
        (?P<operator>&&|\|\||[;|\n])
      | (?:2>&1|[12]?>>?[ ]?[\w./-]+)(?![^ ;|&\n])
      | (?P<word>[\w./:=,@%+*-]+|'[^']*'|"[^"$`\\]*")(?![^ ;|&\n])
      | (?P<expanded>"(?:[^"$`\\]|\$\w)*")(?![^ ;|&\n])
      | (?P<other>[^ ])
    )""",
    re.VERBOSE | re.ASCII,
)
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)\#[^\n]*""", re.DOTALL)
_SUBSTITUTION = re.compile(r"(?<!\\)(?:\\\\)*(?:\$\(|`)")
_KEYWORDS = frozenset(
    ("case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if", "select", "then")
) | {"until", "while"}


class _Wrapper(NamedTuple):
    """A program that runs the command which follows its own options."""

    # Options whose value is the next word.
    valued: str = ""
    # Words between the options and the command.
    operands: int = 0
    moves: str = ""
    # With one of these it does not run the command.
    asks: str = ""


_WRAPPERS = {
    "builtin": _Wrapper(),
    "command": _Wrapper(asks="-v -V"),
    "doas": _Wrapper("-u -C"),
    "env": _Wrapper("-u --unset -C --chdir -S --split-string", moves="-C --chdir"),
    "exec": _Wrapper("-a"),
    "flock": _Wrapper("-w --timeout -E", operands=1),
    "ionice": _Wrapper("-c -n"),
    "nice": _Wrapper("-n --adjustment"),
    "nohup": _Wrapper(),
    "setsid": _Wrapper(),
    "stdbuf": _Wrapper("-i -o -e"),
    "sudo": _Wrapper(
        "-u --user -g --group -p --prompt -h --host -C -R -T -U -r -t -D --chdir",
        moves="-D --chdir",
        asks="-l --list -e --edit",
    ),
    "time": _Wrapper("-f --format -o --output"),
    "timeout": _Wrapper("-k --kill-after -s --signal", operands=1),
    "xargs": _Wrapper("-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars"),
    "xvfb-run": _Wrapper("-e -f -n -p -s -w --server-args --server-num"),
}


class SimpleCommand(NamedTuple):
    """One program call in a script: its words and the folder that it runs in."""

    # Without quotes, redirections and the variables in front. Globs and expansions stay as written.
    words: tuple[str, ...]
    # Absolute, or from where the script's own `folder` starts. None when the text does not tell.
    folder: str | None
    # The places in `words` whose value only the running shell knows: `$x`, `$(pwd)`, `~`.
    expanded: frozenset[int] = frozenset()
    # Files that it gets by `<`.
    inputs: tuple[str, ...] = ()
    # It runs commands that the text does not show: `$tool x`, `curl … | sh`.
    hides_commands: bool = False
    # Of those, a shell whose script comes from another program.
    runs_unseen_script: bool = False
    # `xargs` or `find` adds to its words, or fills in a `{}`.
    gets_more_words: bool = False

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2]


class _Word(NamedTuple):
    """One shell word, and whether the shell would expand it."""

    text: str
    is_expanded: bool = False


class _Unparsed(Exception):
    """The script is malformed, too long or nested too deep."""


@lru_cache(maxsize=MAX_CACHED_SCRIPTS)
def simple_commands(script: str, folder: str = "") -> tuple[SimpleCommand, ...] | None:
    """Every command that `script` may run, started in `folder`. None is unknown: it cannot be parsed.

    A wrapper and what it runs are both given: `sudo rm x`, then `rm x`.
    """
    reader = _ScriptWalker(folder)
    try:
        reader.script(script)
    except (_Unparsed, RecursionError):
        return None
    return tuple(reader.commands)


@lru_cache(maxsize=MAX_CACHED_SCRIPTS)
def unguarded_commands(script: str) -> tuple[SimpleCommand, ...] | None:
    """The commands that `script` cannot do without. None is unknown: it cannot be parsed.

    It leaves out those behind a condition, those that may fail (`a || b`), the script's own functions,
    and programs that the script asks after, as with `command -v`.
    """
    reader = _UnguardedWalker("")
    try:
        reader.script(script)
    except (_Unparsed, RecursionError):
        return None
    asked = {
        word
        for command in simple_commands(script) or ()
        if _asks_after_programs(command)
        for word in command.words[1:]
    }
    return tuple(each for each in reader.commands if each.words[0] not in asked | reader.functions)


def _asks_after_programs(command: SimpleCommand) -> bool:
    is_query = command.program == "command" and not {"-v", "-V"}.isdisjoint(command.words)
    return is_query or command.program in ("which", "type", "hash")


def plain_words(script: str) -> tuple[str, ...] | None:
    """The words of a script that is one command and no more: no variable, redirection or expansion."""
    try:
        statements = _parse(script).children
    except _Unparsed:
        return None
    if len(statements) != 1 or statements[0].type != "command":
        return None
    words = _words(parts := statements[0].children)
    is_plain = not any(part.type in ("variable_assignment", "subshell", *_REDIRECTS) for part in parts)
    return tuple(w.text for w in words) if is_plain and not any(w.is_expanded for w in words) else None


def without_shell(script: str) -> str:
    """What `bash -c` or `bash -lc` is handed. Any other script is returned as it is."""
    words = plain_words(script) or ()
    return words[2] if words[1:-1] in (("-c",), ("-lc",)) else script


class _ScriptWalker:
    """Walks a script's syntax tree, collecting commands and tracking the current folder."""

    def __init__(self, folder: str) -> None:
        self.commands: list[SimpleCommand] = []
        self._folder: str | None = folder
        self._pushed: list[str | None] = []
        self._nesting = 0
        self._gets_more_words = False

    def script(self, text: str) -> None:
        if (commands := _split_plain(text)) is None:
            self._visit(_parse(_without_here_documents(text)))
            return
        for words, is_piped in commands:
            before = self._folder
            self._run(words)
            if is_piped:
                self._folder = before

    def _visit(self, node: Node, redirects: Sequence[Node] = ()) -> None:
        """Collects the commands under a node.

        `redirects` stand after the node, and belong to its last command.
        """
        before = self._folder
        # The grammar has run two commands together.
        if node.type == "``" or (node.type == "word" and _text(node).startswith("\n")):
            raise _Unparsed
        if node.type in _COMMANDS:
            self._command(node, redirects)
        elif node.type == "redirected_statement":
            own = [child for child in node.children if child.type in _REDIRECTS]
            if body := node.child_by_field_name("body"):
                self._visit(body, [*own, *redirects])
            for redirect in own:
                self._visit(redirect)
        elif node.type == "heredoc_body":
            self._here_document(node)
        else:
            self._children(node, redirects if node.type in ("list", "pipeline", "negated_command") else ())
        if node.type in (*_SUBSHELLS, "function_definition"):
            self._folder = before
        elif node.type in _BRANCHES and self._folder != before:
            self._folder = None

    def _children(self, node: Node, redirects: Sequence[Node]) -> None:
        children = node.children
        for place, child in enumerate(children, 1):
            before, is_last = self._folder, place == len(children)
            self._visit(child, redirects if is_last else ())
            # The grammar reads `cd a && b > c | d` as a pipe from the whole list.
            is_piped = node.type == "pipeline" and (child.child_by_field_name("body") or child).type != "list"
            if is_piped or (not is_last and children[place].type == "&"):
                self._folder = before

    def _here_document(self, body: Node) -> None:
        """Collects the substitutions in a here-document whose delimiter has no quotes."""
        siblings = body.parent.children if body.parent else []
        if any(node.type == "heredoc_start" and set(_text(node)) & set("'\"\\") for node in siblings):
            return
        if not body.named_child_count and re.search(r"(?<!\\)\$\(", _text(body)):
            # The grammar misses a substitution that starts an indented line.
            raise _Unparsed
        self._children(body, ())
        # The grammar passes over these.
        for script in _BACKTICKS.findall(_text(body)):
            self._nested(_Word(script))

    def _command(self, node: Node, redirects: Sequence[Node]) -> None:
        parts, inputs, given = list(node.children), [], None
        for part in parts:
            self._visit(part)
        for redirect in (*(part for part in parts if part.type in _REDIRECTS), *redirects):
            # The grammar takes the arguments that follow a redirection for its targets.
            targets = redirect.children_by_field_name("destination")
            parts += [*targets[1:], *redirect.children_by_field_name("argument")]
            if redirect.type == "herestring_redirect":
                given = _word(redirect.children[-1])
            elif redirect.type == "heredoc_redirect":
                given = _Word("".join(_text(n) for n in redirect.children if n.type == "heredoc_body"))
            elif targets and any(child.type == "<" for child in redirect.children):
                inputs.append(_word(targets[0]).text)
        skipped = ("subshell", *_REDIRECTS, *(("variable_assignment",) if node.type == "command" else ()))
        *earlier, last = map(_words, _by_line(part for part in parts if part.type not in skipped))
        for words in earlier:
            self._run(list(dropwhile(_is_assignment, words)))
        self._run(list(dropwhile(_is_assignment, last)) if earlier else last, tuple(inputs), given)

    def _run(self, words: list[_Word], inputs: tuple[str, ...] = (), given: _Word | None = None) -> None:
        """Records a command and any that it starts. `given` is the text on its standard input."""
        # The grammar does not know `time { …; }`, and may take a `!` for a program.
        words = words[1:] if words and words[0].text in ("{", "}", "!") else words
        if not words:
            return
        program, arguments = words[0].text.rpartition("/")[2], words[1:]
        script, hidden = _script_of(arguments, given) if program in _SHELLS else (None, False)
        if program in ("source", ".") and arguments:
            hidden = _is_stream(arguments[0])
        is_unseen = hidden or bool(script and self._gets_more_words and script.text.startswith("{}"))
        if program == "eval":
            script = _Word(" ".join(w.text for w in arguments), any(w.is_expanded for w in arguments))
        hidden = hidden or words[0].is_expanded or bool(script and script.is_expanded)
        texts, are_expanded = zip(*words, strict=True)
        expanded = frozenset(compress(count(), are_expanded)) if True in are_expanded else _NO_PLACES
        was_fed = self._gets_more_words
        self.commands.append(SimpleCommand(texts, self._folder, expanded, inputs, hidden, is_unseen, was_fed))
        self._gets_more_words = was_fed or program in ("xargs", "find")
        self._nesting += 1
        if self._nesting > _MAX_NESTING:
            raise _Unparsed
        if script:
            self._nested(script, keeps_folder=program == "eval")
        elif program in _WRAPPERS:
            self._unwrap(program, arguments, inputs, given)
        elif program == "find":
            for command in _find_exec_commands(arguments):
                self._run(command)
        elif program in ("cd", "pushd", "popd"):
            self._move(program, [word for word in arguments if word.text not in ("-L", "-P", "--")])
        self._nesting -= 1
        self._gets_more_words = was_fed

    def _nested(self, script: _Word, keeps_folder: bool = False) -> None:
        before = self._folder
        self.script(script.text)
        self._folder = self._folder if keeps_folder else before

    def _unwrap(self, program: str, words: list[_Word], inputs: tuple[str, ...], given: _Word | None) -> None:
        wrapper, before = _WRAPPERS[program], self._folder
        options, rest = _options(words, wrapper.valued.split())
        if options.keys() & wrapper.asks.split():
            return
        for option in options.keys() & wrapper.moves.split():
            self._folder = _joined(self._folder, options[option])
        if program == "env" and (split := options.get("-S") or options.get("--split-string")):
            rest = [*map(_Word, split.text.split()), *rest]
        if program == "xargs" and (mark := options.get("-I")):
            rest = [_Word("{}") if word == mark else word for word in rest]
        start = wrapper.operands
        while start < len(rest) and _ASSIGNMENT.match(rest[start].text):
            start += 1
        self._run(rest[start:], *(((), None) if program == "xargs" else (inputs, given)))
        if program not in ("builtin", "command", "time"):
            self._folder = before

    def _move(self, program: str, arguments: list[_Word]) -> None:
        if program == "popd":
            self._folder = self._pushed.pop() if self._pushed and not arguments else None
            return
        if program == "pushd":
            self._pushed.append(self._folder)
        is_named = len(arguments) == 1 and not arguments[0].text.startswith(("-", "+"))
        self._folder = _joined(self._folder, arguments[0]) if is_named else None


class _UnguardedWalker(_ScriptWalker):
    """Collects only the commands that run, and must succeed, whatever the script's conditions find."""

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self.functions: set[str] = set()

    def script(self, text: str) -> None:
        self._visit(_parse(_without_here_documents(text)))

    def _visit(self, node: Node, redirects: Sequence[Node] = ()) -> None:
        if node.type == "function_definition":
            self.functions.add(_text(node.child_by_field_name("name") or node))
        elif node.type == "list" and _is_guard(node):
            # What comes before `&& [ -f x ]` still runs.
            if node.children[1].type == "&&":
                self._visit(node.children[0])
        elif node.type not in ("if_statement", "case_statement", "while_statement", "negated_command"):
            super()._visit(node, redirects)


def _is_guard(pair: Node) -> bool:
    """Whether `a || b` lets `a` fail, or `a && b` lets the script go on without `b`."""
    left, operator, *_, right = pair.children
    if operator.type == "||":
        return not re.search(r"\b(exit(?! +0\b)|false)\b", _text(right))
    is_test = any(
        command.program == "test" or _asks_after_programs(command)
        for command in simple_commands(_text(left)) or ()
    )
    top = pair
    while top.parent and top.parent.type in ("list", "redirected_statement"):
        top = top.parent
    # As the last statement, a failed test fails the script: it is a requirement, and no guard.
    is_last = top.parent is not None and top.parent.type == "program" and top.next_named_sibling is None
    return (is_test or bool(re.search(r"(^|&&)\s*\[", _text(left)))) and not is_last


def _is_assignment(word: _Word) -> bool:
    return bool(_ASSIGNMENT.match(word.text))


def _joined(folder: str | None, step: _Word) -> str | None:
    if step.is_expanded or set(step.text) & set("*?") or (folder is None and not step.text.startswith("/")):
        return None
    joined = posixpath.normpath(posixpath.join(folder or "", step.text))
    return "" if joined == "." else joined


def _options(words: list[_Word], valued: Sequence[str]) -> tuple[dict[str, _Word], list[_Word]]:
    """The leading options, each with its value, and the words after them."""
    options, place = {}, 0
    while place < len(words) and (word := words[place]).text.startswith("-"):
        place += 1
        if word.text == "--":
            break
        if word.text.startswith("--"):
            name, _, value = word.text.partition("=")
        else:
            name = value = ""
            for end, letter in enumerate(word.text[1:], 2):
                name, value = f"-{letter}", word.text[end:]
                if name in valued:
                    break
                options[name] = _Word("")
        options[name] = _Word(value, word.is_expanded)
        if name in valued and not value and place < len(words):
            options[name] = words[place]
            place += 1
    return options, words[place:]


def _script_of(arguments: list[_Word], given: _Word | None) -> tuple[_Word | None, bool]:
    """The script that a shell is handed, and whether it takes one from an input that we cannot see."""
    options, rest = _options(arguments, ("-o", "-O", "--rcfile", "--init-file"))
    if options.keys() & {"-n", "--version", "--help"}:
        return None, False
    if "-c" in options:
        return (rest[0], False) if rest else (None, True)
    if rest and "-s" not in options:
        return None, _is_stream(rest[0])
    return given, given is None


def _is_stream(file: _Word) -> bool:
    """Whether a script's file is another program's output, as in `bash <(curl …)`."""
    return file.text.startswith(("<(", "/dev/stdin", "/dev/fd/"))


def _without_here_documents(script: str) -> str:
    """Drops the here-documents that are only data, which the grammar often misreads: `a <<E 2>&1 | b`.

    One that a shell may run becomes a here-string. A script with any that is less plain stays as it is.
    """
    if "<<" not in script or len(script) > MAX_SCRIPT_CHARACTERS:
        return script
    lines, kept, checked = iter(script.split("\n")), list[str](), 0
    for line in lines:
        if "<<" in line.replace("<<<", ""):
            if not (start := _HERE_DOCUMENT.search(line)) or (body := _body(lines, start)) is None:
                return script
            before, after = line[: start.start()], line[start.end() :]
            unquoted = _QUOTED.sub("", "\n".join([*kept[checked:], f"{before}<<"]))
            is_start = unquoted.endswith("<<") and not set(unquoted) & set("'\"") and "((" not in before
            if not is_start or "<<" in after or (not start["quote"] and _SUBSTITUTION.search(body)):
                return script
            may_run = _SHELLS.intersection(re.findall(r"(?<![\w.])\w+", "".join([*kept[-1:], " ", before])))
            line, checked = f"{before} {f'<<< {shlex.quote(body)}' if may_run else ''}{after}", len(kept)
        kept.append(line)
    return "\n".join(kept)


def _body(lines: Iterator[str], start: re.Match[str]) -> str | None:
    """Takes a here-document's lines, up to its delimiter. None if that never comes."""
    body = list[str]()
    for line in lines:
        if (line.lstrip("\t") if start["dash"] else line) == start["end"]:
            return "\n".join(body)
        body.append(line)
    return None


def _by_line(parts: Iterable[Node]) -> Iterator[list[Node]]:
    """Parts commands that the grammar joins across a line break, as it does after `a | b | c`."""
    line: list[Node] = []
    for part in sorted(parts, key=lambda node: node.start_byte):
        if line and part.start_point.row > line[-1].end_point.row and not _continues(line[-1], part):
            yield line
            line = []
        line.append(part)
    yield line


def _continues(first: Node, second: Node) -> bool:
    """Whether each line break between two nodes has a backslash before it."""
    around = first
    while around.end_byte < second.start_byte and around.parent:
        around = around.parent
    gap = (around.text or b"")[first.end_byte - around.start_byte : second.start_byte - around.start_byte]
    return not re.search(rb"(?<![\\\r])\r?\n", gap)


def _split_plain(script: str) -> list[tuple[list[_Word], bool]] | None:
    """Each command's words, and whether it is in a pipe. None if the script needs the grammar."""
    if len(script) > MAX_SCRIPT_CHARACTERS:
        return None
    commands: list[tuple[list[_Word], bool]] = []
    words: list[_Word] = []
    follows_pipe = False
    for operator, word, expanded, other in _PLAIN_TOKEN.findall(script.rstrip(" \n")):
        if word and words:
            words.append(_Word(word[1:-1] if word[0] in "'\"" else word))
        elif other or (operator and not words) or word in _KEYWORDS:
            return None
        elif operator:
            commands.append((words, follows_pipe or operator == "|"))
            words, follows_pipe = [], operator == "|"
        elif expanded:
            words.append(_Word(expanded[1:-1], is_expanded=True))
        elif word and not _ASSIGNMENT.match(word):
            if "=" in word:
                return None
            words.append(_Word(word.strip(word[0]) if word[0] in "'\"" else word))
    return [*commands, (words, follows_pipe)] if words else None


def _find_exec_commands(arguments: list[_Word]) -> Iterator[list[_Word]]:
    """Yields the commands that `find -exec` runs."""
    command: list[_Word] | None = None
    for word in arguments:
        if command is None:
            command = [] if word.text in ("-exec", "-execdir", "-ok", "-okdir") else None
        elif word.text in (";", "+"):
            yield command
            command = None
        else:
            command.append(word)


def _words(nodes: Iterable[Node]) -> list[_Word]:
    words: list[_Word] = []
    end = -1
    for node in nodes:
        word = _word(node)
        # The grammar splits some words that the shell does not, such as `[ab]$x`.
        if node.start_byte == end:
            earlier = words.pop()
            word = _Word(earlier.text + word.text, earlier.is_expanded or word.is_expanded)
        words.append(word)
        end = node.end_byte
    return words


def _word(node: Node) -> _Word:
    text = _text(node)
    if node.type in ("command_name", "concatenation", "variable_assignment"):
        pieces = [_word(child) for child in node.children]
        return _Word("".join(piece.text for piece in pieces), any(piece.is_expanded for piece in pieces))
    if node.type == "raw_string":
        return _Word(text[1:-1])
    if node.type == "ansi_c_string":
        escapes = {"n": "\n", "t": "\t", "'": "'", '"': '"', "\\": "\\"}
        is_unknown = any(letter not in escapes for letter in re.findall(r"\\(.)", text))
        return _Word(re.sub(r"\\(.)", lambda found: escapes.get(found[1], found[0]), text[2:-1]), is_unknown)
    if node.type == "string":
        is_expanded = any(child.type != "string_content" for child in node.named_children)
        return _Word(re.sub(r'\\([$`"\\])|\\\n', r"\1", text[1:-1]), is_expanded)
    if node.child_count:
        return _Word(text, is_expanded=True)
    return _Word(re.sub(r"\\(.)|\\\n", r"\1", text), text.startswith("~"))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _parse(script: str) -> Node:
    from tree_sitter import Parser

    if len(script) > MAX_SCRIPT_CHARACTERS:
        raise _Unparsed
    root = Parser(_bash()).parse(script.encode(errors="replace")).root_node
    if root.has_error:
        raise _Unparsed
    return root


@cache
def _bash() -> Language:
    # Imported late: a checks-only job does not install these.
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())
