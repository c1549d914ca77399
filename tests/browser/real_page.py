"""The page in a real Chromium. `make page-test` runs this; `make test` does not."""

import shutil
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from rerunner.report.store import save
from tests.report.pages import ATTACK, attacked, compared
from tests.report.samples import report


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, tmp_path):
    """A phone's tab. Any message, dialog, or request beyond the page itself fails the test."""
    tab, events = browser.new_page(viewport={"width": 375, "height": 700}), []
    for name in ("console", "pageerror", "dialog"):
        tab.on(name, lambda event: events.append(event))
    tab.on("request", lambda request: events.append(request.url))
    yield tab
    tab.close()
    assert events == [address(tmp_path)]


def address(folder):
    return (folder / "report.html").as_uri()


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def test_the_demos_page_works_by_keyboard_on_a_phone_in_both_schemes(page, tmp_path):
    subprocess.run([sys.executable, "-m", "rerunner", "demo", "--out", tmp_path], check=True)
    page.goto(address(tmp_path))
    regressed, other = page.locator(".task").nth(0), page.locator(".task").nth(1)
    for words in ("Write src/api/account-export.ts", "requireSession", "200 !== 401", "likely cause"):
        assert words in regressed.inner_text()
    assert not other.locator(".plots").is_visible()
    other.locator("summary").first.press("Enter")
    assert other.locator(".plots").is_visible()
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light


def test_hostile_text_stays_text(page, tmp_path):
    save(attacked(), tmp_path)
    page.goto(address(tmp_path))
    unfold(page)
    assert page.locator("script, img").count() == 0
    assert page.inner_text("body").count(ATTACK) > 20


def test_100_tasks_and_2000_runs_open_in_under_two_seconds(page, tmp_path):
    calls = [f"src/module{number}.py" for number in range(40)]
    tasks = [compared(f"task-{n}", calls, calls[::2], "+a line of code\n" * 120) for n in range(100)]
    save(report(tasks=tuple(replace(t, runs=(*t.runs, *t.runs[2:10])) for t in tasks)), tmp_path)
    started = time.monotonic()
    page.goto(address(tmp_path))
    page.screenshot()
    seconds = time.monotonic() - started
    print(f"opened and painted in {seconds:.2f} s")
    assert page.locator(".marks .run").count() == 2000
    assert seconds < 2
