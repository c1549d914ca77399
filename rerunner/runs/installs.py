"""Selects the files of a task with `install`: each side's copy of what it installs, and its project."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from rerunner.agents import published
from rerunner.agents.packages import Installation, Package, installation_for
from rerunner.common.errors import RerunnerError
from rerunner.common.values import Table
from rerunner.context.model import ContextItem
from rerunner.context.skill_files import SKILL_FILE, read_skill
from rerunner.repo.patterns import matches, matches_from_root
from rerunner.repo.tree import Tree, is_within, join, parent, parents
from rerunner.repo.workspace import Snapshot, SnapshotTree
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.ready_agents import ReadyAgent
from rerunner.runs.worker.archive import Scaffold, archive
from rerunner.suite.evals.plugin_cases import CASE_FILES
from rerunner.suite.records import PROPOSALS_FILE, SUITE_FILE, Task

# Links to folders can multiply a few files without end.
MAX_FILES = 50_000
_LEADS_OUT = "is behind a symlink that loops or leaves the repository. Put the files themselves there."
_DEFINING_NAMES = (SUITE_FILE, PROPOSALS_FILE, "evals.json")


class BadPath(RerunnerError):
    """A task names something that head cannot give it. The caller adds the task and its line."""


class Installs:
    """Gives tasks their packages and projects. Tasks that name the same files share them."""

    def __init__(self, inputs: ReviewInputs) -> None:
        self._inputs, self._head = inputs, inputs.task_files
        self._evals = EvalFiles(inputs)
        self._package = cache(self._read_package)
        self._has_changed = cache(self._differs)
        self._project = cache(self._read_project)
        self._scaffold = cache(self._read_scaffold)
        self._installations: dict[tuple[str, tuple[Package, ...]], Installation] = {}
        self._on_head = {task.id: task for task in inputs.suite.tasks}
        # A base with no suite is given head's.
        has_suite = inputs.base.suite is not inputs.suite
        self._on_base = {task.id: task for task in inputs.base.suite.tasks if has_suite}

    def packages(self, task: Task, tree: Tree) -> tuple[Package, ...]:
        """A tree's copy of each folder that the task installs, if it has one."""
        found = (self._package(tree, folder) for folder in dict.fromkeys(task.install))
        return tuple(filter(None, found))

    def skills(self, folders: Sequence[str], tree: Tree) -> list[ContextItem]:
        """The skills that installing a tree's `folders` brings."""
        packages = filter(None, (self._package(tree, folder) for folder in folders))
        return [
            read_skill(tree, part.files[join(inside, SKILL_FILE)])[0]
            for package in packages
            for part in package.parts()
            for inside in part.skill_folders()
        ]

    def is_reached(self, task: Task, agent: str) -> bool:
        """Whether what the task installs has changed, or the task itself, or the model that does it."""
        base_pin, head_pin = (variant.suite.model_for(agent) for variant in self._inputs.variants)
        return base_pin != head_pin or any(map(self._has_changed, task.install)) or self._is_edited(task)

    def installation(self, task: Task, tree: Tree, agent: ReadyAgent) -> Installation:
        """What an agent gets of a tree's copies."""
        key = agent.name, self.packages(task, tree)
        if key not in self._installations:
            self._installations[key] = installation_for(agent.runner, key[1])
        return self._installations[key]

    def check(self, task: Task) -> None:
        """Raises BadPath unless each folder that the task installs has a skill or plugin on some side."""
        for folder in task.install:
            if self._head.follow(folder)[0] is None:
                raise BadPath(f"install names {folder!r}, which {_LEADS_OUT}")
            if not any(self._package(variant.tree, folder) for variant in self._inputs.variants):
                raise BadPath(
                    f"install names {folder or '.'!r}, which holds no skill or plugin on base or head. "
                    "`rerunner context` lists the folders that do."
                )

    def project(self, task: Task) -> tuple[Snapshot, Tree]:
        """The workspace of both sides: head's `workspace` or nothing, and a case's files."""
        return self._project(task.workspace, task.files, () if task.workspace is None else task.install)

    def scaffold(self, task: Task) -> Scaffold | None:
        return self._scaffold(task.scaffold) if task.scaffold else None

    def _is_edited(self, task: Task) -> bool:
        """Whether the change adds or edits the task. Naming an eval file in the suite edits no case."""
        inputs = self._inputs
        given = (*(path for path, _ in task.files), *filter(None, [task.scaffold]))
        if any(is_within(path, each) for each in given for path in inputs.changed):
            return True
        if twin := self._on_base.get(task.id):
            # As written, without what the command line sets.
            own = self._on_head.get(task.id, task)
            return replace(own, line=twin.line, covers_lines=twin.covers_lines) != twin
        return task.source in inputs.changed if task.source else inputs.suite.path in inputs.relevant

    def _differs(self, folder: str) -> bool:
        """Whether the sides' copies differ. A folder that neither has counts, so that it is reported."""
        inputs = self._inputs
        base, head = (self._package(variant.tree, folder) for variant in inputs.variants)
        if not (base and head):
            return True
        if _listings(base) != _listings(head):
            return True
        return any(
            (old != new or new in inputs.changed) and not matches(inputs.suite.ignore_paths, new or old)
            for inside in base.files.keys() | head.files.keys()
            for old, new in [(base.files.get(inside, ""), head.files.get(inside, ""))]
        )

    def _read_package(self, tree: Tree, folder: str) -> Package | None:
        root = tree.resolve(folder)
        if root is None:
            return None
        files = dict(files_of(tree, root, lambda path: self._evals.holds(tree, path, root)))
        package = Package(tree, root, files)
        return package if files and any(p.plugins or p.skill_folders() for p in package.parts()) else None

    def _read_project(
        self, workspace: str | None, given: tuple[tuple[str, str], ...], installed: tuple[str, ...]
    ) -> tuple[Snapshot, Tree]:
        tree, files = self._head, dict[str, str]()
        if workspace is not None:
            files = self._workspace_files(workspace, installed)
        for path, place in given:
            real = _real(tree, path, "its `files` name")
            if ".." in (names := place.lower().split("/")) or ".git" in names or place.startswith("/"):
                raise BadPath(f"{path!r} would be put at {place!r}, which is not among a project's files.")
            below = files_of(tree, real, self._evals.defines) if tree.is_dir(real) else [("", real)]
            files |= {posixpath.normpath(join(place, inside) or "."): file for inside, file in below}
        repository = self._inputs.repository
        entries = {place: tree.entries[path] for place, path in files.items()}
        contents = {place: tree.read(path) for place, path in files.items() if not entries[place].oid}
        snapshot = Snapshot(repository.root, entries, contents, repository.store, submodules={})
        return snapshot, SnapshotTree(snapshot, tree)

    def _workspace_files(self, workspace: str, installed: tuple[str, ...]) -> dict[str, str]:
        """The folder's files, without the evals, and without head's copy of what base too installs."""
        tree = self._head
        root = _real(tree, workspace, "workspace is")
        if not tree.is_dir(root):
            raise BadPath(f"workspace is {workspace!r}, which is not a directory on head.")
        folders = [real for folder in installed if (real := tree.resolve(folder)) is not None]
        within = [folder for folder in folders if folder != root and is_within(folder, root)]

        def is_hidden(path: str) -> bool:
            is_own_skill = root in folders and posixpath.basename(path) == SKILL_FILE
            is_installed = is_own_skill or any(is_within(path, folder) for folder in within)
            return is_installed or self._evals.holds(tree, path, root)

        return dict(files_of(tree, root, is_hidden, keeps_links=True))

    def _read_scaffold(self, script: str) -> Scaffold:
        """Packs the script with the files beside it, which it may copy from."""
        tree = self._head
        real = _real(tree, script, "its scaffold script is")
        shared = [folder for folder in parents(real) if posixpath.basename(folder) == published.EVALS]
        folder = shared[-1] if shared else parent(real)
        files = {
            join(folder, inside): path for inside, path in files_of(tree, folder, self._evals.defines)
        } | {real: real}
        return Scaffold(
            real, archive((place, tree.entries[path].mode, tree.read(path)) for place, path in files.items())
        )


