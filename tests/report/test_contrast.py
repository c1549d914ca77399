from dataclasses import replace

import pytest

from rerunner.agents.observation import LoadedFile
from rerunner.report.contrast import best_correlate
from tests.report.samples import task
from tests.support.suites import out, propose, run, suite


def test_the_comment_names_the_file_that_follows_the_outcome(repo):
    report = """echo '{"loaded": [%s]}' > $RERUNNER_RESULT"""
    agent = f"""if [ $RERUNNER_RUN = 1 ]; then {report % ""}; else touch done; {report % '"api.md"'}; fi"""
    propose(repo, suite(agent, runs=3))
    run(repo)
    comment = (out(repo) / "report.md").read_text()
    assert "`api.md` loaded in 4 of 4 passing runs and 0 of 2 failing ones |" in comment


def regressed(**seen):
    """6/6 v 1/6. Each keyword gives a field of a run, from the run."""
    whole = task("t", 6, 1)
    runs = (replace(each, **{name: of(each) for name, of in seen.items()}) for each in whole.runs)
    return replace(whole, runs=tuple(runs))


def on_base(each):
    return (LoadedFile("a.md", "start"),) * 2 if each.side == "base" else ()


ON_BASE = "`a.md` loaded in 6 of 7 passing runs and 0 of 5 failing ones (that is, on base only)"


@pytest.mark.parametrize(
    ("seen", "told"),
    [
        ({}, None),
        ({"loaded": lambda each: None, "tools": lambda each: None}, None),
        ({"loaded": on_base}, ON_BASE),
        ({"loaded": on_base, "opened": lambda each: ("b.ts",) * (each.side == "base")}, ON_BASE),
        (
            {"loaded": on_base, "opened": lambda each: ("b.ts",) * (each.outcome == "passed")},
            f"{ON_BASE}; `b.ts` was opened in 7 of 7 passing runs and 0 of 5 failing ones",
        ),
        (
            {"tools": lambda each: {"Bash": int(each.outcome == "failed")}},
            "`Bash` was called in 0 of 7 passing runs and 5 of 5 failing ones",
        ),
    ],
)
def test_what_is_told(seen, told):
    assert best_correlate(regressed(**seen)) == told


def test_one_fit_among_many_opened_files_is_not_told():
    def fits(each):
        return ("b.ts",) * (each.outcome == "passed" and each.number < 5)

    assert "5 of 7 passing" in best_correlate(regressed(opened=fits))
    assert (
        best_correlate(regressed(opened=lambda each: (*fits(each), f"{each.side}{each.number}.ts"))) is None
    )
