"""What `hook.start`, `hook.prompt` and `hook.preview` give the model and the user."""

import contextlib
import functools
import sqlite3

import pytest

from afterword_common import digests, lesson_block
from tests.support import agents, logs
from tests.support.daemons import write_config
from tests.support.logs import turn, turns
from tests.support.wire import next_millisecond, request

FILE_WRITERS = (agents.ClaudeCode, agents.Codex, agents.Gemini, agents.Pi)
LESSON = '📌 "Use pnpm."'


@pytest.fixture
def app(user_home):
    (user_home / "work/app/.git").mkdir(parents=True)
    return user_home / "work/app"


@pytest.fixture
def hook(rpc, app):
    """Calls a hook method for a session id, or for an agent's conversation."""

    def call(event, who, **params):
        if not isinstance(who, str):
            params |= {"agent": who.agent, "transcriptPath": who.address}
        params = {"sessionId": getattr(who, "id", who), "cwd": str(app), **params}
        return rpc.call(f"hook.{event}", **params)

    return call


@pytest.fixture
def learn(rpc, app):
    def add(text="Use pnpm.", **params):
        next_millisecond()
        where = {} if "scope" in params else {"cwd": str(app)}
        return rpc.call("lesson.add", text=text, **where, **params)["lesson"]["id"]

    return add


def lines(reply):
    context = reply.get("context", "")
    assert digests.without_digests(context) == ""
    return digests.item_lines(context)


def notes(reply):
    return [line.rpartition("note: ")[2].strip('"') for line in lines(reply) if line[0] == "👎"]


def take_turn(hook, conversation, *, stores_context=True):
    """A prompt, with the hook's context stored after it as agents do, and an answer."""
    reply = hook("prompt", conversation, prompt="Go on.")
    conversation.ask("Go on.")
    if stores_context and "context" in reply:
        conversation.inject(reply["context"])
    conversation.use_tool("Looking.", "output")
    conversation.answer("Done.")
    return lines(reply)


def complain(rpc, session_id, cwd, note=None):
    """A thumbs-down in a conversation that has hooks."""
    rpc.create(session_id, turn(1), cwd=str(cwd))
    rpc.call("hook.start", sessionId=session_id, cwd=str(cwd), reason="resume")
    rpc.rate(session_id, "a1", note=note or session_id)
    next_millisecond()


def make_older(daemon, minutes):
    daemon.stop()
    with contextlib.closing(sqlite3.connect(daemon.home / "feedback.db")) as database, database:
        database.execute("UPDATE entries SET ts = ts - ?", (minutes * 60_000,))
    daemon.start()
    return daemon.rpc


@pytest.mark.parametrize("writer", FILE_WRITERS)
def test_lessons_come_again_after_a_rewind_or_a_compaction(hook, learn, rpc, user_home, writer):
    learn()
    conversation = writer(user_home).exchange("Hello.", "Hello.")
    told = functools.partial(take_turn, hook, conversation)
    assert [told(), told()] == [[LESSON], []]
    conversation.rewind()
    conversation.rewind()
    # Some agents record a rewind only with the next prompt, so it may show one event later.
    assert [*told(), *told()] == [LESSON] and told() == []
    conversation.compact("<state_snapshot>So far.</state_snapshot>")
    assert [told(stores_context=False), told()] == [[LESSON], []]
    assert rpc.call("daemon.info")["attached"] == []


def test_a_cancelled_prompt_that_is_edited_gets_its_lessons_again(hook, learn, user_home):
    learn()
    conversation = agents.ClaudeCode(user_home)
    context = hook("prompt", conversation)["context"]
    conversation.ask("A prompt with a typo.")
    conversation.inject(context)
    conversation.rewind()
    assert [take_turn(hook, conversation) for _ in range(2)] == [[LESSON], []]


