"""A small pytest project whose history holds one true fix, and three changes that make no task."""

from dataclasses import dataclass

SOLUTION = "return sum(values) / len(values) if values else 0"
# Applies the true fix, from the repository's root.
FIX = f"printf '\\n\\ndef mean(values):\\n    {SOLUTION}\\n' >> calc.py"

CALC = "def add(a, b):\n    return a + b\n"
MEAN = f"\n\ndef mean(values):\n    {SOLUTION}\n"
START = {
    "CLAUDE.md": "Be brief.\n",
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "pytest.ini": "[pytest]\npythonpath = .\naddopts = --disable-plugin-autoload\n",
    "calc.py": CALC,
    "tests/test_add.py": "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n",
}
TRUE_FIX = {
    "calc.py": CALC + MEAN,
    "tests/data/scores.txt": "1 2 6\n",
    "tests/test_mean.py": """\
from pathlib import Path

import calc


def test_mean():
    scores = (Path(__file__).parent / "data" / "scores.txt").read_text().split()
    assert calc.mean([int(score) for score in scores]) == 3
    assert calc.mean([]) == 0
""",
}
FIX_MESSAGE = f"Add a mean that copes with no values\n\nAn empty list gives 0.\n\n```python\n{SOLUTION}\n```"
# It counts its runs outside the checkout, so that it passes exactly every other time.
_FLAKY_TEST = """\
from pathlib import Path

import clock


def test_tick():
    with Path({counter!r}).open("a") as counter:
        counter.write("x")
        assert counter.tell() % 2 == clock.TICK - 1
"""


@dataclass(frozen=True)
class History:
    fix: str
    docs: str
    refactor: str
    flaky: str


def merge(repo, number, files, message):
    """Lands `files` on main as GitHub's merge button does."""
    repo.git("checkout", "-q", "-b", f"topic-{number}")
    repo.commit(files, message)
    repo.git("checkout", "-q", "main")
    subject = f"Merge pull request #{number} from acme/topic-{number}"
    repo.git("merge", "-q", "--no-ff", "-m", subject, "-m", message.partition("\n")[0], f"topic-{number}")
    return repo.git("rev-parse", "HEAD")


def make_fix(repo, start=None):
    """The shortest history that gives a task. Returns the merge."""
    repo.commit({**START, **(start or {})}, "Start")
    return merge(repo, 1, TRUE_FIX, FIX_MESSAGE)


def make_history(repo):
    fix = make_fix(repo)
    docs = repo.commit({"README.md": "# Calc\n"}, "Write a README (#2)")
    swapped = {
        "calc.py": CALC.replace("a + b", "b + a") + MEAN,
        "tests/test_zero.py": "import calc\n\n\ndef test_zero():\n    assert calc.add(0, 0) == 0\n",
    }
    refactor = repo.commit(swapped, "Swap the operands (#3)")
    test = _FLAKY_TEST.format(counter=str(repo.path.parent / "flaky-runs"))
    flaky = merge(repo, 4, {"clock.py": "TICK = 1\n", "tests/test_tick.py": test}, "Add a clock")
    return History(fix, docs, refactor, flaky)
