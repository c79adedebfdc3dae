"""`session.record`, and the history that comes back."""

import contextlib
import json
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword_common.chat import formats
from tests.support import current_dsh, daemons, logs, needs
from tests.support.chats import (
    PIXEL,
    VALID_LISTS,
    assistant,
    calling,
    exchanges,
    system,
    tool,
    user,
)
from tests.support.peer import running_peer

RULES = system("Be brief.")
WITH_TOOLS = [user("Weather?"), calling("c1", "c2"), tool("c1", "rain"), tool("c2", "sun")]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with contextlib.closing(daemons.Daemon(tmp_path_factory.mktemp("recording"))) as daemon:
        yield daemon


class Chat:
    """A new session of a daemon. `record` follows forks, as an app should."""

    def __init__(self, daemon, format="openai"):
        self.rpc, self.format = daemon.rpc, format
        self.id = self.first_id = str(uuid.uuid4())

    def record(self, messages, **more):
        params = {"sessionId": self.id, "messages": messages, "format": self.format, **more}
        recorded = self.rpc.call("session.record", **params)
        assert len(recorded["messageIds"]) == len(messages)
        self.id = recorded["sessionId"]
        return recorded["messageIds"]

    def history(self, **more):
        params = {"sessionId": self.id, "format": self.format, **more}
        return self.rpc.paged("session.messages", "messages", **params)

    def length(self):
        return self.rpc.call("session.get", sessionId=self.id)["nextSeq"]


@pytest.fixture
def chat(shared):
    return Chat(shared)


def exactly(value):
    """Python's own equality takes 1.0 and true for 1."""
    return json.dumps(value, sort_keys=True)


def said(messages, format):
    """What is the same in two lists that differ only as apps vary theirs between requests."""
    return [piece.key() for message in messages for piece in formats.split(message, format)]


@pytest.mark.parametrize("format", VALID_LISTS)
def test_any_valid_list_comes_back_equal_however_it_was_recorded(shared, format):
    @settings(max_examples=needs.repeats(8, 40))
    @given(VALID_LISTS[format], st.integers(0, 12))
    def check(messages, part):
        chat = Chat(shared, format)
        earlier = chat.record(messages[:part])
        ids = chat.record(messages)
        assert exactly(chat.history()) == exactly(chat.history(limit=2)) == exactly(messages)
        assert ids[:part] == earlier and len(set(ids)) == len(ids) and chat.id == chat.first_id
        length = chat.length()
        assert chat.record(messages) == ids and chat.length() == length

    check()


def test_dsh_opens_whatever_an_app_does_to_its_list(daemon):
    sessions = set()
    current_dsh.libraries()

    @settings(max_examples=needs.repeats(3, 25))
    @given(st.sampled_from(list(VALID_LISTS)), st.data())
    def check(format, data):
        chat, messages = Chat(daemon, format), []
        for _ in range(3):
            start, stop = sorted(data.draw(st.integers(0, len(messages))) for _ in range(2))
            put = data.draw(VALID_LISTS[format])
            end = [user(str(uuid.uuid4()))]
            messages = messages[:start] + put[:2] + messages[stop:] + put[2:] + end
            ids = chat.record(messages, model="m", tools=[{"name": "f"}])
            assert said(chat.history(), format) == said(messages, format)
            before = chat.id, chat.length()
            assert chat.record(messages) == ids and (chat.id, chat.length()) == before
            sessions.add(chat.id)

    check()
    daemon.stop()
    assert len(current_dsh.upgraded(daemon.home, *sessions)) == len(sessions) > needs.repeats(3, 25)
    with running_peer(daemon.home) as peer:
        assert all(peer.call("session.inspect", sessionId=each)["events"] for each in sessions)