def test_a_rewind_in_an_agents_database_is_noticed(hook, learn, rpc, user_home):
    learn()
    conversation = agents.OpenCode(user_home).exchange("Hello.", "Hello.")
    rpc.call("daemon.attach", path=str(conversation.folder))
    assert [take_turn(hook, conversation) for _ in range(2)] == [[LESSON], []]
    for expected in ([], [LESSON]):
        conversation.rewind()
        rpc.events(conversation.id)
        assert lines(hook("prompt", conversation)) == expected


def test_a_compaction_that_the_host_announces_repeats_the_lessons_once(hook, learn, user_home):
    learn()
    conversation = agents.ClaudeCode(user_home)
    assert lines(hook("start", conversation, reason="startup")) == [LESSON]
    assert take_turn(hook, conversation) == []
    reply = hook("start", conversation, reason="compact")
    conversation.compact("So far.")
    conversation.inject(reply["context"])
    assert (lines(reply), take_turn(hook, conversation)) == ([LESSON], [])
    assert lines(hook("start", conversation, reason="resume")) == []
    conversation.path.write_bytes(b"")
    assert lines(hook("prompt", conversation)) == [LESSON]


def test_a_prompt_does_not_index_its_transcript(hook, learn, rpc, user_home, home):
    learn()
    conversation = agents.Codex(user_home).exchange("Hello.", "Hello.")
    rpc.call("daemon.attach", path=str(conversation.folder))
    assert take_turn(hook, conversation) == [LESSON]
    conversation.rewind()
    conversation.exchange("Zanzibar.", "Yes.")
    assert lines(hook("prompt", conversation)) == [LESSON]

    def is_indexed():
        return any(b"anzibar" in path.read_bytes() for path in home.glob("index.db*"))

    assert not is_indexed()
    rpc.events(conversation.id)
    assert is_indexed()


def test_more_growth_than_a_hook_reads_counts_as_lost_context(hook, learn, user_home):
    learn()
    conversation = agents.Codex(user_home).exchange("Hello.", "Hello.")
    hook("prompt", conversation, prompt="+1:", rate=True)
    assert take_turn(hook, conversation) == [LESSON]
    conversation.exchange("Again.", "long " * 500_000)
    assert lines(hook("prompt", conversation)) == [LESSON]
    assert hook("prompt", conversation) == {}


@pytest.mark.parametrize("writer", [agents.Codex, agents.Gemini])
def test_a_working_agent_gets_what_is_due_with_a_tools_result(hook, learn, rpc, user_home, writer):
    learn()
    conversation = writer(user_home).exchange("Hello.", "Hello.")
    rpc.call("daemon.attach", path=str(conversation.folder))
    after_call = functools.partial(hook, "toolResult", conversation, tool="sh", input={})
    assert take_turn(hook, conversation) == [LESSON] and after_call() == {}
    conversation.compact("<state_snapshot>So far.</state_snapshot>")
    assert [lines(after_call()) for _ in range(2)] == [[LESSON], []]
    rpc.call("feedback.rate", sessionId=conversation.id, rating="negative", note="stop")
    assert [notes(after_call()) for _ in range(2)] == [["stop"], []]
    # In Gemini CLI, those calls may have been a subagent's.
    assert len(lines(hook("prompt", conversation))) == (2 if writer is agents.Gemini else 0)


def test_a_rewind_repeats_the_last_thumbs_down(hook, rpc, app):
    complain(rpc, "s", app)
    assert [notes(hook("prompt", "s")) for _ in range(2)] == [["s"], []]
    hook("start", "s", reason="rewind", maxChars=0)
    assert [notes(hook("prompt", "s")) for _ in range(2)] == [["s"], []]


def test_each_subagent_gets_the_lessons_and_uses_up_nothing(hook, learn):
    learn()
    for subagent in ({"subagentId": "a"}, {"subagentId": "b"}, {}, {}):
        assert lines(hook("start", "s", reason="subagent", **subagent)) == [LESSON]
    assert hook("prompt", "s", subagentId="a", prompt="lesson: a model's words") == {}
    assert [lines(hook("prompt", "s")) for _ in range(2)] == [[LESSON], []]


