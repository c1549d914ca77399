"""Real git repositories, and the command line run on them as a user would."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
TOOLS = PROJECT / ".tools" / "node_modules" / ".bin"


@dataclass(frozen=True)
class Link:
    """A symlink, as a value in `Repo.write`."""

    target: str


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out.strip(), f"exit {self.code}, no output: {self.err}"
        return json.loads(self.out)


def clean_env(scratch, **extra):
    """Nothing of this machine but PATH: no key, no login, a fresh HOME."""
    home = Path(scratch) / "user-home"
    home.mkdir(exist_ok=True)
    return {
        "PATH": os.pathsep.join([str(TOOLS), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        **extra,
    }


def command(*args):
    return [sys.executable, "-m", "rerunner", *map(str, args)]


def rerunner(*args, cwd, env, timeout=180):
    done = subprocess.run(
        command(*args), cwd=cwd, env=env, capture_output=True, timeout=timeout, stdin=subprocess.DEVNULL
    )
    result = Result(done.returncode, done.stdout.decode(), done.stderr.decode())
    if result.code == 3:
        log = Path(result.err.split()[-1])
        raise AssertionError(log.read_text() if log.is_file() else result.err)
    assert "Traceback" not in result.err, result.err
    return result


class Repo:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        done = subprocess.run(
            ["git", *identity, *args], cwd=self.path, env=clean_env(self.path.parent), capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).strip()

    def write(self, files):
        """Values are text, bytes, a `Link`, or None to delete. Text that starts with #! is executable."""
        for name, content in files.items():
            path = self.path / name
            path.unlink(missing_ok=True)
            if content is None:
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Link):
                path.symlink_to(content.target)
                continue
            data = content.encode() if isinstance(content, str) else content
            path.write_bytes(data)
            if data.startswith(b"#!"):
                path.chmod(0o755)

    def commit(self, files=None, message="change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def pull_request(self, base, head):
        """`base` on main, then `head` on a branch, which stays checked out."""
        self.commit(base, "base")
        self.git("checkout", "-q", "-b", "feature")
        return self.commit(head, "the pull request")

    def rerunner(self, *args, cwd=".", env=None, timeout=180):
        full = clean_env(self.path.parent, **(env or {}))
        return rerunner(*args, cwd=self.path / cwd, env=full, timeout=timeout)
