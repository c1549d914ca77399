import pytest

from tests.support.suites import out, propose, run, suite


@pytest.mark.parametrize(("loads_when", "told"), [("[ -f done ]", True), ("true", False)])
def test_the_comment_names_the_file_that_follows_the_outcome(repo, loads_when, told):
    report = """echo '{"loaded": [%s]}' > $RERUNNER_RESULT"""
    agent = (
        f"""grep -q very CLAUDE.md || touch done; {report % ""}; ! {loads_when} || {report % '"api.md"'}"""
    )
    propose(repo, suite(agent, runs=3))
    run(repo)
    comment = (out(repo) / "report.md").read_text()
    assert ("`api.md` loaded in 3 of 3 passing runs and 0 of 3 failing ones" in comment) == told
    assert ("passing runs" in comment) == told
