import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def tabs(browser):
    """Opens addresses in tabs of one window. A script's error fails the test."""
    context, errors = browser.new_context(has_touch=True), []
    context.set_default_timeout(15_000)

    def open_tab(url):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on(
            "dialog",
            lambda dialog: (
                dialog.accept() if dialog.type == "beforeunload" else errors.append(dialog)
            ),
        )
        page.goto(url)
        return page

    yield open_tab
    context.close()
    assert not errors
