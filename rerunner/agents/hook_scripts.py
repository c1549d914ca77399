"""Finds the repository's scripts that any agent's hooks run, and which of those hooks are guards."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace

from rerunner.agents.files import file_item
from rerunner.common.values import Table
from rerunner.context.commands import MAX_PARSED_CHARACTERS, command_references
from rerunner.context.config_items import command_words
from rerunner.context.model import Capability, ContextItem, Reference
from rerunner.context.references import repo_path
from rerunner.repo.tree import Tree, join, parent

# The events whose hooks run before a tool call, and can refuse it.
_GUARD_EVENTS = (
    *("PreToolUse", "BeforeTool", "preToolUse"),
    *("beforeShellExecution", "beforeMCPExecution", "beforeReadFile"),
)
_GUARDS_ALL = "No longer guards every tool with"
_REFUSAL = re.compile(r"""\b(?:[eE]xit(?:Code)?|return)[ (=]+2\b|["'](?:deny|block|ask)\\?["']""")
_COMMENTS = r'''(?m)^[ \t]*(?:#|//|/?\* ).*|[ \t](?:#|//) [^"'\n]*$|^"""[^"]*"""'''
# With no indent, it is under no condition.
_PLAIN_EXIT = r"(?m)^(?:exit 0|(?:sys\.|process\.)?exit\(0\));?[ \t]*(?:(?:#|//).*)?$"
# Stands for the checkout, so that a path from its root holds after a `cd`.
_ROOT = "/.checkout"
_GIT_ROOT = re.compile(r"(?:\$\(|`)git rev-parse --show-toplevel(?: 2> ?/dev/null)?(?: \|\| pwd)?[)`]")
_HERE = re.compile(r"\$PWD\b|\$\{PWD\}|\$\(pwd\)|`pwd`")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-[^{}]*)?\})")
_ASSIGNMENT = re.compile(r"""(?:^|[;&\n'"])\s*(?:export )?(\w+)=([\w./${}:"-]+)(?= *(?:;|&&|\n))""")
_LITERAL = re.compile(r"[\w./@+ -]+")
# All that may stand before a script. No flag here takes a value.
_SHELL = r"(?:ba|z|da)?sh(?: -[eux]+)*"
_INTERPRETER = (
    rf"{_SHELL}|source|\.|node|python[\d.]*(?: -[uBIS]+)*|ruby|perl|php|(?:npx )?tsx|bun(?: run)?|"
    r"uv run(?: --script| --quiet| python3?)*"
)
_SCRIPT = re.compile(r"[\w./-]{1,200}\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|ps1)\b")
_CONDITION = re.compile(r"\b(?:if|case|test|which|command -v) |\[ |\|\|(?! *exit [1-9])")
_COPES_WITHOUT_RUN_BIT = re.compile(r"\b(?:if|case) (?!\[+ -[ef] )| -x |\|\|(?! *exit [1-9])")
_HOOKS_FOLDER = re.compile(r"^\.|(?:^|/)hooks/")
MAX_SCRIPTS_PER_HOOK = 50


def guard_capabilities(name: str, command: str, matchers: bool = True) -> Iterator[Capability]:
    """Yields the restriction that a guard is on each of its tools. `name` is as in `PreToolUse(Bash)`.

    Without `matchers`, the tools are not known.
    """
    event, _, matcher = name.removesuffix(")").partition("(")
    if event not in _GUARD_EVENTS:
        return
    if not matchers:
        yield Capability(f"On `{event}`, no longer runs the guard", command, restricts=True)
    elif matcher in ("", "*", ".*"):
        yield Capability(_GUARDS_ALL, command, restricts=True)
    else:
        for tool in matcher.split("|") if re.fullmatch(r"[\w|]+", matcher) else [matcher]:
            yield Capability(f"No longer guards `{tool}` with", command, True, outdone_by=_GUARDS_ALL)


class HookScripts:
    """Collects the files that an agent's hooks name, and the scripts among them as context items.

    `root_variable` is a pattern for the variables that hold `cwd`. `env` is what the settings add.
    """

    def __init__(self, tree: Tree, cwd: str, root_variable: str, env: Table | None = None) -> None:
        self.references: list[Reference] = []
        self._tree, self._cwd, self._root_variable, self._env = tree, cwd, root_variable, env or {}
        self._items: dict[str, ContextItem] = {}

    @property
    def items(self) -> list[ContextItem]:
        return list(self._items.values())

    def add(self, path: str, name: str, hook: Table, certain: bool = True) -> None:
        """Takes in a hook of the file at `path`. Unless `certain`, we cannot tell where it starts."""
        started = list(started_scripts(path, hook, self._cwd, self._root_variable, self._env))
        named = command_references(path, command_words(hook), self._cwd, self._root_variable)
        found = [*named, *started]
        self.references += found if certain else (replace(r, incidental=True, certain=False) for r in found)
        targets = (each.target or "" for each in found if each in started or _SCRIPT.fullmatch(each.written))
        for script in dict.fromkeys(filter(None, map(self._tree.resolve_file, targets))):
            self.add_script(name, script)

    def add_script(self, name: str, script: str) -> None:
        """Takes in a file that the hook `name` runs, and the scripts that this one names."""
        family = [self._item(script, f"the `{name}` hook runs it")]
        for item in family:
            helpers = (path for path in self._helpers(item) if all(path != each.path for each in family))
            for path in helpers:
                if len(family) < MAX_SCRIPTS_PER_HOOK:
                    family.append(self._item(path, f"{item.path} names it"))
        if name.partition("(")[0] in _GUARD_EVENTS and _can_refuse(family):
            words = "No longer has an `exit 2` or a denial in the guard"
            refuses = Capability(words, posixpath.basename(script), restricts=True)
            self._items[script] = replace(family[0], capabilities=(refuses,))

    def _item(self, path: str, why: str) -> ContextItem:
        if path not in self._items:
            self._items[path] = replace(file_item(self._tree, "hook", path, why), tokens=0, start_tokens=0)
        return self._items[path]

    def _helpers(self, item: ContextItem) -> Iterator[str]:
        """The scripts beside a hook's script that it names, as in `source "$(dirname "$0")/lib.sh"`."""
        if _HOOKS_FOLDER.search(item.path):
            folder = parent(item.path)
            for path in self._tree.under(folder) if folder else ():
                name = path[len(folder) + 1 :]
                if _SCRIPT.fullmatch(name) and name in item.text and self._tree.is_file(path):
                    yield path


