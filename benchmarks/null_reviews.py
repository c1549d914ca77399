"""Reviews of a change that does nothing, by an agent that passes and touches a scoped rule at random.

Fails if one blocks, or if the share of tasks flagged strays from the exact rate of its design.

Usage: python benchmarks/null_reviews.py [--reviews N] [--seed N]   (`make soak`)
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from scipy.stats import binom

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from stopping_rule import endings, exact, print_row

from tests.support.repos import Repo
from tests.support.suites import propose, run, suite

CONFIDENCE = 0.999
RULE = ".claude/rules/api.md"
# Run numbers repeat on both sides, so the reworded CLAUDE.md salts the draws. It changes no chance.
AGENT = f"""read -r percent
draw=$(echo "$SEED $RERUNNER_TASK $RERUNNER_RUN" | cat - CLAUDE.md | sha256sum)
[ $((0x${{draw:0:8}} % 100)) -lt $percent ] && : > done
[ $((0x${{draw:8:8}} % 2)) = 0 ] && : > src/api.ts && rule=', "{RULE}"'
echo "{{\\"loaded\\": [\\"CLAUDE.md\\"$rule]}}" > $RERUNNER_RESULT"""


class Design(NamedTuple):
    runs: int
    max_runs: int
    percent: int
    tasks: int = 1

    def __str__(self):
        runs = f"fixed {self.runs}" if self.runs == self.max_runs else f"{self.runs} to {self.max_runs}"
        return f"{runs}, at {self.percent / 100}"

    @property
    def false_flags(self):
        rate = self.percent / 100
        return exact(endings(self.runs, self.max_runs, 0), 0, rate, rate)[0]


# One run a side is never flagged, but most often shows the rule on base alone.
DESIGNS = (Design(1, 1, 50), Design(3, 3, 50), Design(10, 10, 50), Design(3, 12, 50, 2), Design(3, 12, 90))
TASKS = {f"t{number}": each for number, each in enumerate(d for d in DESIGNS for _ in range(d.tasks))}


def pull_request(top):
    tasks = [
        {"id": name, "prompt": str(percent), "runs": runs, "max_runs": max_runs, "expect_loaded": [RULE]}
        for name, (runs, max_runs, percent, _) in TASKS.items()
    ]
    base = {RULE: "---\npaths: ['src/**']\n---\nReturn JSON.\n", "src/api.ts": ""}
    repo = Repo(top / "repo")
    propose(repo, suite(AGENT, tasks=tasks, pass_env=["SEED"]), base)
    return repo


def stray_designs(flagged, reviews):
    """Prints the table, and yields each design whose count of flags chance does not explain."""
    print_row("Design", "Tasks", "REGRESSED", "Share", "Exact rate", f"{CONFIDENCE:.1%} of counts lie in")
    print("|---" * 6 + "|")
    for design in DESIGNS:
        tasks, count, rate = reviews * design.tasks, flagged[design], design.false_flags
        low, high = binom.interval(CONFIDENCE, tasks, rate)
        figures = f"{count / tasks:.3f}", f"{rate:.3f}", f"{low:.0f} to {high:.0f}"
        print_row(str(design), str(tasks), str(count), *figures)
        if not low <= count <= high:
            yield design


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--reviews", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    flagged, blocked, warned, runs = Counter(), 0, 0, 0
    with tempfile.TemporaryDirectory() as top:
        repo = pull_request(Path(top))
        for number in range(args.reviews):
            result = run(repo, "--isolation=process", env={"SEED": f"{args.seed}-{number}"})
            report = result.json
            if report["runs_state"] != "complete":
                return f"Review {number} is not complete: {report['reason']}"
            blocked += result.code != 0 or report["outcome"] != "passed"
            warned += any(finding["check"] == "expected-not-loaded" for finding in report["findings"])
            flagged.update(TASKS[task["id"]] for task in report["tasks"] if task["verdict"] == "REGRESSED")
            runs += sum(len(task["runs"]) for task in report["tasks"])
    print(f"{args.reviews} reviews, {runs:,} runs: {blocked} blocked.")
    print(f"In {warned}, chance loaded the rule in every base run of a task and in no head run.\n")
    problems = [
        f"The flags of {design} stray from its rate." for design in stray_designs(flagged, args.reviews)
    ]
    if blocked:
        problems.append("A change that does nothing was blocked.")
    if not warned:
        problems.append("No review came near a block, so this shows nothing about blocking.")
    return " ".join(problems) or 0


if __name__ == "__main__":
    sys.exit(main())
