"""A side's workspace after `setup`, which each run gets a copy of. These functions run in a worker."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from rerunner.common.errors import CannotRun, MissingCommand
from rerunner.common.files import remove
from rerunner.common.processes import Finished, with_venv
from rerunner.common.records import record
from rerunner.common.text import last_lines
from rerunner.repo.tree import parents
from rerunner.repo.workspace import NEUTRAL, Snapshot, build_workspace
from rerunner.runs.worker import downloads
from rerunner.runs.worker.archive import UNPACK, Scaffold
from rerunner.runs.worker.workdir import Workdir

COMMAND_NOT_FOUND = 127
SETUP_TIMEOUT_S = 1800
_SITE_PACKAGES = "lib/python*/site-packages"
# An index of our own, so that the agent's diff leaves out what setup made and survives a commit.
BASELINE_INDEX, BASELINE_TREE = ".git/start-index", ".git/start-tree"
BASELINE = f"""cp -p .git/index {BASELINE_INDEX}; export GIT_INDEX_FILE={BASELINE_INDEX}
git add -A; git write-tree > {BASELINE_TREE}"""


@record
class WorkspaceTemplate:
    """Where a variant's prepared workspace is, and how it was made."""

    directory: Path
    source: Path
    setup: str | None
    # The agents' own files under HOME.
    home_files: tuple[str, ...]
    # None when `setup` wrote its own path into the files. Each worker then needs its own, made at its path.
    shared: Path | None = None
    import_roots: tuple[str, ...] = ()
    # The download caches that `setup` starts from, and whether later set-ups start from its own.
    seed: Path | None = None
    feeds: bool = False
    # The file and line of `setup`.
    place: str | None = None
    scaffold: Scaffold | None = None

    @property
    def downloads(self) -> Path:
        """The archive of the download caches as `setup` left them."""
        return self.directory / "downloads.tar"


def build(workdir: Workdir, template: WorkspaceTemplate, snapshot: Snapshot) -> WorkspaceTemplate:
    remove(template.directory)
    bare = template.directory / "bare"
    build_workspace(snapshot, bare / "workspace")
    (bare / "home").mkdir()
    if template.setup or template.scaffold:
        ready = _set_up(workdir, template)
        shared = ready if _has_fixed_path(workdir) or not _mentions(ready, workdir.directory) else None
    else:
        subprocess.run(
            ["/bin/sh", "-c", BASELINE],
            cwd=bare / "workspace",
            env=os.environ | NEUTRAL,
            capture_output=True,
            check=True,
        )
        shared = bare
    roots = _editable_roots(
        workdir.environment.every_step["PATH"], [template.source, workdir.directory / "workspace"]
    )
    return replace(template, shared=shared, import_roots=roots)


def copy_workspace(workdir: Workdir, template: WorkspaceTemplate) -> None:
    ready = template.shared or template.directory / workdir.directory.name
    if not ready.exists():
        _set_up(workdir, template)
    workdir.copy_workspace(ready)
    if (template.setup or template.scaffold) and (workdir.directory / "workspace" / ".venv").is_dir():
        workdir.variables["PATH"] = with_venv(
            workdir.environment.every_step["PATH"], workdir.run_paths.workspace
        )
    if template.import_roots:
        given = workdir.environment.every_step.get("PYTHONPATH")
        ours = [str(workdir.run_paths.workspace / root) for root in template.import_roots]
        workdir.variables["PYTHONPATH"] = os.pathsep.join([*ours, given] if given else ours)


def smoke_test(workdir: Workdir, template: WorkspaceTemplate, smoke: str, place: str | None = None) -> None:
    copy_workspace(workdir, template)
    _require_success("smoke", smoke, place, workdir.step(smoke, SETUP_TIMEOUT_S, name="smoke"))


def _set_up(workdir: Workdir, template: WorkspaceTemplate) -> Path:
    setup, secrets = template.setup or "", workdir.environment.setup_only
    is_repeat = template.downloads.exists()
    finished, date = _run_setup(workdir, template, template.downloads if is_repeat else template.seed)
    # A damaged download from an earlier review must not fail every review until it expires.
    is_inherited = (
        date is not None and template.seed and template.directory.parent not in template.seed.parents
    )
    if is_inherited and finished.exit_code not in (0, None, COMMAND_NOT_FOUND):
        finished, date = _run_setup(workdir, template, None)
    _require_success("setup", setup, template.place, finished)
    home = workdir.directory / "home"
    if not workdir.has_workspace() or home.is_symlink() or not home.is_dir():
        raise CannotRun(f"setup (`{setup}`) removed its own workspace or HOME.")
    workdir.begin("keeping the set-up")
    private = workdir.environment.setup_secrets
    # Where the path is not fixed, each worker may have to repeat this set-up.
    if not is_repeat and (template.feeds or not _has_fixed_path(workdir)):
        downloads.pack(home, workdir.run_paths.home, private, template.downloads, date)
    downloads.clear(home, private)
    # What setup installed in HOME stays (Go, Cargo and Poetry keep it there); its logins do not.
    logins = _files_containing(home, list(secrets.values()))
    for path in (*logins, *(_up_to_a_link(home, name) for name in template.home_files)):
        remove(path)
    workdir.step(BASELINE, SETUP_TIMEOUT_S)
    for folder in ("tmp", "notes"):
        remove(workdir.directory / folder)
    return workdir.directory.rename(template.directory / workdir.directory.name)