class EvalFiles:
    """Tells which files would show an agent how it is graded."""

    def __init__(self, inputs: ReviewInputs) -> None:
        suites = (inputs.suite, *(variant.suite for variant in inputs.variants))
        named = {
            *(suite.path for suite in suites),
            *(task.source for suite in suites for task in suite.tasks if task.source),
            *(trigger.source for suite in suites for trigger in suite.triggers if trigger.source),
            *(each.file for suite in suites for each in suite.left_out),
        }
        trees = [variant.tree for variant in inputs.variants]
        self._files = named | {real for tree in trees for path in named if (real := tree.resolve_file(path))}
        self._cases = {parent(path) for path in named if posixpath.basename(path) in CASE_FILES}
        self._patterns = {pattern for suite in suites for pattern in suite.evals}
        self._named_folders = cache(self._find_named_folders)

    def defines(self, path: str) -> bool:
        """Whether `path` is a suite, or holds a case's prompt or graders."""
        folder, name = posixpath.split(path)
        return (
            path in self._files
            or name in _DEFINING_NAMES
            or (folder in self._cases and name in CASE_FILES)
            or (parent(folder) in self._cases and posixpath.basename(folder) == "graders")
        )

    def holds(self, tree: Tree, path: str, root: str) -> bool:
        """Whether `path` defines a test, or lies in a folder of evals that is not `root` or above it."""
        folders = (folder for folder in parents(path) if not is_within(root, folder))
        return self.defines(path) or any(self._is_folder(tree, folder, root) for folder in folders)

    def _find_named_folders(self, tree: Tree) -> set[str]:
        """The outermost folders that `evals` names, unless they hold what is published."""
        named = {d for d in tree.directories if any(matches_from_root(p, d) for p in self._patterns)}
        outermost = (folder for folder in named if parent(folder) not in named)
        return {folder for folder in outermost if not published.skills_under(tree, folder)}

    def _is_folder(self, tree: Tree, folder: str, root: str) -> bool:
        """A skill or plugin may itself be called `evals`, and may bundle a `scripts/evals`."""
        if folder in self._cases:
            return True
        is_usual = posixpath.basename(folder) == published.EVALS and (
            parent(folder) in ("", root) or _is_published(tree, parent(folder))
        )
        is_named = folder in self._named_folders(tree)
        return (is_usual or is_named) and not _is_published(tree, folder)


