"""The docs' example of a service, against a real PostgreSQL on loopback."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support import suites
from tests.support.repos import PROJECT

pytestmark = pytest.mark.heavy

SUITE = (PROJECT / "examples/postgres/rerunner.toml").read_text()
MIGRATION = "create table invoices (id integer primary key, total_cents integer not null);\n"


def program(name):
    """Debian keeps the server's programs off PATH."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    assert found, "PostgreSQL is not installed"
    return found


@pytest.fixture
def server():
    """The server's variables, and its log."""
    # It refuses to run as root.
    user = "nobody" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as name, socket.socket() as free:
        home, password = Path(name), os.urandom(12).hex()
        (home / "password").write_text(password)
        for path in (home, home / "password") if user else ():
            shutil.chown(path, user)
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()

        def call(name, *words):
            subprocess.run([program(name), "-D", "data", *words], cwd=home, user=user, env={}, check=True)

        call("initdb", "--username=tester", "--auth=scram-sha-256", "--pwfile=password", "--no-sync")
        call("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F -c log_statement=ddl", "start")
        try:
            yield (
                {"PGHOST": "127.0.0.1", "PGPORT": str(port), "PGUSER": "tester", "PGPASSWORD": password},
                home / "log",
            )
        finally:
            call("pg_ctl", "--mode=immediate", "stop")


def test_each_run_has_a_database_of_its_own(repo, server):
    env, log = server
    suites.propose(repo, SUITE)
    (repo.path.parent / "answer.sql").write_text(MIGRATION)
    steps = [{"write": "migrations/002_invoices.sql", "from": "answer.sql"}, {"say": "Done."}]
    result = suites.run(repo, "--runs=2", suites.script(repo, {"steps": steps}), env=env)
    # In a shared database, the second `create table` would fail.
    assert suites.outcomes(result) == ["passed"] * 4, result.err
    created, dropped = (
        set(re.findall(rf"{verb} DATABASE (\w+)", log.read_text())) for verb in ("CREATE", "DROP")
    )
    assert len(created) >= 4
    assert dropped == created
    assert env["PGPASSWORD"] not in suites.everything_written(repo, result)


def test_it_is_the_docs_example():
    assert f"```toml\n{SUITE}```" in (PROJECT / "docs/container.md").read_text()