def _run_setup(
    workdir: Workdir, template: WorkspaceTemplate, seed: Path | None
) -> tuple[Finished, float | None]:
    """Runs `setup` in a new workspace, with a copy of the caches in `seed`. Also returns their date."""
    workdir.copy_workspace(template.directory / "bare")
    if seed:
        workdir.begin("copying the package caches")
    if (date := downloads.unpack(seed, workdir.directory / "home")) is not None:
        workdir.hand_over()
    if template.scaffold:
        _run_scaffold(workdir, template.scaffold)
    given = workdir.environment
    env = {name: given.every_step.get(name, value) for name, value in downloads.VARIABLES.items()}
    return workdir.step(
        template.setup or "", SETUP_TIMEOUT_S, env={**env, **given.setup_only}, name="setup"
    ), date


def _run_scaffold(workdir: Workdir, scaffold: Scaffold) -> None:
    """Runs the script from the temporary folder, which no run gets a copy of."""
    script = shlex.quote(scaffold.script)
    command = (
        f'mkdir "$TMPDIR/case" && (cd "$TMPDIR/case" && {UNPACK}) && bash "$TMPDIR/case/"{script} </dev/null'
    )
    finished = workdir.step(command, SETUP_TIMEOUT_S, stdin=scaffold.archive, name="scaffold")
    _require_success("the scaffold script", scaffold.script, None, finished)


def _has_fixed_path(workdir: Workdir) -> bool:
    """Whether every worker's steps see their files at one path."""
    return workdir.run_paths.root != PurePosixPath(workdir.directory)


def _up_to_a_link(home: Path, name: str) -> Path:
    """`name`, or the first link on the way to it: through a link we would delete someone else's files."""
    way = (home / folder for folder in parents(name))
    return next((folder for folder in way if folder.is_symlink()), home / name)


def _require_success(name: str, script: str, place: str | None, finished: Finished) -> None:
    if finished.exit_code != 0:
        how = (
            f"ran past {SETUP_TIMEOUT_S} s"
            if finished.exit_code is None
            else f"exited with {finished.exit_code}"
        )
        output = last_lines(finished.stdout, 15)
        error = MissingCommand if finished.exit_code == COMMAND_NOT_FOUND else CannotRun
        where = f" The command is at {place}." if place else ""
        raise error(f"{name} (`{script}`) {how}, so nothing was spent.{where}\n{output}".strip())


def _mentions(directory: Path, path: Path) -> bool:
    """Whether a file or link in `directory` holds `path`, as a venv's scripts and editable installs do."""
    # Compiled Python and logs name their paths but do not depend on them.
    if _files_containing(directory, [str(path)], "--exclude=*.pyc", "--exclude=*.log"):
        return True
    links = ["find", str(directory), "-type", "l", "-lname", f"{path}/*"]
    return bool(subprocess.run(links, capture_output=True, check=False).stdout)


def _files_containing(directory: Path, texts: Sequence[str], *options: str) -> list[Path]:
    lines = [line for text in texts for line in text.splitlines() if len(line) >= 8]
    if not lines:
        return []
    search = ["grep", "-rlF", "--null", "-D", "skip", "-f", "-", *options, str(directory)]
    found = subprocess.run(
        search, input=os.fsencode("\n".join(lines)), capture_output=True, check=False
    ).stdout
    return [Path(os.fsdecode(path)) for path in found.split(b"\0") if path]


def _editable_roots(search_path: str, checkouts: Sequence[Path]) -> tuple[str, ...]:
    """The folders of a checkout that editable installs on `search_path` point at, relative to its root.

    Left alone, such an install would import the user's checkout and not the code that the agent edited.
    """
    prefixes = {Path(entry).parent for entry in search_path.split(":") if entry.endswith("/bin")}
    roots = {
        str(root.relative_to(checkout))
        for prefix in prefixes
        for site in prefix.glob(_SITE_PACKAGES)
        for root in _pointed_at(site)
        for checkout in checkouts
        if root.is_relative_to(checkout) and not root.is_relative_to(site)
    }
    return tuple(sorted(roots))


def _pointed_at(site: Path) -> Iterator[Path]:
    for file in (*site.glob("*.pth"), *site.glob("__editable__*finder.py")):
        try:
            text = file.read_text(errors="replace")
        except OSError:
            continue
        if file.suffix == ".pth":
            yield from (Path(line.strip()).resolve() for line in text.splitlines() if line.startswith("/"))
        elif mapping := re.search(r"^MAPPING\b.*", text, re.MULTILINE):
            yield from (Path(package).resolve().parent for package in re.findall(r": '(/[^']*)'", mapping[0]))
