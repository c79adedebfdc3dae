"""Ratings, remarks and lessons in the review page, in Chromium against a real daemon."""

import contextlib

from tests.support import logs
from tests.support.browser import running_ui
from tests.support.collector import Collector
from tests.support.daemons import write_config
from tests.support.logs import turn, turns
from tests.support.wire import eventually


def rated(rpc):
    return {
        (e["sessionId"], e["messageId"]): (e["rating"], e.get("note"))
        for e in rpc.search(kind="rating")
    }


def test_the_keyboard_does_it_all(open_tab, rpc, expect):
    rpc.create("older", turn(1, "An older one"))
    rpc.create("s", turns(30))
    page = open_tab()
    press, current = page.keyboard.press, page.locator("article.current")
    expect(page.get_by_text("answer 30", exact=True)).to_be_visible()
    press("u")
    press("k")
    expect(current).to_contain_text("answer 29")
    press("n")
    expect(page.locator("dialog textarea")).to_be_focused()
    page.keyboard.type("just junk?")
    press("Control+Enter")
    expect(page.locator("dialog")).to_have_count(0)
    press("u")
    expect(current.locator(".erased")).to_contain_text("Undo")
    eventually(lambda: rated(rpc)["s", "a29"] == ("positive", None))
    press("z")
    wanted = {("s", "a30"): ("positive", None), ("s", "a29"): ("negative", "just junk?")}
    eventually(lambda: rated(rpc) == wanted)
    for number in range(28, 8, -1):
        press("k")
        expect(current).to_contain_text(f"answer {number}")
    press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next answer")
    press("Escape")
    press("]")
    expect(page.get_by_role("heading", name="An older one")).to_be_visible()
    press("r")
    expect(page.get_by_role("textbox", name="Remark")).to_be_focused()
    press("Escape")
    press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_the_queue_holds_the_last_answers_without_a_rating(open_tab, rpc, expect):
    for session_id in ("first", "judged", "last"):
        rpc.create(session_id, turn(1) + turn(2, f"And {session_id}?", f"Done with {session_id}."))
    rpc.create("helper", turn(1), parentSession="last", origin="subagent")
    rpc.rate("judged", "a2")
    rpc.rate("first", "a1")
    page = open_tab("#/review")
    expect(page.locator(".exchange .prose")).to_have_text(["Done with last.", "Done with first."])
    expect(page.locator(".exchange .typed")).to_have_text(["And last?", "And first?"])
    for key in "ujd":
        page.keyboard.press(key)
    eventually(lambda: len(rated(rpc)) == 4)
    assert [rated(rpc)[each, "a2"][0] for each in ("last", "first")] == ["positive", "negative"]
    page.reload()
    expect(page.locator("main")).to_contain_text("Nothing more to review")
    expect(page.locator(".exchange")).to_have_count(0)


def test_the_digest_is_live_links_to_its_answers_and_says_what_waits(open_tab, rpc, expect):
    rpc.create("s", turns(12))
    page = open_tab()
    digest = page.locator(".digest")
    expect(digest).to_have_text("Nothing waits.")
    for number in range(1, 13):
        rpc.rate("s", f"a{number}", note="much too long " * 20)
    expect(page.locator(".thumb.negative").last).to_have_attribute("aria-pressed", "true")
    waiting = rpc.call("feedback.digest", sessionId="s")
    expect(digest).to_contain_text(f"{waiting['more']} more waiting for a later turn")
    answer = waiting["items"][0]["messageId"].replace("a", "answer ")
    digest.get_by_role("link", name=answer, exact=True).click()
    expect(page.locator("article.found .prose")).to_have_text(answer)
    assert rpc.call("feedback.digest", sessionId="s") == waiting


