"""The example of the thumbs in a plain page, run as the docs say."""

import shutil
import subprocess
import sys

import httpx

from tests.support.logs import turn
from tests.support.needs import ROOT
from tests.support.wire import eventually


def test_it_works_as_pasted(browser, rpc, tmp_path, expect):
    site = tmp_path / "site"
    shutil.copytree(ROOT / "docs/examples/rating-page", site)
    shutil.copytree(ROOT / "clients/js/src", site / "afterword-js")
    with (
        subprocess.Popen(
            [sys.executable, "server.py"], cwd=site, stdout=subprocess.PIPE, text=True
        ) as server,
        browser.new_context() as context,
    ):
        try:
            page = context.new_page()
            address = server.stdout.readline().strip()
            page.goto(address)
            expect(page.locator("#answer")).to_have_text("Four.")
            page.locator(".thumb.positive").click()
            (entry,) = eventually(rpc.search)
            assert (entry["rating"], entry["answer"]) == ("positive", "Four.")
            assert page.evaluate("document.characterSet") == "UTF-8"
            page.evaluate("document.documentElement.lang = 'zh'")
            expect(page.get_by_role("button", name="好的回答")).to_be_visible()

            rpc.create("other", turn(1))
            own = {"Origin": address.rstrip("/")}
            rating = {"sessionId": entry["sessionId"], "messageId": entry["messageId"]}
            for headers, call in [
                ({"Origin": "http://other.example"}, ["feedback.undo", rating]),
                ({"Origin": "http://other.example", "Host": "other.example"}, ["answer", {}]),
                ({}, ["feedback.undo", rating]),
                (own, ["feedback.undo", {}]),
                (own, ["messageFeedback.list", {"sessionId": "other"}]),
                (own, ["session.delete", {"sessionId": entry["sessionId"]}]),
            ]:
                reply = httpx.post(f"{address}rpc", json=call, headers=headers, trust_env=False)
                assert reply.status_code == 403, call
            assert rpc.search() == [entry]
        finally:
            server.kill()
