"""Headless browsers, and `afterword ui` as a child process."""

import contextlib
import signal
import subprocess

from tests.support import needs
from tests.support.daemons import AFTERWORD
from tests.support.wire import PATIENCE

_STAY_OFF_THE_NETWORK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


# Without names Firefox can reach none of its services. The tests need only 127.0.0.1.
_FIREFOX_OFF_THE_NETWORK = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}


@contextlib.contextmanager
def chromium():
    path = needs.program("chromium", "chromium-browser", "google-chrome")
    with needs.module("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_STAY_OFF_THE_NETWORK)
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def firefox():
    """As it is installed, driven by WebDriver BiDi rather than through Playwright's own build."""
    path = needs.program("firefox-esr", "firefox")
    with needs.module("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.firefox.launch(
            channel="moz-firefox", executable_path=path, firefox_user_prefs=_FIREFOX_OFF_THE_NETWORK
        )
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def running_ui(home):
    """The address that it printed."""
    command = [*AFTERWORD, "ui", "--home", str(home)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True) as process:
        try:
            yield process.stdout.readline().strip()
            process.send_signal(signal.SIGINT)
            log = process.communicate(timeout=PATIENCE)[1]
            assert "Traceback" not in log, log
        finally:
            process.kill()
