"""<afterword-rating> in Chromium, against a real daemon."""

import pytest

from tests.support.logs import turns
from tests.support.wire import eventually

# Puts thumbs on a transport that is a plain function, so it hears of no change made elsewhere.
MOUNT = """async ([ids, options]) => {
  const { daemon } = await import("./daemon.js");
  Object.assign(window, { calls: [], rated: [], broken: false });
  const transport = async (method, params) => {
    calls.push(method);
    if (broken) throw new Error("The cable is out.");
    return daemon.call(method, params);
  };
  addEventListener("afterword-rating", ({ detail }) => rated.push(detail));
  document.body.replaceChildren(...ids.map((messageId) => Object.assign(
    document.createElement("afterword-rating"),
    { sessionId: "s", messageId, transport, ...options },
  )));
  await document.querySelector("afterword-rating").refresh();
}"""


@pytest.fixture
def mount(open_tab, rpc):
    rpc.create("s", turns(3))

    def mount(ids=("a1",), **options):
        page = open_tab("#/stats")
        page.evaluate(MOUNT, [list(ids), options])
        return page

    return mount


def stored(rpc):
    return [(i["rating"], i.get("note"), i.get("category")) for i in rpc.ratings("s")]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def long_press(page, selector, until):
    page.locator(selector).hover()
    page.mouse.down()
    until()
    page.mouse.up()


def test_a_click_submits_lights_thanks_and_tells_the_host(mount, rpc, expect):
    page = mount(toastNegativeText="Noted!", toastDurationMs=10)
    page.locator(".thumb.negative").click()
    expect(page.get_by_role("status")).to_have_text("Noted!")
    expect(page.locator(".thumb.negative")).to_have_attribute("aria-pressed", "true")
    (item,) = rpc.ratings("s")
    told = {"sessionId": "s", "messageId": "a1", "rating": "negative", "item": item}
    assert page.evaluate("rated") == [told]
    assert page.locator("afterword-rating").evaluate("thumbs => thumbs.toastDurationMs") == 1500
    expect(page.locator(".toast")).to_be_empty()


def test_a_long_press_opens_the_dialog_and_stores_nothing_until_saved(mount, rpc, expect):
    page = mount()
    long_press(page, ".thumb.negative", expect(page.get_by_role("dialog")).to_be_visible)
    expect(page.locator(".categories button")).to_have_count(7)
    assert stored(rpc) == []
    button(page, "Task result").click()
    page.locator("textarea").fill("错" * 2731)
    expect(page.locator(".count")).to_contain_text("8193 / 8192")
    expect(button(page, "Save")).to_be_disabled()
    page.locator("textarea").fill("错" * 2730)
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert stored(rpc) == [("negative", "错" * 2730, "task-result")]


def test_with_the_dialog_and_toast_off_a_long_press_is_a_silent_click(mount, rpc, expect):
    page = mount(longPressDialogEnabled=False, toastEnabled=False)
    long_press(page, ".thumb.positive", lambda: page.wait_for_timeout(700))
    eventually(lambda: page.evaluate("rated.length"))
    assert stored(rpc) == [("positive", None, None)]
    assert page.locator("dialog").count() == 0 and page.locator(".toast").text_content() == ""


def test_a_second_click_opens_the_dialog_from_which_one_can_withdraw(mount, rpc, expect):
    page = mount()
    page.locator(".thumb.positive").dblclick()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert stored(rpc) == [("positive", None, None)]
    button(page, "Withdraw rating").click()
    expect(page.locator(".thumb.positive")).to_have_attribute("aria-pressed", "false")
    eventually(lambda: stored(rpc) == [])


def test_a_second_click_can_withdraw_at_once(mount, rpc):
    page = mount(duplicateClickStrategy="cancel")
    page.locator(".thumb.positive").dblclick()
    eventually(lambda: page.evaluate("rated.map((each) => each.rating)") == ["positive", None])
    assert stored(rpc) == []


def test_the_keyboard_does_everything(mount, rpc, expect):
    page = mount()
    for key in ("Tab", "Tab", "Shift+Enter"):
        page.keyboard.press(key)
    expect(page.locator("textarea")).to_be_focused()
    page.keyboard.type("typed")
    page.keyboard.press("Control+Enter")
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.locator(".thumb.negative")).to_be_focused()
    assert stored(rpc) == [("negative", "typed", None)]
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Space")
    eventually(lambda: stored(rpc) == [("positive", None, None)])


def test_one_list_serves_all_thumbs(mount, rpc, expect):
    rpc.rate("s", "a2", note="stored before")
    page = mount(["a1", "a2", "a3"])
    expect(page.locator(".summary")).to_have_text(["", "stored before", ""])
    page.locator(".thumb.positive").last.click()
    eventually(lambda: page.evaluate("rated.length"))
    assert page.evaluate("calls") == ["messageFeedback.list", "messageFeedback.put"]


def test_a_conflict_is_settled_from_the_reply(mount, rpc, expect):
    page = mount()
    rpc.rate("s", "a1", "positive", note="from another window")
    page.locator(".thumb.negative").click()
    expect(page.locator(".failure")).to_contain_text("changed elsewhere")
    expect(page.locator(".thumb.positive")).to_have_attribute("aria-pressed", "true")
    assert stored(rpc) == [("positive", "from another window", None)]
    page.locator(".thumb.negative").click()
    eventually(lambda: stored(rpc) == [("negative", None, None)])
    assert page.evaluate("calls").count("messageFeedback.list") == 1


def test_a_change_made_while_one_types_is_shown_before_it_is_replaced(mount, rpc, expect):
    page = mount()
    page.locator(".thumb.negative").click(button="right")
    page.locator("textarea").fill("mine")
    rpc.rate("s", "a1", note="theirs")
    button(page, "Save").click()
    expect(page.locator(".problem")).to_contain_text("theirs")
    expect(page.locator("textarea")).to_have_value("mine")
    button(page, "Save").click()
    eventually(lambda: stored(rpc) == [("negative", "mine", None)])


def test_a_failure_shows_and_keeps_the_draft(mount, rpc, expect):
    page = mount()
    page.evaluate("broken = true")
    page.locator(".thumb.negative").click()
    expect(page.locator(".failure")).to_have_text("It may not have been saved. The cable is out.")
    expect(page.locator(".thumb.negative")).to_have_attribute("aria-pressed", "false")
    page.locator(".thumb.negative").click(button="right")
    page.locator("textarea").fill("a long thought")
    button(page, "Save").click()
    expect(page.locator(".problem")).to_contain_text("The cable is out.")
    button(page, "Cancel").click()
    expect(page.locator("dialog")).to_have_count(0)
    page.evaluate("broken = false")
    page.locator(".thumb.negative").click(button="right")
    button(page, "Save").click()
    eventually(lambda: stored(rpc) == [("negative", "a long thought", None)])


def test_chinese_labels(mount, expect):
    page = mount(lang="zh-CN")
    page.locator(".thumb.negative").click(button="right")
    expect(page.get_by_role("dialog").get_by_role("button", name="取消")).to_be_visible()
    assert not page.locator(".thumb.negative").get_attribute("aria-label").isascii()


def test_a_draft_gives_way_to_a_newer_note(mount, rpc, expect):
    rpc.rate("s", "a1", note="old")
    page = mount()
    page.locator(".thumb.positive").click()
    eventually(lambda: page.evaluate("rated.length"))
    rpc.rate("s", "a1", note="newer")
    page.locator("afterword-rating").evaluate("thumbs => thumbs.refresh()")
    page.locator(".thumb.negative").click()
    expect(page.locator("textarea")).to_have_value("newer")
