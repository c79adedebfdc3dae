"""Reading a conversation in the review page, in Chromium against a real daemon."""

import base64
import json

from tests.page import sample
from tests.support import agents, logs
from tests.support.daemons import is_owned, write_config
from tests.support.logs import turn, turns
from tests.support.wire import eventually

HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(2)">'
GIF = base64.b64encode(b"GIF89a\1\0\1\0\x80\0\0\0\0\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;").decode()


def test_an_answer_is_markdown_and_a_tool_call_one_line(open_tab, rpc, expect):
    pictures = f"![dot](data:image/gif;base64,{GIF}) ![far](http://127.0.0.1/far.png)"
    failure = {"kind": "error", "error": {"message": "HTTP 401", "code": "AUTH"}}
    cancelled = {"kind": "aborted", "reason": {"kind": "user"}}
    injected = logs.question("<note>Be brief.</note>", "i2", kind="plugin")
    events = [
        *sample.featured(),
        *sample.turn_of(2, injected, logs.question("Again", "q2"), reason=failure),
        *sample.turn_of(
            3, logs.question("Draw", "q3"), logs.answer(pictures, "a3"), reason=cancelled
        ),
    ]
    rpc.create("s", events, cwd=sample.SHOP)
    page = open_tab(permissions=["clipboard-read", "clipboard-write"])
    lines = [
        "Ran pytest tests/test_totals.py -qFailed",
        "Read cart/totals.py",
        "Edited cart/totals.py+2−1",
    ]
    expect(page.locator(".tool summary")).to_have_text(lines)
    expect(page.locator(".ending")).to_have_text(
        ["This turn failed. HTTP 401", "This turn was cancelled."]
    )
    expect(page.locator(".context summary")).to_have_text("Added context Be brief.")
    expect(page.locator("article.user")).to_have_count(3)
    expect(page.get_by_role("cell", name="€3.53")).to_be_visible()
    expect(page.locator("pre .keyword").first).to_have_text("def")
    expect(page.get_by_alt_text("dot")).to_have_js_property("naturalWidth", 1)
    expect(page.get_by_role("link", name="far")).to_be_visible()

    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_attached()
    assert page.evaluate("navigator.clipboard.readText()") == sample.ANSWER.split("```")[1][7:-1]

    edit = page.locator(".tool.edit")
    edit.locator("summary").click()
    expect(edit.locator(".diff .removed")).to_contain_text("round(taxed(line), 2)")
    expect(edit.locator(".result")).to_contain_text("Done")
    assert edit.locator("afterword-rating").count() == 0


def test_a_transcript_opens_at_its_end_pages_back_and_follows(open_tab, rpc, expect):
    # The first page begins with a result, whose call is on the page before.
    call = logs.answer([sample.call("c1", "bash", command="ls")], "call")
    first = sample.turn_of(
        1,
        logs.question("List", "q1"),
        call,
        sample.result("a.txt", "c1"),
        logs.answer("One.", "a1"),
    )
    rpc.create("s", first + turns(20)[6:] + turn(21, deltas=["Do NOT "])[:2])
    page = open_tab(viewport={"width": 1280, "height": 500})
    expect(page.get_by_text("answer 20", exact=True)).to_be_in_viewport()
    expect(page.locator(".tool summary")).to_have_text("Tool result a.txt")
    rpc.append("s", turn(21, deltas=["Do NOT "])[2:4], flush=True)
    page.reload()
    expect(page.locator(".streaming")).to_have_text("Do NOT ")
    rpc.append("s", [logs.delta("run it", 21)])
    expect(page.locator(".streaming")).to_have_text("Do NOT run it")
    rpc.append("s", turn(21)[3:])
    expect(page.get_by_text("answer 21", exact=True)).to_be_in_viewport()
    expect(page.locator(".streaming")).to_be_empty()
    page.locator(".transcript").evaluate("scroller => scroller.scrollTop = 0")
    expect(page.locator("article").first).to_contain_text("List")
    expect(page.locator("article")).to_have_count(43)
    page.locator(".tool summary", has_text="Ran ls").click()
    expect(page.locator(".tool .result pre")).to_have_text("a.txt")


def test_an_abandoned_stream_stays_with_its_turn(open_tab, rpc, expect):
    rpc.create("s", turn(1, deltas=["Half an ", "answer"])[:5])
    page = open_tab()
    expect(page.locator(".streaming")).to_have_text("Half an answer")
    rpc.append("s", [*turn(1)[-2:], *turn(2, deltas=["Fresh"])[:4]], flush=True)
    for _ in ("live", "reloaded"):
        expect(page.locator(".typed")).to_have_text(
            ["question 1", "Half an answer", "question 2", "Fresh"]
        )
        page.reload()


