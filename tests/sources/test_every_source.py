"""One conformance suite, through the real daemon, for our own logs and for every agent's."""

import contextlib
import json

import pytest

from afterword_schemas.messages import blocks_of, message_text, speaker_of, tool_result_of
from tests.support import agents, daemons, dsh_writers, logs
from tests.support.reading import dialogue_of, surface_of
from tests.support.wire import eventually

KINDS = [dsh_writers.Afterword, dsh_writers.Dsh, *agents.FORMATS]
DIGEST = '[User feedback] The user rated these answers down:\n👎 "an answer" Note: "too long"'


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with contextlib.closing(daemons.Daemon(tmp_path_factory.mktemp("shared") / "home")) as running:
        yield running


@pytest.fixture
def rpc(daemon):
    return daemon.connect()


@pytest.fixture(params=KINDS)
def writer(request, rpc, user_home):
    """An attached conversation that has had one exchange."""
    if request.param is dsh_writers.Afterword:
        yield dsh_writers.Afterword(rpc, user_home).exchange("First question", "First answer")
        return
    writer = request.param(user_home).exchange("First question", "First answer")
    attached = rpc.call("daemon.attach", path=str(writer.folder))
    assert (attached["agent"], attached["sessions"], attached["problems"]) == (writer.agent, 1, [])
    yield writer
    rpc.call("daemon.detach", path=str(writer.folder))


def messages(rpc, writer, **params):
    page = rpc.paged("session.messages", "messages", sessionId=writer.id, **params)
    return [entry["message"] for entry in page]


def answer_id(rpc, writer, text):
    (found,) = [each["id"] for each in messages(rpc, writer) if message_text(each) == text]
    return found


def test_a_session_has_its_own_id_and_a_summary(rpc, writer):
    summary = rpc.call("session.get", sessionId=writer.id)
    header = summary["header"]
    assert (header["cwd"], header["createdAt"]) == (logs.PROJECT, agents.STARTED + 1000)
    assert (summary["agent"], summary["model"]) == (writer.agent, agents.MODEL)
    assert (summary["title"], summary["readOnly"]) == (
        "First question",
        writer.agent != "afterword",
    )
    assert writer.id in rpc.session_ids(agent=writer.agent)
    assert writer.id not in rpc.session_ids(agent="another")
    writer.name("A better title")
    assert rpc.call("session.get", sessionId=writer.id)["title"] == "A better title"


def test_only_what_was_typed_is_the_users(rpc, writer):
    writer.inject(DIGEST)
    writer.unknown()
    writer.ask("迁移 <b>this</b>\n  please ", image=True)
    _, _, injected, typed = messages(rpc, writer)
    assert speaker_of(injected) == "context" and DIGEST in message_text(injected)
    assert (speaker_of(typed), message_text(typed)) == ("user", "迁移 <b>this</b>\n  please ")
    picture = {"mediaType": "image/png", "data": agents.PIXEL}
    assert blocks_of(typed, "image") == [{"type": "image", "attachment": picture}]


def test_tools_and_their_failures(rpc, writer):
    writer.ask("Run it")
    writer.use_tool("Trying", "no such file", failed=True)
    writer.use_tool("Again", "it worked")
    writer.answer("Done")
    *steps, last = messages(rpc, writer)[3:]
    expected = [("Trying", "no such file", True), ("Again", "it worked", False)]
    for answer, reply, (said, output, failed) in zip(
        steps[::2], steps[1::2], expected, strict=True
    ):
        (call,), result = blocks_of(answer, "tool-call"), tool_result_of(reply)
        assert (message_text(answer), call["name"]) == (said, "sh")
        assert json.loads(call["arguments"]) == {"n": 1}
        assert (result["toolCallId"], result["isError"]) == (call["id"], failed)
        assert message_text(result).endswith(output)
    assert [block["type"] for block in last["content"]] == ["reasoning", "text"]
    assert [event["type"] for event in rpc.events(writer.id)].count("tool/call") == 2


def test_interruptions_and_errors_end_their_turns_and_are_no_answers(rpc, writer):
    writer.ask("Stop this")
    writer.interrupt()
    writer.ask("Break this")
    writer.fail("Overloaded")
    events = rpc.events(writer.id)
    reasons = [event["data"]["reason"] for event in events if event["type"] == "turn/end"]
    assert [reason["kind"] for reason in reasons] == ["completed", "aborted", "error"]
    assert reasons[2]["error"]["message"] == "Overloaded"
    assert [who for who, _ in dialogue_of(events)] == ["user", "assistant", "user", "user"]


