"""The docs' example of the thumbs in a plain page, run as it is printed."""

import re
import shutil
import subprocess
import sys

from tests.support.needs import ROOT
from tests.support.wire import eventually


def test_it_works_as_pasted(browser, rpc, tmp_path, expect):
    manual = (ROOT / "docs/page.md").read_text(encoding="utf-8")
    site = tmp_path / "site"
    shutil.copytree(ROOT / "clients/js/src", site / "afterword-js")
    for language, name in (("html", "index.html"), ("python", "server.py")):
        (site / name).write_text(re.search(rf"```{language}\n(.*?)```", manual, re.DOTALL)[1])
    with (
        subprocess.Popen(
            [sys.executable, "server.py"], cwd=site, stdout=subprocess.PIPE, text=True
        ) as server,
        browser.new_context() as context,
    ):
        try:
            page = context.new_page()
            page.goto(server.stdout.readline())
            expect(page.locator("#answer")).to_have_text("Four.")
            page.locator(".thumb.positive").click()
            (entry,) = eventually(rpc.search)
            assert (entry["rating"], entry["answer"]) == ("positive", "Four.")
        finally:
            server.kill()
