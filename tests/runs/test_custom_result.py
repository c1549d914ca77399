"""A custom agent's result that cannot be read is never taken for an idle run."""

from tests.support.suites import propose, run, runs, suite


def test_a_broken_result_is_named_and_a_bad_count_is_unknown(repo):
    agent = """touch done; [ $RERUNNER_RUN = 1 ] && comma=,
    echo '{"tools": {"Bash": "2"}'$comma'}' > $RERUNNER_RESULT"""
    propose(repo, suite(agent, runs=2))
    broken, mistyped = runs(run(repo), "head")
    assert broken["outcome"] == "passed" and "not a JSON object" in broken["error"]
    assert (mistyped["outcome"], mistyped["tools"]) == ("passed", None) and "`tools`" in mistyped["error"]
