"""A report's page in a real Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PHONE = {"width": 375, "height": 700}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def tab_for(file, viewport=PHONE):
    """An empty tab. Any message, dialog, or request for more than `file` fails the test."""
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        tab, events = browser.new_page(viewport=viewport), []
        for name in ("console", "pageerror", "dialog"):
            tab.on(name, lambda event: events.append(event))
        tab.on("request", lambda request: events.append(request.url))
        yield tab
        browser.close()
    assert events == [file.as_uri()]


@contextmanager
def opened(file):
    with tab_for(file) as tab:
        tab.goto(file.as_uri())
        yield tab


def unfold(tab):
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def width(tab):
    return tab.evaluate("document.documentElement.scrollWidth")
