"""The dashboard in a real Chromium.

`sandbox` has four real hosts of four slots. A test that wants another cluster starts `unstarted`,
and gives it to `visit`.
"""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright
from support.dashboard import OFFLINE, Dashboard
from support.needs import lacking

# Chromium's own note of a request that failed, which the page has to cope with.
FAILED_REQUEST = "Failed to load resource"

expect.set_options(timeout=30_000)


# Not for the session: while Playwright runs, no other test could use asyncio.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        lacking("chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", *OFFLINE])
        yield browser
        browser.close()


@pytest.fixture
def sandbox(unstarted):
    return unstarted.start(hosts=4, slots=4)


@pytest.fixture
def dashboard(sandbox):
    yield (running := Dashboard(sandbox))
    running.stop()


@pytest.fixture
def new_page(browser, unstarted):
    """Makes blank pages, each in a profile of its own, with the options of Playwright's `new_context`.

    The test fails on a script's error, a breach of the content policy, a dialog, or a missing file.
    """
    faults = []

    def note_message(message):
        if message.type == "error" and not message.text.startswith(FAILED_REQUEST):
            faults.append(message.text)

    def note_dialog(dialog):
        faults.append(f"a dialog: {dialog.message}")
        dialog.dismiss()

    def note_response(response):
        if response.status == 500 or (not response.ok and response.request.resource_type != "fetch"):
            faults.append(f"{response.status} for {response.url}")

    def make(**options):
        defaults = {"viewport": {"width": 1280, "height": 800}, "locale": "en-GB", "timezone_id": "UTC"}
        page = contexts.enter_context(browser.new_context(**defaults | options)).new_page()
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("console", note_message)
        page.on("dialog", note_dialog)
        page.on("response", note_response)
        return page

    with ExitStack() as contexts:
        yield make
    assert not faults


@pytest.fixture
def visit(new_page):
    """Signs a new page in to a `Dashboard`, or to a new one for a cluster."""

    def sign_in(where, **options):
        dashboard = where if isinstance(where, Dashboard) else Dashboard(where)
        page = new_page(base_url=dashboard.url, **options)
        with page.expect_response(lambda response: "/v1/" in response.url and response.ok):
            page.goto(dashboard.new_link())
        return page

    return sign_in


@pytest.fixture
def page(dashboard, visit):
    """Signed in to the sandbox's dashboard, so that `page.goto("/#/jobs")` works."""
    return visit(dashboard)
