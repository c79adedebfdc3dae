"""The review page in Chromium, against a real daemon."""

from tests.support import logs
from tests.support.daemons import is_owned
from tests.support.logs import turn, turns
from tests.support.wire import eventually

HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(2)">'


def test_an_empty_home_says_what_to_do_and_its_list_is_live(open_tab, rpc, expect):
    page = open_tab()
    expect(page.get_by_role("heading", name="No sessions yet")).to_be_visible()
    rpc.create("s", turn(1, "Why is the build red?"))
    page.locator(".sessions a").click()
    expect(page.locator("article.assistant")).to_contain_text("answer 1")
    rpc.call("session.delete", sessionId="s")
    expect(page.locator(".sessions a")).to_have_count(0)
    expect(page.locator("main")).to_contain_text("This session has been deleted.")


def test_a_transcript_opens_at_its_end_pages_back_and_follows(open_tab, rpc, expect):
    rpc.create("s", turns(60))
    page = open_tab()
    expect(page.get_by_text("answer 60", exact=True)).to_be_in_viewport()
    assert page.locator("article").count() < 120
    rpc.append("s", turn(61, deltas=["answ", "er so far"])[:5])
    expect(page.locator(".streaming")).to_have_text("answer so far")
    rpc.append("s", turn(61)[3:])
    expect(page.get_by_text("answer 61", exact=True)).to_be_in_viewport()

    def scrolled_to_the_start():
        page.locator(".transcript").evaluate("scroller => scroller.scrollTop = 0")
        return page.locator("article").count() == 122

    eventually(scrolled_to_the_start)
    expect(page.locator("article").first).to_contain_text("question 1")


def test_a_click_in_one_tab_shows_in_the_other_and_in_the_digest(open_tab, rpc, expect):
    rpc.create("s", turn(1))
    first, second = open_tab(), open_tab()
    expect(second.locator(".digest")).to_have_text("Nothing waits.")
    first.locator(".thumb.negative").click()
    expect(second.locator(".thumb.negative")).to_have_attribute("aria-pressed", "true")
    expect(second.locator(".digest")).to_contain_text('"answer 1"')
    assert rpc.call("feedback.digest", sessionId="s")["items"], "a preview consumes nothing"
    second.locator(".thumb.positive").click()
    expect(first.locator(".thumb.positive")).to_have_attribute("aria-pressed", "true")
    expect(first.locator(".thumb.negative")).to_have_attribute("aria-pressed", "false")


def test_the_page_outlives_a_killed_daemon(open_tab, daemon, expect):
    daemon.rpc.create("s", turn(1))
    page = open_tab()
    page.locator(".thumb.negative").click()
    expect(page.locator(".toast")).not_to_be_empty()
    daemon.kill()
    rpc = eventually(daemon.try_connect)
    assert is_owned(daemon.home)
    rpc.append("s", turn(2))
    rpc.rate("s", "a1", "positive")
    expect(page.locator(".thumb.positive").first).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#offline")).to_be_hidden()
    expect(page.locator("article")).to_have_count(4)
    page.locator(".thumb.negative").last.click()
    eventually(lambda: len(rpc.ratings("s")) == 2)


def test_a_remark_is_stored_once_and_disclosed(open_tab, rpc, expect):
    rpc.create("s", turn(1))
    page = open_tab()
    box = page.get_by_role("textbox", name="Remark")
    box.fill("/feedback 太慢了")
    box.press("Enter")
    expect(page.locator(".remarks")).to_contain_text("太慢了")
    expect(page.locator("form.remark")).to_contain_text(rpc.call("sharing.status")["disclosure"])
    expect(box).to_be_empty()
    assert [entry["note"] for entry in rpc.search(kind="remark")] == ["太慢了"]


def test_markup_stays_text_everywhere(open_tab, rpc, expect):
    events = turn(1, HOSTILE, f"**{HOSTILE}**\n```\n{HOSTILE}\n```", model=HOSTILE)
    events.insert(4, logs.tool_result(HOSTILE, "t1"))
    rpc.create(HOSTILE, events, cwd=f"/{HOSTILE}")
    rpc.call("feedback.record", sessionId=HOSTILE, text=HOSTILE)
    page = open_tab()
    page.locator(".thumb.negative").click(button="right")
    page.locator("dialog textarea").fill(HOSTILE)
    page.get_by_role("button", name="Save").click()
    for shown in (".summary", ".digest", ".remarks", "article.user", "article.assistant pre"):
        expect(page.locator(shown)).to_contain_text("<script>alert(1)</script>")
    assert page.locator("main script, main img, .sessions img").count() == 0
    for view, shown in (("Search", ".card"), ("Stats", ".chart")):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator(shown).first).to_contain_text(HOSTILE)
        assert page.locator("main script, main img").count() == 0


def test_search_finds_a_note_and_leads_to_its_answer(open_tab, rpc, expect):
    rpc.create("s", turns(50))
    rpc.rate("s", "a3", note="Off by one")
    rpc.rate("s", "a4", "positive", note="fine")
    page = open_tab("#/search")
    expect(page.locator(".card")).to_have_count(2)
    page.locator("main input[type=search]").fill("off by")
    expect(page.locator(".card")).to_have_count(1)
    page.locator(".card").click()
    expect(page.locator("article.found")).to_contain_text("answer 3")
    expect(page.locator("article.found")).to_be_in_viewport()


def test_a_page_opened_in_mid_answer_shows_its_start_and_takes_clicks(open_tab, rpc, expect):
    rpc.create("other", turn(1, "Another one"))
    rpc.create("s", turn(1, deltas=["Do NOT "])[:4])
    page = open_tab("#/session?id=s")
    page.locator(".sessions a", has_text="Another one").hover()
    page.mouse.down()
    rpc.append("s", [logs.delta("run it")], flush=True)
    expect(page.locator(".streaming")).to_have_text("Do NOT run it")
    page.wait_for_timeout(1000)
    page.mouse.up()
    expect(page.get_by_role("heading", name="Another one")).to_be_visible()


def test_code_keeps_every_character_whatever_its_fence(open_tab, rpc, expect):
    blocks = ["```sh\nls **a**\n```", "    ```\n`b` **c**\n    ```", "````\n```\n# d\n```\n````"]
    rpc.create("s", turn(1, answered="\n".join(["Try:", *blocks, "Done.", "```\n**open**"])))
    code = open_tab().locator("article.assistant pre")
    expect(code).to_have_text(["ls **a**", "`b` **c**", "```\n# d\n```", "**open**"])
