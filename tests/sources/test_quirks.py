"""Shapes that agents write only now and then, known from their source and their bug reports."""

import json
from types import SimpleNamespace

import pytest

from afterword_daemon.chat.actions import Command, Edit, actions_of
from afterword_daemon.sources import gemini
from afterword_schemas.messages import message_text, tool_result_of
from tests.support import agents, logs
from tests.support.reading import follow, messages_of, source_for, texts


class TestClaudeCode:
    @pytest.fixture
    def writer(self, user_home):
        return agents.ClaudeCode(user_home).exchange("q", "a")

    @pytest.mark.parametrize("last", ["api_error", "stop_hook_summary"])
    def test_an_answer_after_a_retry_stays_though_the_chain_passes_it_by(self, writer, last):
        writer.ask("two")
        error = writer.record("system", subtype="api_error")
        writer.answer("2")
        follower = follow(writer)
        writer.record("system", subtype=last, parentUuid=error)
        writer.exchange("three", "3")
        assert (texts(follower.catch_up())[3:], follower.replaced) == (["2", "three", "3"], 0)
        writer.rewind()
        assert texts(follow(writer.exchange("again", "yes")))[3:] == ["2", "again", "yes"]

    def test_a_rewind_takes_back_a_skill_and_its_answer(self, writer):
        before = writer.tip
        writer.user("<command-message>review</command-message><command-name>/review</command-name>")
        writer.user("The skill's text", isMeta=True)
        writer.answer("abandoned")
        follower, writer.tip = follow(writer), before
        writer.exchange("two", "2")
        assert texts(follower.catch_up()) == ["q", "a", "two", "2"]

    def test_what_other_agents_and_hooks_say_was_not_typed(self, writer):
        for opening in ("<cross-session-message>", '<channel source="x">', "Stop hook feedback:"):
            writer.user(f"{opening} hello")
        refusal = (
            "The user doesn't want to proceed with this tool use. To tell you how to proceed, "
            "the user said:\nThe user wants to clarify these questions.\n    This means more."
        )
        result = {"type": "tool_result", "tool_use_id": "t", "is_error": True, "content": refusal}
        writer.user([result])
        writer.user("a notice", isVisibleInTranscriptOnly=True)
        writer.user("Run the nightly check", promptSource="system")
        assert texts(follow(writer)) == ["q", "a"]

    @pytest.mark.parametrize("is_meta", [True, False])
    def test_an_automatic_resumption_from_an_old_answer_hides_nothing(self, writer, is_meta):
        old = writer.tip
        follower = follow(writer.exchange("two", "2"))
        writer.user(logs.text("Continue from where you left off."), isMeta=is_meta, parentUuid=old)
        writer.exchange("three", "3")
        for read in (follower.catch_up(), follow(writer)):
            assert [text for text in texts(read) if len(text) < 9] == [
                *("q", "a", "two", "2", "three", "3")
            ]

    def test_an_answer_that_is_written_twice_is_shown_once(self, writer):
        writer.ask("two")
        call = {"type": "tool_use", "id": "c", "name": "sh", "input": {}}
        for block in [*logs.text("2"), call] * 2:
            writer.piece("m", block)
        answer = messages_of(follow(writer).events())[-1]
        assert (answer["id"], message_text(answer), len(answer["content"])) == ("m", "2", 2)

    def test_a_fork_names_its_parent(self, user_home):
        writer = agents.ClaudeCode(user_home)
        writer.user("q", forkedFrom={"sessionId": "p", "messageUuid": "m"})
        header = source_for(writer).header(writer.address)
        assert (header.parent_session, header.origin) == ("p", None)