def test_all_lessons_come_at_once_or_the_user_is_told(hook, learn):
    checked = learn("Never force-push.", command=["git push --force*"])
    ids = [learn(f"Rule {n}: {'word ' * 15}") for n in range(12)]
    ids += [learn("Be brief.", scope="global"), checked]
    whole = hook("prompt", "s", maxChars=10_000)
    assert whole["lessonIds"] == ids and "message" not in whole
    limit = len(whole["context"])
    first, second = (hook("prompt", "small", maxChars=limit) for _ in range(2))
    assert len(first["context"]) <= limit and first["lessonIds"] + second["lessonIds"] == ids
    assert f"{len(second['lessonIds'])} of 14 lessons did not fit" in first["message"]
    assert "message" not in second


def test_a_lesson_for_paths_names_them_and_stays_out_of_other_subfolders(hook, learn, app):
    learn("Anywhere.", path=["*.ts", "!*.test.ts"])
    learn("Web.", path=["apps/web/**"])
    anywhere = '📌 "Anywhere." | only for these paths: "*.ts, !*.test.ts"'
    web = '📌 "Web." | only for these paths: "apps/web/**"'
    for folder in (".", "apps", "apps/web/src"):
        assert lines(hook("prompt", folder, cwd=str(app / folder))) == [anywhere, web]
    assert lines(hook("prompt", "s", cwd=str(app / "apps/api"))) == [anywhere]
    assert lines(hook("prompt", "s")) == [web]


def test_a_live_conversation_hears_of_a_changed_or_retired_lesson(hook, learn, rpc, user_home):
    lesson = learn()
    assert lines(hook("prompt", "s")) == [LESSON]
    assert hook("prompt", "s", cwd=str(user_home)) == {}
    rpc.call("lesson.edit", lessonId=lesson, command=["npm"])
    assert hook("prompt", "s") == {}
    rpc.call("lesson.edit", lessonId=lesson, text="Use yarn.")
    assert lines(hook("prompt", "s")) == ['🚫 "Use pnpm."', '📌 "Use yarn."']
    rpc.call("lesson.retire", lessonId=lesson)
    assert [lines(hook("prompt", "s")) for _ in range(2)] == [['🚫 "Use yarn."'], []]
    assert hook("prompt", "new") == {}
    rpc.call("lesson.edit", lessonId=lesson, restore=True)
    assert lines(hook("prompt", "s")) == ['📌 "Use yarn."']


@pytest.mark.parametrize("unable", [{"maxChars": 0}, {"maxChars": 20}, {"deadline": 1}])
def test_a_host_that_cannot_show_the_context_uses_up_nothing(hook, learn, rpc, app, unable):
    learn()
    complain(rpc, "s", app)
    assert "context" not in hook("start", "s", reason="compact", **unable)
    assert "context" not in hook("prompt", "s", **unable)
    assert [line[0] for line in lines(hook("prompt", "s"))] == ["👎", "📌"]


def test_a_thumbs_down_left_behind_goes_to_the_next_conversation_only(hook, rpc, app):
    hook("start", "running", reason="startup")
    complain(rpc, "told", app)
    assert notes(hook("prompt", "told")) == ["told"]
    complain(rpc, "left", app / "src")
    assert hook("prompt", "running") == hook("start", "resumed", reason="resume") == {}
    assert hook("start", "narrow", reason="startup", scope="session") == {}
    assert notes(hook("start", "next", reason="clear")) == ["left"]
    assert hook("prompt", "next") == hook("start", "later", reason="startup") == {}
    assert notes(hook("prompt", "left")) == ["left"]
    assert notes(hook("prompt", "wide", scope="project")) == ["left", "told"]