def test_a_list_is_stored_as_turns_that_every_reader_understands(chat):
    tools = [{"type": "function", "function": {"name": "weather", "parameters": {"a": 1}}}]
    ids = chat.record([RULES, *WITH_TOOLS], model="m1", tools=tools, cwd="/p")
    assert chat.rpc.call("session.get", sessionId=chat.id)["openTurn"]["turn"] == 1
    ids = chat.record([RULES, *WITH_TOOLS, assistant("Mixed."), *exchanges(2)])
    summary = chat.rpc.call("session.get", sessionId=chat.id)
    assert (summary["lastTurn"], summary["header"]["cwd"]) == (
        2,
        "/p",
    ) and "openTurn" not in summary
    page = chat.rpc.call("session.messages", sessionId=chat.id, includeRequest=True)
    assert [each["message"]["id"] for each in page["messages"]] == ids
    assert page["request"]["tools"] == [
        {"name": "weather", "description": "", "parameters": {"a": 1}}
    ]
    chat.rpc.rate(chat.id, ids[5])
    (entry,) = chat.rpc.search(sessionId=chat.id)
    assert (entry["prompt"], entry["answer"], entry["model"]) == ("Weather?", "Mixed.", "m1")


@pytest.mark.parametrize(
    ("before", "after", "shared_messages"),
    [
        (exchanges(1, 2), [*exchanges(1), user("question 2"), assistant("again")], 3),
        (exchanges(1, 2, 3), [*exchanges(1), user("edited"), assistant("new")], 2),
        (exchanges(1, 2, 3), [*exchanges(1), user("edited"), *exchanges(2, 3)[1:]], 2),
        (exchanges(1, 2, 3), [*exchanges(1), user("edited"), assistant("answer 3")], 2),
        ([RULES, *exchanges(1, 2)], [RULES, user("edited"), assistant("new")], 1),
        (exchanges(1), [user("Summarise this"), assistant("new")], 0),
        (exchanges(1, 2), [user("question 1"), assistant("answer 2")], 1),
        ([*WITH_TOOLS, assistant("Mixed.")], [*WITH_TOOLS, assistant("Both.")], 4),
        ([user("a"), assistant("ok"), user("b"), assistant("ok")], None, 2),
        (
            [user("a"), assistant("4") | {"reasoning_content": "2 + 2"}],
            [user("a"), assistant("4") | {"reasoning_content": "2 * 2"}],
            1,
        ),
    ],
)
def test_an_edit_or_a_regenerated_answer_forks(chat, before, after, shared_messages):
    after = after or [*before[:2], user("c"), assistant("ok")]
    old_ids = chat.record(before, model="old")
    rating = chat.rpc.rate(chat.id, old_ids[-1])
    ids = chat.record(after, model="new")
    fork = chat.id
    assert chat.history() == after and chat.history(sessionId=chat.first_id) == before
    assert [id for id in ids if id in old_ids] == old_ids[:shared_messages]
    assert chat.rpc.call("session.get", sessionId=fork)["header"]["parentSession"] == chat.first_id
    assert (chat.rpc.ratings(chat.first_id), chat.rpc.ratings(fork)) == ([rating], [])

    # An app that keeps its own id, or that lost the reply, ends up in the same fork.
    assert chat.record([*after, user("more")], sessionId=chat.first_id)[:-1] == ids
    assert chat.id == fork


@pytest.mark.parametrize(
    "shortened",
    [
        [RULES, *exchanges(3, 4)],
        exchanges(4),
        [RULES, assistant("answer 4")],
        [RULES, *exchanges(1, 4)],
        [RULES, system("They asked three things."), *exchanges(4)],
        [RULES, user("They asked three things."), assistant("Noted."), *exchanges(4)],
        [RULES, system("They asked four things.")],
        [RULES, user("They asked four things.")],
        [RULES, user("Summary: four things."), assistant("Noted.")],
        [system("Be brief. It is 10:15."), *exchanges(1, 2, 3, 4)],
        [system("Be brief. It is 10:15."), *exchanges(4)],
    ],
)
def test_a_trimmed_or_summarised_history_goes_on(chat, shortened):
    whole = [RULES, *exchanges(1, 2, 3, 4)]
    old_ids = chat.record(whole)
    for more in ([5], [5, 6]):
        ids = chat.record(messages := [*shortened, *exchanges(*more)])
        assert chat.id == chat.first_id and chat.history() == messages
    kept = [(id, each) for id, each in zip(ids, messages, strict=True) if each in whole]
    assert all(id == old_ids[whole.index(each)] for id, each in kept)
    shown = [each for each in chat.history(view="transcript") if each["content"][-1].isdigit()]
    assert shown == exchanges(1, 2, 3, 4, 5, 6)
    assert chat.record(whole) == old_ids and chat.id == chat.first_id


