"""Trees that a real agent was started in, each with what it was seen to send."""

import base64
import json
from pathlib import Path

import pytest

from tests.support.repos import Link


def cases(pattern):
    files = sorted(Path(__file__).with_name("cases").glob(pattern))
    return pytest.mark.parametrize(
        "case", [pytest.param(json.loads(file.read_bytes()), id=file.stem) for file in files]
    )


def lay_out(repo, case):
    """Writes the case's files that lie in the repository. Returns them, and the starting directory."""
    files = {path: _content(value, repo.path) for path, value in case["files"].items() if inside([path])}
    repo.write({**files, **{path: Link(target) for path, target in case["symlinks"].items()}})
    return files, "" if case["cwd"] == "." else case["cwd"]


def inside(paths):
    return [path for path in paths if not path.startswith(("../", "~/"))]


def _content(value, root):
    if isinstance(value, str):
        return value.replace("${REPO}", str(root)).encode()
    if "base64" in value:
        return base64.b64decode(value["base64"])
    return (value["prefix"] + value["repeat"] * value["times"] + value.get("suffix", "")).encode()