def test_a_remark_is_a_draft_until_it_is_stored_once(open_tab, rpc, dsh, expect):
    remarks = [
        {"type": "feedback/record", "data": {"text": f"remark {n}", "category": "other"}}
        for n in range(105)
    ]
    logs.write_log(dsh, "many", turn(1) + remarks, version=4)
    rpc.call("daemon.attach", path=str(dsh))
    rpc.create("s", turn(1))
    page = open_tab("#/session?id=s")
    box, save = (
        page.get_by_role("textbox", name="Remark"),
        page.get_by_role("button", name="Save remark"),
    )
    expect(page.locator(".sharing")).to_have_text("A remark stays on this machine.")
    box.fill(" \n")
    save.click(force=True)
    box.fill("太慢了")
    box.press("Enter")
    page.keyboard.type("really")
    page.locator(".sessions a[href$=many]").click()
    expect(page.locator(".remarks .tag")).to_have_text(["Other"] * 105)
    expect(box).to_be_empty()
    page.go_back()
    page.reload()
    expect(box).to_have_value("太慢了\nreally")
    expect(page.locator(".sharing")).not_to_be_empty()
    save.dblclick()
    expect(page.locator(".remarks .note")).to_have_text(["太慢了\nreally"])
    expect(page.locator("form.remark").get_by_role("status")).to_have_text("Remark saved.")
    expect(box).to_be_empty()
    assert [event["type"] for event in rpc.events("s", 6)] == ["feedback/record"]


def test_a_remark_is_not_saved_under_sharing_that_was_not_shown(open_tab, daemon, expect):
    daemon.rpc.create("s", turn(1))
    page = open_tab()
    form = page.locator("form.remark")
    expect(form).to_contain_text("stays on this machine")
    form.get_by_role("textbox").fill("private")
    # The page is kept from hearing of the new daemon, as when it restarts just as one clicks.
    page.evaluate(
        """async () => {
          const { daemon } = await import("./daemon.js");
          const [call, status] = [daemon.call.bind(daemon), await daemon.call("sharing.status")];
          daemon.call = async (method, params) => {
            if (method === "feedback.record") daemon.call = call;
            return method === "sharing.status" ? status : call(method, params);
          };
        }"""
    )
    with contextlib.closing(Collector()) as collector:
        write_config(
            daemon.home, f'[sharing]\nmode = "feedback-only"\nendpoint = "{collector.endpoint}"'
        )
        daemon.kill()
        rpc = eventually(daemon.try_connect)
        expect(page.locator("#offline")).to_be_hidden()
        form.get_by_role("button").click()
        expect(form).to_contain_text("Not saved: sharing has changed")
        expect(form).to_contain_text(f"this whole conversation so far, to {collector.endpoint}")
        assert rpc.search(kind="remark") == []
        form.get_by_role("button", name="Save and upload").click()
        eventually(lambda: 6 in collector.seqs())


def test_a_draft_outlives_the_pages_server(browser, daemon, expect):
    daemon.rpc.create("s", turn(1))
    with browser.new_context() as context:
        page = context.new_page()
        box = page.get_by_role("textbox", name="Remark")
        with running_ui(daemon.home) as first, running_ui(daemon.home) as beside_it:
            assert beside_it.startswith("http")
            page.goto(first)
            box.fill("Half a thought")
        with running_ui(daemon.home) as second:
            page.goto(second)
            expect(box).to_have_value("Half a thought")


def test_lessons_are_approved_edited_retired_and_restored(open_tab, rpc, expect):
    rpc.create("s", turns(2), cwd=logs.PROJECT)
    for answer in ("a1", "a2"):
        rpc.rate("s", answer, note="did not run the tests")

    def stored():
        (lesson,) = rpc.call("lesson.list", includeRetired=True)["lessons"]
        return lesson["text"], lesson.get("cwd"), len(lesson["ratings"]), "retiredAt" in lesson

    page = open_tab("#/lessons")
    expect(page.locator(".suggested")).to_contain_text("2 complaints")
    page.locator(".suggested textarea").fill("Run the tests.")
    page.get_by_role("button", name="Approve").click()
    page.get_by_role("button", name="Edit").click()
    assert stored() == ("Run the tests.", logs.PROJECT, 2, False)
    page.get_by_label("Lesson", exact=True).fill("Run all tests.")
    page.locator(".lesson", has_text="Cancel").get_by_label("Where it holds").select_option("")
    page.reload()
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("button", name="Retire").click()
    expect(page.locator(".retired")).to_contain_text("Run all tests.")
    assert stored() == ("Run all tests.", None, 2, True)
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("button", name="Retire")).to_be_visible()
    page.get_by_text("History and ratings").click()
    expect(page.locator(".lesson .card")).to_have_count(2)
    page.get_by_label("New lesson").fill("Be brief.")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("button", name="Retire")).to_have_count(2)
    expect(page.get_by_label("New lesson")).to_be_empty()