class TestCodex:
    def test_what_the_desktop_app_puts_before_a_request_was_not_typed(self, user_home):
        writer = agents.Codex(user_home)
        writer.ask("\n# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request:\none\n")
        writer.ask("<in-app-browser-context>a tab</in-app-browser-context>\n\n## My request:\ntwo")
        shown = [*logs.text("<environment_context>x</environment_context>"), *logs.text("three")]
        item = {"type": "UserMessage", "content": shown}
        writer.line("event_msg", type="item_completed", item=item)
        writer.line("event_msg", type="user_message", message="<command-name>/model</command-name>")
        writer.line("response_item", type="agent_message", content=logs.text("from an agent"))
        assert texts(follow(writer)) == ["one", "two", "three"]

    @pytest.mark.parametrize("boundary", ["turn id", "ordinal", "time", "history base"])
    def test_a_subagent_has_its_own_title_and_hits(self, rpc, user_home, boundary):
        uuid7 = "019d7e2f-000{}-7310-951c-94020254dfc9".format
        parent = agents.Codex(user_home, uuid7(1))
        parent.line("event_msg", type="task_started", turn_id=uuid7(2) * (boundary == "turn id"))
        parent.exchange("The parent's task", "zeppelin").name("The parent's name")
        copied = [json.loads(line) for line in parent.path.read_bytes().splitlines()]
        child = agents.Codex(user_home, uuid7(3))
        child.path.unlink()
        header = {"parent_thread_id": parent.id}
        if boundary == "history base":
            base = {"thread_id": parent.id, "end_byte_offset": parent.path.stat().st_size}
            header["history_base"], copied = base, []
        elif boundary == "ordinal":
            header["subagent_history_start_ordinal"], copied = len(copied), copied[1:]
        child.begin(**header)
        now = child.now()
        child.write(*(each | {"timestamp": now, "ordinal": n} for n, each in enumerate(copied, 1)))
        if boundary == "turn id":
            child.clock -= 1000
            child.line("event_msg", type="task_started", turn_id=uuid7(4))
        prompt = {"type": "user_message", "message": "Its own task"}
        own = {"type": "event_msg", "timestamp": child.now(), "ordinal": len(copied) + 1}
        child.write(own | {"payload": prompt})
        child.answer("airship")
        rpc.call("daemon.attach", path=str(parent.folder))
        assert rpc.call("session.get", sessionId=child.id)["title"] == "Its own task"
        for word, writer in [("zeppelin", parent), ("airship", child)]:
            hits = rpc.call("session.search", query=word)["hits"]
            assert [hit["sessionId"] for hit in hits] == [writer.id]
        assert texts(follow(child)) == ["zeppelin", "airship"]

    def test_a_header_without_a_folder_takes_it_from_the_environment(self, user_home):
        writer, source = agents.Codex(user_home), source_for(agents.Codex)
        writer.path.write_bytes(logs.lines([{"id": writer.id, "timestamp": writer.now()}]))
        assert source.header(writer.address) is None
        context = "<environment_context>\n  <cwd>/work/r&amp;d</cwd>\n</environment_context>"
        writer.write({"type": "message", "role": "user", "content": logs.text(context)})
        assert source.header(writer.address).cwd == "/work/r&d"

    def test_the_commands_and_edits_of_a_script_are_calls_of_its_answer(self, user_home):
        def completed(kind, item_id, status="completed", **fields):
            item = {"type": kind, "id": item_id, "status": status, **fields}
            writer.line("event_msg", type="item_completed", item=item)

        writer = agents.Codex(user_home)
        writer.ask("q")
        writer.line("response_item", type="custom_tool_call", call_id="c", name="exec", input="f()")
        completed("CommandExecution", "exec-1", "failed", command=["/bin/bash", "-c", "ls x"])
        follower = follow(writer)
        changes = {
            "/a": {"type": "add", "content": "a\n"},
            "/b": {"type": "delete", "content": "b\n"},
            "/c": {"type": "update", "unified_diff": "@@ -1 +1 @@\n-1\n+2\n", "move_path": "/d"},
        }
        completed("FileChange", "exec-2", changes=changes)
        completed("CommandExecution", "call_direct", command=["sh", "-c", "has its own item"])
        writer.line("response_item", type="custom_tool_call_output", call_id="c", output="done")
        writer.answer("a")
        completed("CommandExecution", "exec-3", command=["sh", "-c", "outlives the turn"])

        _, answer, *results, last = messages_of(follower.catch_up().events())
        assert [
            action
            for call in answer["content"]
            for action in actions_of(call["name"], call["arguments"])
        ] == [
            Command("ls x"),
            Edit("/a", None, "a"),
            Edit("/b", None, ""),
            Edit("/c", "", ""),
            Edit("/d", "1", "2"),
        ]
        assert [bool(tool_result_of(each).get("isError")) for each in results] == [
            True,
            False,
            False,
        ]
        assert message_text(last) == "a"

    def test_a_web_search_is_a_tool_call(self, user_home):
        writer = agents.Codex(user_home)
        writer.ask("q")
        for query in ("one", "two"):
            writer.line("response_item", type="web_search_call", action={"query": query})
        writer.answer("a")
        events = follow(writer).events()
        calls = [event["data"] for event in events if event["type"] == "tool/call"]
        assert [call["arguments"] for call in calls] == ['{"query":"one"}', '{"query":"two"}']
        assert len({call["callId"] for call in calls}) == 2
        assert [event["type"] for event in events].count("tool/result") == 2

    def test_the_summary_that_a_compaction_asks_for_is_no_answer(self, user_home):
        writer = agents.Codex(user_home).exchange("q", "a")
        item = {"type": "message", "role": "assistant", "content": logs.text("so far")}
        metadata = {"compaction_output": True}
        writer.write({"type": "response_item", "metadata": metadata, "payload": item})
        writer.compact("so far")
        assert texts(follow(writer)) == ["q", "a"]


