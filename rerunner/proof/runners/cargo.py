"""`cargo test`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from rerunner.proof.runners.runner import Framework, ReadsFile, any_line, by_project, in_folders, text_of
from rerunner.repo.tree import join

_TARGET = re.compile(r"tests/([^/]+?)(?:/main)?\.rs")
_ATTRIBUTE = r"#\[(?:\w+::)*(?:rs)?test\b"


def _defines(source: str, name: str) -> bool:
    function = re.escape(name.rpartition("::")[2])
    return bool(re.search(rf"{_ATTRIBUTE}[^{{]{{0,500}}?\bfn\s+{function}\s*[(<]", source))


def _command(files: Sequence[str], read: ReadsFile, name: str | None) -> str:
    if not files:
        return shlex.join(["cargo", "test", "--workspace", *(["--", name] if name else [])])
    commands = {}
    crates = by_project(files, lambda folder: bool(text_of(read, join(folder, "Cargo.toml"))))
    for folder, inside in crates.items():
        targets = [match[1] for path in inside if (match := _TARGET.fullmatch(path))]
        if len(targets) < len(inside):
            # A module of a larger target. Where it is mounted cannot be told from its path.
            only = ["--", name if "::" in name else f"::{name}"] if name else []
        else:
            only = [word for target in targets for word in ("--test", target)]
            if name:
                source = "\n".join(text_of(read, join(folder, path)) for path in inside)
                only += ["--", "--exact", _qualified(source, name)]
        commands[folder] = shlex.join(["cargo", "test", *only])
    return in_folders(commands)


def _qualified(source: str, name: str) -> str:
    """Prefixes a test's name with the modules around it, which indentation shows."""
    modules: dict[int, str] = {}
    for indent, kind, word in re.findall(
        r"^([ \t]*)(?:\S[^\n{]*? )?(mod|fn) (\w+)\s*[{(<]", source, re.MULTILINE
    ):
        modules = {depth: module for depth, module in modules.items() if depth < len(indent)}
        if kind == "mod":
            modules[len(indent)] = word
        elif word == name:
            return "::".join([*modules.values(), name])
    return name


RUNNER = Framework(
    id="cargo",
    extensions=(".rs",),
    test_file=re.compile(r"(?:.*/)?(?:tests/(?:[^/]+|[^/]+/main)|tests|[^/]*_tests?)\.rs"),
    evidence=lambda paths, _: ["Cargo.toml"] if "Cargo.toml" in paths else [],
    defines=_defines,
    command=_command,
    ran=any_line(r"^test result: (?:FAILED|ok\. [1-9])", r"^error: (?:could not compile|test failed)"),
    ran_nothing=any_line(
        r"^test result: ok\. 0 passed",
        r"^error: (?:no test target named|could not find `Cargo\.toml`|no such (?:sub)?command)",
        r"^error: rustup could not choose",
    ),
    inline_test=re.compile(_ATTRIBUTE),
)
