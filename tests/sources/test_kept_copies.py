"""A rated conversation outlives its agent's transcript."""

import json
import shutil

import pytest

from afterword_schemas.messages import message_text
from tests.support import agents
from tests.support.wire import eventually


def texts(rpc, session_id):
    found = rpc.paged("session.messages", "messages", sessionId=session_id)
    return [message_text(each["message"]) for each in found]


def rate_last(rpc, chat, **more):
    rpc.call("daemon.attach", path=str(chat.folder))
    return rpc.rate(chat.id, rpc.message_ids(chat.id)[-1], **more)


def kept_files(home):
    return sorted(path for path in (home / "kept").rglob("*") if path.is_file())


@pytest.fixture
def chat(user_home):
    return agents.ClaudeCode(user_home).exchange("What is 2 + 2?", "5")


@pytest.mark.parametrize("writer", [agents.ClaudeCode, agents.Codex, agents.OpenCode])
def test_the_copy_is_there_when_the_rating_is_answered(daemon, user_home, writer):
    chat = writer(user_home).exchange("What is 2 + 2?", "5")
    unrated = writer(user_home).exchange("Hi", "Hello")
    rated = rate_last(daemon.rpc, chat, note="It is 4.")
    events = daemon.rpc.events(chat.id)
    assert daemon.rpc.session_ids().count(chat.id) == 1 and unrated.id in daemon.rpc.session_ids()
    daemon.kill()
    shutil.rmtree(chat.folder)
    daemon.start()
    assert daemon.rpc.session_ids() == [chat.id]
    summary = daemon.rpc.call("session.get", sessionId=chat.id)
    assert (summary["agent"], summary["kept"], summary["readOnly"]) == (chat.agent, True, True)
    assert daemon.rpc.events(chat.id) == events and daemon.rpc.ratings(chat.id) == [rated]
    assert daemon.rpc.rate(chat.id, rated["messageId"], "positive")["rating"] == "positive"


def test_the_copy_follows_a_growing_answer_without_being_written_anew(rpc, home, chat):
    rate_last(rpc, chat)
    (copy,) = kept_files(home)
    inode = copy.stat().st_ino
    chat.ask("Try again.")
    for words in ("Sorry.", "It is 4."):
        chat.piece("msg_split", {"type": "text", "text": words})
        events = rpc.events(chat.id)
    assert copy.stat().st_ino == inode
    original = chat.path.read_bytes()
    chat.path.unlink()
    assert rpc.events(chat.id) == events and texts(rpc, chat.id)[-1] == "Sorry.\nIt is 4."

    chat.path.write_bytes(original)
    assert "kept" not in rpc.call("session.get", sessionId=chat.id)


def test_a_rated_answer_that_the_agent_abandons_is_kept_as_a_branch(rpc, chat, cli):
    chat.exchange("And 3 + 3?", "7")
    rated = rate_last(rpc, chat, note="It is 6.")
    chat.rewind()
    chat.exchange("And 3 + 3, carefully?", "6")
    assert texts(rpc, chat.id)[2:] == ["And 3 + 3, carefully?", "6"]
    assert rpc.ratings(chat.id) == [rated]
    (entry,) = rpc.search()
    assert texts(rpc, entry["branch"])[2:] == ["And 3 + 3?", "7"]
    assert rpc.events(entry["branch"], entry["seq"])[0]["type"] == "assistant/message"
    assert rpc.call("session.get", sessionId=entry["branch"])["agent"] == "claude-code"
    assert '"7"' in cli("export", "--format", "kto").stdout
    cli("doctor")


def test_an_undo_of_everything_leaves_a_branch_and_a_redo_takes_it_away(rpc, user_home, cli):
    chat = agents.OpenCode(user_home).exchange("What is 2 + 2?", "5")
    rated = rate_last(rpc, chat)

    def undo_and_redo(meanwhile):
        chat.sql(("UPDATE session SET revert = ?", (json.dumps({"messageID": chat.prompts[0]}),)))
        assert texts(rpc, chat.id) == []
        (entry,) = rpc.search(sessionId=chat.id)
        meanwhile(entry["branch"])
        chat.sql(("UPDATE session SET revert = NULL",))
        assert texts(rpc, chat.id)[-1] == "5" and rpc.ratings(chat.id) == [rated]
        return entry["branch"]

    undo_and_redo(lambda _: json.loads(cli("export", "--format", "kto").stdout))
    eventually(lambda: rpc.session_ids() == [chat.id])
    assert rpc.call("session.search", query="5")["total"] == 1
    rated_branch = undo_and_redo(lambda branch: rpc.rate(branch, rated["messageId"]))
    assert texts(rpc, rated_branch) == ["What is 2 + 2?", "5"]


def test_a_delete_erases_the_copy_and_the_feedback_but_not_the_original(rpc, home, chat):
    chat.exchange("And 3 + 3?", "7")
    rate_last(rpc, chat)
    chat.rewind()
    chat.exchange("Once more", "6")
    assert len(rpc.session_ids()) and len(kept_files(home)) == 2
    rpc.call("session.delete", sessionId=chat.id)
    assert (kept_files(home), rpc.search(), rpc.session_ids()) == ([], [], [chat.id])
    assert rpc.error("session.delete", sessionId=chat.id)["code"] == "session-read-only"


def test_a_backup_has_the_copy(rpc, start, chat, tmp_path):
    rated = rate_last(rpc, chat)
    assert rpc.call("daemon.backup", path=str(tmp_path / "backup"))["sessions"] == 1
    chat.path.unlink()
    restored = start(home=tmp_path / "backup").rpc
    assert restored.ratings(chat.id) == [rated] and texts(restored, chat.id)[-1] == "5"
