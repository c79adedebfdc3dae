"""What OpenCode 2's tables add to the conformance suite."""

import json

import pytest

from tests.support import agents, logs
from tests.support.reading import addresses, follow, source_for, texts


@pytest.fixture
def writer(user_home):
    return agents.OpenCode2(user_home).exchange("q", "a")


def test_an_upgraded_session_is_read_once_from_the_tables_that_changed_it_last(user_home):
    old = agents.OpenCode(user_home).exchange("q", "a")
    follower = follow(old)
    source, stamp = follower.source, follower.source.stamp(old.address)
    new = agents.OpenCode2(user_home, old.id).exchange("q", "a")
    assert (addresses(source, str(old.folder)), source.stamp(old.address)) == ([old.address], stamp)

    new.exchange("in 2", "yes").sql(("UPDATE session_v2 SET time_updated = time_updated + 1",))
    assert source.stamp(old.address) != stamp
    assert texts(follower.catch_up()) == ["q", "a", "in 2", "yes"]
    old.exchange("in 1", "yes").sql(("UPDATE session SET time_updated = time_updated + 2",))
    assert texts(follower.catch_up()) == ["q", "a", "in 1", "yes"]


def test_an_answer_or_a_compaction_waits_until_it_is_finished(writer):
    follower = follow(writer)
    for kind, running, finished in [
        ("assistant", {"time": {}}, {"time": {"completed": 1}, "content": logs.text("done")}),
        ("compaction", {"status": "running"}, {"status": "completed", "summary": "so far"}),
    ]:
        row, before = writer.row(kind, running), follower.next_seq
        stamp = follower.source.stamp(writer.address)
        assert follower.catch_up().next_seq == before
        update = "UPDATE session_message SET data = ? WHERE id = ?"
        writer.sql((update, (json.dumps(finished), row)))
        assert follower.source.stamp(writer.address) != stamp
        assert follower.catch_up().next_seq > before
    assert (texts(follower), follower.replaced) == (["q", "a", "done"], 0)


def test_content_may_lie_in_rows_of_its_own(writer):
    insert, answer = "INSERT INTO session_part VALUES (?, ?, ?)", writer.reply()
    writer.sql(
        ("CREATE TABLE session_part (message_id, ordinal, data)",),
        *[(insert, (answer, n, json.dumps(logs.text(str(n))[0]))) for n in (1, 0)],
    )
    assert texts(follow(writer))[2].split() == ["0", "1"]


def test_an_undo_hides_messages_and_a_fork_names_its_parent(writer):
    revert = json.dumps({"messageID": writer.exchange("two", "2").prompts[1]})
    writer.sql(("UPDATE session_v2 SET revert = ?, fork_session_id = 'p'", (revert,)))
    header = source_for(writer).header(writer.address)
    assert (texts(follow(writer)), header.parent_session, header.origin) == (["q", "a"], "p", None)
