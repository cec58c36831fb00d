import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM_PATH = shutil.which("chromium")  # Before the `home` fixture replaces PATH.


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Module scope, because Playwright keeps an event loop running, which breaks `asyncio.run`."""
    if not CHROMIUM_PATH:
        assert not os.environ.get("REQUIRE_CLIENTS"), "chromium is not installed"
        pytest.skip("chromium is not installed; .ci/run installs it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM_PATH,
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
            env={"HOME": str(tmp_path_factory.mktemp("browser-home")), "PATH": os.defpath},
        )


@pytest.fixture
def open_page(browser, tmp_path):
    """Return a function that runs a command with `--html` and opens its page.

    The test fails if a page makes a request, opens a dialog or logs an error.
    """
    path = tmp_path / "page.html"
    pages, request_urls, messages = [], set(), []

    def open_page(repo, *arguments, is_monitored=True, **page_options):
        repo.run(*arguments, "--html", path)
        page = browser.new_page(**page_options)
        pages.append(page)
        if is_monitored:
            page.on("request", lambda request: request_urls.add(request.url))
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda message: messages.append(message))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert request_urls <= {path.as_uri()}
    assert messages == []
