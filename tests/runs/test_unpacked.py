"""Copilot CLI's unpacked program, which the runs of a review share."""

import os
from pathlib import Path

import pytest

from tests.support.suites import kept, outcomes, propose, run, runs, script, suite

pytestmark = pytest.mark.heavy

LOOK = 'echo "${COPILOT_PKG_CACHE_HOME:?}" > where\n'
# Were this to stick, the next run's program would not start.
SPOIL = """for file in "$COPILOT_PKG_CACHE_HOME"/pkg/*/*/index.js; do
    test -f "$file" || exit
    chmod u+w "$file"; echo 'process.exit(7)' > "$file"
done
"""


def places(repo, isolation, commands):
    """Where base's and then head's run found the program."""
    task = {"check": "test -f done && test ! -e ~/.cache/copilot/pkg && cat where"}
    files = {"work.sh": f"{commands}touch done\n"}
    propose(repo, suite(agents=["copilot"], task=task), files)
    steps = {"steps": [{"shell": "sh work.sh"}, {"say": "Done."}]}
    # What is unpacked under this umask is closed to a run's own user.
    umask = os.umask(0o077)
    try:
        result = run(repo, isolation, "--jobs=1", script(repo, steps))
    finally:
        os.umask(umask)
    assert outcomes(result) == ["passed", "passed"], result.out
    return [kept(repo, each, "check.txt").strip() for each in runs(result)]


def test_runs_share_one_copy_that_they_cannot_alter(repo, sandbox):
    first, second = places(repo, sandbox, LOOK + SPOIL)
    assert first == second and Path(first).name == "program-0"
    assert not Path(first).exists()


def test_process_isolation_shares_the_copy_while_it_is_intact(repo):
    assert [Path(each).name for each in places(repo, "--isolation=process", LOOK)] == ["program-0"] * 2


def test_process_isolation_does_not_use_an_altered_copy(repo):
    found = places(repo, "--isolation=process", LOOK + SPOIL)
    assert sorted(Path(each).name for each in found) == ["program", "program-0"]
