"""<afterword-rating> in someone else's page, against a real daemon."""

import functools

import pytest

from tests.support.wire import eventually


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def long_press(page, selector, until):
    page.locator(selector).hover()
    page.mouse.down()
    until()
    page.mouse.up()


def test_a_click_submits_lights_thanks_and_tells_the_host(mount, session, expect):
    page = mount(toastNegativeText="Noted!", toastDurationMs=10)
    page.locator(".thumb.negative").click()
    expect(page.get_by_role("status")).to_have_text("Noted!")
    expect(page.locator(".thumb.negative")).to_have_attribute("aria-pressed", "true")
    (item,) = session.items()
    told = {"sessionId": session.id, "messageId": "a1", "rating": "negative", "item": item}
    assert page.evaluate("rated") == [told]
    assert page.locator("afterword-rating").evaluate("thumbs => thumbs.toastDurationMs") == 1500
    expect(page.locator(".toast")).to_be_empty()


def test_a_long_press_opens_the_dialog_and_stores_nothing_until_saved(mount, session, expect):
    page = mount()
    long_press(page, ".thumb.negative", expect(page.get_by_role("dialog")).to_be_visible)
    expect(page.locator(".categories button")).to_have_count(7)
    assert session.stored() == []
    button(page, "Task result").click()
    page.locator("textarea").fill("错" * 2731)
    expect(page.locator(".count")).to_contain_text("8193 / 8192")
    expect(button(page, "Save")).to_be_disabled()
    page.locator("textarea").fill("错" * 2730)
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert session.stored() == [("negative", "错" * 2730, "task-result")]


def test_with_the_dialog_and_toast_off_a_long_press_is_a_silent_click(mount, session, expect):
    page = mount(longPressDialogEnabled=False, toastEnabled=False)
    long_press(page, ".thumb.positive", lambda: page.wait_for_timeout(700))
    eventually(lambda: page.evaluate("rated.length"))
    assert session.stored() == [("positive", None, None)]
    assert page.locator("dialog").count() == 0 and page.locator(".toast").text_content() == ""


def test_a_second_click_opens_the_dialog_from_which_one_can_withdraw(mount, session, expect):
    page = mount()
    page.locator(".thumb.positive").dblclick()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert session.stored() == [("positive", None, None)]
    button(page, "Withdraw rating").click()
    expect(page.locator(".thumb.positive")).to_have_attribute("aria-pressed", "false")
    eventually(lambda: session.stored() == [])


def test_a_second_click_can_withdraw_at_once(mount, session):
    page = mount(duplicateClickStrategy="cancel")
    page.locator(".thumb.positive").dblclick()
    eventually(lambda: page.evaluate("rated.map((each) => each.rating)") == ["positive", None])
    assert session.stored() == []


def test_the_keyboard_does_everything(mount, session, expect):
    page = mount()
    page.locator(".thumb.positive").focus()
    for key in ("Tab", "Shift+Enter"):
        page.keyboard.press(key)
    expect(page.locator("textarea")).to_be_focused()
    page.keyboard.type("typed")
    page.keyboard.press("Control+Enter")
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.locator(".thumb.negative")).to_be_focused()
    assert session.stored() == [("negative", "typed", None)]
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Space")
    eventually(lambda: session.stored() == [("positive", None, None)])


def test_one_list_serves_all_thumbs(mount, session, expect):
    session.rate("a2", note="stored before")
    page = mount(["a1", "a2", "a3"])
    expect(page.locator(".summary")).to_have_text(["", "stored before", ""])
    page.locator(".thumb.positive").last.click()
    eventually(lambda: page.evaluate("rated.length"))
    assert page.evaluate("calls") == ["messageFeedback.list", "feedback.rate"]


def test_a_conflict_is_settled_from_the_reply(mount, session, expect):
    page = mount()
    session.rate("a1", "positive", note="from another window")
    page.locator(".thumb.negative").click()
    expect(page.locator(".failure")).to_contain_text("changed elsewhere")
    expect(page.locator(".thumb.positive")).to_have_attribute("aria-pressed", "true")
    assert session.stored() == [("positive", "from another window", None)]
    page.locator(".thumb.negative").click()
    eventually(lambda: session.stored() == [("negative", None, None)])
    assert page.evaluate("calls").count("messageFeedback.list") == 1