def test_a_message_written_block_by_block_is_the_same_live_and_reloaded(
    open_tab, rpc, user_home, expect
):
    claude = agents.ClaudeCode(user_home).exchange("Hello", "Hi.")
    rpc.call("daemon.attach", path=str(claude.folder))
    page = open_tab()
    calls = page.locator(".tool .subject")
    claude.ask("Look around")
    for step in range(2):
        claude.piece(f"m{step}", logs.text(f"Step {step}.")[0])
        expect(page.locator(".prose").last).to_have_text(f"Step {step}.")
        for call in (f"{step}a", f"{step}b"):
            use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": call}}
            claude.piece(f"m{step}", use)
            claude.user([{"type": "tool_result", "tool_use_id": call, "content": "ok"}])
            expect(calls.last).to_have_text(call)
            calls.last.click()
    claude.answer("Done.")
    expect(page.locator(".prose").last).to_have_text("Done.")
    expect(calls).to_have_text(["0a", "0b", "1a", "1b"])
    expect(page.locator(".tool[open] .result pre")).to_have_text(["ok"] * 4)
    for call in calls.all():
        call.click()
    live = page.locator(".messages").inner_text()
    page.reload()
    expect(page.locator(".messages")).to_have_text(live, use_inner_text=True)


def test_a_rewritten_transcript_keeps_the_place_and_the_dialog(open_tab, rpc, user_home, expect):
    claude = agents.ClaudeCode(user_home)
    for number in range(15):
        claude.exchange(f"prompt {number}", f"reply {number}")
    rpc.call("daemon.attach", path=str(claude.folder))
    page = open_tab()
    reading = page.locator("article", has_text="reply 3")
    reading.locator(".thumb.negative").click(button="right")
    page.keyboard.type("under")
    claude.rewind()
    claude.exchange("second thoughts", "another reply")
    eventually(lambda: "another reply" in str(rpc.call("session.messages", sessionId=claude.id)))
    page.keyboard.type(" way")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("another reply", exact=True)).to_be_attached()
    expect(page.get_by_text("reply 14", exact=True)).to_have_count(0)
    expect(reading.locator(".summary")).to_have_text("under way")
    expect(reading).to_be_in_viewport()


def test_a_rewrite_that_no_subscription_saw_still_shows(open_tab, address, rpc, user_home, expect):
    claude = agents.ClaudeCode(user_home).exchange("one", "first").exchange("two", "reply 0")
    rpc.call("daemon.attach", path=str(claude.folder))
    sent, sockets = [], []

    def relay(page_end):
        """Rewrites the last turn just before each connection's first `session.subscribe`."""
        daemon_end, start = page_end.connect_to_server(), len(sent)
        sockets.append(page_end)

        def pass_on(text):
            sent.append(json.loads(text)["method"])
            if sent[-1] == "session.subscribe" and sent[start:].count(sent[-1]) == 1:
                claude.rewind()
                claude.exchange("two again", f"reply {len(sockets)}")
                rpc.call("session.get", sessionId=claude.id)
            daemon_end.send(text)

        page_end.on_message(pass_on)

    page = open_tab("icon.svg")
    page.route_web_socket("**/rpc", relay)
    page.goto(address)
    answers = page.locator("article.answer .prose")
    expect(answers).to_have_text(["first", "reply 1"])
    # The ratings are known before the answers show, so `n` opens its dialog before the next key.
    assert sent.index("messageFeedback.list") < sent.index("session.subscribe")
    sockets[0].close()
    expect(answers).to_have_text(["first", "reply 2"])


def test_markup_stays_text_everywhere(open_tab, rpc, expect):
    answered = f"**{HOSTILE}** [a](javascript:alert(3))\n```\n{HOSTILE}\n```"
    events = turn(1, HOSTILE, answered, model=HOSTILE)
    events.insert(4, logs.tool_result(HOSTILE, "t1"))
    rpc.create(HOSTILE, events, cwd=f"/{HOSTILE}")
    rpc.call("feedback.record", sessionId=HOSTILE, text=HOSTILE)
    rpc.rate(HOSTILE, "a1", note=HOSTILE)
    rpc.call("lesson.add", text=HOSTILE, scope="global")
    page = open_tab()
    for shown in (".summary", ".digest", ".remarks", "article.user", "article pre", ".sessions"):
        expect(page.locator(shown)).to_contain_text("<script>alert(1)</script>")
    made = page.locator(":is(main, aside) :is(script, img, [href^=javascript])")
    assert made.count() == 0
    for view, shown in (("Search", ".card"), ("Stats", ".chart"), ("Lessons", "article.lesson")):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator(shown).first).to_contain_text(HOSTILE)
        assert made.count() == 0


