"""Ratings, Review, remarks and the digest in the review page, in Chromium against a real daemon."""

import contextlib
import json
import subprocess

from tests.support import agents, logs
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


def test_fast_keys_rate_the_marked_answer_across_batches_and_filters(open_tab, rpc, expect):
    for number in range(12):
        rpc.create(f"s{number}", turn(1, f"Topic {number}"), cwd=f"/work/p{number % 2}")
    page = open_tab("#/review")
    expect(page.locator(".exchange")).to_have_count(8)
    # The next batch is held back until every key has been typed.
    page.evaluate(
        """() => {
          const [gate, send] = [(window.gate = Promise.withResolvers()), fetch];
          window.fetch = (...request) => gate.promise.then(() => send(...request));
        }"""
    )
    page.keyboard.type("jjjjjjn")
    page.keyboard.type("keep me")
    page.keyboard.press("Control+Enter")
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.type("jdju")
    page.evaluate("gate.resolve()")
    wanted = {"s5": ("negative", "keep me"), "s4": ("negative", None), "s3": ("positive", None)}
    eventually(lambda: rated(rpc) == {(key, "a1"): value for key, value in wanted.items()})

    page.locator("main").get_by_label("Project").select_option("/work/p0")
    expect(page.locator(".exchange:has(.current) h2")).to_have_text("Topic 10")
    page.locator("main").focus()
    page.keyboard.type("ujujujuju")
    expect(page.locator(".finished")).to_have_text(
        "All done: 5 answers rated. Nothing more to review."
    )
    assert {key for key, _ in rated(rpc)} == {"s10", "s8", "s6", "s2", "s0", *wanted}

    rpc.create("new", turn(1, "A new one"), cwd="/work/p0")
    rpc.call("session.delete", sessionId="s10")
    titles = [f"Topic {number}" for number in (8, 6, 2, 0)]
    expect(page.locator(".exchange h2")).to_have_text([*titles, "A new one"])
    expect(page.locator(".end")).to_contain_text("4 of 5 rated")


def test_a_note_returns_with_its_thumb_and_undo_outlives_a_reload(open_tab, rpc, expect):
    rpc.create("s", turn(1))
    note = "\n".join(f"line {number}" for number in range(30))
    rpc.rate("s", "a1", note=note)
    page = open_tab()
    page.get_by_role("button", name="Show all").click()
    summary = page.locator(".summary")
    assert summary.evaluate("note => note.scrollHeight - note.clientHeight") == 0
    page.keyboard.type("ud")
    eventually(lambda: len(rpc.journal()) == 3)
    assert rated(rpc) == {("s", "a1"): ("negative", note)}
    page.reload()
    expect(summary).to_contain_text("line 29")
    page.keyboard.type("z")
    eventually(lambda: rated(rpc) == {("s", "a1"): ("positive", None)})
    page.keyboard.type("zzz")
    expect(page.locator(".failure")).to_have_text("There is no change to undo.")
    assert rated(rpc) == {}


def test_the_digest_is_what_the_installed_hook_sends(
    open_tab, rpc, cli, user_home, expect, monkeypatch
):
    monkeypatch.setenv("AFTERWORD_HOOK_SECONDS", "25")
    claude = agents.ClaudeCode(user_home, cwd=user_home).exchange("Fix it", "Fixed.")
    cli("setup", "claude", "--apply")
    settings = json.loads((claude.folder / "settings.json").read_text())
    command = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    event = {"hook_event_name": "UserPromptSubmit", "transcript_path": claude.address}
    event |= {"session_id": claude.id, "cwd": claude.cwd, "prompt": "Go on"}

    def check_against_hook(word):
        expect(digest).to_contain_text(word)
        shown = digest.locator("pre").text_content()
        sent = subprocess.check_output(command, shell=True, input=json.dumps(event), text=True)
        assert json.loads(sent)["hookSpecificOutput"]["additionalContext"] == shown
        claude.exchange("Go on", "Done.")
        expect(digest).to_have_text("Nothing waits.")

    rpc.call("daemon.attach", path=str(claude.folder))
    digest = open_tab(f"#/session?id={claude.id}").locator(".digest")
    expect(digest).to_have_text("Nothing waits.")
    lesson = rpc.call("lesson.add", text="Use pnpm.", scope="global")["lesson"]
    rpc.call("feedback.rate", sessionId=claude.id, rating="negative", note="wrong file")
    check_against_hook("wrong file")
    rpc.call("lesson.edit", lessonId=lesson["id"], text="Use bun.")
    check_against_hook("Use bun.")
    claude.compact("So far, so good.")
    check_against_hook("Use bun.")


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
    daemon.rpc.call("feedback.record", sessionId="s", text="earlier")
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
        assert len(rpc.search(kind="remark")) == 1
        form.get_by_role("button", name="Save and upload").click()
        eventually(lambda: 7 in collector.seqs())
        expect(page.locator(".remarks .facts > span")).to_have_text(["Shared", "Not shared"])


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