def test_a_change_made_while_one_types_is_shown_before_it_is_replaced(mount, session, expect):
    page = mount()
    page.locator(".thumb.negative").click(button="right")
    page.locator("textarea").fill("mine")
    session.rate("a1", note="theirs")
    button(page, "Save").click()
    expect(page.locator(".problem")).to_contain_text("theirs")
    expect(page.locator("textarea")).to_have_value("mine")
    button(page, "Save").click()
    eventually(lambda: session.stored() == [("negative", "mine", None)])


def test_a_failure_shows_and_keeps_the_draft(mount, session, expect):
    page = mount()
    page.evaluate("fault = {message: 'The cable is out.'}")
    page.locator(".thumb.negative").click()
    expect(page.locator(".failure")).to_have_text("It may not have been saved. The cable is out.")
    expect(page.locator(".thumb.negative")).to_have_attribute("aria-pressed", "false")
    page.locator(".thumb.negative").click(button="right")
    page.locator("textarea").fill("a long thought")
    button(page, "Save").click()
    expect(page.locator(".problem")).to_contain_text("The cable is out.")
    button(page, "Cancel").click()
    expect(page.locator("dialog")).to_have_count(0)
    page.evaluate("fault = null")
    button(page, "Finish your draft").click()
    button(page, "Save").click()
    eventually(lambda: session.stored() == [("negative", "a long thought", None)])


def test_a_note_that_a_flip_removed_gives_way_to_a_newer_note(mount, session, expect):
    session.rate("a1", note="old")
    page = mount()
    page.locator(".thumb.positive").click()
    eventually(lambda: page.evaluate("rated.length"))
    session.rate("a1", note="newer")
    page.locator("afterword-rating").evaluate("thumbs => thumbs.refresh()")
    page.locator(".thumb.negative").click()
    expect(page.locator("textarea")).to_have_value("newer")


def test_a_note_and_a_corrected_answer_are_added_from_a_visible_button(mount, session, expect):
    page = mount()
    page.locator(".thumb.negative").click()
    button(page, "Add a note").click()
    page.get_by_label("Note (optional)").fill("wrong sum")
    button(page, "Add a corrected answer").click()
    page.keyboard.type("It is 4.")
    button(page, "Save").click()
    expect(page.locator(".summary")).to_have_text("wrong sum · Corrected answer: It is 4.")
    assert [(item["note"], item["better"]) for item in session.items()] == [
        ("wrong sum", "It is 4.")
    ]
    page.locator(".thumb.positive").click(button="right")
    expect(page.locator("textarea")).to_have_value("")
    expect(button(page, "Add a corrected answer")).to_have_count(0)


@pytest.mark.parametrize("thumb", ["positive", "negative"], ids=["flip", "withdrawal"])
def test_a_change_that_erases_a_note_says_so_and_can_be_undone(mount, session, expect, thumb):
    session.rate("a1", note="wrong file", category="other", better="The other file.")
    page = mount(duplicateClickStrategy="cancel")
    page.locator(f".thumb.{thumb}").click()
    expect(page.locator(".erased")).to_contain_text("note and category")
    button(page, "Undo").click()
    expect(page.locator(".summary")).to_contain_text("The other file.")
    expect(button(page, "Undo")).to_be_hidden()
    assert session.stored() == [("negative", "wrong file", "other")]


def test_a_note_returns_with_its_thumb(mount, session, expect):
    session.rate("a1", note="wrong file")
    mount().locator(".thumb.positive").click()
    eventually(lambda: session.stored() == [("positive", None, None)])
    page = mount()
    page.locator(".thumb.negative").click()
    expect(page.locator(".summary")).to_have_text("wrong file")