def test_old_complaints_stay_with_their_own_task(daemon, app):
    complain(daemon.rpc, "old", app)
    complain(daemon.rpc, "parent", app)
    daemon.rpc.call("hook.prompt", sessionId="parent", cwd=str(app))
    rpc = make_older(daemon, 61)
    for name in ("old", "parent"):
        rpc.create(f"child of {name}", turn(1), parentSession=name, cwd=str(app))
    rpc.session_ids()
    told = [
        notes(rpc.call("hook.prompt", sessionId=name, cwd=str(app)))
        for name in ("new", "child of parent", "child of old", "old")
    ]
    assert told == [[], [], ["old"], ["old"]]


def test_another_projects_or_an_apps_thumbs_down_is_not_carried_over(hook, rpc, app):
    (app.parent / "other/.git").mkdir(parents=True)
    complain(rpc, "other", app.parent / "other")
    rpc.create("chat", turn(1), cwd=str(app))
    rpc.rate("chat", "a1", note="an app's chat")
    next_millisecond()
    assert hook("prompt", "in the checkout") == {}
    assert hook("prompt", "above both", cwd=str(app.parent)) == {}


def test_a_preview_is_what_the_hook_then_sends(hook, learn, rpc, cli, app, user_home):
    conversation = agents.ClaudeCode(user_home, cwd=app).exchange("Hello.", "Hello.")
    hook("prompt", conversation, scope="project", maxChars=250)
    complain(rpc, "other", app)
    for number in range(8):
        learn(f"Rule number {number}.")
    rpc.call("lesson.subscribe")
    previews = [rpc.call("hook.preview", sessionId=conversation.id) for _ in range(2)]
    assert notes(rpc.call("hook.preview", sessionId=conversation.id, scope="task")) == []
    assert previews == [hook("prompt", conversation, scope="project", maxChars=250)] * 2
    assert notes(previews[0]) == ["other"] and "did not fit" in previews[0]["message"]
    change = rpc.notification("lesson.changed")
    assert (change["kind"], change["sessionId"]) == ("delivered", conversation.id)
    rpc.call("daemon.attach", path=conversation.address)
    waiting = rpc.call("hook.preview", sessionId=conversation.id)["context"]
    assert cli("digest", conversation.id).stdout.strip() == waiting
    assert rpc.error("hook.preview", sessionId="unknown")["code"] == "session-not-found"


def test_a_lesson_typed_in_the_prompt_is_saved_and_the_turn_goes_on(hook, rpc, app):
    reply = hook("prompt", "s", prompt="\ufeff Lesson：Use\r\npnpm.\r\n\r\nNow install it.")
    (lesson,) = rpc.call("lesson.list")["lessons"]
    assert (lesson["text"], lesson["cwd"]) == ("Use pnpm.", str(app))
    assert f"saved lesson {lesson['id']}" in reply["message"]
    assert lines(reply) == [LESSON] and "block" not in reply
    for prompt, cause in (("lesson:", "blank"), ("lesson: " + "x" * 501, "500 characters")):
        reply = hook("prompt", "s", prompt=prompt)
        assert list(reply) == ["message"] and cause in reply["message"]
    assert "not in the lesson" in hook("prompt", "s", prompt="lesson: Use pnpm.\n\nGo")["message"]
    receipt = hook("prompt", "t", prompt="lesson: Never edit:\n\n- a.go\n- b.go\n")["message"]
    assert '"Never edit: - a.go - b.go"' in receipt and "not in the lesson" not in receipt
    hook("prompt", "s")
    assert hook("prompt", "s", prompt="lessons: what are they?") == {}


