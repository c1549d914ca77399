"""Package managers' download caches in a set-up's HOME: unpacked before `setup`, and packed after it.

They travel as one tar file, so a set-up only ever touches its own copy.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from rerunner.common.files import remove
from rerunner.common.masking import MIN_SECRET_LENGTH
from rerunner.common.records import record

# By default uv links installed files to its cache, which a `setup` that patches one would then corrupt.
VARIABLES = {"UV_LINK_MODE": "copy"}


@record
class _Cache:
    """A package manager's folder under HOME. The globs are relative to it."""

    folder: str
    # The runs need it: the tool reads it to build, or before each command.
    stays: bool = False
    # Unpacked packages. The tool would not notice that one of their files is missing.
    units: tuple[str, ...] = ()
    # Not downloads. The project's own builds are among them, and may hold another task's solution.
    local: tuple[str, ...] = ()


_UV_BUILDS = ("sdists-v*/path", "sdists-v*/editable", "built-wheels-v*/path", "built-wheels-v*/editable")
_CACHES = (
    _Cache(
        ".cache/uv",
        stays=True,
        units=("archive-v*/*", "git-v*/*/*", "sdists-v*/*/*/*"),
        local=(*_UV_BUILDS, "environments-v*", "builds-v*", "interpreter-v*"),
    ),
    _Cache(".npm/_cacache"),
    _Cache(".cache/node/corepack", stays=True, units=("v*/*/*",)),
    _Cache(".yarn/berry/cache", stays=True),
    _Cache(".yarn/berry/metadata"),
    # Go and Cargo unpack these into folders beside them, which are left alone.
    _Cache("go/pkg/mod/cache/download", stays=True),
    _Cache(".cargo/registry/cache", stays=True),
    _Cache(".cargo/registry/index", stays=True, units=("*/.git",)),
    _Cache(".cargo/git/db", stays=True, units=("*",)),
    # From here on, Linux and macOS differ.
    *(_Cache(f"{data}/pnpm/store", stays=True) for data in (".local/share", "Library")),
    *(_Cache(folder, units=("v*/*",)) for folder in (".cache/yarn", "Library/Caches/Yarn")),
    *(
        _Cache(f"{caches}/{name}")
        for caches in (".cache", "Library/Caches")
        for name in ("pip", "pnpm", "pypoetry/cache", "pypoetry/artifacts")
    ),
)


def unpack(archive: Path | None, home: Path) -> float | None:
    """Fills an empty HOME from `archive`, and returns its date. A missing or damaged one leaves it empty."""
    if archive is None:
        return None
    try:
        with archive.open("rb") as file:
            _tar(home, "-xf", "-", "--no-same-owner", "--no-same-permissions", stdin=file.fileno())
            return os.fstat(file.fileno()).st_mtime
    except (OSError, subprocess.CalledProcessError):
        for entry in list(home.iterdir()):
            remove(entry)
        return None


def pack(
    home: Path, seen_as: PurePosixPath, secrets: Sequence[str], archive: Path, date: float | None
) -> None:
    """Writes the caches in `home`, which the set-up saw as `seen_as`, to `archive`. A fault leaves none.

    What holds one of `secrets` is deleted first.
    """
    home, texts = home.resolve(), _spellings(secrets)
    draft = archive.with_suffix(".draft")
    try:
        names = []
        for cache, folder in _present(home):
            _delete_secrets(cache, folder, texts)
            names += [path.relative_to(home) for path in _downloads(cache, folder, home, seen_as)]
        if names:
            with archive.with_suffix(".list").open("w+b") as listing:
                listing.write(b"".join(os.fsencode(name) + b"\0" for name in names))
                listing.seek(0)
                _tar(home, "-cf", str(draft), "--no-recursion", "--null", "-T", "-", stdin=listing.fileno())
            # The date of the first download, so that a cache in daily use still expires.
            if date is not None:
                os.utime(draft, (date, date))
            draft.replace(archive)
    except (OSError, RuntimeError, subprocess.CalledProcessError):
        draft.unlink(missing_ok=True)


