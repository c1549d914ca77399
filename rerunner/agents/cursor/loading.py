"""What Cursor is documented to load from a tree. This module is the agent's `Loader`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rerunner.agents.cursor import problems
from rerunner.agents.cursor.configuration import Configuration
from rerunner.agents.cursor.rules import attachments, patterns, rule, scoped
from rerunner.agents.extensions import unread_files
from rerunner.agents.files import body_of, file_item
from rerunner.context.load_order import unique_files
from rerunner.context.model import Context, ContextItem, Problem, Reference
from rerunner.context.references import symlinks
from rerunner.context.skill_files import SKILL_FILE, read_frontmatter, read_skill
from rerunner.repo.tree import Tree, join, parent

AGENT = "cursor"
DIRECTORY = ".cursor"
LEGACY_FILE = ".cursorrules"
_AT_THE_ROOT = {
    "AGENTS.md": "at the project's root",
    "CLAUDE.md": "at the project's root",
    LEGACY_FILE: "a legacy file, which most reports say still loads",
}
_MISTAKEN_RULES = (".mdc", ".mdx", ".markdown", ".txt")
_SKILL_HOMES = (DIRECTORY, ".agents")
_SKILL_HOMES_AT_THE_ROOT = (".claude", ".codex")


def present(tree: Tree) -> bool:
    """Whether the tree has any file of this agent's."""
    return bool(tree.named(DIRECTORY, LEGACY_FILE))


def owns(path: str) -> bool:
    """Whether `path` is one of this agent's files."""
    names = path.split("/")
    return DIRECTORY in names or path in _AT_THE_ROOT or names[-1] == "AGENTS.md"


def load(tree: Tree, cwd: str = "", touch: Sequence[str] = ()) -> Context:
    """Predicts the context of an agent that starts in `cwd` and then reads each path in `touch`."""
    found, configuration = _ContextFiles(tree, cwd), Configuration(tree)
    files = unique_files(found.files)
    touched = (item for path in touch for item in files if any(t.fires(path) for t in item.triggers))
    references = [*found.references, *configuration.references]
    named = [*found.named, *(reference.target for reference in references if reference.target)]
    return Context(
        agent=AGENT,
        items=(*files, *found.skills.values(), *configuration.items),
        loaded=tuple(
            dict.fromkeys(item.path for item in (*(f for f in files if f.when == "start"), *touched))
        ),
        references=tuple(dict.fromkeys([*references, *symlinks(tree, named)])),
        problems=tuple(dict.fromkeys([*found.problems, *configuration.problems])),
        folders=tuple(filter(None, map(parent, found.skills))),
        lookalikes=tuple(_lookalikes(tree, {item.path for item in files})),
    )


class _ContextFiles:
    """Collects a tree's instruction files, rules and skills."""

    def __init__(self, tree: Tree, cwd: str) -> None:
        self._tree, self._cwd = tree, cwd
        self.files: list[ContextItem] = []
        self.skills: dict[str, ContextItem] = {}
        self.references: list[Reference] = []
        self.problems: list[Problem] = []
        homes = tree.named(*_SKILL_HOMES)
        # Every path by which the agent looks for something, before symlinks.
        self.named = [*_AT_THE_ROOT, *tree.named("AGENTS.md")]
        for name in dict.fromkeys(self.named):
            if path := tree.resolve_file(name):
                why = _AT_THE_ROOT.get(name, "in or above the starting directory")
                self.files.append(scoped(file_item(tree, "instructions", path, why), parent(name), cwd))
        for home in sorted([*homes, *_SKILL_HOMES_AT_THE_ROOT], key=lambda home: home.count("/")):
            if home.endswith(DIRECTORY):
                for name, path in self._walk(join(home, "rules")):
                    self._add_rule(name, path, parent(home))
            for name, path in self._walk(join(home, "skills")):
                if name.endswith(f"/{SKILL_FILE}") and path not in self.skills:
                    self._add_skill(path, parent(home))
        for folder in (join(home, "rules") for home in homes if home.endswith(DIRECTORY)):
            # A `.md` file has its own warning.
            self.problems += unread_files(tree, self.files, "Cursor", folder, ".mdc", _MISTAKEN_RULES)

    def _walk(self, folder: str) -> list[tuple[str, str]]:
        """Each file's name, and its real path."""
        names = list(self._tree.walk(folder))
        self.named += (folder, *names)
        return [(name, path) for name in names if (path := self._tree.resolve_file(name))]

    def _add_rule(self, name: str, path: str, directory: str) -> None:
        if not name.endswith((".mdc", ".md")):
            return
        file = file_item(self._tree, "rule", path, "`alwaysApply` is true", sent=body_of)
        if name.endswith(".md"):
            self.files.append(file.never("only a `.mdc` file is a rule"))
            if not name.lower().endswith("/readme.md") and name == path:
                self.problems.append(problems.ignored_rule_problem(file))
            return
        header = read_frontmatter(file.text)
        item = rule(file, header, directory, self._cwd)
        self.files.append(item)
        self.problems += problems.rule_problems(item, header)
        for reference, attached in attachments(self._tree, item, directory) if item.when != "never" else ():
            self.references.append(reference)
            self.files += [attached] if attached else []

    def _add_skill(self, path: str, directory: str) -> None:
        item, header = read_skill(self._tree, path)
        # A skill in another agent's folder is written to that agent's rules.
        if f"/{DIRECTORY}/" in f"/{path}":
            self.problems += problems.skill_problems(item, header)
        if header.fields.get("disable-model-invocation") is True:
            self.skills[path] = item.never("`disable-model-invocation` leaves it to the user")
        else:
            globs = patterns(header.fields.get("paths") or header.fields.get("globs"), path)
            self.skills[path] = scoped(item, directory, self._cwd, globs)


def _lookalikes(tree: Tree, known: set[str]) -> Iterator[ContextItem]:
    for name in tree.named("CLAUDE.md", "CLAUDE.local.md", LEGACY_FILE):
        if (path := tree.resolve_file(name)) and path not in known:
            why = "only the root's CLAUDE.md is documented to load"
            why = "it is reported to load only at the root" if name.endswith(LEGACY_FILE) else why
            yield ContextItem(
                kind="instructions", name=path, path=path, when="never", why=why, bytes=tree.size(path)
            )