@pytest.mark.parametrize("kind", agents.FORMATS)
def test_the_reason_for_which_our_hook_blocked_is_context(kind, user_home):
    writer = kind(user_home).exchange("q", "a")
    writer.exchange("[Afterword] Run the tests before you finish.", "b")
    if kind is agents.Gemini:
        writer.write(writer.made("user", "[Afterword] Run them.", displayContent="q"))
    follower = follow(writer)
    assert texts(follower) == ["q", "a", "b"]
    assert any("[Afterword]" in message_text(each) for each in messages_of(follower.events()))


def test_a_gemini_file_that_is_being_rewritten_is_waited_for(user_home, monkeypatch):
    writer = agents.Gemini(user_home).exchange("q", "a")
    header, *messages = map(json.loads, writer.path.read_bytes().splitlines())
    whole, path = json.dumps(header | {"messages": messages}), writer.path.with_suffix(".json")
    path.write_text("")
    clock = SimpleNamespace(
        time=lambda: path.stat().st_mtime, sleep=lambda _: path.write_text(whole)
    )
    monkeypatch.setattr(gemini, "time", clock)
    assert source_for(writer).header(str(path)).id == writer.id


def test_a_pi_session_keeps_the_name_that_it_got_on_an_abandoned_branch(user_home):
    writer = agents.Pi(user_home).exchange("q", "a").exchange("wrong", "oops")
    writer.name("Mine")
    follower = follow(writer)
    writer.rewind()
    writer.exchange("right", "fine")
    follower.catch_up()
    events = follow(writer.exchange("more", "yes")).events()
    assert [e["data"]["title"] for e in events if e["type"] == "session/title"] == ["Mine"]
    assert follower.catch_up().events() == events
    assert texts(follower) == ["q", "a", "right", "fine", "more", "yes"]


def test_of_what_goes_back_to_gemini_with_a_tools_response_only_steering_was_typed(user_home):
    writer = agents.Gemini(user_home).exchange("q", "a")
    response = {"functionResponse": {"response": {"output": "Binary content provided."}}}
    picture = {"inlineData": {"mimeType": "image/png", "data": agents.PIXEL}}
    hint = "User steering update:\n<user_input>\nuse tabs\n</user_input>\nInternal instruction: …"
    writer.write(
        writer.made("user", [response, picture, {"text": "--- a.txt ---"}]),
        writer.made("user", [{"text": hint}, response]),
    )
    assert texts(follow(writer)) == ["q", "a", "use tabs"]


def test_the_copies_that_a_gemini_patch_leaves_are_passed_over(user_home):
    writer = agents.Gemini(user_home)
    held = []

    def say(*messages):
        held.extend(message["id"] for message in messages)
        writer.write(*messages)

    def write_again(*said):
        removed, copies = held[:], [writer.made(kind, [{"text": text}]) for kind, text in said]
        held.clear()
        say(*copies)
        follower.catch_up()
        writer.write({"$patch": {"removeIds": removed}})

    for prompt, answer in [("q", "a"), ("two", "2")]:
        say(writer.made("user", prompt), writer.made("gemini", answer, model=agents.MODEL))
    follower = follow(writer)
    before = messages_of(follower.events())
    summary = "<state_snapshot>so far</state_snapshot>"
    thanks = "Got it. Thanks for the additional context!"
    for _ in range(2):
        write_again(("user", summary), ("gemini", thanks), ("user", "two"), ("gemini", "2"))
        *same, last = messages_of(follower.catch_up().events())
        assert (same, message_text(last)) == (before, summary)
    writer.write({"$rewindTo": held[2]})
    assert texts(follower.catch_up()) == ["q", "a"]


def test_a_gemini_patch_that_tidies_a_resumed_history_takes_nothing_away(user_home):
    writer = agents.Gemini(user_home).exchange("q", "a")
    writer.write(empty := writer.made("gemini", ""), notice := writer.made("info", "Resumed."))
    follower = follow(writer.exchange("two", "2"))
    writer.write({"$patch": {"removeIds": [empty["id"], notice["id"]]}})
    assert (texts(follower.catch_up()), follower.replaced) == (["q", "a", "two", "2"], 0)