@pytest.mark.parametrize("refusal", ["({ text: 'Four.' })", "Promise.reject(new Error('403'))"])
def test_a_host_may_relay_only_the_message_feedback_methods(mount, session, expect, refusal):
    session.rate("a1", note="wrong file")
    page = mount()
    page.evaluate(f"void (window.fourMethods = () => {refusal})")
    page.locator(".thumb.positive").click()
    button(page, "Undo").click()
    expect(page.locator(".summary")).to_have_text("wrong file")
    assert page.evaluate("rated.map((each) => each.rating)") == ["positive", "negative"]
    assert session.stored() == [("negative", "wrong file", None)]


def test_undo_leaves_a_change_that_was_made_elsewhere(mount, session, expect):
    session.rate("a1", note="old")
    page = mount()
    page.locator(".thumb.positive").click()
    expect(button(page, "Undo")).to_be_visible()
    session.rate("a1", note="theirs")
    button(page, "Undo").click()
    expect(page.locator(".failure")).to_contain_text("changed elsewhere")
    assert session.stored() == [("negative", "theirs", None)]


def test_thumbs_that_could_not_load_say_so_and_overwrite_nothing(mount, session, expect):
    session.rate("a1", note="never shown")
    page = mount(down=True)
    expect(page.locator(".failure")).to_contain_text("could not be loaded")
    page.evaluate("fault = null")
    page.locator(".thumb.positive").click()
    expect(page.locator(".failure")).to_contain_text("already had a rating")
    expect(page.locator(".summary")).to_have_text("never shown")
    assert session.stored() == [("negative", "never shown", None)]


def test_a_draft_survives_a_reload_and_a_note_written_elsewhere(mount, session, expect):
    page = mount()
    page.locator(".thumb.negative").click(button="right")
    page.locator("textarea").fill("half a thought")
    button(page, "Task result").click()
    session.rate("a1", note="theirs")
    button(mount(), "Finish your draft").click()
    expect(page.locator("textarea")).to_have_value("half a thought")
    expect(button(page, "Task result")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".problem")).to_contain_text("theirs")
    button(page, "Discard it").click()
    expect(page.locator("textarea")).to_have_value("theirs")
    expect(button(mount(), "Edit note")).to_be_visible()


def test_a_save_that_hangs_shows_and_keeps_what_is_typed_meanwhile(mount, session, expect):
    page = mount()
    page.evaluate("void (gate = Promise.withResolvers())")
    page.locator(".thumb.negative").click(button="right")
    page.locator("textarea").fill("first")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".progress")).not_to_be_empty()
    page.keyboard.type(" and second")
    page.evaluate("gate.resolve()")
    expect(page.locator(".problem")).to_contain_text("except for what you typed meanwhile")
    assert session.stored() == [("negative", "first", None)]
    button(page, "Save").click()
    expect(button(page, "Edit note")).to_be_visible()
    assert session.stored() == [("negative", "first and second", None)]


def test_a_note_can_be_written_while_its_click_hangs(mount, session, expect):
    page = mount()
    page.evaluate("void (gate = Promise.withResolvers())")
    page.locator(".thumb.negative").click()
    expect(page.get_by_role("status")).not_to_be_empty()
    button(page, "Add a note").click()
    page.locator("textarea").fill("meanwhile")
    button(page, "Save").click()
    page.evaluate("gate.resolve()")
    expect(page.locator("dialog")).to_have_count(0)
    assert session.stored() == [("negative", "meanwhile", None)]


def test_a_save_whose_reply_is_lost_counts_as_saved(mount, session, expect):
    page = mount()
    page.evaluate("window.loseReplies = true")
    page.locator(".thumb.negative").click(button="right")
    page.locator("textarea").fill("arrived")
    button(page, "Save").click()
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.locator(".summary")).to_have_text("arrived")
    expect(page.locator(".failure")).to_be_empty()
    assert page.evaluate("rated.map(({item}) => item)") == session.items()


def test_a_failure_gives_its_reason_in_the_language_that_the_page_has_now(mount, expect):
    page = mount()
    page.evaluate("fault = {code: 'daemon-unavailable', message: 'config.toml is not TOML.'}")
    page.locator(".thumb.negative").click()
    failure = page.locator(".failure")
    expect(failure).to_have_text("Not saved. config.toml is not TOML.")
    page.evaluate("document.documentElement.lang = 'zh-CN'")
    expect(failure).to_have_text("未能保存。 无法连接后台服务。 详情")
    button(page, "详情").click()
    expect(failure).to_contain_text("config.toml is not TOML.")
    button(page, "有问题的回答").click(button="right")
    expect(button(page, "取消")).to_be_visible()
    page.evaluate("document.body.lang = 'en'")
    expect(button(page, "Cancel")).to_be_visible()


