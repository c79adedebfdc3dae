"""Draws the README's picture from the invented home: `python -m tests.page.picture`."""

import contextlib
import tempfile

from tests.page import sample
from tests.support import browser, daemons, needs


def main():
    with (
        tempfile.TemporaryDirectory() as home,
        contextlib.closing(daemons.Daemon(home)) as daemon,
        browser.running_ui(home) as address,
        browser.chromium() as chromium,
    ):
        sample.fill(daemon.rpc)
        window = {"width": 1360, "height": 810}
        page = chromium.new_page(viewport=window, device_scale_factor=1.5, locale="en-US")
        page.goto(address)
        page.locator(".tool.edit summary").click()
        page.mouse.move(0, 0)
        page.evaluate("document.querySelector('.current').classList.remove('current')")
        page.locator(".transcript").focus()
        for part in (".summary:not(:empty)", ".digest a", ".sessions .verdict", ".diff"):
            page.locator(part).first.wait_for()
        page.screenshot(path=needs.ROOT / "docs/review-page.png")


if __name__ == "__main__":
    main()
