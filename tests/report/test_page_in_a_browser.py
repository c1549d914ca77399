import shlex

import pytest

from rerunner.report.store import save
from tests.report.pages import ATTACK, attacked
from tests.report.samples import BLOCKED
from tests.support.browser import PHONE, opened, unfold, width
from tests.support.suites import out, propose, run, suite

pytestmark = pytest.mark.heavy

HOSTILE_NAME = "<img src=x onerror=alert(3)>.md"


def test_hostile_text_in_any_field_stays_text(tmp_path):
    save(attacked(), tmp_path)
    with opened(tmp_path / "report.html") as tab:
        unfold(tab)
        assert tab.locator("script, img").count() == 0
        assert tab.inner_text("body").count(ATTACK) > 20
        assert width(tab) <= PHONE["width"]


def test_a_task_opens_by_keyboard_and_prints_in_light_colours(tmp_path):
    save(BLOCKED, tmp_path)
    with opened(tmp_path / "report.html") as tab:
        task = tab.locator(".task", has=tab.get_by_role("heading", name="date-parsing"))
        assert not task.locator("figure").first.is_visible()
        task.locator("summary").first.press("Enter")
        assert task.locator("figure").first.is_visible()
        tab.emulate_media(media="print", color_scheme="dark")
        assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


def test_hostile_text_from_a_real_review_stays_text(repo):
    attack, name = shlex.quote(ATTACK), shlex.quote(HOSTILE_NAME)
    agent = f"echo {attack} | tee {name}; grep -q script CLAUDE.md || touch done"
    head = {"CLAUDE.md": f"Be brief.\n{ATTACK}\n", f".claude/rules/{HOSTILE_NAME}": "A rule.\n"}
    propose(repo, suite(agent, task={"check": f"echo {attack}; test -f done"}), head=head)
    run(repo)
    with opened(out(repo) / "report.html") as tab:
        unfold(tab)
        assert tab.locator("script, img").count() == 0
        context, tasks = tab.inner_text("#context"), tab.inner_text("#tasks")
        assert ATTACK in context and HOSTILE_NAME in context
        # Each run's diff, and each check's output.
        assert tasks.count(ATTACK) == 4 and HOSTILE_NAME in tasks