def test_a_sliding_window_with_a_rolling_summary_stays_one_session(chat):
    whole = []
    for number in range(12):
        whole += [user("go on"), assistant(f"part {number % 3}")]
        summary = [user(f"Before: {number} parts")] if number > 2 else []
        chat.record(messages := [RULES, *summary, *whole[-4:]])
        assert chat.id == chat.first_id and chat.history() == messages
    assert chat.history(view="transcript") == [RULES, *whole]


def test_a_regenerated_answer_in_a_trimmed_history_forks_with_all_before_it(chat):
    chat.record(exchanges(1, 2, 3))
    chat.record(again := [*exchanges(2), user("question 3"), assistant("again")])
    assert chat.id != chat.first_id and chat.history() == again
    assert chat.history(view="transcript") == [*exchanges(1), *again]


@pytest.mark.parametrize(
    "tidied",
    [
        [user("Weather?"), assistant("Mixed.")],
        [*WITH_TOOLS[:2], tool("c1", "[cleared]"), tool("c2", "[cleared]"), assistant("Mixed.")],
    ],
)
def test_old_tool_calls_may_be_dropped_or_cut_down(chat, tidied):
    parts = tool("c2", [{"type": "text", "text": "sun"}])
    ids = chat.record([*WITH_TOOLS[:3], parts, assistant("Mixed.")])
    assert chat.record(messages := [*tidied, *exchanges(2)])[-3] == ids[-1]
    assert chat.id == chat.first_id and chat.history() == messages


def test_what_apps_vary_between_requests_is_no_change(shared):
    chat = Chat(shared, "anthropic")
    cached = {"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}}
    thought = {"type": "thinking", "thinking": "hm", "signature": "x"}
    call = {"type": "tool_use", "id": "c1", "name": "f", "input": {"a": 1, "b": 2}}
    ids = chat.record([user([cached]), assistant([thought, call])])
    length = chat.length()
    assert chat.record([user("Hi"), assistant([call | {"input": {"b": 2, "a": 1}}])]) == ids
    assert (chat.id, chat.length()) == (chat.first_id, length)


def test_a_history_can_be_sent_to_another_provider(chat):
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXEL}"}}
    thinking = calling("c1", "c2") | {"reasoning_content": "hm"}
    chat.record([RULES, user([*logs.text("Here?"), image]), thinking, *WITH_TOOLS[2:]])
    page = chat.rpc.call("session.messages", sessionId=chat.id, format="anthropic")
    source = {"type": "base64", "media_type": "image/png", "data": PIXEL}
    use = {"type": "tool_use", "name": "weather", "input": {"city": "Oslo"}}
    assert page["system"] == "Be brief." and page["messages"] == [
        user([*logs.text("Here?"), {"type": "image", "source": source}]),
        assistant([use | {"id": "c1"}, use | {"id": "c2"}]),
        user(
            [
                {"type": "tool_result", "tool_use_id": "c1", "content": "rain"},
                {"type": "tool_result", "tool_use_id": "c2", "content": "sun"},
            ]
        ),
    ]
    items = chat.history(format="openai-responses")
    assert [item.get("call_id") for item in items] == [None, None, "c1", "c2", "c1", "c2"]
    other = Chat(chat, "openai-responses")
    other.record(items)
    assert other.history(format="openai") == [*chat.history()[:2], *WITH_TOOLS[1:]]


def test_the_system_param_holds_and_comes_back_where_the_format_wants_it(chat):
    ids = chat.record(exchanges(1), system=logs.text("Be brief."))
    assert chat.history() == [RULES, *exchanges(1)]
    assert chat.record([*chat.history(), *exchanges(2)])[1:3] == ids and chat.id == chat.first_id
    chat.record(exchanges(1, 2), system="Be kind.")
    page = chat.rpc.call("session.messages", sessionId=chat.id, format="anthropic")
    assert (page["system"], page["messages"]) == ("Be kind.", exchanges(1, 2))