def test_a_failure_shows_no_backticks_and_no_method_names(mount, expect):
    page = mount()
    for code, message, shown in [
        ("storage-failed", "Run `afterword doctor`.", "Not saved. Run afterword doctor."),
        ("target-not-found", "See `session.list`.", "Not saved. This answer is no longer stored."),
    ]:
        page.evaluate("error => fault = error", {"code": code, "message": message})
        page.locator(".thumb.negative").click()
        expect(page.locator(".failure")).to_have_text(shown)


def test_the_dialog_follows_the_colour_scheme_of_the_page(mount, expect):
    page = mount()
    page.locator(".thumb.negative").click(button="right")
    light, dark = "rgb(255, 255, 255)", "rgb(35, 38, 45)"
    expect(page.locator("dialog")).to_have_css("background-color", light)
    page.evaluate("document.documentElement.style.colorScheme = 'dark'")
    expect(page.locator("dialog")).to_have_css("background-color", dark)
    page.locator("afterword-rating").evaluate("thumbs => thumbs.setAttribute('theme', 'light')")
    expect(page.locator("dialog")).to_have_css("background-color", light)


def test_keys_stay_in_the_dialog_and_an_input_method_does_not_submit(mount, session, expect):
    page = mount()
    page.locator(".thumb.negative").click(button="right")
    page.keyboard.type("jk/")
    composing = {"key": "Enter", "ctrlKey": True, "isComposing": True}
    page.locator("textarea").dispatch_event("keydown", composing)
    assert "messageFeedback.put" not in page.evaluate("calls")
    expect(page.locator("textarea")).to_have_value("jk/")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.press("x")
    assert set(page.evaluate("keys")) == {"x"}


def put_thumb_under_withdraw(page):
    """Returns the point where the dialog's button will come up over the lit thumb."""
    thumb = page.locator(".thumb.negative")
    thumb.press("Shift+Enter")
    place = button(page, "Withdraw rating").bounding_box()
    page.keyboard.press("Escape")
    now = thumb.bounding_box()
    style = f"translate: {place['x'] - now['x']}px {place['y'] - now['y']}px"
    page.locator("afterword-rating").evaluate("(thumbs, css) => thumbs.style = css", style)
    page.locator("dialog").wait_for(state="detached")
    return place["x"] + 12, place["y"] + 12


def test_the_second_click_of_a_double_click_presses_nothing(mount, session, expect):
    session.rate("a1", note="keep me")
    page = mount()
    page.mouse.dblclick(*put_thumb_under_withdraw(page))
    expect(page.locator("textarea")).to_be_focused()
    assert "messageFeedback.delete" not in page.evaluate("calls")
    button(page, "Withdraw rating").click()
    eventually(lambda: session.stored() == [])


def test_the_end_of_a_long_touch_presses_nothing(browser, mount, session, expect):
    session.rate("a1", note="keep me")
    if browser.browser_type.name != "chromium":
        # Only Chromium can be told to hold a finger down. Lifting one makes such a click.
        page = mount()
        long_press(page, ".thumb.negative", expect(page.get_by_role("dialog")).to_be_visible)
        button(page, "Withdraw rating").dispatch_event("click", {"detail": 1})
        assert "messageFeedback.delete" not in page.evaluate("calls")
        return
    with browser.new_context(has_touch=True) as context:
        page = mount(page=context.new_page())
        x, y = put_thumb_under_withdraw(page)
        touch = functools.partial(context.new_cdp_session(page).send, "Input.dispatchTouchEvent")
        touch({"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
        expect(page.get_by_role("dialog")).to_be_visible()
        touch({"type": "touchEnd", "touchPoints": []})
        button(page, "Task result").tap()
        expect(button(page, "Task result")).to_have_attribute("aria-pressed", "true")
        assert "messageFeedback.delete" not in page.evaluate("calls")