def clear(home: Path, secrets: Sequence[str]) -> None:
    """Deletes the caches that the runs do not need, and from the others what holds one of `secrets`."""
    for cache, folder in _present(home.resolve()):
        try:
            if cache.stays:
                _delete_secrets(cache, folder, _spellings(secrets))
                continue
        except (OSError, RuntimeError, subprocess.CalledProcessError):
            pass  # what cannot be searched goes
        remove(folder)


def _present(home: Path) -> Iterator[tuple[_Cache, Path]]:
    """The caches that `home` has. One behind a link is someone else's folder."""
    for cache in _CACHES:
        folder = home / cache.folder
        if os.path.isdir(folder) and os.path.realpath(folder) == str(folder):
            yield cache, folder


def _spellings(secrets: Sequence[str]) -> list[str]:
    """Each line of the secrets, as it is and as a URL has it."""
    lines = [line for secret in secrets for line in secret.splitlines() if len(line) >= MIN_SECRET_LENGTH]
    return sorted({*lines, *(quote(os.fsencode(line), safe="") for line in lines)})


def _delete_secrets(cache: _Cache, folder: Path, texts: Sequence[str]) -> None:
    """Deletes each file that has one of `texts` in its content or name, with the rest of its package."""
    if not texts:
        return
    search = ["grep", "-rlF", "--null", "-D", "skip", "-f", "-", "."]
    patterns, env = os.fsencode("\n".join(texts)), {**os.environ, "LC_ALL": "C"}
    found = subprocess.run(search, input=patterns, cwd=folder, env=env, capture_output=True, check=False)
    if found.returncode != 1:
        found.check_returncode()
    holders = {folder / os.fsdecode(name) for name in found.stdout.split(b"\0") if name}
    for entry in _walk(folder):
        name = entry.path[len(str(folder)) :] + (os.readlink(entry) if entry.is_symlink() else "")
        if any(text in name for text in texts):
            holders.add(Path(entry.path))
    units = _matching(folder, cache.units) if holders else set()
    for path in {next((top for top in path.parents if top in units), path) for path in holders}:
        if os.path.realpath(path.parent) == str(path.parent):
            remove(path)
        if os.path.lexists(path):
            raise OSError(f"could not remove {path}")


def _downloads(cache: _Cache, folder: Path, home: Path, seen_as: PurePosixPath) -> Iterator[Path]:
    """Lists a cache's folders and plain files, and its links that stay inside it, which it makes relative."""

    def target(link: Path) -> Path:
        written = Path(os.readlink(link))
        moved = home / written.relative_to(seen_as) if written.is_relative_to(seen_as) else written
        return Path(os.path.realpath(link.parent / moved))

    local = _matching(folder, cache.local)
    linked = {target(Path(each.path)) for top in local for each in _walk(top) if each.is_symlink()}
    for entry in _walk(folder, frozenset(map(str, local | linked))):
        path = Path(entry.path)
        if entry.is_symlink():
            if (real := target(path)).is_relative_to(folder):
                path.unlink()
                path.symlink_to(os.path.relpath(real, path.parent))
                yield path
        elif entry.is_dir() or entry.is_file():
            yield path


def _matching(folder: Path, globs: Sequence[str]) -> set[Path]:
    """The real folders that match, without those behind a link."""
    found = (path for pattern in globs for path in folder.glob(pattern))
    return {path for path in found if os.path.realpath(path) == str(path) and path.is_dir()}


def _walk(folder: Path | str, skipped: frozenset[str] = frozenset()) -> Iterator[os.DirEntry[str]]:
    """Yields all that is under `folder`, parents first. It follows no link."""
    for entry in list(os.scandir(folder)):
        if entry.path not in skipped:
            yield entry
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(entry.path, skipped)


def _tar(directory: Path, *arguments: str, stdin: int) -> None:
    # TAR_OPTIONS could make it follow links.
    env = {"PATH": os.environ.get("PATH", os.defpath), "COPYFILE_DISABLE": "1"}
    subprocess.run(["tar", *arguments], cwd=directory, env=env, stdin=stdin, capture_output=True, check=True)