def _listings(package: Package) -> list[Table]:
    """What marketplaces say of the package's plugins. Their files may lie outside it."""
    plugins = (plugin for part in package.parts() for plugin in part.plugins)
    return [manifest.values for plugin in plugins for manifest in plugin.manifests if manifest.place]


def _is_published(tree: Tree, folder: str) -> bool:
    """Whether a folder is a skill's or a plugin's."""
    return join(folder, SKILL_FILE) in tree.entries or any(
        each.path == folder for each in published.find(tree)
    )


def _real(tree: Tree, path: str, what: str) -> str:
    if tree.follow(path)[0] is None:
        raise BadPath(f"{what} {path!r}, which {_LEADS_OUT}")
    real = tree.resolve(path)
    if real is None or tree.in_submodule(real):
        raise BadPath(f"{what} {path!r}, which is not among head's files.")
    return real


def files_of(
    tree: Tree, folder: str, is_hidden: Callable[[str], bool], keeps_links: bool = False
) -> Iterator[tuple[str, str]]:
    """Yields each file of a folder by its path inside it, with the entry that has its content.

    Links are followed, and dropped if they lead out of the tree, to nothing or in a circle.
    With `keeps_links`, one that stays inside the folder is yielded as the link that it is.
    """
    root, count = tree.resolve(folder), 0
    # Each folder's path inside, its real path, and the links that led to it.
    pending: list[tuple[str, str, tuple[str, ...]]] = [] if root is None else [("", root, ())]
    while pending:
        prefix, real, way = pending.pop()
        for path in tree.under(real):
            if (count := count + 1) > MAX_FILES:
                raise RerunnerError(
                    f"{folder or '.'}: a task takes at most {MAX_FILES:,} files from one folder. "
                    "Name a smaller one."
                )
            inside, target = join(prefix, path[len(real) :].lstrip("/")), tree.resolve(path)
            if target is None or is_hidden(path) or (target != path and is_hidden(target)):
                continue
            if keeps_links and not prefix and target != path and _stays_inside(tree, path, inside):
                yield inside, path
            elif tree.is_file(target):
                yield inside, target
            elif tree.is_dir(target) and not any(is_within(link, target) for link in (*way, path)):
                pending.append((inside, target, (*way, path)))


def _stays_inside(tree: Tree, link: str, inside: str) -> bool:
    """Whether a link at `inside` still leads to its target when its folder is moved."""
    written = posixpath.normpath(join(parent(inside), os.fsdecode(tree.read(link))))
    return tree.follow(link)[1] == (link,) and written.partition("/")[0] != ".."


def tested_skills(
    task: Task, on_base: Sequence[Package], on_head: Sequence[Package]
) -> tuple[tuple[str, ...], bool]:
    """Names the skills that a task tests, and says whether base has none of them."""
    base, head = (
        {
            join(package.path, folder).rstrip("/"): package.skill_name(folder)
            for whole in packages
            for package in whole.parts()
            for folder in package.skill_folders()
        }
        for packages in (on_base, on_head)
    )
    skills = head or base
    # A case in a skill's own folder is about that skill, whatever is installed beside it.
    owners = {
        folder: name for folder, name in skills.items() if task.source and is_within(task.source, folder)
    }
    tested = owners or skills
    is_on_base = any(folder in base or name in base.values() for folder, name in tested.items())
    return tuple(dict.fromkeys(tested.values())), not (is_on_base if tested else on_base)
