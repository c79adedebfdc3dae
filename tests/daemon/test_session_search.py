"""`session.search`, and what deleting a session leaves of its words."""

import contextlib
import sqlite3

import pytest

from tests.support import agents, daemons, logs, wire
from tests.support.wire import eventually

SAID = {
    "backup": "Take a backup before the Migration.",
    "chinese": "数据库迁移之前先做备份",
    "code": "call snake_case(x) OR NOT NEAR it",
    "curly": "It doesn’t work in the ＣＡＦÉ",
    "apart": "migration of the backup",
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    with contextlib.closing(daemons.Daemon(tmp_path_factory.mktemp("shared") / "home")) as daemon:
        for name, said in SAID.items():
            daemon.rpc.create(name, logs.turn(1, "Question", said))
        yield daemon.rpc


def found(rpc, query, **filters):
    hits = rpc.paged("session.search", "hits", query=query, **filters)
    return [(hit["sessionId"], hit["messageId"]) for hit in hits]


@pytest.mark.parametrize(
    ("query", "sessions"),
    [
        ("migration backup", {"backup", "apart"}),
        ("BACKUP migration ", {"backup", "apart"}),
        ('"backup before"', {"backup"}),
        ("“migration of”", {"apart"}),
        ("迁移 备份", {"chinese"}),
        ("迁移", {"chinese"}),
        ("迁备", set()),
        ("snake_case", {"code"}),
        ("doesn't cafe", {"curly"}),
        ("ｍｉｇｒａｔｉｏｎ　take", {"backup"}),
        ("backup OR call", set()),
        ("NOT NEAR(it", {"code"}),
        ('-take* ^a: {backup} "', {"backup"}),
        ("\0 \ud83d *", set()),
        ("", set()),
    ],
)
def test_words_match_as_a_person_expects(library, query, sessions):
    page = library.call("session.search", query=query)
    assert {hit["sessionId"] for hit in page["hits"]} == sessions
    assert page["total"] == len(sessions)


def test_a_hit_says_where_it_is_and_marks_the_words(library):
    (hit,) = library.call("session.search", query="migration take")["hits"]
    assert [hit["snippet"][start:stop] for start, stop in hit["highlights"]] == [
        "Take",
        "Migration",
    ]
    assert (hit["role"], hit["agent"], hit["title"]) == ("assistant", "afterword", "Question")
    (event,) = library.call("session.readFrom", sessionId="backup", fromSeq=hit["seq"], limit=1)[
        "events"
    ]
    assert (event["data"]["message"]["id"], event["time"]) == (hit["messageId"], hit["time"])


def test_pages_cover_every_hit_once_and_bad_input_is_refused(library):
    assert found(library, "question", limit=2) == found(library, "question")
    assert library.call("session.search", query="question", limit=2)["total"] == len(SAID)
    assert library.error("session.search", query="a", cursor="s:1:2")["code"] == "invalid-params"
    assert library.error("session.search", query="a " * 10_000)["code"] == "too-large"


def test_filters_and_what_is_not_searched(rpc, user_home):
    old = agents.Codex(user_home, cwd="/work/old").exchange("needle asked", "needle answered")
    new = agents.ClaudeCode(user_home, cwd="/work/new/sub", started=agents.STARTED + 10**6)
    new.ask("needle")
    new.inject("needle injected")
    new.use_tool("looking", "needle printed")
    for writer in (old, new):
        rpc.call("daemon.attach", path=str(writer.folder))
    rpc.create("own", logs.turn(1, "needle", "no", model="m2"))
    for filters, sessions in [
        ({}, ["own", new.id, old.id, old.id]),
        ({"agent": "codex"}, [old.id, old.id]),
        ({"cwd": "/work/new"}, [new.id]),
        ({"model": "m2"}, ["own"]),
        ({"since": new.clock - 10**5, "until": new.clock}, [new.id]),
    ]:
        assert [session for session, _ in found(rpc, "needle", **filters)] == sessions
    rpc.call("daemon.detach", path=str(old.folder))
    assert found(rpc, "answered") == []


def test_an_answer_that_grows_is_one_hit(rpc, user_home):
    writer = agents.ClaudeCode(user_home)
    writer.ask("go")
    writer.piece("m", logs.text("alpha")[0])
    rpc.call("daemon.attach", path=str(writer.folder))
    assert found(rpc, "alpha") == [(writer.id, "m")]
    writer.piece("m", logs.text("beta")[0])
    rpc.call("session.get", sessionId=writer.id)
    assert found(rpc, "alpha") == found(rpc, "beta alpha") == [(writer.id, "m")]


@pytest.mark.parametrize("others", [0, 3000])
def test_deleting_a_session_removes_its_words_from_the_files(rpc, home, others):
    def traces():
        # A word is stored without the letters that it shares with the one before.
        return [file.name for file in home.glob("index.db*") if b"xylophone" in file.read_bytes()]

    filler = [" ".join(f"w{number}x{each}" for each in range(40)) for number in range(others)]
    rpc.create("secret", logs.turn(1, "my qqxylophone", "your qqxylophone"))
    rpc.create("other", [logs.question(text, "q") for text in [*filler, "harmless"]])
    assert len(found(rpc, "qqxylophone")) == 2 and traces()
    rpc.call("session.delete", sessionId="secret")
    assert (found(rpc, "qqxylophone"), traces()) == ([], [])
    assert found(rpc, "harmless") == [("other", "q")]
    with contextlib.closing(sqlite3.connect(home / "index.db")) as database:
        database.execute("INSERT INTO words (words) VALUES ('integrity-check')")


@pytest.mark.slow
def test_a_large_home_is_read_in_bulk_while_its_sessions_are_used(start, user_home):
    writers = [agents.ClaudeCode(user_home).exchange(f"needle{n}", "same") for n in range(700)]
    daemon = start()
    attaching = daemon.connect()
    attaching.send(wire.request("daemon.attach", {"path": str(writers[0].folder)}, 1))
    eventually(lambda: daemon.rpc.call("daemon.info")["attached"])
    for writer in writers[::-20]:
        writer.exchange("more", "grown")
        assert len(daemon.rpc.message_ids(writer.id)) == 4
    assert attaching.receive()["result"]["sessions"] == 700
    rpc = daemon.restart(kill=True)
    assert len(rpc.session_ids()) == 700
    totals = [rpc.call("session.search", query=word)["total"] for word in ("same", "grown")]
    assert totals == [700, 35]
