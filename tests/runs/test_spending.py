"""Adaptive runs, the cache and the budget, counted by a custom agent that logs each of its runs."""

import json
import os

import pytest

from tests.support.provider import Provider
from tests.support.suites import kept, outcomes, propose, run, runs, suite

REPORT = """echo '{"cost_usd": 0.1, "loaded": '"$LOADED"'}' > $RERUNNER_RESULT"""


class Project:
    """Each side's CLAUDE.md spells its outcomes by run number. A file beside the repository can overrule."""

    def __init__(self, repo, base, head, **fields):
        self.repo, self.log = repo, repo.path.parent / "log"
        self.overrule = repo.path.parent / "overrule"
        agent = f"""echo $(cut -d' ' -f1 CLAUDE.md) >> {self.log}; echo working
        LOADED=$(grep -q blind CLAUDE.md && echo [] || echo '["CLAUDE.md"]'); {REPORT}
        plan=$(cat {self.overrule} 2>/dev/null || cut -d' ' -f2 CLAUDE.md)
        case $(echo $plan | cut -c$RERUNNER_RUN) in P) touch done;; E) echo HTTP 429 >&2; exit 1;; esac"""
        self.suite = lambda **more: suite(agent, **{"runs": 3, **fields, **more})
        propose(repo, self.suite(), {"CLAUDE.md": f"base {base}\n"}, {"CLAUDE.md": f"head {head}\n"})

    def push(self, head):
        self.repo.commit({"CLAUDE.md": f"head {head}\n"})

    def review(self, *args):
        """The verdict, and the runs made on base and on head."""
        self.log.write_text("")
        self.result = run(self.repo, "--isolation=process", *args, cache=True)
        made = self.log.read_text().split()
        return self.result.json["tasks"][0]["verdict"], made.count("base"), made.count("head")

    @property
    def entries(self):
        return list((self.repo.path.parent / "user-home/.cache/rerunner/runs").rglob("entry.json"))


@pytest.mark.parametrize(
    ("head", "expected"),
    [("PPP", ("PASS", 3, 3)), ("PFFFFFFF", ("REGRESSED", 4, 4))],
)
def test_runs_are_added_only_while_unsettled(repo, head, expected):
    assert Project(repo, "P" * 12, head, max_runs=12).review() == expected


def test_base_is_reused_and_an_unchanged_head_runs_nothing(repo):
    project = Project(repo, "PPP", "PPP")
    assert project.review() == ("PASS", 3, 3)
    repo.commit()
    assert project.review() == ("PASS", 0, 0)
    assert project.result.json["cost_usd"] == 0
    project.push("PPP reworded")
    assert project.review() == ("PASS", 0, 3)
    assert [each["cached"] for each in runs(project.result)] == [True] * 3 + [False] * 3
    assert kept(repo, runs(project.result)[0], "transcript.jsonl") == "working\n"
    assert project.result.json["cost_usd"] == 0.3
    assert project.review("--no-cache") == ("PASS", 3, 3)
    repo.commit({"rerunner.toml": project.suite(max_turns=5)})
    assert project.review() == ("PASS", 3, 3)


def test_a_stale_base_raises_no_flag(repo):
    project = Project(repo, "PPP", "PPP")
    project.review()
    project.overrule.write_text("FFF")
    project.push("PPP reworded")
    assert project.review() == ("PASS", 3, 3)


@pytest.mark.heavy
def test_a_flag_and_a_block_rest_on_fresh_runs_of_base(repo):
    project = Project(repo, "PPP", "PPP", task={"expect_loaded": ["CLAUDE.md"]})
    project.review()
    project.push("FFF")
    assert project.review() == ("REGRESSED", 3, 3)
    assert project.review() == ("REGRESSED", 0, 0)
    project.push("PPP blind")
    assert (project.review(), project.result.code) == (("PASS", 3, 3), 1)


@pytest.mark.heavy
def test_lost_broken_and_expired_entries_are_run_again(repo):
    project = Project(repo, "PPP", "PEP")
    project.review()
    project.overrule.write_text("PPP")
    assert project.review() == ("PASS", 0, 1)
    next(entry for entry in project.entries if entry.parts[-3:-1] == ("head", "1")).write_text('{"value": ')
    assert project.review() == ("PASS", 0, 1)
    for entry in project.entries:
        os.utime(entry, (0, 0))
    assert project.review() == ("PASS", 3, 3)


def test_an_agent_cannot_write_to_the_cache(repo, tmp_path, sandbox):
    (cache := tmp_path / "cache").mkdir(mode=0o777)
    cache.chmod(0o777)
    propose(repo, suite(f"touch {cache}/planted; touch done"))
    assert outcomes(run(repo, sandbox, f"--cache-dir={cache}", cache=True)) == ["passed"] * 2
    assert list(cache.iterdir()) and not (cache / "planted").exists()


@pytest.mark.heavy
def test_the_total_holds_with_runs_in_flight_and_a_stopped_review_resumes(repo):
    project = Project(repo, "P" * 6, "P" * 6, runs=6, max_budget_usd=0.1, max_total_usd=0.75)
    assert project.review("--jobs=4") == ("PASS", 3, 3)
    assert (project.result.json["cost_usd"], project.result.json["runs_state"]) == (0.6, "partial")
    assert project.review("--jobs=4") == ("PASS", 3, 3)
    assert (len(runs(project.result)), project.result.json["runs_state"]) == (12, "complete")


def test_a_dry_run_needs_no_key_and_runs_nothing(repo):
    propose(repo, suite(runs=3, max_runs=12, max_budget_usd=0.5, setup="false"))
    result = run(repo, "--dry-run")
    (row,) = result.json["plan"]
    assert (result.code, row["least_runs"], row["most_runs"], row["most_usd"]) == (0, 6, 24, 12)


@pytest.mark.heavy
def test_the_first_request_is_the_same_from_run_to_run(repo):
    propose(repo, suite(runs=2))
    with Provider("key") as provider:
        run(
            repo,
            "--isolation=bubblewrap",
            env={"ANTHROPIC_API_KEY": "key", "ANTHROPIC_BASE_URL": provider.url},
        )
    prompts = [json.dumps({**request.body, "metadata": None}) for request in provider.requests]
    assert (len(prompts), len(set(prompts))) == (4, 2)


def test_fewer_runs_on_the_command_line_make_no_fixed_task_adaptive(repo):
    propose(repo, suite("true", runs=1000, max_runs=1000))
    assert run(repo, "--dry-run", "--runs=3").json["plan"][0]["most_runs"] == 6


@pytest.mark.heavy
def test_a_total_too_small_for_one_pair_says_what_to_change(repo):
    propose(repo, suite("touch done", max_total_usd=1.5))
    assert "may cost $2.00: raise it, or lower `max_budget_usd`" in run(repo).json["reason"]
