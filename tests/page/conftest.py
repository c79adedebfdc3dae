import contextlib

import pytest

from tests.support import browser as support
from tests.support import needs


@pytest.fixture(scope="module")
def browser():
    with support.chromium() as running:
        yield running


@pytest.fixture
def expect():
    expect = needs.module("playwright.sync_api").expect
    expect.set_options(timeout=30_000)
    return expect


@pytest.fixture
def address(daemon):
    with support.running_ui(daemon.home) as printed:
        yield printed


@pytest.fixture
def open_tab(browser, address):
    """Opens the page. An uncaught error or a request to any other address fails the test."""
    faults = []
    with contextlib.ExitStack() as tabs:

        def open_tab(route="", **options):
            page = tabs.enter_context(browser.new_context(**options)).new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: faults.append(dialog.message))
            page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
            page.goto(address + route)
            return page

        yield open_tab
    assert faults == []