def test_both_notes_are_kept_and_a_repeated_complaint_suggests_a_lesson(hook, learn, rpc, app):
    rate = functools.partial(hook, "prompt", rate=True)
    for name in "abc":
        rpc.create(name, turns(2), cwd=str(app))
    assert "lesson:" not in rate("a", prompt="-1: use pnpm, not npm")["block"]
    assert rate("a", prompt="-1: and don't commit")["block"].endswith("npm\nand don't commit")
    assert notes(hook("prompt", "a")) == ["use pnpm, not npm and don't commit"]
    receipt = rate("b", prompt="-1: npm again instead of pnpm")["block"]
    assert "2 times" in receipt and "`lesson: `" in receipt
    learn("Use pnpm, never npm.")
    assert "lesson:" not in rate("c", prompt="-1: pnpm, not npm!")["block"]


def test_an_interrupted_tool_call_is_rated_and_a_working_agent_hears_at_once(hook, rpc, user_home):
    conversation = agents.Pi(user_home)
    conversation.ask("Clean up.")
    rate = functools.partial(hook, "prompt", conversation, rate=True)
    early = rate(prompt="-1: wait", midTurn=True)
    assert "could not save" in early["block"] and notes(early) == ["wait"]
    conversation.answer("Shall I?")
    assert list(rate(prompt="+1:", midTurn=True)) == ["block"]
    conversation.ask("Yes.")
    conversation.reply([{"type": "toolCall", "id": "c", "name": "rm", "arguments": {}}], "toolUse")
    reply = rate(prompt="-1: stop", midTurn=True)
    assert "saved 👎" in reply["block"] and notes(reply) == ["stop"]
    assert [each["rating"] for each in rpc.ratings(conversation.id)] == ["positive", "negative"]
    assert hook("prompt", conversation) == {}


def test_the_user_hears_once_of_teammates_lessons_and_the_model_never(hook, app):
    def share(*texts):
        block = lesson_block.render([lesson_block.Entry(text) for text in texts])
        (app / "AGENTS.md").write_text(block, "utf-8")

    share("Theirs.")
    assert hook("prompt", "s", maxChars=0) == hook("start", "s", reason="subagent") == {}
    reply = hook("prompt", "s")
    assert list(reply) == ["message"] and "1 change that" in reply["message"]
    assert hook("prompt", "s") == hook("start", "other", reason="startup") == {}
    share("Theirs.", "More.")
    assert "2 changes" in hook("prompt", "s")["message"]


def test_deleting_a_session_leaves_no_state_of_its_hooks(hook, learn, rpc, app):
    learn()
    rpc.create("doomed-session", turn(1), cwd=str(app))
    hook("prompt", "doomed-session")
    rpc.call("session.delete", sessionId="doomed-session")
    assert rpc.error("hook.preview", sessionId="doomed-session")["code"] == "session-not-found"


@pytest.mark.parametrize("odd", ["\ud83d", "\0", "x" * 5000], ids=["surrogate", "nul", "long"])
def test_odd_text_in_any_field_gets_a_reply_or_a_clear_refusal(rpc, learn, app, odd):
    learn(path=["src/**"])
    usual = {"sessionId": "s", "cwd": str(app), "subagentId": None, "agent": "pi"}
    usual["transcriptPath"] = str(app / "t.jsonl")
    for name, value in usual.items():
        changed = (value or "").replace("t.jsonl", "") + odd + ".jsonl"
        for prompt in ("Go on.", f"-1: {odd}", f"lesson: {odd}"):
            params = {**usual, name: changed, "prompt": prompt, "rate": True}
            rpc.send(request("hook.prompt", params))
            response = rpc.receive()
            assert "result" in response or response["error"]["code"] == -32602, (name, response)


def test_nothing_is_given_while_the_digest_is_off(home, start):
    write_config(home, "[digest]\nenabled = false\n")
    rpc = start().rpc
    rpc.call("lesson.add", text="Be brief.", scope="global")
    assert rpc.call("hook.start", sessionId="s", cwd=logs.PROJECT) == {}
    assert "absolute" in rpc.error("hook.prompt", sessionId="s", cwd="relative")["message"]