def started_scripts(
    path: str, hook: Table, root: str, root_variable: str, env: Table, starts_in_root: bool = True
) -> Iterator[Reference]:
    """Each file that a hook's command starts, by itself or through an interpreter.

    A plugin's hook does not start in `root`, but in its user's project.
    """
    words = command_words(hook)
    written = (shlex.join(words) if "args" in hook else " ".join(words)).replace("${/}", "/")
    if "/" not in written or len(written) > MAX_PARSED_CHARACTERS:
        return
    from rerunner.agents.shell import simple_commands

    place = join(_ROOT, root).rstrip("/")
    line = _HERE.sub(".", _GIT_ROOT.sub(_ROOT, written)) if starts_in_root else written
    line = _expanded(line, root_variable, place, env)
    commands = simple_commands(line, place if starts_in_root else "/") or ()
    for command in commands:
        at = _script_position(command.words)
        word = command.words[at]
        if at in command.expanded or not _LITERAL.fullmatch(word) or not (at or "/" in word):
            continue
        full = posixpath.normpath(posixpath.join(command.folder or "/", word))
        if not full.startswith(f"{_ROOT}/") or not (target := repo_path("", full[len(_ROOT) + 1 :])):
            continue
        name = posixpath.basename(target)
        # Another of its commands may build the file, give it the run bit, or run it in another way.
        others = (each for each in commands if each is not command and not _only_passes_on(each.words))
        is_handled = any(other.endswith(name) for each in others for other in each.words[1:])
        after_cd = not word.startswith("/") and command.folder != place
        endings = (target.split("/", count)[-1] for count in range(target.count("/") + 1))
        yield Reference(
            kind="command",
            path=path,
            written=next((ending for ending in endings if ending in written), name),
            target=target,
            incidental=after_cd,
            optional=is_handled or bool(_CONDITION.search(line)),
            needs_run_bit=at == 0 and not is_handled,
            certain=not _COPES_WITHOUT_RUN_BIT.search(line),
        )


def _script_position(words: tuple[str, ...]) -> int:
    """Which word names the script: the one after an interpreter, or else the program itself."""
    for at, word in enumerate(words[1:5], 1):
        before = " ".join(words[:at])
        if re.fullmatch(_INTERPRETER, before) and _SCRIPT.fullmatch(word):
            return at
        # Other interpreters would try the name with an extension.
        if re.fullmatch(_SHELL, before) and re.fullmatch(r"[\w./-]*/[\w-]+", word):
            return at
    return 0


def _can_refuse(family: list[ContextItem]) -> bool:
    """Whether a guard's script, or one that it names, has a refusal in code that can be reached."""
    code = [re.sub(_COMMENTS, "", re.split(_PLAIN_EXIT, each.text, maxsplit=1)[0]) for each in family]
    return any(
        _REFUSAL.search(text) and (at == 0 or posixpath.basename(family[at].path) in "".join(code[:at]))
        for at, text in enumerate(code)
    )


def _only_passes_on(words: tuple[str, ...]) -> bool:
    """Whether a command names a script only to start it as it is, or to speak of it."""
    program = posixpath.basename(words[0])
    is_shell = program.endswith("sh") and any(re.fullmatch(r"-[a-z]*c", word) for word in words[1:])
    return is_shell or program in ("exec", "env", "timeout", "nice", "nohup", "xargs", "test", "echo")


def _expanded(line: str, root_variable: str, place: str, env: Mapping[str, object]) -> str:
    """Fills in the root's variable, those of the settings, and those that the command sets once."""
    values = {name: value for name, value in env.items() if isinstance(value, str)}

    def value_of(hit: re.Match[str]) -> str:
        name = hit[1] or hit[2]
        value = place if re.fullmatch(root_variable, name) else values.get(name, "")
        return value if _LITERAL.fullmatch(value) and len(value) < 300 else hit[0]

    for name, value in _ASSIGNMENT.findall(line):
        is_set_once = line.count(f"{name}=") == 1
        values[name] = _VARIABLE.sub(value_of, value).replace('"', "") if is_set_once else ""
    # Without its quotes, most commands are plain enough to be split without the shell's grammar.
    return re.sub(rf'"({_ROOT}[\w./-]*)"(?=/)', r"\1", _VARIABLE.sub(value_of, line))
