"""Finds where the tools on the caller's PATH live, so that they work in a sandbox with another HOME."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rerunner.agents.variables import LOGIN_FOLDERS

SYSTEM_DIRECTORIES = tuple(
    Path("/", name) for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64", "etc", "opt", "nix", "sys")
)
# Variables by which tools find themselves, with the folder under HOME that each falls back to.
_LOCATIONS = {
    "RUSTUP_HOME": ".rustup",
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "NVM_DIR": ".nvm",
    "VOLTA_HOME": ".volta",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    **dict.fromkeys(
        ("ASDF_DIR", "JAVA_HOME", "GOROOT", "DOTNET_ROOT", "CONDA_PREFIX", "PLAYWRIGHT_BROWSERS_PATH")
    ),
}
_SETTINGS = ("PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "LD_LIBRARY_PATH")
_COMMAND_FOLDERS = ("bin", "sbin", "shims", "libexec")
# These hold commands beside logins and personal data.
_MIXED_FOLDERS = (".local", ".cargo", ".config", ".docker", ".gem", *LOGIN_FOLDERS)


def toolchain_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Collects the variables by which tools find their installations."""
    variables = {name: environ[name] for name in (*_LOCATIONS, *_SETTINGS) if environ.get(name)}
    for name, folder in _LOCATIONS.items():
        if folder and name not in variables and (Path.home() / folder).is_dir():
            variables[name] = str(Path.home() / folder)
    return variables


def toolchain_paths(
    env: Mapping[str, str], files: Iterable[Path], private: Sequence[Path]
) -> tuple[Path, ...]:
    """Lists what must be readable for PATH and `files` to work, but never a whole private folder."""
    folders = [Path(entry) for name in ("PATH", "LD_LIBRARY_PATH") for entry in env.get(name, "").split(":")]
    folders = [folder for folder in folders if folder.is_absolute() and os.path.isdir(folder)]
    folders += map(Path, {os.path.dirname(program) for f in folders for program in _programs_behind(f)})
    found = {*files, Path("/etc/resolv.conf"), *(Path(env[name]) for name in _LOCATIONS if name in env)}
    for folder in set(folders):
        found.update(_installation(folder, private))
    found |= {Path(os.path.realpath(path)) for path in found}
    safe = {
        Path(os.path.normpath(path))
        for path in found
        if path.is_absolute() and os.path.exists(path) and not _exposes(path, private)
    }
    return tuple(sorted(path for path in safe if not _already_shown(path, safe, private)))


def _programs_behind(folder: Path) -> Iterator[str]:
    """Yields where a folder's commands really are: link targets, and scripts' interpreters."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    in_system = any(folder.is_relative_to(top) for top in SYSTEM_DIRECTORIES)
    for entry in entries:
        if not in_system and (interpreter := _interpreter(Path(entry.path))):
            yield from (interpreter, os.path.realpath(interpreter))
        # A link to a neighbour leads no further than that neighbour does.
        if entry.is_symlink() and "/" in (target := os.readlink(entry)):
            yield from (os.path.normpath(os.path.join(folder, target)), os.path.realpath(entry))


def _interpreter(script: Path) -> str | None:
    """Reads the interpreter's path from a script's `#!` line."""
    try:
        if not script.is_file():
            return None
        with script.open("rb") as file:
            shebang = re.match(rb"#!\s*(/[^\s\0]+)", file.read(256))
    except OSError:
        return None
    return os.fsdecode(shebang[1]) if shebang else None


def _installation(folder: Path, private: Sequence[Path]) -> Iterator[Path]:
    """Yields the folders that the commands in `folder` need in order to run."""
    yield folder
    if "node_modules" in folder.parts:
        yield Path(*folder.parts[: folder.parts.index("node_modules") + 1])
    elif folder.name in _COMMAND_FOLDERS:
        prefix = folder.parent
        if prefix.name in _MIXED_FOLDERS or _exposes(prefix, private):
            yield from (prefix / "lib", prefix / "libexec")
        else:
            yield prefix


def _exposes(path: Path, private: Sequence[Path]) -> bool:
    """Whether showing `path` would show a private directory, /proc or /dev."""
    real = Path(os.path.realpath(path))
    return any(secret.is_relative_to(real) for secret in private) or real.parts[1:2] in (("proc",), ("dev",))


def _already_shown(path: Path, others: set[Path], private: Sequence[Path]) -> bool:
    """Whether a system directory, or one of `others`, already shows `path`."""
    for parent in (path, *path.parents):
        if parent in private:
            return False
        if parent in SYSTEM_DIRECTORIES or (parent != path and parent in others):
            return True
    return False
