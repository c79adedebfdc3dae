"""The Lessons view and the lessons in a transcript, in Chromium against a real daemon."""

import time

import pytest

from tests.page import sample
from tests.support import agents, logs
from tests.support.daemons import write_config
from tests.support.logs import turns
from tests.support.wire import eventually

DAY = 86_400_000


def stored(rpc, **filters):
    return {each["text"]: each for each in rpc.call("lesson.list", **filters)["lessons"]}


def add(rpc, text, **fields):
    return rpc.call("lesson.add", text=text, cwd=logs.PROJECT, **fields)["lesson"]["id"]


def button(part, name):
    return part.get_by_role("button", name=name, exact=True)


@pytest.fixture
def claude(rpc, user_home):
    """A conversation of two days ago in which `npm install` ran twice."""
    claude = agents.ClaudeCode(user_home, started=int(time.time() * 1000) - 2 * DAY)
    claude.ask("Add the date library")
    for command in ("npm install dayjs", "ls", "cd web && npm install"):
        sample.run_tool(claude, "Bash", command=command)
    claude.answer("Added.")
    rpc.call("daemon.attach", path=str(claude.folder))
    return claude


def test_a_check_is_replayed_while_typing_and_its_numbers_open_their_calls(
    open_tab, rpc, claude, expect
):
    page = open_tab("#/lessons")
    expect(page.locator("main")).to_contain_text("No lessons yet")
    button(page, "New lesson").click()
    page.keyboard.type("Use pnpm.")
    page.get_by_label("Applies to").select_option(logs.PROJECT)
    button(page, "+ Add a condition").click()
    page.keyboard.type("npm install")
    replay = page.get_by_role("group", name="Past calls that this matches")
    expect(replay.locator("code")).to_have_text(["cd web && npm install", "npm install dayjs"])
    page.get_by_label("Condition", exact=True).select_option("adds")
    page.get_by_label("Pattern").fill("(")
    expect(replay.get_by_role("alert")).to_contain_text("(")
    page.get_by_label("Condition", exact=True).select_option("command")
    page.get_by_label("Pattern").fill("npm install")
    page.get_by_label("Block").check()
    assert stored(rpc) == {}
    button(page, "Add lesson").dblclick()

    card = page.locator("article.lesson")
    expect(card.locator(".figure b")).to_have_text(["2", "0", "0", "0"])
    (lesson,) = stored(rpc).values()
    assert (lesson["command"], lesson["mode"], lesson["cwd"]) == (
        ["npm install"],
        "block",
        logs.PROJECT,
    )
    claude.clock = int(time.time() * 1000)
    assert sample.run_checked(rpc, claude, "Bash", command="npm install left-pad")
    expect(card.locator(".figure b")).to_have_text(["2", "1", "1", "0"])
    for control, calls in [
        (".figure.before", ["cd web && npm install", "npm install dayjs"]),
        (".matches span:has(i.stopped)", ["npm install left-pad"]),
        (".matches span:has(i.ran)", ["cd web && npm install", "npm install dayjs"]),
        (".figure.stopped", ["npm install left-pad"]),
    ]:
        card.locator(control).click()
        expect(card.locator(".calls code")).to_have_text(calls)

    card.locator(".calls .row").click()
    expect(page.locator("details.found[open] summary")).to_contain_text("npm install left-pad")
    expect(page.locator(".lesson-mark")).to_have_text(
        ["Matches a lesson Use pnpm."] * 2 + ["Stopped by a lesson Use pnpm."]
    )
    page.go_back()
    expect(card.locator(".calls code")).to_have_text(["npm install left-pad"])


