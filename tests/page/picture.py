"""Draws the docs' pictures from invented homes: `python -m tests.page.picture`."""

import contextlib
import random
import sqlite3
import tempfile
import time
from pathlib import Path

from tests.page import sample
from tests.support import agents, browser, daemons, needs

DAY = 24 * sample.HOUR
LESSONS_AGE = 13
TASKS = [
    "Add a date picker to the order form",
    "Fix the flaky basket test",
    "Upgrade the payment SDK",
    "Show stock levels on the product page",
    "Speed up the search box",
    "Translate the checkout into German",
]
PACKAGES = ["dayjs", "zod", "-D vitest", "@stripe/stripe-js", "clsx"]
LESSONS = [
    {"text": "Explain a trade-off before you choose a library.", "scope": "global"},
    {
        "text": "Don't skip a failing test. Fix it, or tell me.",
        "adds": [r"\.skip\("],
        "path": ["*.test.ts"],
        "mode": "block",
        "scope": "global",
    },
    {"text": "Use pnpm, never npm.", "command": ["npm install"], "cwd": sample.SHOP},
]


def fill_with_lessons(rpc, home, user_home):
    """Write four weeks of conversations, with lessons added halfway."""
    now, chance = int(time.time() * 1000), random.Random(5)
    for age in range(28, -1, -1):
        if age == LESSONS_AGE:
            for lesson in LESSONS:
                rpc.call("lesson.add", **lesson)
        started = now - age * DAY - sample.HOUR // 4
        claude = agents.ClaudeCode(user_home, cwd=sample.SHOP, started=started)
        claude.ask(TASKS[age % len(TASKS)])
        for _ in range(chance.choice([0, 1, 2, 3] if age > LESSONS_AGE else [0, 0, 1])):
            command = f"npm install {chance.choice(PACKAGES)}"
            sample.run_checked(rpc, claude, "Bash", command=command)
            if age == 6:
                sample.run_checked(rpc, claude, "Bash", command=command)
        if chance.random() < 0.3:
            edit = {"old_string": "test(", "new_string": "test.skip("}
            sample.run_checked(rpc, claude, "Edit", file_path=f"{sample.SHOP}/a.test.ts", **edit)
        claude.answer("Done.")
    sample.suggest(rpc, user_home)
    with contextlib.closing(sqlite3.connect(Path(home, "feedback.db"))) as database, database:
        database.execute(
            "UPDATE lesson_revisions SET ts = ts - ?", ((LESSONS_AGE + 1) * DAY - sample.HOUR,)
        )


@contextlib.contextmanager
def fresh_page(chromium):
    """Yield a page, its address, a client of its daemon, and that daemon's home."""
    window = {"width": 1360, "height": 810}
    with (
        tempfile.TemporaryDirectory() as home,
        contextlib.closing(daemons.Daemon(home)) as daemon,
        browser.running_ui(home) as address,
        chromium.new_context(viewport=window, device_scale_factor=1.5, locale="en-US") as context,
    ):
        yield context.new_page(), address, daemon.rpc, home


def main():
    with browser.chromium() as chromium, tempfile.TemporaryDirectory() as user_home:
        with fresh_page(chromium) as (page, address, rpc, _):
            sample.fill(rpc)
            page.goto(address)
            page.locator(".tool.edit summary").click()
            page.mouse.move(0, 0)
            page.locator(".transcript").focus()
            for part in (".summary:not(:empty)", ".digest pre", ".sessions .verdict", ".diff"):
                page.locator(part).first.wait_for()
            page.screenshot(path=needs.ROOT / "docs/review-page.png")
        with fresh_page(chromium) as (page, address, rpc, home):
            fill_with_lessons(rpc, home, user_home)
            page.goto(f"{address}#/lessons")
            page.locator(".figure.stopped").first.click()
            page.mouse.move(0, 0)
            page.locator(".calls .row").first.wait_for()
            page.screenshot(path=needs.ROOT / "docs/lessons-page.png")


if __name__ == "__main__":
    main()