def test_a_compaction_hides_from_the_model_and_not_from_people(rpc, writer):
    for summary in ("Summary one", "Summary two"):
        writer.compact(summary)
        writer.exchange(f"After {summary}", "Yes")
    seen = [message_text(each) for each in messages(rpc, writer, view="model")]
    assert seen == ["Summary two", "After Summary two", "Yes"]
    assert len(surface_of(rpc.events(writer.id))) == 3
    assert len(messages(rpc, writer)) == 6
    assert rpc.rate(writer.id, answer_id(rpc, writer, "First answer"))["rating"] == "negative"


def test_pages_and_subscriptions_give_the_same_events(rpc, daemon, writer):
    listener, heard = daemon.connect(), []
    listener.call("session.subscribe", sessionId=writer.id, fromSeq=0)
    writer.exchange("Second question", "Second answer")
    events = rpc.events(writer.id)
    while len(heard) < len(events):
        heard += listener.notification("session.events")["events"]
    assert heard == events
    for seq, event in enumerate(events):
        page = rpc.call("session.readFrom", sessionId=writer.id, fromSeq=seq, limit=1)
        assert page["events"] == [event]
    assert messages(rpc, writer, order="desc", limit=1)[::-1] == messages(rpc, writer)


def test_an_answer_can_be_rated_and_found_as_soon_as_it_is_written(rpc, writer):
    word = writer.id.replace("-", "")
    writer.exchange("Second question", f"The word is {word}")
    message_id = answer_id(rpc, writer, f"The word is {word}")
    rpc.rate(writer.id, message_id, note="Wrong word")
    (entry,) = rpc.search(sessionId=writer.id)
    assert (entry["agent"], entry["model"]) == (writer.agent, agents.MODEL)
    assert (entry["prompt"], entry["answer"]) == ("Second question", f"The word is {word}")
    (hit,) = rpc.call("session.search", query=word, agent=writer.agent)["hits"]
    assert (hit["sessionId"], hit["messageId"]) == (writer.id, message_id)


@pytest.mark.parametrize("writer", agents.FORMATS, indirect=True)
def test_an_abandoned_branch_is_neither_shown_nor_found(rpc, writer):
    writer.exchange("Wrong turn", "Regrettable")
    first = answer_id(rpc, writer, "First answer")
    assert rpc.call("session.search", query="regrettable")["total"] == 1
    writer.rewind()
    writer.exchange("Right turn", "Better")
    said = [text for _, text in dialogue_of(rpc.events(writer.id))]
    assert said == ["First question", "First answer", "Right turn", "Better"]
    assert answer_id(rpc, writer, "First answer") == first
    assert rpc.call("session.search", query="regrettable")["total"] == 0


@pytest.mark.parametrize("writer", agents.FORMATS, indirect=True)
def test_a_bad_record_is_named_in_the_list(rpc, writer):
    writer.bad()
    writer.exchange("Second question", "Second answer")
    assert len(messages(rpc, writer)) == 4
    (problem,) = rpc.call("session.list")["problems"]
    assert problem["path"] == str(writer.path)


@pytest.mark.parametrize("writer", KINDS[1:], indirect=True)
def test_a_new_conversation_turns_up_by_itself_and_nothing_is_written(rpc, writer, user_home):
    other = type(writer)(user_home).exchange("Another", "One")
    before = {path: path.read_bytes() for path in user_home.rglob("*") if path.is_file()}
    eventually(lambda: other.id in rpc.session_ids(agent=writer.agent))
    rpc.rate(other.id, answer_id(rpc, other, "One"))
    assert (
        rpc.error("session.append", sessionId=other.id, events=[logs.mark(1)])["code"]
        == "session-read-only"
    )
    assert {path: path.read_bytes() for path in user_home.rglob("*") if path.is_file()} == before


def test_ratings_keep_their_answers_through_a_rebuilt_index(start, user_home):
    daemon = start()
    writers = [kind(user_home).exchange("Q", "A").exchange("Q", "B") for kind in KINDS[1:]]
    for writer in writers:
        daemon.rpc.call("daemon.attach", path=str(writer.folder))
        daemon.rpc.rate(writer.id, answer_id(daemon.rpc, writer, "B"))
    daemon.stop()
    for file in daemon.home.glob("index.db*"):
        file.unlink()
    rpc = start().rpc
    for writer in writers:
        assert [item["messageId"] for item in rpc.ratings(writer.id)] == [
            answer_id(rpc, writer, "B")
        ]
