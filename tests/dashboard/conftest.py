import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.stage import PI

PATIENCE_MS = 60_000
PHONE = {"width": 360, "height": 740}
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking", "--no-proxy-server"),
    f"--host-resolver-rules=MAP {PI} 127.0.0.1",
]


# Not for the session: while Playwright runs, no other test on this thread can call asyncio.run.
@pytest.fixture(scope="package")
def browser():
    program = shutil.which("chromium")
    if program is None:
        pytest.skip("needs Chromium: apt-get install chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def page(browser):
    """A phone. A script's error, a blocked resource or a request to elsewhere fails the test."""
    faults = []

    def check_request(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", PI, None):
            faults.append(request.url)

    def check_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    options = {"locale": "en-GB", "timezone_id": "Asia/Tokyo", "reduced_motion": "reduce"}
    options |= {"viewport": PHONE, "ignore_https_errors": True}
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", check_request)
        context.on("console", check_console)
        yield context.new_page()
    assert not faults