def test_a_lesson_is_made_from_a_call_in_a_transcript(open_tab, rpc, claude, expect):
    page = open_tab(f"#/session?id={claude.id}")
    call = page.locator("details.tool", has_text="npm install dayjs")
    call.locator("summary").click()
    button(call, "Make a lesson from this").dblclick()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("Pattern")).to_have_value("npm install")
    expect(dialog.locator(".total")).to_have_text("2 calls, in 1 of 1 session")
    page.keyboard.type("Use pnpm, dude.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".lesson-mark")).to_have_count(2)
    assert stored(rpc)["Use pnpm, dude."]["cwd"] == logs.PROJECT
    assert rpc.search() == []
    rpc.call("lesson.retire", lessonId=stored(rpc)["Use pnpm, dude."]["id"])
    expect(page.locator(".lesson-mark")).to_have_count(0)


def test_a_double_click_retires_one_lesson_and_can_be_undone(open_tab, rpc, expect):
    for text in ("One.", "Two.", "Three."):
        add(rpc, text)
    page = open_tab("#/lessons")
    card = page.locator("article.lesson", has_text="Three.")
    # The second click comes after the card has been drawn again.
    button(card, "Retire").click()
    expect(card.get_by_role("status")).to_have_text("Retired. Undo")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(button(page, "Retired 1")).to_be_visible()
    assert list(stored(rpc)) == ["One.", "Two."]
    button(card, "Undo").dblclick()
    expect(button(page, "In use 3")).to_be_visible()
    button(card, "Retire").dblclick()
    button(page, "Retired 1").click()
    expect(page.locator("article.lesson h2")).to_have_text(["Three."])
    button(card, "Restore").click()
    eventually(lambda: len(stored(rpc)) == 3)


def test_the_view_is_live_and_a_save_never_reverts_an_edit_made_elsewhere(open_tab, daemon, expect):
    lesson_id = add(daemon.rpc, "Be brief.")
    write_config(daemon.home, "not toml")
    daemon.kill()
    page = open_tab("#/lessons")
    expect(page.locator("#offline")).to_contain_text("config.toml")
    write_config(daemon.home, "")
    rpc = eventually(daemon.try_connect)
    button(page, "Edit").click()
    page.keyboard.press("End")
    page.keyboard.type(" Very")
    add(rpc, "Test first.")
    expect(page.locator("article.lesson h2")).to_have_text(["Test first."])
    page.keyboard.type(" brief.")
    rpc.call("lesson.edit", lessonId=lesson_id, text="Be short.", command=["cat"])
    expect(page.locator(".conflict")).to_contain_text("Be short.")
    page.reload()
    box = page.get_by_role("textbox", name="Lesson")
    expect(box).to_have_value("Be brief. Very brief.")
    box.press("Control+Enter")
    expect(page.locator("form.lesson-form")).to_have_attribute("aria-busy", "false")
    assert "Be short." in stored(rpc)
    button(page, "Save my changes anyway").click()
    expect(page.locator("article.lesson h2")).to_have_text(["Test first.", "Be brief. Very brief."])
    assert stored(rpc)["Be brief. Very brief."]["command"] == ["cat"]


def test_the_inbox_works_from_the_keyboard_and_undoes_in_order(open_tab, rpc, user_home, expect):
    page = open_tab("#/lessons?tab=suggestions")
    expect(page.locator(".empty:visible code")).to_have_text("afterword learn")
    sample.suggest(rpc, user_home)
    rows = page.locator(".suggestion")
    expect(rows).to_have_count(3)
    first, second, third = rows.locator("h2").all_text_contents()
    page.keyboard.type("axa")
    eventually(lambda: list(stored(rpc)) == [first, third])
    expect(rows.get_by_role("status")).to_have_text(["Accepted.", "Dismissed.", "Accepted."])
    page.keyboard.type("zz")
    expect(button(page, "Suggestions 2")).to_be_visible()
    assert list(stored(rpc)) == [first]
    page.keyboard.type("e")
    page.get_by_role("textbox", name="Lesson").select_text()
    page.keyboard.type("Ask, and relax.")
    page.get_by_label("Applies to").select_option("")
    page.keyboard.press("Control+Enter")
    eventually(lambda: list(stored(rpc)) == [first, "Ask, and relax."])
    assert stored(rpc)["Ask, and relax."]["scope"] == "global"
    button(rows.last, "Dismiss").dblclick()
    expect(button(page, "Suggestions 0")).to_be_visible()
    expect(rows.get_by_role("status")).to_have_text(["Accepted.", "Accepted.", "Dismissed."])
    page.keyboard.type("zz")
    expect(button(page, "Suggestions 2")).to_be_visible()
    assert list(stored(rpc)) == [first]
    expect(rows.locator("h2")).to_have_text([first, second, third])


def test_a_draft_is_saved_even_if_its_suggestion_was_dismissed_elsewhere(
    open_tab, rpc, user_home, expect
):
    sample.suggest(rpc, user_home)
    page = open_tab("#/lessons?tab=suggestions")
    expect(page.locator(".suggestion")).to_have_count(3)
    page.keyboard.type("e")
    page.get_by_role("textbox", name="Lesson").fill("My own words.")
    for each in rpc.call("lesson.suggest")["suggestions"]:
        rpc.call("lesson.dismiss", suggestionId=each["id"])
    expect(page.locator(".suggestion")).to_have_count(1)
    page.keyboard.press("Control+Enter")
    eventually(lambda: list(stored(rpc)) == ["My own words."])


def test_a_reworded_suggestion_keeps_its_draft_whatever_happens_to_it(open_tab, rpc, expect):
    rpc.create("s", turns(4), cwd=logs.PROJECT)
    for answer in ("a1", "a2"):
        rpc.rate("s", answer, note="did not run the tests")
    page = open_tab("#/lessons?tab=suggestions")
    expect(page.locator(".suggestion")).to_contain_text("2 times in 1 session")
    page.keyboard.press("a")
    box = page.get_by_role("textbox", name="Lesson")
    button(page, "Accept").click()
    expect(page.get_by_role("alert")).to_have_text("Write the lesson first.")
    expect(page.locator(".suggestion q")).to_have_text("did not run the tests")
    box.fill("Run the")
    rpc.rate("s", "a3", note="again you did not run the tests")
    add(rpc, "Something else.")
    expect(button(page, "In use 1")).to_be_visible()
    page.keyboard.type(" tests.")
    page.reload()
    expect(box).to_have_value("Run the tests.")
    (suggestion,) = rpc.call("lesson.suggest")["suggestions"]
    button(page, "Accept").dblclick()
    expect(page.locator(".suggestion").get_by_role("status")).to_have_text("Accepted.")
    assert len(stored(rpc)["Run the tests."]["ratings"]) == suggestion["count"] == 3

    rpc.rate("s", "a4", note="you did not run the tests")
    button(page, "In use 2").click()
    card = page.locator("article.lesson", has_text="Run the tests.")
    expect(card).to_contain_text("Not checked")
    button(card, "1 similar thumbs-down").click()
    button(card, "Count it").click()
    button(card, "3 thumbs-downs before, 1 since").click()
    card.get_by_role("button", name="again you did not").click()
    expect(page.locator("article.found .prose")).to_have_text("answer 3")