def test_an_empty_page_names_the_agents_and_fills_and_tells_detached_from_deleted(
    open_tab, rpc, user_home, daemon, expect
):
    codex = agents.Codex(user_home).exchange("Why is the build red?", "A missing import.")
    page = open_tab()
    expect(page.get_by_role("heading", name="No sessions yet")).to_be_visible()
    expect(page.locator(".agents li")).to_have_text(f"Codex{codex.folder}")
    expect(page.locator("main pre")).to_contain_text(f"afterword attach --home {daemon.home}")
    rpc.call("daemon.attach", path=str(codex.folder))
    expect(page.locator("article.assistant")).to_contain_text("A missing import.")
    expect(page.locator(".sessions a")).to_contain_text("Codex")
    rpc.call("daemon.detach", path=str(codex.folder))
    expect(page.locator(".transcript")).to_contain_text("detached")
    expect(page.locator("main")).not_to_contain_text("deleted")
    rpc.call("daemon.attach", path=str(codex.folder))
    expect(page.locator("article.assistant")).to_contain_text("A missing import.")
    rpc.call("daemon.detach", path=str(codex.folder))
    rpc.create("s", turn(1))
    page.locator(".sessions a", has_text="question 1").click()
    expect(page.locator("article.assistant")).to_contain_text("answer 1")
    rpc.call("session.delete", sessionId="s")
    expect(page.locator(".transcript")).to_have_text("This session has been deleted.")
    expect(page.locator(".sessions a")).to_have_count(0)


def test_the_page_outlives_its_daemon_and_says_why_none_starts(open_tab, daemon, expect):
    daemon.rpc.create("s", turn(1))
    page = open_tab()
    expect(page.locator(".digest")).to_have_text("Nothing waits.")
    write_config(daemon.home, "not toml")
    daemon.kill()
    expect(page.locator("#offline")).to_contain_text("config.toml")
    page.locator(".thumb.negative").click()
    expect(page.locator(".failure")).to_contain_text("config.toml")
    write_config(daemon.home, "[digest]\nenabled = false")
    rpc = eventually(daemon.try_connect)
    assert is_owned(daemon.home)
    rpc.append("s", turn(2))
    rpc.rate("s", "a1", "positive")
    expect(page.locator(".thumb.positive").first).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#offline")).to_be_hidden()
    expect(page.locator("article")).to_have_count(4)
    expect(page.locator(".digest")).to_contain_text("The digest is off.")


def test_the_list_groups_filters_marks_and_folds(open_tab, rpc, user_home, expect):
    sample.fill(rpc)
    rpc.call("daemon.attach", path=str(agents.Pi(user_home).exchange("From pi", "Yes.").folder))
    page = open_tab(viewport={"width": 1280, "height": 1200})
    side = page.locator("#sidebar")
    titles = side.locator(".title")
    expect(titles).to_have_count(11)
    parent = side.locator("li", has_text="checkout totals")
    expect(parent.get_by_role("img", name="Thumbs down: 1")).to_be_visible()
    parent.get_by_role("button", name="1 subagent").click()
    expect(parent.locator("+ li")).to_contain_text("List every caller")
    side.get_by_label("Group").select_option("project")
    expect(side.locator(".group span")).to_have_count(4)
    side.get_by_label("Agent", exact=True).select_option("pi")
    expect(titles).to_have_text(["From pi"])
    side.get_by_label("Agent", exact=True).select_option("")
    side.get_by_label("Project").select_option(label="handbook")
    side.get_by_label("Period").select_option("1d")
    page.reload()
    expect(titles).to_have_text(["把安装指南翻译成中文"])


def test_a_worktree_is_listed_under_its_repository(open_tab, rpc, user_home, expect):
    git_dir = user_home / "app/.git/worktrees/topic"
    git_dir.mkdir(parents=True)
    (git_dir / "commondir").write_text("../..")
    (user_home / "topic").mkdir()
    (user_home / "topic/.git").write_text(f"gitdir: {git_dir}")
    for folder in ("app", "topic", "other"):
        rpc.create(folder, turn(1, f"In {folder}"), cwd=str(user_home / folder))
    side = open_tab().locator("#sidebar")
    expect(side.get_by_label("Project").locator("option")).to_have_text(
        ["All projects", "app", "other"]
    )
    side.get_by_label("Project").select_option(label="app")
    expect(side.locator(".title")).to_have_text(["In topic", "In app"])


def test_a_long_list_draws_only_what_is_in_view_and_loses_no_click(open_tab, rpc, dsh, expect):
    for number in range(300):
        logs.write_log(
            dsh,
            f"s{number}",
            [e | {"time": logs.CREATED + number} for e in turn(1, f"topic {number}")],
        )
    rpc.call("daemon.attach", path=str(dsh))
    page = open_tab()
    links = page.locator(".sessions a")
    expect(page.locator(".sessions li").first).to_have_attribute("aria-setsize", "301")
    assert links.count() < 50
    expect(page.locator(".sessions [tabindex='0']")).to_have_count(1)
    links.first.press("End")
    expect(links.last).to_be_focused()
    expect(links.last).to_be_in_viewport()
    expect(links.last).to_contain_text("topic 0")
    page.locator(".sessions a", has_text="topic 4").last.hover()
    page.mouse.down()
    rpc.rate("s4", "a1")
    expect(page.locator(".sessions .verdict")).to_be_visible()
    page.mouse.up()
    expect(page.get_by_role("heading", name="topic 4")).to_be_visible()