def test_a_fork_keeps_the_model_tools_and_system_prompt(chat):
    ids = chat.record(exchanges(1), model="m1", tools=[{"name": "f"}], system="Be brief.")
    assert chat.record(again := [*chat.history()[:2], assistant("again")])[1] == ids[0]
    page = chat.rpc.call("session.messages", sessionId=chat.id, includeRequest=True)
    assert chat.id != chat.first_id and chat.history() == again
    assert (page["request"]["config"]["model"], page["request"]["tools"][0]["name"]) == ("m1", "f")


def test_recording_goes_on_from_what_others_wrote_and_after_a_kill(daemon):
    chat = Chat(daemon)
    chat.rpc.create(chat.id, logs.turn(1, deltas="abc"))
    assert chat.record(exchanges(1, 2))[:2] == ["q1", "a1"]
    chat.rpc.call("feedback.record", sessionId=chat.id, text="a remark")
    chat.rpc.append(chat.id, logs.turn(3))
    ids = chat.record(exchanges(1, 2, 3, 4))
    chat.rpc = daemon.restart(kill=True)
    assert chat.record(exchanges(1, 2, 3, 4)) == ids and ids[4:6] == ["q3", "a3"]
    chat.rpc.call("session.delete", sessionId=chat.id)
    assert not set(chat.record(exchanges(1, 2, 3, 4, 5))) & set(ids)
    assert chat.id == chat.first_id and chat.history() == exchanges(1, 2, 3, 4, 5)


def test_an_attached_session_gives_a_history_but_takes_none(rpc, dsh):
    call = {"type": "tool-call", "id": "c1", "name": "weather", "arguments": '{"city":"Oslo"}'}
    logs.write_log(
        dsh, "s", [logs.question("Weather?", "q"), logs.answer([call], "a"), *logs.turn(1)]
    )
    rpc.call("daemon.attach", path=str(dsh))
    interrupted = [user("Weather?"), calling("c1"), tool("c1", "The call got no result.")]
    history = rpc.call("session.messages", sessionId="s", format="openai")["messages"]
    assert history == [*interrupted, *exchanges(1)]
    error = rpc.error("session.record", sessionId="s", messages=exchanges(2))
    assert error["code"] == "session-read-only" and rpc.session_ids() == ["s"]


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"messages": [user("a"), {"content": "b"}]}, "`messages[1]`"),
        ({"messages": [{"role": "robot", "content": "b"}]}, "`role` must be one of"),
        ({"messages": [user(4)]}, "`content` must be a string"),
        ({"messages": [user([{"type": "text", "text": None}])]}, "`text` must be a string"),
        ({"messages": [calling("c", arguments={})]}, "`arguments` must be a string"),
        ({"messages": [{"role": "assistant", "tool_calls": [1]}]}, "must be in an object"),
        ({"messages": [{"role": "tool", "content": "b"}]}, "`tool_call_id`"),
        ({"messages": [assistant([{"type": "tool_use"}])]}, 'format: "anthropic"'),
        ({"messages": [{"type": "function_call"}]}, 'format: "openai-responses"'),
        ({"messages": WITH_TOOLS, "format": "anthropic"}, 'format: "openai"'),
        ({"messages": [], "tools": [{}]}, "`tools[0]`"),
        ({"messages": [], "system": [{"type": "image"}]}, "`system`"),
        ({"messages": [], "cwd": "here"}, "absolute"),
    ],
)
def test_a_wrong_list_is_refused_with_its_cause_and_nothing_is_stored(chat, params, cause):
    error = chat.rpc.error("session.record", sessionId=chat.id, **params)
    assert error["code"] == "invalid-params" and cause in error["message"]
    assert chat.rpc.error("session.get", sessionId=chat.id)["code"] == "session-not-found"


def test_a_call_may_have_null_for_the_other_kind_of_tool(chat):
    asked = calling("c1")
    asked["tool_calls"][0]["custom"] = None
    chat.record([user("Weather?"), asked, tool("c1", "rain")])
    assert chat.history()[1] == asked
