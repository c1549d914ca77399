"""The page that `run` leaves, for reviews that do not go to plan."""

from tests.report.test_page import Page
from tests.support.keys import anthropic_key
from tests.support.suites import everything_written, out, propose, run, suite

ON_HEAD = "if grep -q very CLAUDE.md; then {}; else touch done; {}; fi"


def shown(repo):
    return Page((out(repo) / "report.html").read_text()).text


def test_a_crash_stands_beside_a_pass_when_no_head_run_failed(repo):
    propose(repo, suite(ON_HEAD.format(r"touch half; printf '\033[31mboom\033[0m' >&2; exit 3", "true")))
    run(repo)
    assert "diff --git a/half" in shown(repo)
    assert "Tool callsNot observed." in shown(repo)
    assert "The check did not judge it: the agent exited with code 3: boom" in shown(repo)


def test_a_custom_agents_tools_are_compared_and_colour_codes_go(repo):
    tell = """echo '{"tools": %s}' > $RERUNNER_RESULT"""
    key = anthropic_key()
    check = (
        r"printf '\033[1;31mFAIL\033(B\033[m \033]8;;x\033\\here\033]8;;\007\r\n'; cat printed; test -f done"
    )
    agent = ON_HEAD.format(tell % '["Read", "Edit", "Edit"]', tell % '{"Read": 1}')
    propose(repo, suite(agent, task={"check": check}), base={"printed": f"{key[:3]}\x1b[1m{key[3:]}"})
    run(repo)
    assert "Read 1 callRead 1 call\nEdit 0 callsEdit 2 calls" in shown(repo)
    assert "FAIL here\n[masked]\n" in shown(repo)


def test_a_custom_agents_list_of_tools_is_lined_up(repo):
    tell = """echo '{"tools": ["Read", "%s"]}' > $RERUNNER_RESULT"""
    propose(repo, suite(ON_HEAD.format(tell % "Bash", tell % "Edit")))
    run(repo)
    assert "ReadReadTherunsparthereEditBash" in "".join(shown(repo).split())


def test_a_key_in_a_name_is_in_no_output(repo):
    key = anthropic_key()
    head = {"CLAUDE.md": f"@{key}.md\n", f".claude/rules/{key}.md": "@docs/gone.md\n"}
    propose(repo, suite("touch done; echo '{\"loaded\": []}' > $RERUNNER_RESULT"), head=head)
    repo.git("branch", key)
    assert key not in everything_written(repo, run(repo, "--head", key))
    assert key not in repo.rerunner("context", "--json").out


def test_view_finds_the_page_of_a_run_without_a_key(repo):
    propose(repo, suite())
    assert run(repo).code == 2
    assert "<h1>The agent was not tested</h1>" in (out(repo) / "report.html").read_text()
    assert repo.rerunner("view").out == f"{out(repo) / 'report.html'}\n"


def test_a_mistyped_flag_leaves_the_earlier_review_whole(repo):
    def files():
        return {path: path.read_bytes() for path in out(repo).rglob("*") if path.is_file()}

    propose(repo, suite("touch done"))
    run(repo, "--runs", "2")
    before = files()
    assert run(repo, "--task", "nope").code == 2
    assert files() == before
    run(repo)
    assert sorted(path.parent.name for path in out(repo).rglob("check.txt")) == ["base-1", "head-1"]
